import json
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

from tests.support.house import HEARTH, House, until
from tests.support.model_server import ModelServer


def test_from_an_empty_house_to_a_conversation_that_outlasts_a_restart(another_house, model):
    home = another_house()
    for command in (
        ("model", "add", "local", "--url", model.url, "--model", "scripted", "--context", "8192"),
        ("resident", "add", "First", "--model", "local"),
    ):
        assert home.run(*command).returncode == 0
    assert json.loads(home.run("history", "First", "--json").stdout) == []
    assert home.run("say", "first", "Remember the heron").stdout == "You said: Remember the heron\n"
    assert home.stop(signal.SIGINT) == 0
    assert "Start it with `hearth up`" in home.run("say", "First", "hello").stderr
    home.start()
    assert json.loads(home.run("say", "First", "-", "--json", stdin="Which bird?").stdout)["state"] == "done"
    assert model.requests[-1].dialogue == ["Remember the heron", "You said: Remember the heron", "Which bird?"]
    history = json.loads(home.run("history", "First", "--json").stdout)
    assert [entry["speaker"] for entry in history] == ["person", "resident"] * 2
    assert "Which bird?" in home.run("history", "First").stdout
    key = home.run("key", "add", "phone").stdout
    with home.visitor() as visitor:
        listed = visitor.get("/v1/models", headers={"Authorization": f"Bearer {key.removesuffix(chr(10))}"}).json()
    assert listed["data"][0]["id"] == "First"


def test_check_names_what_is_broken_and_what_to_do(another_house):
    home, server = another_house(), ModelServer()
    name = home.add_resident(server)
    assert home.run("check").returncode == 0
    server.close()
    (home.memory(name) / "system/state.md").unlink()
    done = home.run("check", "--json")
    broken = [part for part in json.loads(done.stdout)["parts"] if not part["ok"]]
    assert done.returncode == 1
    assert [part["part"].split()[0] for part in broken] == ["model", "resident"]
    assert all(part["remedy"] for part in broken)


def test_a_mistake_gets_one_plain_line(house):
    for command in (("say", "Nobody", "hello"), ("say",), ("resident", "add", "X"), ("model", "add", "x"), ("dance",)):
        done = house.run(*command)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), command


def test_the_version_is_the_packages(house):
    assert house.run("--version").stdout == f"The Hearth {version('hearth')}\n"


def test_a_reply_cannot_steer_the_terminal(house, model, resident):
    model.will("\x1b]0;title\x07plain")
    assert "\x1b" not in house.run("say", resident, "hello").stdout + house.run("history", resident).stdout


def test_history_says_which_messages_are_forgotten(house, resident):
    house.say(resident, "A secret")
    house.ask("POST", "/forget", {"messages": [house.history(resident)[0]["id"]], "confirm": resident}, name=resident)
    assert "(forgotten)" in house.run("history", resident).stdout


def test_ctrl_c_stops_the_reply(house, model, resident, gate):
    model.will(["Once", gate])
    command = [*HEARTH, "--home", str(house.home), "say", resident, "hello"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(4) == b"Once"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert until(lambda: ("notice", "Stopped.") in house.record(resident))


def test_a_copy_of_a_home_does_not_reach_the_house_that_runs_on_the_original(another_house, tmp_path):
    home = another_house()
    copy = House(shutil.copytree(home.home, tmp_path / "copy", symlinks=True))
    assert "No house is running" in copy.run("resident", "list").stderr


def test_asking_commands_do_not_load_the_house():
    script = "import sys, hearth.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"fastapi", "sqlalchemy", "pydantic", "numpy"}
