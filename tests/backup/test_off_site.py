import json
import os
import re
import subprocess

from tests.support.backups import flip_a_byte, serving
from tests.support.house import HEARTH, House


def follow_the_sheet(sheet, home, passphrase):
    *commands, start = re.findall(r"^    (.+)$", sheet, re.MULTILINE)
    assert start == "hearth up"
    script = "\n".join([f'hearth() {{ {" ".join(HEARTH)} "$@"; }}', *commands])
    return subprocess.run(
        ["sh", "-c", script], env=House(home).environment, input=passphrase, capture_output=True, text=True
    )


def set_up(kept, location, user, secret):
    added = kept.run("backup", "off-site", "add", location, "--user", user, "--secret-env", "S", "--json", S=secret)
    assert added.returncode == 0, added.stderr
    sheet = json.loads(added.stdout)["sheet"]
    return sheet, re.search(r"Passphrase: +(\S+)", sheet)[1]


def test_a_copy_on_a_rest_server_is_encrypted_proven_and_restored_from_the_sheet_alone(kept, tmp_path):
    with serving("restic", far := tmp_path / "far", "--user", "me", "--pass", "it's secret") as port:
        sheet, passphrase = set_up(kept, f"rest:http://127.0.0.1:{port}/", "me", "it's secret")
        try:
            assert "until you confirm" in kept.run("check").stdout
            assert "not the passphrase" in kept.run("backup", "off-site", "confirm", stdin="a guess").stderr
            assert not list(far.glob("snapshots/*"))
            retyped = passphrase.upper().replace("-", " ")
            assert "It is also at rest:" in kept.run("backup", "off-site", "confirm", stdin=retyped).stdout

            asked, agents = len(kept.server.requests), kept.say(kept.name, "Before the drill")
            drill = kept.run("backup", "drill")
            assert drill.returncode == 0, drill.stderr
            assert drill.stdout.count(f"backup restores: {kept.name} (") == 2
            assert (agents.state, len(kept.server.requests)) == ("done", asked + 1)
            assert all(each["drill"]["succeeded"] for each in kept.ask("GET", "/backups")["copies"].values())
            with kept.steward() as steward:
                page = steward.get("/house/backups").text
            assert ("same disk" in page, "Not yet" in page, passphrase in page) == (False, False, False)
            assert passphrase not in kept.run("changes", "--json").stdout

            assert "does not open" in follow_the_sheet(sheet, tmp_path / "new", "not the passphrase").stderr
            assert follow_the_sheet(sheet, tmp_path / "new", retyped).returncode == 0
            assert "sk-kept-safe" in (tmp_path / "new/secrets.toml").read_text()
            flip_a_byte(far / "data")
            assert "are damaged" in follow_the_sheet(sheet, tmp_path / "other", passphrase).stderr
        finally:
            kept.run("backup", "off-site", "remove", "--confirm", "remove")
    assert passphrase not in (kept.home / "secrets.toml").read_text()


def test_a_server_that_ssh_cannot_get_into_is_named(tmp_path):
    (tmp_path / "ssh").write_text("#!/bin/sh\necho Host key verification failed. >&2; sleep 0.5; exit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    done = House(tmp_path / "new").run("restore", "--from", "sftp:me@nas:/kept", stdin="a passphrase", PATH=path)
    assert "Could not sign in at sftp:me@nas:/kept. Host key verification failed. The server must" in done.stderr


def test_local_backups_are_never_put_in_an_encrypted_copy(kept, tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "RESTORE.md").touch()
    assert "encrypted copy’s folder" in kept.run("backup", "place", str(tmp_path)).stderr


def test_a_place_that_is_unsafe_or_mistyped_is_refused_before_anything_is_done(kept, tmp_path):
    (tmp_path / "letters.txt").touch()
    for location, cause in {
        str(tmp_path): "holds other files",
        "s3:http://127.0.0.1/bucket": "needs an access key",
        "nas:/backups": "Give a full path",
        "rest:https://me:secret@127.0.0.1/": "no password in it",
        "sftp:-oProxyCommand=x:/a": "Give a full path",
        str(kept.home / "rooms/far"): "cannot lie in the home",
    }.items():
        assert cause in kept.run("backup", "off-site", "add", location).stderr
