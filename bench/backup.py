"""Backing up and restoring a long record, beside restic alone on the same files: backup.py [MESSAGES]"""

import itertools
import random
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from bench.common import fill_record, median_and_p95, print_table
from tests.support.backups import restic
from tests.support.house import House, until
from tests.support.model_server import ModelServer

A_DAY = 100


def talk(count, chance):
    """Words drawn by Zipf's law from many, so that they compress about as prose does."""
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [" ".join(chance.choices(words, cum_weights=weights, k=chance.randint(8, 90))) for _ in range(count)]


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def megabytes(path):
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file()) / 10**6


def first_word(house, name, text):
    began, events = time.perf_counter(), house.client.follow("POST", "/say", {"text": text}, name=name)
    next(event for event in events if event.get("reply"))
    waited = time.perf_counter() - began
    list(events)
    time.sleep(0.05)
    return waited


def main(count):
    chance, server = random.Random(7), ModelServer()
    # With no embedding model to be had, the house soon has nothing else to do.
    settings = f'[embeddings]\nmodel = "none"\nservers = ["{server.url}/none"]\n[backups]\nnightly = false\n'
    with (
        tempfile.TemporaryDirectory() as folder,
        House(Path(folder, "home"), settings) as house,
        ThreadPoolExecutor(1) as pool,
    ):
        name, plain, rows = house.add_resident(server), Path(folder, "plain"), []
        fill_record(house, name, talk(count, chance), in_view=100)
        house.say(name, "Hello")
        until(lambda: psutil.Process(house.process.pid).cpu_percent(2) < 10, 600)
        options = ("--repo", plain, "--insecure-no-password")
        restic(*options, "init", check=True)

        def back_up():
            house.run("backup", "run").check_returncode()

        def back_up_plainly():
            restic(*options, "backup", "--exclude=library", house.home / "hearth.db", house.home / "rooms", check=True)
            restic(*options, "check", "--read-data", check=True)

        for title in ("First backup", "After a day"):
            usual = [first_word(house, name, text) for text in talk(A_DAY, chance)]
            before = megabytes(house.home / "backups"), megabytes(plain)
            ours = timed(back_up)
            house.query("PRAGMA wal_checkpoint(TRUNCATE)")
            theirs = timed(back_up_plainly)
            added = megabytes(house.home / "backups") - before[0], megabytes(plain) - before[1]
            rows.append((title, f"{ours:.1f} s, {added[0]:.2f} MB", f"{theirs:.1f} s, {added[1]:.2f} MB"))

        restored = House(Path(folder, "restored"))
        ours = timed(lambda: restored.run("restore", "--from", str(house.home / "backups")).check_returncode())
        theirs = timed(lambda: restic(*options, "restore", "latest", "--verify", "--target", f"{folder}/r", check=True))
        rows.append(("Restore", f"{ours:.1f} s", f"{theirs:.1f} s"))
        rows.append(("Drill", f"{timed(lambda: house.run('backup', 'drill').check_returncode()):.1f} s", ""))
        print_table(("", "The house", "restic alone"), rows)

        shutil.rmtree(house.home / "backups")
        backing_up, during, texts = pool.submit(back_up), [], itertools.cycle(talk(A_DAY, chance))
        while not backing_up.done():
            during.append(first_word(house, name, next(texts)))
        backing_up.result()
        waits = {"Usually": usual, "During a first backup": during}
        rows = [(when, len(each), *(f"{ms:.0f} ms" for ms in median_and_p95(each))) for when, each in waits.items()]
        print_table(("First word", "Turns", "Median", "p95"), rows)
    server.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
