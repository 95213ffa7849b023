"""Messages from the record, as a resident sees them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from hearth.house.clock import day_in_words, span_in_words
from hearth.house.text import estimate_tokens, quoted
from hearth.mind.types import Heard, Spoke, ToolCall, ToolResult
from hearth.record.tables import OVERHEARD, VISITING, Message, Speaker

_TOKENS_AROUND_A_MESSAGE, _TOKENS_IN_A_STAMP = 6, 16
_LATE = timedelta(minutes=5)
_INTERRUPTED = "This was interrupted, and may or may not have taken effect."


def stamp(now: datetime, zone: ZoneInfo, last_message: datetime | None = None, written: datetime | None = None) -> str:
    local = now.astimezone(zone)
    since = f"; {span_in_words(now - last_message)} since the last message" if last_message else ""
    late = f"; this one was written {span_in_words(now - written)} ago" if written and now - written > _LATE else ""
    return f"[{day_in_words(local)}, {local:%H:%M %Z}{since}{late}]"


def as_heard(message: Message, zone: ZoneInfo, recalled: Mapping[int, str]) -> str:
    words = quoted("heard", message.author, message.text) if message.way_in in (OVERHEARD, VISITING) else message.text
    lines = (message.preface or stamp(message.time, zone), *map(picture_line, message.attachments or ()), words)
    return recalled.get(message.id, "") + "\n".join(lines)


def picture_line(path: str) -> str:
    return f"[A picture came with this message: {path}]"


def weight(message: Message) -> int:
    """About how many tokens a message takes in a prompt."""
    call = f"{message.detail['name']}{message.detail['arguments']}" if message.detail else ""
    call += "".join(map(picture_line, message.attachments or ()))
    return weight_of(
        f"{message.preface or ''}{message.text}{call}", message.speaker is Speaker.PERSON and not message.preface
    )


def weight_of(text: str, needs_stamp: bool) -> int:
    return estimate_tokens(text) + _TOKENS_AROUND_A_MESSAGE + _TOKENS_IN_A_STAMP * needs_stamp


def build_view(messages: Sequence[Message], zone: ZoneInfo, recalled: Mapping[int, str]) -> list[Heard | Spoke]:
    """The two sides strictly alternate, because many chat templates refuse anything else."""
    view: list[Heard | Spoke] = []
    for message in messages:
        last = view[-1] if view else None
        if message.speaker is Speaker.PERSON and isinstance(last, Heard):
            view[-1] = replace(last, text=f"{last.text}\n\n{as_heard(message, zone, recalled)}")
        elif message.speaker is Speaker.PERSON:
            close_off(view)
            view.append(Heard(as_heard(message, zone, recalled), message.time))
        else:
            tools = (_tool_result(message),) if message.speaker is Speaker.TOOL else ()
            text = "" if tools else f"{message.preface or ''}{message.text}"
            if not last:
                view.append(Heard(stamp(message.time, zone), message.time))
            if isinstance(last, Spoke) and (tools or not last.tools):
                view[-1] = Spoke("\n\n".join(filter(None, (last.text, text))), last.time, last.tools + tools)
            else:
                view.append(Spoke(text, message.time, tools))
    return view


def close_off(view: list[Heard | Spoke]) -> None:
    """A tool's result must be followed by the resident's side before anything more is heard."""
    if view and isinstance(view[-1], Spoke) and view[-1].tools:
        view.append(Spoke("…", view[-1].time))


def _tool_result(message: Message) -> ToolResult:
    detail = message.detail or {}
    try:
        well_formed = isinstance(json.loads(detail["arguments"]), dict)
    except ValueError:
        well_formed = False
    # Providers refuse a history with malformed arguments or a repeated id, and some want nine letters or digits.
    call = ToolCall(f"c{message.id:08d}", detail["name"], detail["arguments"] if well_formed else "{}")
    return ToolResult(call, message.text if "ok" in detail else _INTERRUPTED, detail.get("ok", False))
