"""Three residents go on living while parts of the house are killed: python -m bench.faults [FAULTS SEED]

It runs as an ordinary user in namespaces of its own: a small disk, no network but loopback, and no other process.
"""

import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil

from bench.common import print_table
from bench.faults import audit
from bench.faults.life import Life
from bench.faults.strikes import Strikes
from hearth.house.errors import HearthError
from tests.support.house import PASSPHRASE, House, has_ended, until
from tests.support.sealed import attempts_to_leave, sealed
from tests.support.telegram import TOKEN, BotApi

_MODEL_KEY = "sk-canary-for-the-model"


def settled(complaints, seconds=60):
    """What is still wrong after the house has had time to put it right."""
    with suppress(AssertionError):
        until(lambda: not list(complaints()) or time.sleep(0.5), seconds)
    return list(complaints())


def look_over(house, life, name):
    memory = house.memory(name)
    yield from settled(lambda: [] if (said := house.say(name, life.words())).state == "done" else [said])
    history = house.history(name)
    life.done["Replies"] += sum(each["speaker"] == "resident" for each in history)
    life.done["Tool calls"] += sum(each["speaker"] == "tool" for each in history)
    life.done["Summaries"] += sum(each["speaker"] == "summary" for each in history)
    yield from audit.record(history, life.messages[name], life.replies[name])
    yield from audit.mind(history)
    yield from settled(lambda: audit.library(history, memory))
    yield from settled(lambda: audit.mailbox(memory.parent / "mailbox", life.letters[name]))
    yield from audit.repository(memory)


def look_over_the_house(house, life):
    waiting = "SELECT message_id FROM telegram_received WHERE content IS NOT NULL"
    yield from settled(
        lambda: [f"Telegram is not answered: {each}" for each in life.telegram.updates + house.query(waiting)], 900
    )
    for name in life.names:
        yield from (f"{name}: {each}" for each in look_over(house, life, name))
    try:
        life.back_up(None)
        house.client.wait(lambda _: None, "POST", "/backups/drill")
    except HearthError as error:
        yield str(error)
    yield from settled(lambda: [done.stdout for done in [house.run("check")] if done.returncode], 40)
    yield from audit.logs(house.home, (_MODEL_KEY, TOKEN, PASSPHRASE, life.key, "beans are up"))


def look_outside():
    ours = (1, os.getpid())
    yield from settled(
        lambda: [f"left over: {each}" for each in psutil.process_iter() if not (each.pid in ours or has_ended(each))],
        10,
    )
    if attempts := attempts_to_leave():
        yield f"{attempts} attempts at an outside connection"
    with suppress(OSError):  # an address kept for documentation, and there is no route to it
        socket.create_connection(("192.0.2.1", 9))
    assert attempts_to_leave() > attempts, "the kernel is not counting"


def run(folder, faults, seed):
    disk, chance, struck = folder / "disk", random.Random(seed), Counter()
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2g", "small", disk], check=True)
    with House(disk / "home", output=folder / "output") as house, BotApi() as telegram:
        assert house.cookies
        strikes = Strikes(house, disk, chance)
        server = SimpleNamespace(url=strikes.model_url, requests=[])
        life = Life(
            house, [house.add_resident(server, context=12000, key=_MODEL_KEY) for _ in range(3)], telegram, seed
        )
        with life:
            for strike in chance.sample(strikes.all * -(-faults // len(strikes.all)), faults):
                until(lambda: chance.random() < 0.3 or house.is_ready() or time.sleep(2), 120)
                time.sleep(chance.uniform(0.5, 4))
                print(time.strftime("%X"), strike.__name__, file=sys.stderr)
                strike()
                struck[strike.__name__.replace("_", " ").capitalize()] += 1
        wrong = list(look_over_the_house(house, life))
        if wrong:
            kept = shutil.copytree(
                house.home, tempfile.mkdtemp(), True, shutil.ignore_patterns("mind"), dirs_exist_ok=True
            )
            print(f"A copy of the home is in {kept}", file=sys.stderr)
        strikes.stop_model()
    wrong += look_outside()
    print_table(("", "Count"), [*sorted(struck.items()), *sorted(life.done.items()), ("Things wrong", len(wrong))])
    print(*wrong, sep="\n")
    return bool(wrong)


def main(faults=200, seed=1):
    if folder := os.environ.get("SEALED_FOLDER"):
        return run(Path(folder), faults, seed)
    inside = sealed("--mount", "--pid", "--fork", "--mount-proc", "--kill-child")
    # The shell stays as the first process, which collects orphans.
    again = ("sh", "-c", '"$@"; exit', "sh", sys.executable, "-m", "bench.faults", str(faults), str(seed))
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run([*inside, *again], env=os.environ | {"SEALED_FOLDER": folder}).returncode


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
