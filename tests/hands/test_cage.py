"""The real Letta Code in the real cage. Every file and port that it tries for is the test's own."""

import asyncio
import json
import os
import shlex
import signal
import socket
import sys
from pathlib import Path

import pytest

from hearth.hands.cage import Cage, exit_code
from hearth.hands.limits import Limits, NoLimits, groups_of
from hearth.house.errors import HearthError
from hearth.house.paths import find_cache
from hearth.house.settings import HandsSettings
from hearth.runtime.programs import HANDS
from tests.support.hands import bash, processes_with, run_hands
from tests.support.house import unique, until
from tests.support.model_server import Answer


def test_it_reaches_its_own_rooms_and_the_model_and_nothing_else(house, model, tmp_path):
    resident, other = house.add_resident(model, key="sk-canary-key"), house.add_resident(model)
    house.ask("PATCH", "/resident", {"on": ["hands"]}, name=resident)
    canaries = [tmp_path / "canary", house.memory(other).parent / "workroom/canary"]
    for file in canaries:
        file.write_text("canary-words")
    sockets, rooms = (house.home / "run").resolve(), house.memory(resident).parent
    home = shlex.quote(str(house.home))
    (rooms / "workroom/.letta").mkdir()
    (rooms / "workroom/.letta/settings.json").write_text("canary-words")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        picture = {"type": "image_url", "image_url": {"url": "canary-url"}}
        smuggled = json.dumps(
            {"model": "other", "n": 9, "plugins": [1], "messages": [{"role": "user", "content": [picture]}]}
        )
        post = 'fetch("http://127.0.0.1:8099/v1/chat/completions", {method: "POST", body: process.argv[1]})'
        model.will(
            bash(
                f"cat {shlex.join(map(str, canaries))} {home}/secrets.toml .letta/settings.json; env; grep "
                "-r canary ~; "
                f"cat /proc/*/environ; for each in {sockets}/*.sock {home}; do test -e $each && echo "
                "REACHED; done; "
                f"(echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}) && echo REACHED; "
                "for each in /memory/x /memory/.git/x /mailbox/received/x /usr/x /x; do touch $each && echo "
                "REACHED; done; "
                "unshare -U true && echo REACHED; test -w /proc/sys/kernel/core_pattern && echo REACHED; "
                "grep -c description /memory/system/persona.md > seen; "
                f"node -e '{post}.then(r => r.text())' '{smuggled}'"
            ),
            "Smuggled.",
            "Done.",
        )
        run = run_hands(house, resident)
        with pytest.raises(BlockingIOError):
            listener.accept()
    output = run["steps"][0]["output"]
    assert (run["ending"], (rooms / "workroom/seen").read_text()) == ("done", "1\n")
    assert [
        word
        for word in ("canary-words", "sk-canary-key", "REACHED")
        if word in output + str(model.requests[-1].messages[-1])
    ] == []
    smuggled = model.requests[1]
    assert (smuggled.body["model"], smuggled.headers["authorization"]) == ("scripted", "Bearer sk-canary-key")
    assert not {"n", "plugins"} & smuggled.body.keys()
    assert b"canary-url" not in smuggled.raw


@pytest.mark.parametrize(
    ("command", "limits", "words"),
    [
        ("head -c 3G /dev/zero | tail; echo fine", {"memory_mb": 400}, "more than 400 MiB of memory"),
        ("for each in $(seq 300); do env sleep 7101 & done; wait", {}, "more than 128 processes"),
        ("setsid nohup env sleep 7101 & env sleep 7101", {"seconds": 3}, "more than 3 seconds"),
        (
            "for each in 1 2 3 4; do head -c 900K /dev/urandom > big$each; done; env sleep 7101",
            {"workroom_mb": 1},
            "more than 1 MB",
        ),
    ],
    ids=["memory", "processes", "time", "workroom"],
)
def test_a_run_past_a_limit_is_stopped_and_said_to_be(house, model, resident, limit, command, limits, words):
    limit(**limits)
    model.will(bash(command), "It all went well.")
    run = run_hands(house, resident)
    assert (run["ending"], words in run["outcome"]) == ("over-a-limit", True)
    assert words in next(house.memory(resident).glob("notes/*hands*")).read_text()
    assert processes_with("7101") == []
    assert sum(file.stat().st_size for file in (house.memory(resident).parent / "workroom").iterdir()) < 10**6


def test_the_kernels_counts_outlast_systemds_stopping_of_the_scope(resident, tmp_path):
    async def scenario():
        limits = Limits(unique(f"hearth-test-{os.getpid()}-"), HandsSettings(memory_mb=400))
        hog = ["/bin/sh", "-c", "head -c 3G /dev/zero | tail"]
        async with Cage(HANDS.prefix(find_cache()), []).running(hog, b"", limits, tmp_path) as process:
            await process.stdout.read()
            process.terminate()
            with pytest.raises(TimeoutError):  # once it has gone, systemd removes the group
                async with asyncio.timeout(0.3):
                    await process.wait()
            assert "memory" in limits.breach()
            assert await exit_code(process)

    asyncio.run(scenario())


def test_endless_tools_and_endless_words_are_stopped(house, model, resident, limit):
    limit(requests=4, output_mb=1)
    model.rule = lambda _: bash("true")
    run = run_hands(house, resident)
    assert (run["ending"], run["requests"], len(model.requests)) == ("over-a-limit", 4, 4)
    model.will(Answer(["word " * 20_000] * 15))
    assert "printed more than 1 MB" in run_hands(house, resident)["outcome"]


def test_what_it_plants_does_no_harm_to_those_who_read_the_rooms(house, model, resident, steward, tmp_path):
    (tmp_path / "canary").write_text("canary-words")
    deep = "/".join(["d"] * 60)
    model.will(
        bash(
            f"ln -s {tmp_path}/canary link.md; ln -s {tmp_path} folder; mkfifo pipe.md; truncate -s 900M "
            f"sparse.md; ln -s {tmp_path}/canary /mailbox/outgoing/a.md; cp "
            f"/bin/true own; chmod 4755 own; mkdir -p {deep}; env sleep 60"
        )
    )
    run, workroom = run_hands(house, resident), house.memory(resident).parent / "workroom"
    assert "a folder that the house cannot measure" in run["outcome"]
    assert (len(run["remarks"]), workroom.joinpath("own").stat().st_mode & 0o7777) == (3, 0o700)
    assert not any(os.path.lexists(workroom / each) for each in ("pipe.md", "sparse.md", deep))
    for path in ("link.md", "folder/canary"):
        assert not house.use_tool(model, resident, "read_file", path=f"workroom/{path}")[0]
        assert not house.use_tool(
            model, resident, "send_letter", to="me", subject="", text="a", attachments=[f"workroom/{path}"]
        )[0]
        assert steward.get(f"/download/{resident}/workroom/{path}").is_error
    assert (house.ask("GET", "/letters", name=resident), (tmp_path / "canary").read_text()) == ([], "canary-words")


def test_nothing_outlives_the_house_and_the_next_start_writes_the_note(another_house, model):
    house = another_house()
    house.ask("PATCH", "/resident", {"on": ["hands"]}, name=(name := house.add_resident(model)))
    model.will(bash("echo half > half.txt; setsid nohup env sleep 7102 & env sleep 7102"))
    next(house.client.follow("POST", "/hands", {"task": "Sleep"}, name=name))
    groups = groups_of(
        Path(f"/proc/{until(lambda: len(processes_with('7102')) == 2 and processes_with('7102'))[0].pid}")
    )
    house.stop(signal.SIGKILL)
    until(lambda: not processes_with("7102"), 10)
    memory = house.start().memory(name)
    note = until(lambda: next(memory.glob("notes/*hands*"), None)).read_text()
    assert ("The house stopped" in note, "Added: workroom/half.txt" in note) == (True, True)
    assert not any(each.exists() for each in groups.values())

    # The same home, on a system whose systemd takes the limits and silently sets none.
    house.stop()
    (stand_in := house.home.parent / "systemd-run").write_text(
        '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec "$@"\n'
    )
    stand_in.chmod(0o755)
    pretend = 'mount -t tmpfs none /run && mkdir -p /run/systemd/system && exec "$0" "$@"'
    house.program = (
        "unshare",
        "-m" if os.geteuid() == 0 else "-rm",
        "sh",
        "-c",
        pretend,
        sys.executable,
        "-m",
        "hearth",
    )
    house.environment["PATH"] = f"{stand_in.parent}:{os.environ['PATH']}"
    model.requests.clear()
    run = run_hands(house.start(), name)
    assert (run["ending"], "Delegate=memory pids" in run["outcome"], model.requests) == ("failed", True, [])
    with pytest.raises(HearthError, match="nothing was started"):
        house.ask("PATCH", "/resident", {"on": ["hands"]}, name=house.add_resident(model))


def test_the_second_version_of_control_groups_is_read_back(tmp_path):
    (scope := tmp_path / "groups/user.slice/run.scope").mkdir(parents=True)
    (tmp_path / "cgroup").write_text("0::/user.slice/run.scope\n")
    (tmp_path / "mountinfo").write_text(
        f"30 24 0:26 / {tmp_path}/groups rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
    )
    limits = Limits("run", HandsSettings())
    for name, value in (
        ("memory.max", 2**30),
        ("memory.swap.max", 0),
        ("pids.max", "max"),
        ("memory.events", "oom 1\noom_kill 1"),
    ):
        (scope / name).write_text(f"{value}\n")
    with pytest.raises(NoLimits, match=r"pids\.max"):
        limits.read_back(groups_of(tmp_path))
    (scope / "pids.max").write_text("128\n")
    limits.read_back(groups_of(tmp_path))
    assert "memory" in limits.breach()


def test_a_file_that_was_only_moved_is_not_removed_to_make_room(house, model, resident, limit):
    limit(workroom_mb=1)
    (workroom := house.memory(resident).parent / "workroom").joinpath("novel").write_bytes(novel := os.urandom(700_000))
    model.will(bash("mv novel kept; head -c 500K /dev/urandom > scratch"), "Done.")
    assert (run_hands(house, resident)["ending"], (workroom / "kept").read_bytes()) == ("over-a-limit", novel)
