"""How long the console's pages take in a large house: console.py [RESIDENTS MESSAGES]"""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.common import fill_record, median_and_p95, print_table, sentences
from tests.support.house import House
from tests.support.model_server import ModelServer

HOUSE = (
    "",
    "/backups",
    "/voice",
    "/phone",
    "/spending",
    "/spending?days=365",
    "/tools",
    "/access",
    "/settings",
    "/log",
)
RESIDENT = ("", "/model", "/tools", "/look", "/prompt", "/spending", "/story", "/care", "/forget", "/remove")


def five_years_of_spending(house):
    days = [f"{datetime.now(UTC) - timedelta(days=back):%Y-%m-%d}" for back in range(1, 1826)]
    residents = [each for (each,) in house.query("SELECT id FROM residents")]
    rows = [(day, each, way) for day in days for each in residents for way in ("lounge", "voice", "summary")]
    with closing(sqlite3.connect(house.home / "hearth.db")) as database, database:
        database.executemany("INSERT INTO spending VALUES (?, ?, 'm', ?, 20, 90000, 4000, 0.3, 0, 0)", rows)


def main(residents=10, messages=200_000):
    model, texts = ModelServer(), sentences(messages)
    with tempfile.TemporaryDirectory() as folder, House(Path(folder) / "home") as house:
        names = [house.add_resident(model) for _ in range(residents)]
        for name in names:
            fill_record(house, name, texts, in_view=200)
            house.say(name, "Hello")
        house.ask("POST", "/restore-points", name=names[0])
        five_years_of_spending(house)
        rows = []
        with house.steward() as steward:
            for path in (
                *(f"/house{page}" for page in HOUSE),
                "/models",
                *(f"/residents/{names[0]}{page}" for page in RESIDENT),
            ):
                seconds = []
                for _ in range(20):
                    began = time.perf_counter()
                    steward.get(path).raise_for_status()
                    seconds.append(time.perf_counter() - began)
                rows.append((path.replace(names[0], "NAME"), *(f"{each:.0f} ms" for each in median_and_p95(seconds))))
        print_table(("Page", "Median", "p95"), rows)
    model.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
