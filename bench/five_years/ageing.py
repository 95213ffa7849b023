"""Five years of a resident's life, written straight into a home."""

import asyncio
import io
import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from PIL import Image

from bench.common import fill_record, fill_spending
from bench.recall import POOL, fill_vectors, make_sentences
from hearth.house.database import Database
from hearth.house.paths import find_cache
from hearth.letters.letter import STEWARD, Letter
from hearth.recall.built_in_embedder import BuiltInEmbedder
from tests.support.house import until

NOTES, LETTERS, PICTURES = 2000, 2000, 5000
_SPAN = timedelta(days=5 * 365)
# Every turn leaves a row in each of these.
_TURNS = """
INSERT INTO turns (resident_id, conversation_id, exchange, way_in, background, state)
SELECT resident_id, conversation_id, exchange, way_in, 0, 'done'
FROM messages JOIN conversations ON conversations.id = conversation_id WHERE speaker = 'person';
INSERT INTO calls
(time, resident_id, turn_id, purpose, model, input_tokens, output_tokens, estimated, finished, cut_short)
SELECT datetime('now'), resident_id, id, 'reply', 'm', 9000, 90, 0, 1, 0 FROM turns;
"""


def moments(count):
    now = datetime.now(UTC)
    return [now - _SPAN * (1 - index / count) for index in range(count)]


def age(house, names, messages, chance):
    """The house is running, and is stopped afterwards."""
    pool, filled = make_sentences(chance, POOL), []
    ids = dict(house.query("SELECT name, id FROM residents"))
    for name in names:
        pairs, times = chance.integers(POOL, size=(messages, 2)), [{"time": each} for each in moments(messages)]
        _, first = fill_record(house, name, [f"{pool[one]} {pool[other]}" for one, other in pairs], 200, times)
        house.recall(name, "anything")
        until(lambda name=name: list((house.home / "index" / ids[name]).glob("vectors-*")))
        filled.append((name, house.memory(name), pairs, first))
    house.stop()
    vectors = asyncio.run(BuiltInEmbedder(find_cache()).embed(pool))
    for name, memory, pairs, first in filled:
        fill_vectors(house.home / "index" / ids[name], vectors, pairs, first)
        _write_notes(memory, make_sentences(chance, NOTES))
        _write_letters(house, name, ids[name], memory.parent, make_sentences(chance, LETTERS))
        _hang_pictures(memory.parent / "gallery")
    fill_spending(house)
    with closing(sqlite3.connect(house.home / "hearth.db")) as database:
        database.executescript(_TURNS)


def _write_notes(memory, texts):
    """A commit for each."""
    branch = subprocess.check_output(["git", "symbolic-ref", "HEAD"], cwd=memory, text=True).strip()
    stream = f"reset {branch}\nfrom {branch}^0\n"
    for index, (text, time) in enumerate(zip(texts, moments(len(texts)), strict=True)):
        note = f"---\ndescription: {text[:40]}\n---\n{text}\n"
        stream += f"commit {branch}\ncommitter Resident <> {time.timestamp():.0f} +0000\ndata 4\nNote\n"
        stream += f"M 644 inline notes/{time:%Y-%m-%d}-note-{index}.md\ndata {len(note)}\n{note}\n"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=memory, input=stream, text=True, check=True)
    subprocess.run(["git", "reset", "--hard", "--quiet"], cwd=memory, check=True)


def _write_letters(house, name, resident_id, rooms, texts):
    database, parties = Database(house.home / "hearth.db"), [(STEWARD, "Keeper"), (resident_id, name)]
    with database.write() as session:
        first = (session.scalar(sa.select(sa.func.max(Letter.id))) or 0) + 1
        for index, (text, time) in enumerate(zip(texts, moments(len(texts)), strict=True)):
            (sender_id, sender), (recipient_id, recipient) = parties[index % 2], parties[1 - index % 2]
            letter = Letter(
                sender_id=sender_id,
                sender=sender,
                recipient_id=recipient_id,
                recipient=recipient,
                **dict.fromkeys(("written", "opens", "delivered"), time),
                subject=text[:30],
                text=text,
                thread=first + index - index % 4,
                day=time.date(),
                parcel="none",
                attachments=[],
                depth=0,
                request_id=None,
                announced=True,
                read=True,
            )
            session.add(letter)
            session.flush()
            (file := rooms / f"{letter.place(resident_id)}.md").parent.mkdir(parents=True, exist_ok=True)
            file.write_text(letter.as_file(UTC))
    database.close()


def _hang_pictures(gallery):
    Image.radial_gradient("L").convert("RGB").save(picture := io.BytesIO(), "JPEG")
    for index, time in enumerate(moments(PICTURES)):
        (file := gallery / f"{time:%Y-%m/%Y-%m-%d}-{index}.jpg").parent.mkdir(exist_ok=True)
        file.write_bytes(picture.getvalue())
        os.utime(file, (time.timestamp(),) * 2)
