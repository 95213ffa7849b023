"""The database as rows of JSON, a file to a table.

A day's talk changes pages all over a SQLite file, but only the ends of these, so little of them is stored again.
They also leave out free pages, and need to know nothing about the tables.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

_SCHEMA = "schema.json"


def table_names(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name")]


def rows_of(database: sqlite3.Connection, table: str) -> Iterator[tuple[Any, bytes]]:
    """For each row, its conversation if it has one, and its line."""
    columns = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
    place = columns.index("conversation_id") if "conversation_id" in columns else None
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    for row in database.execute(f"SELECT * FROM {_quoted(table)} ORDER BY rowid"):
        yield None if place is None else row[place], encode(row).encode() + b"\n"


def write_schema(database: sqlite3.Connection, folder: Path) -> None:
    listed = database.execute("SELECT type, sql FROM sqlite_schema WHERE sql NOT NULL AND name != 'sqlite_sequence'")
    (folder / _SCHEMA).write_text(json.dumps(listed.fetchall(), indent=1))


def load(folder: Path, file: Path) -> None:
    schema = json.loads((folder / _SCHEMA).read_text())
    with closing(sqlite3.connect(file)) as database, database:
        for statement in (sql for kind, sql in schema if kind == "table"):
            database.execute(statement)
        # The counters go last, since filling the other tables moves them.
        for table in sorted(table_names(database), key=lambda name: name == "sqlite_sequence"):
            database.execute(f"DELETE FROM {_quoted(table)}")
            marks = ",".join("?" * len(database.execute(f"SELECT * FROM {_quoted(table)}").description))
            with (folder / f"{table}.jsonl").open("rb") as lines:
                database.executemany(f"INSERT INTO {_quoted(table)} VALUES ({marks})", map(json.loads, lines))
        for statement in (sql for kind, sql in schema if kind != "table"):
            database.execute(statement)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
