"""A restore point, read only to show what it holds. It is unpacked whole, and not from this reading."""

import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from hearth.exports.found import Chat, Companion, Found, Keepsake, Kind, Said
from hearth.exports.source import Source
from hearth.house.errors import Invalid
from hearth.memory.documents import LARGEST_FILE, decode, parse
from hearth.restore_points.file import MARK, read_lines, verify

_MESSAGES = "record/messages.jsonl"
LANDMARKS = (f"/{_MESSAGES}", f"/{MARK}")


def read(file: Path, source: Source) -> Iterator[Found]:
    manifest = verify(file)
    try:
        yield Companion(manifest.resident, manifest.settings["temperature"])
        with zipfile.ZipFile(file) as archive:
            for kind in (Kind.PERSONA, Kind.HUMAN):
                with archive.open(f"rooms/memory/system/{kind}.md") as block:
                    yield Keepsake(kind, kind, parse(decode(block.read(LARGEST_FILE), file.name)).text)
        titles = {row["id"]: row["title"] for row in read_lines(file, "record/conversations.jsonl")}
        dialogue = (row for row in read_lines(file, _MESSAGES) if row["speaker"] in ("person", "resident"))
        standing = (row for row in dialogue if not row["replaced"])
        for key, rows in groupby(standing, lambda row: row["conversation_id"]):
            said = [
                Said(row["speaker"] == "person", row["text"], source.time(row["time"]), str(row["id"])) for row in rows
            ]
            yield Chat(key, titles[key], said)
    except (LookupError, TypeError, ValueError):
        raise Invalid(f"{file.name} is a restore point whose record or core memory is incomplete.") from None
