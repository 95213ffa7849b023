import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hearth.house.paths import find_cache
from hearth.runtime.programs import POSTGRES
from tests.support.house import HEARTH, House, has_ended, until
from tests.support.model_server import Answer
from tests.support.sealed import sealed

CHECKOUT = Path(__file__).parents[2]


def test_letta_and_postgres_listen_only_on_private_sockets(house):
    children = {child.pid for child in house.children()}
    assert [each for each in psutil.net_connections() if each.pid in children and each.status == "LISTEN"] == []
    listening = [each for each in psutil.Process(house.process.pid).net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert [folder.stat().st_mode & 0o777 for folder in (house.home, house.home / "run")] == [0o700] * 2


def test_no_conversation_reaches_a_log(house, model, resident):
    model.rule = lambda _: Answer(status=400)
    house.say(resident, "a whispered confidence")
    assert not any(b"whispered" in log.read_bytes() for log in (house.home / "logs").iterdir())
    assert "ERROR" in (house.home / "logs/letta.log").read_text()


def test_a_second_house_on_the_same_home_is_refused_and_the_first_is_unharmed(house):
    done = house.run("up", "--port", "1")
    assert (done.returncode, done.stderr.startswith("A house is already running")) == (1, True)
    assert house.run("key", "list").returncode == 0


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = House(tmp_path / "home").run("up", "--port", str(port))
    assert done.stderr == f"Port {port} is already in use by another program. Choose another with --port.\n"


def test_a_folder_with_other_things_in_it_is_not_taken_for_a_home(tmp_path):
    (tmp_path / "thesis.txt").touch()
    assert "is not a home" in House(tmp_path).run("up").stderr
    assert [entry.name for entry in tmp_path.iterdir()] == ["thesis.txt"]


def test_as_an_ordinary_user_with_no_network_nothing_outlives_a_kill_and_a_ruined_mind_is_replaced(house, tmp_path):
    house.add_model(name="downloaded", builtin="trial")
    house.ask("DELETE", "/models", name="downloaded")
    with House(tmp_path / "home", program=(*sealed(), *HEARTH)) as home:
        home.add_model(name="trial", builtin="trial")
        home.ask("POST", "/residents", {"name": "First", "model": "trial", "blocks": {}})
        home.ask("PATCH", "/resident", {"reply_tokens": 16}, name="First")
        assert home.say("First", "Hello").state == "done"
        children = home.children()
        assert {"postgres", "python", "llama-server"} <= {child.name() for child in children}
        home.stop(signal.SIGKILL)
        until(lambda: all(map(has_ended, children)), 20)
        (home.home / "mind/postgres/global/pg_control").write_bytes(b"ruined")
        home.start()
        assert home.say("First", "Still there?").state == "done"
        children = home.children()
        assert home.stop() == 0
        assert until(lambda: all(map(has_ended, children)), 5)


def on_a_small_disk(folder, size):
    mount = f'mount -t tmpfs -o size={size} small {folder} && exec "$@"'
    return ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "sh", *HEARTH)


def test_a_disk_too_full_to_install_on_is_named(tmp_path):
    (tmp_path / "cache").mkdir()
    home = House(tmp_path / "home", program=on_a_small_disk(tmp_path / "cache", "8m"))
    done = home.run("up", "--port", str(home.port), HEARTH_CACHE=str(tmp_path / "cache"))
    assert done.returncode == 1
    assert done.stderr.startswith("The disk is too full to install PostgreSQL")


def test_an_interrupted_install_carries_on(house, tmp_path):
    cache = tmp_path / "cache"
    shutil.copytree(find_cache() / "downloads/conda-index", cache / "downloads/conda-index")
    (cache / "downloads/conda").symlink_to(find_cache() / "downloads/conda")
    command = [sys.executable, "-m", "hearth.runtime.install", "postgres", str(cache)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as install:
        install.stdout.readline()
        report = install.stdout.readline()
        install.kill()
    if "Check the network" in report and not os.environ.get("CI"):
        pytest.skip("installing needs the network")
    assert not POSTGRES.marker(cache).exists()
    subprocess.run(command, check=True, capture_output=True)
    assert POSTGRES.marker(cache).exists()
    assert " 18." in subprocess.check_output([POSTGRES.prefix(cache) / "bin/postgres", "--version"], text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_house_from_outside_the_checkout(another_house, model, tmp_path, source):
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
        )
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{CHECKOUT}"
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, package], check=True)
    home = another_house(program=(tmp_path / "site/bin/hearth",), environment={"PYTHONPATH": str(tmp_path / "site")})
    name = home.add_resident(model)
    assert home.say(name, "hello").text == "You said: hello"
    (tmp_path / "site/hearth/shipped/static/proof.txt").write_text("installed")
    with home.steward() as steward:
        assert "You said: hello" in steward.get(f"/lounge/{name}").text
        assert steward.get("/static/proof.txt").text == "installed"
    assert all((tmp_path / "site/hearth/runtime" / each).exists() for each in ("letta.lock", "inside_letta/launch.py"))


def test_the_service_command_writes_a_unit_and_enables_it(tmp_path):
    (tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n')
    (tmp_path / "systemctl").chmod(0o755)
    done = House(tmp_path / "my 100% home").run("service", "install", PATH=str(tmp_path), XDG_CONFIG_HOME=str(tmp_path))
    assert done.returncode == 0
    unit = (tmp_path / "systemd/user/hearth.service").read_text()
    assert f'"HEARTH_HOME={tmp_path}/my 100%% home"' in unit
    assert f'ExecStart="{sys.executable}" -P -m hearth up' in unit
    assert (tmp_path / "asked").read_text() == "--user daemon-reload\n--user enable --now hearth.service\n"


def test_after_one_fault_of_each_kind_nobody_is_lost_nothing_is_left_and_nothing_tried_to_get_out():
    command = [sys.executable, "-m", "bench.faults", "5"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert (done.returncode, "| Things wrong | 0 |" in done.stdout) == (0, True), done.stdout + done.stderr
