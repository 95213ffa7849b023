"""The cage: an allow-list of what can be seen, no network, and limits that are in force before anything starts."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from hearth.hands import launcher
from hearth.hands.limits import Limits
from hearth.house.errors import HearthError, Unavailable
from hearth.house.text import brief
from hearth.runtime.commands import BARE_ENVIRONMENT, Command

_ISOLATION = (
    "--unshare-all",
    "--unshare-user",
    "--disable-userns",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
)
_IDENTITY = ("--hostname", "hearth", "--uid", "1000", "--gid", "1000")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_SCRATCH = ("/tmp", "/dev/shm", "/home/resident")
_SCRATCH_BYTES = 256 * 2**20
_FOR_SYSTEMD = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_PATIENCE = 10
_NO_NAMESPACES = (
    "This system does not let {bwrap} make a user namespace. On Ubuntu, add an AppArmor profile for that path with "
    "the rule `userns,`. Elsewhere, set the sysctl user.max_user_namespaces above 0, or on older Debian "
    "kernel.unprivileged_userns_clone to 1."
)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False
    sealed: Sequence[str] = ()
    """Folders in it that can only be read."""


@dataclass(frozen=True)
class Cage:
    programs: Path
    """The folder that holds bin/bwrap."""
    mounts: Sequence[Mount]
    masked: Sequence[str] = ()
    private: Sequence[Path] = ()
    """Folders that must stay out of sight even if they lie under one of the system's."""
    environment: Mapping[str, str] = field(default_factory=dict)
    folder: str = "/"

    @asynccontextmanager
    async def running(
        self, argv: Sequence[str], given: bytes, limits: Limits, scratch: Path
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """When the block ends, nothing that was started in the cage is left."""
        plan = scratch / "plan.json"
        plan.write_text(json.dumps(self._plan(argv) | {"largest_file": limits.wanted.workroom_mb * 10**6}))
        environment = BARE_ENVIRONMENT | {name: os.environ[name] for name in _FOR_SYSTEMD if name in os.environ}
        command = Command([*limits.prefix, sys.executable, "-I", "-S", launcher.__file__, plan], environment)
        process = await command.spawn(PIPE, PIPE, PIPE)
        assert process.stdin
        assert process.stdout
        assert process.stderr
        try:
            async with asyncio.timeout(_PATIENCE):
                greeting = await process.stdout.readline()
            if greeting != launcher.READY:
                raise limits.unavailable(brief((await process.stderr.read()).decode(errors="replace"), 300).rstrip("."))
            await asyncio.to_thread(limits.impose, process.pid)
            process.stdin.write(launcher.GO + given)
            process.stdin.close()
            yield process
        finally:
            with anyio.CancelScope(shield=True):
                await _clear(command, process, limits)

    def failure(self, last_words: str) -> HearthError:
        words = brief(last_words[-600:], 600).rstrip(".") or "it gave no reason"
        refused = "bwrap:" in words and any(each in words for each in ("namespace", "uid map", "RTM_NEWADDR"))
        remedy = f" {_NO_NAMESPACES.format(bwrap=self.programs / 'bin/bwrap')}" if refused else ""
        return Unavailable(f"The cage did not work: {words}.{remedy}")

    def _plan(self, argv: Sequence[str]) -> dict[str, object]:
        words: list[object] = [["programs", "/bin/bwrap"], *_ISOLATION, *_IDENTITY]
        for path in map(Path, _SYSTEM):
            if path.is_symlink():
                words += ["--symlink", str(path.readlink()), str(path)]
            else:
                words += ["--ro-bind-try", str(path), str(path)]
        for path in (each.resolve() for each in self.private):
            if path.exists() and any(map(path.is_relative_to, _SYSTEM)):
                words += ["--tmpfs", str(path), "--remount-ro", str(path)]
        words += ["--proc", "/proc", "--dev", "/dev"]
        for target in _SCRATCH:
            words += ["--size", str(_SCRATCH_BYTES), "--tmpfs", target]
        places = {"programs": str(self.programs)}
        for number, mount in enumerate(self.mounts):
            name = f"place{number}"
            places[name] = str(mount.source)
            words += ["--bind" if mount.writable else "--ro-bind", [name, ""], mount.target]
            for inner in mount.sealed:
                words += ["--ro-bind", [name, f"/{inner}"], f"{mount.target}/{inner}"]
        for target in self.masked:
            words += ["--size", str(2**24), "--tmpfs", target]
        variables = BARE_ENVIRONMENT | {"HOME": _SCRATCH[-1], "PATH": "/usr/local/bin:/usr/bin:/bin"}
        for name, value in {**variables, **self.environment}.items():
            words += ["--setenv", name, value]
        return {"places": places, "argv": [*words, "--remount-ro", "/", "--chdir", self.folder, "--", *argv]}


async def exit_code(process: asyncio.subprocess.Process) -> int:
    """Once its output has ended, and its limits have been looked at."""
    with suppress(ProcessLookupError):
        process.send_signal(launcher.END)
    return await process.wait()


async def _clear(command: Command, process: asyncio.subprocess.Process, limits: Limits) -> None:
    async def drain() -> None:  # a pipe that is full would keep the process from being waited for
        await asyncio.gather(
            *(pipe.read() for pipe in (process.stdout, process.stderr) if pipe), return_exceptions=True
        )

    draining = asyncio.create_task(drain())
    with suppress(ProcessLookupError):
        process.kill()
    async with asyncio.timeout(3 * _PATIENCE):
        while not limits.clear():  # noqa: ASYNC110 - the kernel gives no sign
            await asyncio.sleep(0.01)
        await command.end(process)
    draining.cancel()
