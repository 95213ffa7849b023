"""Codex session logs, in which dialogue may appear twice: as events and as items sent to the model."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.found import Chat, Found, Said
from hearth.exports.source import WORKINGS, Json, Source, fields, text_of, words

_ROWS = ("session_meta", "turn_context", "response_item", "event_msg")
_BY_PERSON = {"user_message": True, "agent_message": False, "UserMessage": True, "AgentMessage": False}
_TEXT = ("text", "input_text", "output_text")
_INJECTED = re.compile(r"\s*(<(\w+_\w+|permissions instructions|skill)>|# AGENTS\.md instructions)")


def recognises(record: Json) -> bool:
    is_early_log = record.get("record_type") == "state"
    return is_early_log or (record.get("type") in _ROWS and isinstance(record.get("payload"), dict))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    chat, model = Chat("", "", []), ""
    events: list[Said] = []
    completed: list[Said] = []
    for row in map(fields, records):
        payload, time = fields(row.get("payload")) or row, source.time(row.get("timestamp"))
        event = fields(payload.get("item")) if payload.get("type") == "item_completed" else payload
        chat.time = chat.time or time
        if row.get("type") == "session_meta":
            chat.id, chat.project = chat.id or words(payload.get("id")), words(payload.get("cwd"))
        elif row.get("type") == "turn_context":
            model = words(payload.get("model")) or model
        elif row.get("type") == "event_msg" and (by_person := _BY_PERSON.get(words(event.get("type")))) is not None:
            text = words(event.get("message")) or text_of(event.get("content"), _TEXT)
            said = Said(by_person, text, time, model="" if by_person else model)
            (events if event is payload else completed).append(said)
        elif payload.get("type") == "message" and payload.get("role") in ("user", "assistant"):
            by_person, text = payload["role"] == "user", text_of(payload.get("content"), _TEXT)
            if not (by_person and _INJECTED.match(text)):
                chat.said.append(Said(by_person, text, time, model="" if by_person else model))
        elif row.get("type") == "response_item":
            source.skip_messages(WORKINGS)
    # A session that was resumed after an upgrade has both kinds of event, one after the other.
    since = (completed[0].time or 0) if completed else float("inf")
    told = [said for said in events if (said.time or 0) < since - 1] + completed
    if len({said.by_person for said in told}) == 2 or not chat.said:
        chat.said = told
    yield chat
