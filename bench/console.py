"""How long the console's pages take in a large house: console.py [RESIDENTS MESSAGES]"""

import sys
import tempfile
import time
from pathlib import Path

from bench.common import fill_record, fill_spending, median_and_p95, print_table, sentences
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
    "/pictures",
    "/telegram",
    "/robot",
)
RESIDENT = (
    "",
    "/model",
    "/tools",
    "/look",
    "/prompt",
    "/spending",
    "/story",
    "/care",
    "/forget",
    "/remove",
    "/letters",
    "/hands",
    "/alone",
    "/inbox",
)


def main(residents=10, messages=200_000):
    model, texts = ModelServer(), sentences(messages)
    with tempfile.TemporaryDirectory() as folder, House(Path(folder) / "home") as house:
        names = [house.add_resident(model) for _ in range(residents)]
        for name in names:
            fill_record(house, name, texts, in_view=200)
            house.say(name, "Hello")
        house.ask("POST", "/restore-points", name=names[0])
        fill_spending(house)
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
