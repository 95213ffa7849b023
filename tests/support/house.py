"""A real house, run as its Steward would run it."""

import itertools
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from hearth.client.house import HouseClient
from hearth.house.errors import HearthError
from hearth.house.paths import Home, find_cache
from hearth.runtime.programs import POSTGRES
from tests.support.forked import Forked
from tests.support.model_server import Answer

HEARTH = (sys.executable, "-m", "hearth")
PASSPHRASE = "kettle on the hob"
AWKWARD = "Zoë's home: 100% [#1]?"
"""A folder's name with something for every shell, URL and pattern to trip over."""
_numbers = itertools.count(1)


def until(condition, seconds=60):
    """Waits for something that is bound to happen, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def unique(stem):
    return f"{stem}{next(_numbers)}"


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@dataclass
class Said:
    text: str
    state: str
    problem: str
    notices: list


class House:
    """`program` is a command line, or a function to fork, which is quicker but is no use for measuring."""

    def __init__(self, home, settings=None, program=HEARTH, environment=None, output=None):
        self.home, self.program = Path(home), program
        self.environment = {**os.environ, "HEARTH_HOME": str(home), **(environment or {})}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = HouseClient(Home.find(str(home)))
        self.ask = self.client.ask
        self.process = self.link = None
        self._output = output or self.home.with_suffix(".output")
        if settings:
            self.home.mkdir()
            (self.home / "hearth.toml").write_text(settings)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def launch(self):
        self._output.write_text("")
        self.process = self._spawn(("up", "--port", str(self.port)), {}, (Path(os.devnull), self._output, self._output))

    def _spawn(self, arguments, environment, streams):
        environment, folder = self.environment | environment, self.home.parent
        if callable(self.program):
            return Forked(self.program, arguments, environment, folder, streams)
        with streams[0].open() as given, streams[1].open("a") as output, streams[2].open("a") as errors:
            command = [*self.program, *arguments]
            return subprocess.Popen(command, env=environment, stdin=given, stdout=output, stderr=errors, cwd=folder)

    def start(self):
        self.launch()
        until(lambda: "The house is ready" in self.output or self.process.poll() is not None, 1800)
        assert self.process.poll() is None, self.output
        self.link = next((word for word in self.output.split() if "token=" in word), None)
        return self

    def is_ready(self):
        with self.visitor() as client:
            return client.get("/healthz").is_success

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    @property
    def output(self):
        return self._output.read_text()

    @property
    def letta_url(self):
        return f"unix:{(self.home / 'run').resolve()}/letta.sock"

    def letta(self):
        transport = httpx.HTTPTransport(uds=self.letta_url.removeprefix("unix:"))
        return httpx.Client(transport=transport, base_url="http://localhost", timeout=30, trust_env=False)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, word):
        return next(each for each in psutil.Process(self.process.pid).children() if word in " ".join(each.cmdline()))

    def run(self, *arguments, stdin="", **environment):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("input", "output", "errors")]
            for stream, text in zip(streams, (stdin, "", ""), strict=True):
                stream.write_text(text)
            code = self._spawn(arguments, environment, streams).wait()
            return subprocess.CompletedProcess(arguments, code, streams[1].read_text(), streams[2].read_text())

    def query(self, sql, *parameters):
        with closing(sqlite3.connect(self.home / "hearth.db")) as database, database:
            return database.execute(sql, parameters).fetchall()

    def postgres(self, sql):
        psql = POSTGRES.prefix(find_cache()) / "bin/psql"
        command = [psql, "-h", (self.home / "run").resolve(), "-U", "letta", "-Atc", sql, "postgres"]
        return subprocess.check_output(command, text=True).splitlines()

    def add_model(self, **request):
        name = request.setdefault("name", unique("model"))
        *_, last = self.client.follow("POST", "/models", request)
        return name, last["outcome"]

    def add_resident(self, server, blocks=None, **model):
        model, _ = self.add_model(**{"url": server.url, "model": "scripted", **model})
        server.requests.clear()
        return self.ask("POST", "/residents", {"name": unique("Resident"), "model": model, "blocks": blocks or {}})[
            "name"
        ]

    def say(self, name, text, **query):
        said = Said("", "failed", "", [])
        try:
            for event in self.client.follow("POST", "/say", {"text": text}, name=name, **query):
                said.text += event.get("reply", "")
                said.notices += [event["notice"]] if "notice" in event else []
                said.state = event.get("ended", {}).get("state", said.state)
        except HearthError as error:
            said.problem = str(error)
        return said

    def use_tool(self, server, name, tool, **arguments):
        """Has the resident call one tool. Returns whether it worked, and what it said."""
        (worked,) = self.use_tools(server, name, [(tool, arguments)])
        return worked, next(entry["text"] for entry in reversed(self.history(name)) if "tool" in entry)

    def use_tools(self, server, name, calls):
        assert not server.script, "an earlier step left answers unused"
        server.will(Answer(tools=calls), "Done.")
        assert self.say(name, "Go on").state == "done"
        return [entry["tool"]["ok"] for entry in self.history(name) if "tool" in entry][-len(calls) :]

    def library_day(self, name):
        return until(lambda: next(self.memory(name).glob("library/*/*/*.md"), None))

    def recall(self, name, query, **options):
        return [hit["text"] for hit in self.ask("GET", "/recall", name=name, q=query, **options)]

    def commits(self, name):
        return self.ask("GET", "/memory/log", name=name, limit=50)

    def history(self, name):
        return [json.loads(line) for line in self.client.lines("GET", "/history", name=name)]

    def record(self, name):
        return [(entry["speaker"], entry["text"]) for entry in self.history(name) if not entry["replaced"]]

    def memory(self, name):
        return Path(self.ask("GET", "/resident", name=name)["rooms"]) / "memory"

    def new_key(self, *residents):
        return self.ask("POST", "/keys", {"label": unique("key"), "residents": residents})

    def visitor(self):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False)

    def steward(self):
        return httpx.Client(base_url=self.url, cookies=self.cookies, timeout=60, trust_env=False, verify=False)

    @cached_property
    def cookies(self):
        """Those of a browser that has been through the one-time link."""
        form = {"passphrase": PASSPHRASE, "again": PASSPHRASE, "name": "Keeper", "time_zone": "Asia/Tokyo"}
        with self.visitor() as client:
            client.post("/welcome", json={**form, "token": self.link.split("=")[1]}).raise_for_status()
            return dict(client.cookies)
