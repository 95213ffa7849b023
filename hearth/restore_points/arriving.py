"""Unpacking a restore point into a resident who has just been made. It may come from another house."""

import asyncio
import json
import tempfile
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hearth.house.changes import digest_of, read_back
from hearth.house.confined import Confined
from hearth.house.database import Database, Moment, Table, new_id
from hearth.house.errors import Invalid
from hearth.house.files import checksum_of
from hearth.house.text import storable
from hearth.memory.memory import Memory
from hearth.record.record import Record, reserve_ids
from hearth.record.tables import Conversation, ConversationKind, Message, Recalled, Speaker, Window
from hearth.residents.furnishing import ROOMS
from hearth.restore_points.file import BUNDLE, Manifest, read_lines

_BATCH = 2000
_MESSAGE_IDS: dict[type[Table], tuple[str, ...]] = {
    Conversation: ("warned",),
    Message: ("id", "exchange", "replaces"),
    Window: ("after", "summary_id", "summarised"),
    Recalled: ("message_id", "source_id"),
}


async def unpack_rooms(file: Path, manifest: Manifest, rooms: Path, scratch: Path) -> None:
    """Memory comes with its history. Every file is read back against the manifest."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder, zipfile.ZipFile(file) as archive:
        bundle = Path(await asyncio.to_thread(archive.extract, BUNDLE, folder))
        await Memory(rooms / "memory").repository.take_over_bundle(bundle)
        await asyncio.to_thread(_write_files, archive, manifest, Confined(rooms))


def _write_files(archive: zipfile.ZipFile, manifest: Manifest, files: Confined) -> None:
    for name, checksum in manifest.sha256.items():
        if name.startswith(tuple(f"rooms/{room}/" for room in ROOMS)):
            path = name.removeprefix("rooms/")
            with archive.open(name) as content:
                files.write(path, content)
            with files.open(path) as written:
                read_back(path, checksum, checksum_of(written))


def unpack_record(file: Path, database: Database, record: Record, resident_id: str) -> None:
    """Everything gets new ids, in the same order, since the old ones may be in use here."""
    main = record.conversations.main(resident_id).id
    try:
        old_ids = sorted(row["id"] for row in read_lines(file, "record/messages.jsonl"))
        with database.write() as session:
            ids = dict(
                zip(old_ids, range(first := reserve_ids(session, len(old_ids)), first + len(old_ids)), strict=True)
            )
        listed = read_lines(file, "record/conversations.jsonl")
        places = {row["id"]: main if row["kind"] == ConversationKind.MAIN else new_id() for row in listed}
        for table, names in _MESSAGE_IDS.items():
            rows = (_rehomed(row, table, names, ids, places, resident_id) for row in _rows_of(file, table))
            while batch := list(islice(rows, _BATCH)):
                with database.write() as session:
                    if fresh := [row for row in batch if row.get("id") != main]:
                        session.execute(sa.insert(table), fresh)
    except (LookupError, TypeError, ValueError, sa.exc.IntegrityError):
        raise Invalid(f"The record in {file.name} does not hold together, so it cannot be unpacked.") from None


def read_record_back(file: Path, record: Record, resident_id: str) -> tuple[int, str]:
    """Returns how many messages there are, and their hash."""
    wanted = (
        _essence(row["speaker"], storable(row["text"]), datetime.fromisoformat(row["time"]))
        for row in _rows_of(file, Message)
    )
    digests = [
        digest_of([_essence(row.speaker, row.text, row.time)])
        for rows in record.archive.everything(resident_id)
        for row in rows
    ]
    read_back("The record", digest_of(digest_of([each]) for each in wanted), digest_of(digests))
    return len(digests), digest_of(digests)


def _essence(speaker: str, text: str, time: datetime) -> str:
    return f"{speaker} {time.timestamp()} {text}"


def _rows_of(file: Path, table: type[Table]) -> Iterator[dict[str, Any]]:
    return read_lines(file, f"record/{table.__tablename__}.jsonl")


def _rehomed(
    row: dict[str, Any],
    table: type[Table],
    message_ids: tuple[str, ...],
    ids: dict[int, int],
    places: dict[str, str],
    resident_id: str,
) -> dict[str, Any]:
    """Nothing in the result can point at anyone else's record."""
    row = {column.name: _checked(row[column.name], column) for column in table.__table__.c if column.name in row}
    row |= {name: ids[row[name]] for name in message_ids if row.get(name)}
    row |= {name: places[row[name]] for name in ("conversation_id", "origin_id") if row.get(name)}
    if table is Conversation:
        return row | {"id": places[row["id"]], "resident_id": resident_id}
    if table is not Message:
        return {name: value for name, value in row.items() if name != "id"}
    if row["speaker"] is Speaker.TOOL and not row["forgotten"]:
        row["detail"] |= {name: storable(row["detail"][name]) for name in ("name", "arguments")}
    return row | {"turn_id": None}


def _checked(value: object, column: sa.ColumnElement[Any]) -> object:
    if value is None:
        return None
    if isinstance(column.type, Moment):
        return datetime.fromisoformat(str(value))
    if isinstance(column.type, sa.JSON):
        return json.loads(storable(json.dumps(value, ensure_ascii=False)))
    return storable(str(value)) if column.type.python_type is str else column.type.python_type(value)
