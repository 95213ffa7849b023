"""Scripting what Letta Code does in its cage."""

import psutil

from tests.support.house import has_ended
from tests.support.model_server import Answer


def bash(command):
    return Answer(tools=[("Bash", {"command": command, "description": "Do it"})])


def run_hands(house, name, task="Do the work"):
    *_, last = house.client.follow("POST", "/hands", {"task": task}, name=name)
    return last["run"]


def processes_with(word):
    return [
        each
        for each in psutil.process_iter(["cmdline"])
        if word in (each.info["cmdline"] or ()) and not has_ended(each)
    ]
