import contextlib
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.support.house import HEARTH, House, until


def test_when_the_disk_fills_a_message_is_refused_aloud_and_afterwards_all_is_well(
    house, model, tmp_path, meanwhile, gate
):
    disk = tmp_path / "disk"
    disk.mkdir()
    settings = f"[mind]\\nurl = '{house.letta_url}'\\n"
    script = f'mount -t tmpfs -o size=30m small {disk} && printf "{settings}" > {disk}/hearth.toml && exec "$@"'
    program = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh", *HEARTH)
    with (
        tempfile.TemporaryDirectory() as run,
        House(disk, program=program, environment={"XDG_RUNTIME_DIR": run}) as home,
    ):
        # The small disk is mounted only for the house, so its socket and files are reached by other paths.
        home.client.home = SimpleNamespace(root=disk, own_sockets=lambda: next(Path(run).iterdir()))
        ballast = Path(f"/proc/{home.process.pid}/root{disk}/ballast")
        name = home.add_resident(model)
        model.will(["Begun", gate, " and lost."])
        interrupted = meanwhile(home.say, name, "before")
        until(lambda: model.requests)
        with contextlib.suppress(OSError):
            ballast.write_bytes(bytes(31 * 2**20))
        gate.set()
        assert "The disk is full" in interrupted.result().problem
        assert "The disk is full" in home.say(name, "refused").problem
        ballast.unlink()
        assert home.say(name, "after").state == "done"
        assert [text for speaker, text in home.record(name) if speaker == "person"] == ["before", "after"]
        days = ballast.parent.glob  # the library goes on, with no restart
        until(lambda: "You said: after" in "".join(day.read_text() for day in days("rooms/*/memory/library/*/*/*.md")))
