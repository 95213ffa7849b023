import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psutil
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.support.backups import flip_a_byte, restic
from tests.support.house import HEARTH, House, until
from tests.support.model_server import Answer


def restore(source, home, *options):
    return House(home).run("restore", "--from", str(source), *options)


def test_the_guide_brings_back_a_house_that_was_backed_up_in_the_middle_of_a_reply(
    kept, house, tmp_path, gate, meanwhile
):
    rooms = kept.memory(kept.name).parent
    (rooms / "workroom/link").symlink_to("/etc/passwd")
    os.mkfifo(rooms / "workroom/pipe")
    (draft := rooms / "workroom/draft.txt").write_text("A final.")
    os.utime(draft, (0, 0))
    kept.server.will(Answer(["Half", gate, " and half."]))
    replying = meanwhile(kept.say, kept.name, "Said during the backup")
    until(lambda: ("person", "Said during the backup") in kept.record(kept.name))
    assert "read back" in kept.run("backup", "run").stdout
    gate.set()
    assert replying.result().text == "Half and half."
    backups, anew = kept.home / "backups", House(tmp_path / "anew")
    assert backups.stat().st_mode & 0o077 == 0

    *commands, start = re.search(r"```sh\n(.*?)```", (backups / "RESTORE.md").read_text(), re.DOTALL)[1].splitlines()
    script = "\n".join([f'set -e; hearth() {{ {" ".join(HEARTH)} "$@"; }}', *commands])
    subprocess.run(["sh", "-c", script], env={**anew.environment, "BACKUPS": str(backups)}, check=True, input=b"")
    assert start == "hearth up"
    assert not (anew.home / "backups").exists()
    assert (anew.home / "secrets.toml").read_text() == (kept.home / "secrets.toml").read_text()
    assert (anew.home / "secrets.toml").stat().st_mode & 0o077 == 0
    anew.query("UPDATE identity SET id = 'another'")  # the two share a Letta here
    with anew:
        record = anew.record(kept.name)
        asked = record.index(("person", "Said during the backup")) + 1
        assert record[:asked] == kept.record(kept.name)[:asked]
        assert anew.commits(kept.name) == kept.commits(kept.name)
        workroom = anew.memory(kept.name).parent / "workroom"
        assert ((workroom / "draft.txt").read_text(), str((workroom / "link").readlink())) == (
            "A final.",
            "/etc/passwd",
        )
        assert anew.say(kept.name, "Are you there?").state == "done"
        assert "Said during the backup" in until(lambda: anew.library_day(kept.name).read_text())
        assert anew.ask("GET", "/passport", name=kept.name) == kept.ask("GET", "/passport", name=kept.name)


def test_a_restore_refuses_a_living_home_a_stranger_s_folder_and_a_place_with_no_backups(kept, tmp_path):
    assert "is a living home" in kept.run("restore", "--from", str(kept.home / "backups")).stderr
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/will.txt").write_text("mine")
    assert "is not empty" in restore(kept.home / "backups", tmp_path / "papers").stderr
    assert "There are no backups at" in restore(tmp_path / "papers", tmp_path / "new").stderr
    assert not (tmp_path / "new").exists()


def test_a_drill_wants_a_backup_first_and_names_no_test_copy(another_house, model):
    house = another_house()
    assert house.run("backup", "drill").stderr == "There is no local backup to prove yet. Back up first.\n"
    name, (other, _) = house.add_resident(model), house.add_model(url=model.url, model="other")
    with house.steward() as steward:
        job = steward.post(f"/residents/{name}/trial", json={"model": other}).json()["job"]
        until(lambda: steward.get(f"/jobs/{job}").json()["outcome"] is not None)
    assert len(list(house.home.glob("rooms/.test-copy-*"))) == 2
    house.run("backup", "run")
    assert restore(house.home / "backups", house.home.with_name("anew")).stdout.count(name) == 1


def test_a_backup_from_a_newer_version_or_with_other_contents_is_refused(kept, tmp_path):
    repository = ("--repo", shutil.copytree(kept.home / "backups/repository", tmp_path / "r"), "--insecure-no-password")
    restic(*repository, "restore", "latest", "--target", folder := tmp_path / "unpacked", check=True)
    manifest = json.loads((folder / "backup.json").read_text())

    def refusal():
        restic(*repository, "backup", "--host=hearth", "--tag", manifest["house"], ".", cwd=folder, check=True)
        done = restore(tmp_path / "r", tmp_path / "new")
        assert [each.name for each in (tmp_path / "new").iterdir() if each.name != "house.lock"] == []
        return done.stderr

    messages = folder / "database/messages.jsonl"
    messages.write_text(messages.read_text().replace("Go on", "Go off"))
    assert re.search(f"{kept.name}’s record.*an earlier backup", refusal())
    (folder / "backup.json").write_text(json.dumps({**manifest, "revision": "9000"}))
    assert "newer Hearth" in refusal()


def test_a_flipped_byte_fails_the_drill_and_the_restore_and_the_next_backup_is_good_again(kept, tmp_path):
    place = tmp_path / "elsewhere"
    assert kept.run("backup", "place", str(place)).returncode == 0
    try:
        flip_a_byte(place / "repository/data")
        drill = kept.run("backup", "drill")
        assert (drill.returncode, "are damaged" in drill.stderr) == (1, True)
        assert "are damaged" in restore(place, tmp_path / "new").stderr
        with kept.steward() as steward:
            assert "failed its drill" in steward.get(f"/lounge/{kept.name}").text
        assert kept.run("backup", "run").returncode == 0
        assert len(list(place.glob("damaged-*/config"))) == 1
        assert "begun afresh" in kept.run("check").stdout
        flip_a_byte(shutil.copytree(place / "repository", tmp_path / "copy") / "index")
        assert restore(tmp_path / "copy", tmp_path / "new", "--mend").returncode == 0

        next((place / "repository/snapshots").iterdir()).unlink()
        assert "no longer there" in kept.run("backup", "drill").stderr

        place.rename(tmp_path / "unplugged")
        assert "Is its disk plugged in?" in kept.run("backup", "run").stderr
        assert not place.exists()
        assert "holds other files" in kept.run("backup", "place", str(tmp_path)).stderr
    finally:
        assert kept.run("backup", "place", "").returncode == 0


def test_a_missed_night_is_made_up_and_a_kill_or_a_full_disk_leaves_that_backup_good(house, model, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size=130m,mode=700 small {disk} && exec "$@"'
    program = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "sh", *HEARTH)
    small = House(tmp_path / "home", f'[mind]\nurl = "{house.letta_url}"\n[backups]\nplace = "{disk}"\n', program)
    long_ago = {"since": (datetime.now(UTC) - timedelta(days=3)).isoformat()}
    (small.home / "backups.json").write_text(json.dumps({"local": long_ago, "off_site": long_ago}))
    with small:
        small.program, seen = HEARTH, f"/proc/{small.process.pid}/root{disk}"
        assert "overdue" in json.dumps(small.ask("GET", "/backups")["findings"])
        until(lambda: small.ask("GET", "/backups")["copies"]["local"]["snapshot"])
        small.ask("PUT", "/backups/schedule", {"nightly": False})
        (small.home / "rooms/large").write_bytes(os.urandom(150 * 10**6))
        assert "disk is full" in small.run("backup", "run").stderr
        assert shutil.disk_usage(seen).free > 120 * 10**6
        assert "The last local backup failed" in small.run("check").stdout
        shutil.copytree(seen, tmp_path / "after-full")
    assert restore(tmp_path / "after-full", tmp_path / "one").returncode == 0
    assert not (tmp_path / "one/rooms/large").exists()

    settings = small.home / "hearth.toml"
    settings.write_text(settings.read_text().replace(str(disk), str(tmp_path / "after-full")))
    small.start()
    with subprocess.Popen([*HEARTH, "backup", "run"], env=small.environment, stderr=subprocess.DEVNULL):
        until(lambda: list((tmp_path / "after-full/repository/locks").glob("*")))
        children = small.children()
        small.stop(signal.SIGKILL)
    psutil.wait_procs(children, 1)
    (small.home / "rooms/large").unlink()
    with small:
        assert small.run("backup", "run").returncode == 0
    assert not list((tmp_path / "after-full").glob("damaged-*"))


def test_an_upgrade_backs_up_first_and_does_not_go_on_without(another_house, tmp_path):
    old = another_house(started=False)
    config, engine = Config(), sa.create_engine(f"sqlite:///{old.home}/hearth.db")
    config.set_main_option("script_location", "hearth.house:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "1")
        connection.exec_driver_sql("INSERT INTO identity VALUES ('old')")
    engine.dispose()
    (old.home / "backups").write_text("in the way")
    assert "not upgraded without a backup" in old.run("up", "--port", str(old.port)).stderr
    assert old.query("SELECT * FROM alembic_version") == [("1",)]
    (old.home / "backups").unlink()
    assert old.start().query("SELECT * FROM alembic_version") != [("1",)]
    assert restore(old.home / "backups", tmp_path / "back").returncode == 0
    with closing(sqlite3.connect(tmp_path / "back/hearth.db")) as database:
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [("1",)]
