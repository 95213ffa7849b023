"""Telling what a file is from what it holds, and handing it to its reader."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from typing import IO, Any, Protocol

from hearth.exports.formats import (
    card,
    character_ai,
    chatgpt,
    claude,
    claude_code,
    codex,
    gemini,
    grok,
    letta,
    open_webui,
    sillytavern,
    table,
    transcript,
)
from hearth.exports.found import Found, Unclear, Unrecognised
from hearth.exports.json_records import document_records, line_records
from hearth.exports.members import Member
from hearth.exports.source import Json, Source, fields
from hearth.memory.documents import decode

LARGEST_TEXT = 500 * 10**6
_HEAD, _RECORDS_TRIED, _TITLE_LINES = 2**19, 200, 5
_MOSTLY = 40  # text may have a stray NUL, but not one in every so many bytes
_JSON_START = re.compile(r'\s*(\[\s*([{\]"]|\[|null\b|\Z)|\{\s*(["}]|\Z)|"\s*\{)')
_OBJECT_LINE = re.compile(r'^\{ ?"', re.MULTILINE)
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|head|\?xml)", re.IGNORECASE)
_OTHER_PACKING = (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ")
_NOT_TEXT = re.compile(rb"\xff\xd8|GIF8|RIFF|%PDF|PK\x03|ID3|OggS|\x1aE\xdf|....ftyp", re.DOTALL)
Recognised = tuple[str, Iterator[Found]]


class JsonFormat(Protocol):
    def recognises(self, record: Json) -> bool: ...

    def read(self, records: Iterable[Any], source: Source) -> Iterator[Found]: ...


JSON_FORMATS: dict[str, JsonFormat] = {
    "chatgpt": chatgpt,
    "claude": claude,
    "gemini": gemini,
    "grok": grok,
    "letta": letta,
    "openwebui": open_webui,
    "characterai": character_ai,
    "sillytavern": sillytavern,
    "claude-code": claude_code,
    "codex": codex,
    "card": card,
    "messages": table,
}


def structured(member: Member, file: IO[bytes], source: Source, stack: ExitStack) -> Recognised | None:
    """None for a file that is neither JSON nor Google's page, and may still be `loose`."""
    head = member.head(16)
    if head.startswith(_OTHER_PACKING):
        raise Unrecognised("is packed in another way than zip. Unpack it, and give the folder")
    if _NOT_TEXT.match(head):
        raise Unrecognised("is a picture, a recording or a document, not a chat export")
    if head.startswith(card.PNG):
        return None
    encoding = json.detect_encoding(head)
    beginning = member.head(_HEAD).decode(encoding, errors="replace")
    if not beginning.strip() and member.size <= _HEAD:
        raise Unrecognised("is empty. Download or copy it again")
    text = stack.enter_context(io.TextIOWrapper(file, encoding))
    if _WEB_PAGE.match(beginning) or beginning.lstrip().startswith("<div"):
        if gemini.is_page(beginning):
            return "gemini", gemini.read_page(text, source)
        raise Unrecognised("is a web page. Give the whole zip that it came in, or its conversations.json")
    lines = beginning.lstrip().split("\n", _TITLE_LINES)
    title = next((at for at in range(len(lines)) if _JSON_START.match("\n".join(lines[at:]))), None)
    if title is None:
        return None
    with suppress(*(Unrecognised, Unclear, UnicodeDecodeError) if title else ()):  # it may be text that quotes JSON
        for _ in range(title + beginning[: len(beginning) - len(beginning.lstrip())].count("\n")):
            text.readline()
        by_lines = not lines[title].lstrip().startswith("[") and len(_OBJECT_LINE.findall(beginning)) > 1
        found = _from_records((line_records if by_lines else document_records)(text, source), source)
        return None if title and found[0] == "messages" and ":" in "".join(lines[:title]) else found
    return None


def loose(member: Member, file: IO[bytes], source: Source) -> Recognised:
    if member.head(len(card.PNG)) == card.PNG:
        return "card", card.read_picture(file, source)
    if len(head := member.head(4096)) < _MOSTLY * head.decode(json.detect_encoding(head), "replace").count("\0"):
        raise Unrecognised("is not text, JSON or a zip")
    text = decode(member.read(LARGEST_TEXT), member.name, dropping_nul=True)
    if rows := table.read_csv(text, source):
        return "csv", rows
    return "text", transcript.read(text, source)


def _from_records(records: Iterator[Any], source: Source) -> Recognised:
    tried = []
    for record in records:
        if isinstance(record, str) and record.lstrip().startswith("{"):  # an agent file that was encoded twice
            with suppress(ValueError, RecursionError):
                record = json.loads(record)
        tried.append(record)
        for name, form in JSON_FORMATS.items():
            if form.recognises(fields(record)):
                return name, form.read(chain(tried, records), source)
        if len(tried) == _RECORDS_TRIED:
            break
    if not any(tried):
        raise Unrecognised("is empty: it lists no conversations. Ask the service for a new export")
    if not {"data_files", "export_files"}.isdisjoint(fields(tried[0])):
        raise Unrecognised("is only a manifest, with no chats in it. Download the zips that it lists, and give those")
    raise Unrecognised("is JSON, but not of a kind that is recognised. Give the export as it was downloaded")
