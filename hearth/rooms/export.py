"""A resident's whole history as one file. It is made piece by piece, so memory does not grow with its length."""

import html
import json
import re
from collections.abc import Iterator
from datetime import date
from enum import StrEnum
from zoneinfo import ZoneInfo

from hearth.house.clock import day_in_words
from hearth.house.files import read_text
from hearth.house.paths import shipped
from hearth.record.archive import Row
from hearth.record.record import Record
from hearth.record.tables import DIALOGUE
from hearth.residents.resident import Resident
from hearth.rooms.entries import byline, json_entry, markdown_entry, time_of_day

# Whatever would make a viewer run or fetch something, and a fence, which left open would swallow what follows.
_ACTIVE = re.compile(r"(\\*)(<(?=[a-zA-Z/!?])|!(?=\[))")
_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})", re.MULTILINE)
_HTML_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""


class Format(StrEnum):
    MARKDOWN = "md"
    HTML = "html"
    JSON_LINES = "jsonl"


def export(record: Record, resident: Resident, form: Format, zone: ZoneInfo) -> Iterator[str]:
    if form is Format.JSON_LINES:
        titles = {each.id: each.title for each in record.conversations.of(resident.id)}
        for rows in record.archive.everything(resident.id):
            entries = ({**json_entry(row, zone), "title": titles.get(row.conversation_id)} for row in rows)
            yield "".join(json.dumps(entry) + "\n" for entry in entries)
        return
    as_html = form is Format.HTML

    def heading(level: int, text: str) -> str:
        return f"<h{level}>{html.escape(text)}</h{level}>\n" if as_html else f"{'#' * level} {inert(text)}\n\n"

    if as_html:
        style = read_text(shipped("static") / "css" / "export.css")
        yield f"{_HTML_HEAD}\n<title>{html.escape(resident.name)}</title><style>{style}</style>\n"
    for conversation in record.conversations.of(resident.id):
        yield heading(1, f"{resident.name}: {conversation.title}")
        day: date | None = None
        for rows in record.archive.in_order(conversation.id):
            pieces = []
            for row in rows:
                if (local := row.time.astimezone(zone)).date() != day:
                    day = local.date()
                    pieces.append(heading(2, day_in_words(local)))
                pieces.append(_html_entry(row, zone) if as_html else markdown_entry(row, zone, inert))
            yield "".join(pieces)


def _html_entry(row: Row, zone: ZoneInfo) -> str:
    line = html.escape(" · ".join(filter(None, (byline(row), time_of_day(row, zone), row.model))))
    text = f'<p dir="auto">{html.escape(row.text)}</p>'
    if row.speaker in DIALOGUE and not row.replaced:
        return f'<article class="{row.speaker}"><h3>{line}</h3>{text}</article>\n'
    return f"<details><summary>{line}</summary>{text}</details>\n"


def inert(text: str) -> str:
    if "<" in text or "![" in text:
        text = _ACTIVE.sub(lambda found: found[1] * 2 + ("\\<" if found[2] == "<" else "!\\"), text)
    fences = _FENCE.findall(text) if "```" in text or "~~~" in text else []
    return f"{text}\n{fences[-1]}" if len(fences) % 2 else text
