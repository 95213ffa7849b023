"""What a newcomer brings besides conversation: drafts of their identity blocks, and files for their Memory."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from hearth.exports.found import Kind
from hearth.house.confined import DEEPEST, Confined, tidy_path
from hearth.house.errors import HearthError
from hearth.house.text import clip_to_tokens, estimate_tokens, name_key, slug
from hearth.memory.blocks import core_block_at
from hearth.memory.documents import LARGEST_FILE, Document, decode, parse
from hearth.memory.memory import LIBRARY, NOTES, SUMMARISING
from hearth.memory.overview import PINNED, pinned_cost
from hearth.threshold.staged import Row, Staged

BROUGHT = "brought"
ARRIVAL_NOTE = f"{PINNED}/arrival.md"
_MEMORIES = f"{BROUGHT}/saved-memories.md"
_MEMORY_TOKENS = 1200
_SEE_MORE = f"\n\n(The rest is in memory/{BROUGHT}/.)"


def draft(staged: Staged, kind: Kind, name: str, tokens: int) -> str:
    """From the newest version of each thing that the export says. Whatever does not fit is still in Memory."""
    newest: dict[str, Row] = {}
    for row in staged.keepsakes([kind]):
        newest.setdefault(row["title"], row)
    # Several projects or cards are several characters, and only the name can tell which is this one.
    several_projects = sum(bool(row["project"]) for row in newest.values()) > 1
    parts = [
        row["text"]
        for row in newest.values()
        if not several_projects or name_key(row["project"]) in ("", name_key(name))
    ]
    if kind is Kind.HUMAN:
        lines, room = [], min(_MEMORY_TOKENS, tokens - estimate_tokens("".join(parts)))
        for row in staged.keepsakes([Kind.MEMORY]):
            if not row["project"] and (cost := estimate_tokens(row["text"]) + 1) <= room:
                lines.append(f"- {row['text']}")
                room -= cost
        parts.append("\n".join(reversed(lines)))
    text = "\n\n".join(filter(None, parts))
    return text if estimate_tokens(text) <= tokens else clip_to_tokens(text, max(0, tokens - 12)) + _SEE_MORE


def pinned_files(staged: Staged, note: str, tokens: int) -> dict[str, str]:
    """The note on their arrival, then whatever else was always in view, for as long as there is room."""
    wanted = [(ARRIVAL_NOTE, Document({"description": "How you came to live here."}, note).as_file())]
    wanted += (
        (_own_path(row) or f"{PINNED}/{slug(row['title'], 'block')}.md", _content(row, None))
        for row in staged.keepsakes([Kind.BLOCK])
    )
    pinned: dict[str, str] = {}
    for path, content in wanted:
        if path not in pinned and not core_block_at(path) and (cost := pinned_cost(path, parse(content))) <= tokens:
            pinned[path], tokens = content, tokens - cost
    return pinned


def put_in_memory(staged: Staged, pinned: dict[str, str], files: Confined, zone: ZoneInfo) -> None:
    """Nothing that is there is replaced, and doing this twice adds nothing."""
    for path, content in pinned.items():
        files.write(path, content.encode())
    for row in staged.keepsakes([kind for kind in Kind if kind is not Kind.MEMORY]):
        if row["kind"] != Kind.BLOCK or _content(row, None) not in pinned.values():
            _put(files, _places(row), _content(row, zone).encode())
    head = Document({"description": "What was remembered for you before you moved here."}, "").as_file()
    held = decode(files.read(_MEMORIES, LARGEST_FILE), _MEMORIES) if files.find(_MEMORIES) else head
    memories = [row for row in staged.keepsakes([Kind.MEMORY]) if row["text"] not in held]
    if lines := [f"\n- {_day(row, zone)}{row['text']}\n" for row in reversed(memories)]:
        files.write(_MEMORIES, (held + "".join(lines)).encode())


def _put(files: Confined, places: Iterator[str], content: bytes) -> None:
    *preferred, last = places
    for path in preferred:
        with suppress(HearthError):  # a file stands where a folder is needed, or the other way round
            if not files.find(path):
                return files.write(path, content, durable=False)
            if files.read(path, LARGEST_FILE) == content:
                return None
    return None if files.find(last) else files.write(last, content, durable=False)


def _places(row: Row) -> Iterator[str]:
    if (path := _own_path(row)) and not path.casefold().startswith(f"{PINNED}/"):
        yield path
    folder = NOTES if row["kind"] == Kind.NOTE else BROUGHT
    yield f"{folder}/{slug(row['title'].removesuffix('.md'), row['kind'])}-{row['digest'][:8]}.md"


def _own_path(row: Row) -> str | None:
    """The path that it had, if that is a safe one here."""
    with suppress(HearthError):
        path = tidy_path(row["path"])
        if path.casefold().partition("/")[0] not in (LIBRARY, SUMMARISING) and path.count("/") < DEEPEST - 2:
            return path
    return None


def _content(row: Row, zone: ZoneInfo | None) -> str:
    if row["path"]:
        return str(row["text"])
    about = {"description": row["title"]}
    if row["time"] and zone:
        about["date"] = datetime.fromtimestamp(row["time"], zone).isoformat(timespec="seconds")
    return Document(about, row["text"]).as_file()


def _day(row: Row, zone: ZoneInfo) -> str:
    return f"({datetime.fromtimestamp(row['time'], zone):%Y-%m-%d}) " if row["time"] else ""
