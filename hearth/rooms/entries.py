"""One message of the record, as JSON and as Markdown."""

import re
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

from hearth.record.archive import Row
from hearth.record.tables import DIALOGUE

_LIKE_A_HEADING = re.compile(r"^(?= *#+ \d\d:\d\d)", re.MULTILINE)


def json_entry(row: Row, zone: ZoneInfo) -> dict[str, Any]:
    return {
        "speaker": row.speaker,
        "text": row.text,
        "time": row.time.astimezone(zone).isoformat(),
        "model": row.model,
        "author": row.author,
        "way_in": row.way_in,
        "id": row.id,
        "conversation": row.conversation_id,
        "exchange": row.exchange,
        "replaces": row.replaces,
        "replaced": row.replaced,
        **({"source_id": row.source_id} if row.source_id else {}),
        **({"attachments": row.attachments} if row.attachments else {}),
        **({} if row.heard is None else {"heard": row.heard}),
        **({"forgotten": True} if row.forgotten else {}),
        **({"tool": row.detail} if row.detail else {}),
    }


def byline(row: Row) -> str:
    kind = row.detail["name"] if row.detail else row.speaker
    possible = ((kind, row.speaker not in DIALOGUE), ("earlier version", row.replaced), ("forgotten", row.forgotten))
    notes = [note for note, applies in possible if applies]
    return f"{row.author} ({', '.join(notes)})" if notes else str(row.author)


def time_of_day(row: Row, zone: ZoneInfo) -> str:
    local = row.time.astimezone(zone)
    return f"{local.hour:02}:{local.minute:02}"  # strftime would be a fifth of an export's time


def markdown_entry(row: Row, zone: ZoneInfo, escape: Callable[[str], str] = str) -> str:
    """Nothing in a message can pass for the heading of another."""
    text = escape(row.text)
    if "# " in text:
        text = _LIKE_A_HEADING.sub(r"\\", text)
    for picture in row.attachments or ():
        text += f"\n\n(A picture: {escape(picture)})"
    return f"### {time_of_day(row, zone)} {escape(' '.join(byline(row).split()))}\n\n{text}\n\n"
