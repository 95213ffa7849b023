"""What the benchmarks share: made-up conversation, written straight into a home's record, and tables."""

import random
import sqlite3
import statistics
from contextlib import closing
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from hearth.house.database import Database
from hearth.record.record import Record
from hearth.record.tables import Message, Speaker, Window
from hearth.residents.resident import Resident

WORDS = (  # noqa: SIM905 - easier to read as prose
    "the a and of to in it that was for on with as at but we you I garden kettle river letter window morning evening "
    "walked read thought remembered planted cooked mended quiet bright cold early sister neighbour market bread rain"
).split()


def sentences(count, seed=None):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=chance.randint(8, 60))).capitalize() + "." for _ in range(count)]


def fill_record(house, name, texts, in_view=None, details=None):
    """Adds the texts as a finished conversation, a person and the resident by turns, ending now.

    `details` gives other fields for each message. Returns the conversation's id and the first message's.
    """
    database = Database(house.home / "hearth.db")
    with database.write() as session:
        resident_id = session.scalar(sa.select(Resident.id).filter_by(name=name))
        conversation = Record(database).conversations.main(resident_id)
        first = (session.scalar(sa.select(sa.func.max(Message.id))) or 0) + 1
        start = datetime.now(UTC) - timedelta(minutes=10 * len(texts))
        rows = [
            {
                "id": first + index,
                "conversation_id": conversation.id,
                "exchange": first + index - index % 2,
                "speaker": Speaker.RESIDENT if index % 2 else Speaker.PERSON,
                "author": name if index % 2 else "Steward",
                "text": text,
                "time": start + timedelta(minutes=10 * index),
                "way_in": "lounge",
                **(details[index] if details else {}),
            }
            for index, text in enumerate(texts)
        ]
        session.execute(sa.insert(Message), rows)
        if in_view is not None and in_view < len(texts):
            after = first + len(texts) - in_view - 1
            session.add(Window(conversation_id=conversation.id, after=after, summary_id=None, summarised=after))
    database.close()
    return conversation.id, first


def fill_spending(house):
    """Five years of it."""
    days = [f"{datetime.now(UTC) - timedelta(days=back):%Y-%m-%d}" for back in range(1, 1826)]
    residents = [each for (each,) in house.query("SELECT id FROM residents")]
    rows = [(day, each, way) for day in days for each in residents for way in ("lounge", "voice", "summary")]
    with closing(sqlite3.connect(house.home / "hearth.db")) as database, database:
        database.executemany("INSERT INTO spending VALUES (?, ?, 'm', ?, 20, 90000, 4000, 0.3, 0, 0)", rows)


def median_and_p95(seconds):
    return statistics.median(seconds) * 1000, statistics.quantiles(seconds, n=20, method="inclusive")[-1] * 1000


def print_table(heading, rows):
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
