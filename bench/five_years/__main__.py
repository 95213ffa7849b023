"""Every page and command, in a new house and after five years: python -m bench.five_years [MESSAGES]"""

import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from bench.common import print_table
from bench.five_years.ageing import age
from bench.five_years.doings import doings
from bench.recall import make_sentences, timed
from tests.support.house import House, until
from tests.support.model_server import Answer, ModelServer, echo
from tests.support.tour import furnish

TURNS = 300


def processes(house):
    return [psutil.Process(house.process.pid), *house.children()]


def share_of_a_core(house, seconds):
    def used():
        return sum(sum(each.cpu_times()[:4]) for each in watched if each.is_running())

    watched = processes(house)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds


def idle(house):
    until(lambda: share_of_a_core(house, 3) < 0.1, 1800)
    busy, memory = share_of_a_core(house, 30), sum(each.memory_info().rss for each in processes(house))
    return {"Idle memory": f"{memory / 10**6:.0f} MB", "Idle share of a core": f"{busy:.1%}"}


def median_ms(action, repeats=5):
    """Once is enough for what is slow."""
    (first,) = timed(action, [0])
    return f"{statistics.median([first] if first > 1.5 else timed(action, range(repeats))) * 1000:.0f} ms"


def pages(house, addresses):
    with house.steward() as steward:
        return {
            label: median_ms(lambda _, address=address: steward.get(address, follow_redirects=True))
            for address, label in addresses.items()
        }


def sizes(house):
    def of(pattern):
        total = 0
        for file in house.home.glob(pattern):
            with suppress(FileNotFoundError):
                total += file.stat().st_size * file.is_file()
        return total

    house.query("PRAGMA wal_checkpoint(TRUNCATE)")
    house.postgres("VACUUM FULL")
    found = {"the record": of("hearth.db"), "rooms": of("rooms/**/*"), "logs": of("logs/*")}
    return found | {"Letta’s tables": int(house.postgres("SELECT pg_database_size(current_database())")[0])}


def growth(house, model, chance):
    """In a window so small that it is summarised, and the agent built again, every 20 turns or so."""
    name, texts = house.add_resident(model, context=8192), iter(make_sentences(chance, 8 * TURNS))
    model.rule, measured = lambda _: Answer(f"{next(texts)} {next(texts)}"), []
    for _ in range(2):
        for _ in range(TURNS):
            assert house.say(name, next(texts)).state == "done"
        time.sleep(2)
        measured.append(sizes(house))
    model.rule = echo
    return {
        f"Growth for each turn: {part}": f"{(measured[1][part] - size) / TURNS:,.0f} B"
        for part, size in measured[0].items()
    }


def measure(home, model, messages):
    chance = np.random.default_rng()
    with House(home) as house:
        assert house.cookies
        names = [house.add_resident(model) for _ in range(3)]
        if messages:
            age(house, names, messages, chance)
            house.start()
            until(lambda: share_of_a_core(house, 3) < 0.1, 1800)
        addresses = furnish(house, model, names[0], make_sentences(chance, 1)[0], "garden.md")
    began = time.perf_counter()
    with house:
        figures = {"Start": f"{time.perf_counter() - began:.1f} s"} | idle(house)
        figures |= pages(house, addresses)
        figures["Starting any command"] = median_ms(lambda _: house.run("key", "list"))
        figures |= doings(house, model, names, chance)
        figures |= {f"{label}, after all that": figure for label, figure in idle(house).items()}
        return figures if messages else figures | growth(house, model, chance)


def main(messages=200_000):
    model = ModelServer()
    with tempfile.TemporaryDirectory() as folder:
        new, old = (measure(Path(folder, str(size)), model, size) for size in (0, messages))
    print_table(("", "New", "After five years"), [(label, new[label], old.get(label, "")) for label in new])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
