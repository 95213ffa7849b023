"""What a backup holds, as hashes. They are taken when it is made, and again from what is restored."""

import hashlib
import os
import sqlite3
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from hearth.backup.rows import rows_of, table_names
from hearth.house.confined import Confined
from hearth.house.files import checksum_of
from hearth.house.paths import TEST_COPY_FOLDER

FORMAT, VERSION = "hearth-backup", 1
MANIFEST, ROWS, GUIDE, FILES = "backup.json", "database", "RESTORE.md", "home"


class Holding(BaseModel):
    name: str
    messages: int
    record: str
    memory: str
    test_copy: bool = False


class Contents(BaseModel):
    format: str = FORMAT
    version: int = VERSION
    house: str
    revision: str
    """Of the database's tables."""
    files: int
    tables: dict[str, str]
    residents: dict[str, Holding]

    def differences(self, found: "Contents") -> list[str]:
        named = [
            f"{holding.name}’s {part}"
            for key, holding in self.residents.items()
            for part in ("record", "memory")
            if getattr(holding, part) != getattr(found.residents.get(key), part, None)
        ]
        named += [f"the table {name}" for name, digest in self.tables.items() if found.tables.get(name) != digest]
        return named if self.files == found.files else [*named, "the number of files"]


def survey(database: sqlite3.Connection, home: Path, write_rows_to: Path | None = None) -> Contents:
    owners = dict(database.execute("SELECT id, resident_id FROM conversations"))
    records = {key: hashlib.sha256() for key in ("", *owners.values())}
    tables, counts = {}, Counter[str]()
    for table in table_names(database):
        whole = hashlib.sha256()
        with (write_rows_to / f"{table}.jsonl" if write_rows_to else Path(os.devnull)).open("wb") as file:
            for conversation, line in rows_of(database, table):
                file.write(line)
                whole.update(line)
                if table == "messages":
                    records[owner := owners.get(conversation, "")].update(line)
                    counts[owner] += 1
        tables[table] = whole.hexdigest()
    residents = {
        key: Holding(
            name=name,
            messages=counts[key],
            record=records.get(key, hashlib.sha256()).hexdigest(),
            memory=_memory(home, folder),
            test_copy=folder.startswith(TEST_COPY_FOLDER),
        )
        for key, name, folder in database.execute("SELECT id, name, folder FROM residents")
    }
    (house,) = database.execute("SELECT id FROM identity").fetchone()
    (revision,) = database.execute("SELECT version_num FROM alembic_version").fetchone()
    files = sum(len(names) for _, _, names in os.walk(home))
    return Contents(house=house, revision=revision, files=files, tables=tables, residents=residents)


def _memory(home: Path, folder: str) -> str:
    digest, files = hashlib.sha256(), Confined(home / "rooms" / folder / "memory")
    for entry in files.walk() if files.root.is_dir() else ():
        with files.open(entry.path) as content:
            digest.update(entry.path.encode() + b"\0" + checksum_of(content).encode())
    return digest.hexdigest()
