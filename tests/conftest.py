"""One real house, with its Letta and Postgres, serves the whole run. Each test brings its own model and resident."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from hypothesis import settings

from hearth.cli.main import main
from hearth.house.errors import HearthError
from tests.support.house import AWKWARD, House, unique
from tests.support.model_server import ModelServer
from tests.support.timed_house import TimedHouse

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_house(tmp_path_factory):
    with House(tmp_path_factory.mktemp("shared") / AWKWARD, program=main) as running:
        assert running.cookies
        yield running


@pytest.fixture(scope="module")
def house(shared_house):
    """Emptied after each file, since every page lists the residents and every chore visits them."""
    yield shared_house
    for (name,) in shared_house.query("SELECT name FROM residents WHERE standing IN ('living', 'retired')"):
        shared_house.ask("POST", "/stop", name=name)
        with suppress(HearthError):  # a test may have left them in the middle of something
            shared_house.ask("DELETE", "/resident", name=name, confirm=name)
    for each in shared_house.ask("GET", "/models"):
        with suppress(HearthError):
            shared_house.ask("DELETE", "/models", name=each["name"])


@pytest.fixture
def another_house(house, tmp_path):
    """Makes houses that borrow the shared Letta, for tests that need a new home or kill the house."""
    with ExitStack() as stack:

        def make(started=True, program=main, **options):
            made = House(tmp_path / unique("home"), f'[mind]\nurl = "{house.letta_url}"\n', program, **options)
            stack.callback(lambda: made.process and made.stop())
            return made.start() if started else made

        yield make


@pytest.fixture(scope="module")
def timed(house, tmp_path_factory):
    """A house whose clock the test sets."""
    with TimedHouse(tmp_path_factory.mktemp("timed") / "home", house.letta_url) as running:
        yield running


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def resident(house, model):
    return house.add_resident(model)


@pytest.fixture
def meanwhile():
    """Runs a call in the background and gives its future."""
    with ThreadPoolExecutor(24) as pool:
        yield pool.submit


@pytest.fixture
def gate(meanwhile):
    """Put it among an answer's pieces to hold the model there until it is set."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def steward(house):
    with house.steward() as client:
        yield client


@pytest.fixture
def slow_git(tmp_path):
    """The real git, except that one of its commands waits while a file exists. That holds a change half made."""

    def make(command):
        hold, program = tmp_path / "hold", tmp_path / "git"
        waiting = f'case "$*" in *{command}*) while [ -e {hold} ]; do sleep 0.02; done;; esac'
        program.write_text(f'#!/bin/sh\n{waiting}\nexec {shutil.which("git")} "$@"\n')
        program.chmod(0o755)
        return hold, {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    return make
