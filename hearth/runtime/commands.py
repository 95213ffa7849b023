"""Starting other programs, always tethered to the house."""

import asyncio
import os
import shutil
import signal
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from hearth.house.errors import DiskFull, HearthError, Unavailable

# The signal is only sent for a death that comes after it was asked for. A shell adds PWD, which nobody gave.
_IF_PARENT_LIVES = '[ "$PPID" = "$1" ] && shift && unset PWD && exec "$@"'
BARE_ENVIRONMENT = {"PATH": os.defpath, "LANG": "C.UTF-8"}


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    environment: Mapping[str, str] | None = None
    folder: Path | None = None
    stop_signal: signal.Signals = signal.SIGKILL
    unprivileged: bool = False
    """Under root, it sees itself as an ordinary user who owns root's files."""

    def tethered(self) -> list[str]:
        """A command line whose program gets `stop_signal` when this process dies."""
        tether = [_util_linux("setpriv"), "--pdeathsig", self.stop_signal.name]
        tether += ["/bin/sh", "-c", _IF_PARENT_LIVES, "hearth", str(os.getpid())]
        if self.unprivileged and os.geteuid() == 0:
            tether[:0] = [_util_linux("unshare"), "--map-user=1000", "--map-group=1000"]
        return [*tether, *map(str, self.argv)]

    async def spawn(
        self, output: int | IO[Any], errors: int | IO[Any], source: int = DEVNULL
    ) -> asyncio.subprocess.Process:
        # Its own session keeps Ctrl-C for the house, which stops its children in the right order.
        return await asyncio.create_subprocess_exec(
            *self.tethered(),
            stdin=source,
            stdout=output,
            stderr=errors,
            env=self.environment,
            cwd=self.folder,
            start_new_session=True,
        )

    async def end(self, process: asyncio.subprocess.Process) -> None:
        for stop_signal in (self.stop_signal, signal.SIGKILL):
            if process.returncode is None:
                with suppress(ProcessLookupError, TimeoutError):
                    process.send_signal(stop_signal)
                    async with asyncio.timeout(10):
                        await process.wait()

    async def run(self, purpose: str, given: bytes | None = None) -> str:
        """Run to the end and return what it printed."""
        process = await self.spawn(PIPE, PIPE, PIPE if given else DEVNULL)
        try:
            output, errors = await process.communicate(given)
        finally:
            await self.end(process)
        if process.returncode:
            raise failure(f"Could not {purpose}", (errors or output).decode(errors="replace"))
        return output.decode(errors="replace")


def _util_linux(name: str) -> str:
    if not (program := shutil.which(name, path=os.pathsep.join([os.defpath, *os.get_exec_path()]))):
        raise Unavailable(f"{name} is not installed. It comes with util-linux: install that, and try again.")
    return program


def failure(what: str, output: str) -> HearthError:
    """A program's last words, as an error for a person."""
    if "No space left on device" in output or "Disk quota exceeded" in output:
        return DiskFull(f"{what}, because the disk is full.")
    last_lines = " ".join(line.strip() for line in output.strip().splitlines()[-3:])
    return Unavailable(f"{what}: {last_lines[-600:].rstrip('.') or 'it gave no reason'}.")
