"""The worker that reads an export into a file of its own, so that the house never holds one in memory."""

import hashlib
import io
import json
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from PIL import Image

from hearth.exports.found import Answers, Chat, Keepsake, Unclear
from hearth.exports.reading import Reading
from hearth.exports.source import Source
from hearth.house.files import write_atomically
from hearth.house.progress import Progress, Step
from hearth.runtime.workers import serve_worker
from hearth.threshold.files import OUTCOME, PICTURES, REQUEST, STAGED

_LONGEST_EXCHANGE = 20
_QUARTER_HOUR = 900  # in every time zone, a month begins on one
_SCHEMA = """
    PRAGMA page_size=16384; PRAGMA journal_mode=OFF; PRAGMA temp_store=MEMORY;
    CREATE TABLE chats (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, format TEXT, title TEXT, project TEXT, gpt TEXT, first REAL,
        last REAL, messages INTEGER, dated INTEGER, chosen INTEGER DEFAULT 1);
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY, chat INTEGER, place REAL, opens INTEGER, id TEXT, by_person INTEGER, time REAL,
        model TEXT, author TEXT, pictures TEXT, text TEXT);
    CREATE INDEX in_order ON messages (place, chat);
    CREATE TEMP TABLE shared (id TEXT, chat INTEGER, PRIMARY KEY (id, chat));
    CREATE TABLE holders (message INTEGER, chat INTEGER, PRIMARY KEY (message, chat));
    CREATE TABLE months (chat INTEGER, month TEXT, messages INTEGER);
    CREATE TABLE keepsakes (
        number INTEGER PRIMARY KEY, digest TEXT UNIQUE, kind TEXT, title TEXT, time REAL, path TEXT, project TEXT,
        chosen INTEGER, text TEXT);
    CREATE TABLE found_in (keepsake INTEGER, chat INTEGER, PRIMARY KEY (keepsake, chat));
    CREATE TABLE pictures (pointer TEXT PRIMARY KEY, file TEXT);
"""
_ADD_CHAT = """
    INSERT INTO chats (id, format, title, project, gpt, first, last, messages, dated) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last),
        messages = messages + excluded.messages
    RETURNING number
"""
_ADD_HOLDERS = """
    INSERT INTO holders SELECT number, shared.chat FROM messages CROSS JOIN shared USING (id)
    UNION SELECT number, chat FROM messages WHERE id IN (SELECT id FROM shared)
"""
_ADD_KEEPSAKE = """
    INSERT INTO keepsakes (digest, kind, title, time, path, project, text) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (digest) DO UPDATE SET time = coalesce(max(time, excluded.time), time, excluded.time) RETURNING number
"""


def stage(progress: Progress, folder: str) -> str:
    """Leaves the summary, or a question for the Steward, in the folder's outcome file."""
    here = Path(folder)
    asked = json.loads((here / REQUEST).read_text())
    source = Source("", ZoneInfo(asked["zone"]), Answers(**asked["answers"]), asked["steward"], asked["resident"])
    with ExitStack() as stack, closing(sqlite3.connect(here / STAGED)) as database:
        reading = Reading([Path(path) for path in asked["paths"]], source, stack, progress, here)
        database.executescript(_SCHEMA)
        try:
            for found in reading:
                if isinstance(found, Chat):
                    _add_chat(database, found, source.zone)
                else:
                    _add_keepsake(database, found)
        except Unclear as doubt:
            question = {"about": doubt.about, "text": doubt.question, "labels": doubt.labels, "whole": str(doubt)}
            write_atomically(here / OUTCOME, json.dumps({"question": question}))
            return ""
        if len(reading.companions) == 1:  # the only card is theirs, whatever the chats call them
            database.execute("UPDATE keepsakes SET project = '' WHERE project = ?", (reading.companions[0].name,))
        if database.execute("SELECT 1 FROM shared").fetchone():
            database.execute(_ADD_HOLDERS)
        _add_pictures(database, reading, here / PICTURES, progress)
        database.commit()
        write_atomically(here / OUTCOME, json.dumps({"summary": reading.summary()}))
    return ""


def _add_chat(database: sqlite3.Connection, chat: Chat, zone: tzinfo) -> None:
    times = [said.time or 0 for said in chat.said]
    about = (chat.id, chat.format, chat.title, chat.project, chat.gpt, min(times), max(times), len(times), chat.dated)
    ((number,),) = database.execute(_ADD_CHAT, about).fetchall()
    # A name is kept only where it tells several speakers on one side apart.
    named = Counter(by_person for by_person, author in {(said.by_person, said.author) for said in chat.said} if author)
    rows, place, length = [], 0.0, _LONGEST_EXCHANGE
    for said, moment in zip(chat.said, times, strict=True):
        if opens := said.by_person or length == _LONGEST_EXCHANGE:
            place, length = max(place, moment), 0  # times can run backwards, and the order must not
        length += 1
        pictures = " ".join(map(_digest, said.pictures))
        author = said.author if named[said.by_person] > 1 else ""
        rows.append((number, place, opens, said.id, said.by_person, moment, said.model, author, pictures, said.text))
    database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    database.executemany("INSERT OR IGNORE INTO shared VALUES (?, ?)", [(each, number) for each in chat.shared])
    months = Counter[str]()
    for quarter, count in Counter(moment // _QUARTER_HOUR for moment in times).items():
        months[f"{datetime.fromtimestamp(quarter * _QUARTER_HOUR, zone):%Y-%m}"] += count
    database.executemany("INSERT INTO months VALUES (?, ?, ?)", [(number, *month) for month in months.items()])
    links = [(_add_keepsake(database, keepsake), number) for keepsake in chat.keepsakes]
    database.executemany("INSERT OR IGNORE INTO found_in VALUES (?, ?)", links)


def _add_keepsake(database: sqlite3.Connection, keepsake: Keepsake) -> int:
    digest = _digest(f"{keepsake.kind} {keepsake.path} {keepsake.text}")
    about = (digest, keepsake.kind, keepsake.title, keepsake.time, keepsake.path, keepsake.project, keepsake.text)
    return int(database.execute(_ADD_KEEPSAKE, about).fetchall()[0][0])


def _add_pictures(database: sqlite3.Connection, reading: Reading, folder: Path, progress: Progress) -> None:
    folder.mkdir()
    for done, pointer in enumerate(reading.pictures):
        progress(Step("Gathering the pictures", done / len(reading.pictures)))
        if not (content := reading.picture(pointer)):
            continue
        ending = None
        with suppress(OSError, Image.DecompressionBombError):
            ending = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP", "GIF", "AVIF")).format
        if not ending:
            reading.source.skip("Pictures", "They are damaged, or of a kind that browsers do not show.")
            continue
        name = f"{hashlib.sha256(content).hexdigest()[:16]}.{ending.lower().replace('mpo', 'jpeg')}"
        (folder / name).write_bytes(content)
        database.execute("INSERT INTO pictures VALUES (?, ?)", (_digest(pointer), name))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


if __name__ == "__main__":
    serve_worker(stage)
