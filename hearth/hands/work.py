"""The time that a run spends in its cage, watched from outside."""

import asyncio
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio

from hearth.hands import letta_code
from hearth.hands.cage import exit_code
from hearth.hands.door import Door
from hearth.hands.limits import Limits
from hearth.hands.run import Ending
from hearth.hands.workroom import survey, too_full
from hearth.house.clock import counted
from hearth.house.errors import TooOften
from hearth.models.gateway import Gateway, Permit
from hearth.runtime.listener import Listener

_LOOK_EVERY = 0.1
_LEAST_FREE_BYTES = 150 * 10**6
_LONGEST_LINE = 2**20
Verdict = tuple[Ending, str]


@dataclass
class Work:
    gateway: Gateway
    permit: Permit
    limits: Limits
    rooms: Path
    each_second: Callable[[], Verdict | None]
    """Gives a verdict if something outside the run must end it."""
    transcript: letta_code.Transcript = field(default_factory=letta_code.Transcript)
    _printed: int = 0
    _errors: bytes = b""

    def __post_init__(self) -> None:
        self.door = Door(self.gateway, self.permit, self.limits.wanted.tokens)

    async def do(
        self, programs: Path, instructions: str, task: str, scratch: Path, sockets: Path, private: Sequence[Path]
    ) -> Verdict:
        address = sockets / f"hands-{secrets.token_hex(4)}.sock"
        listener = Listener(self.door.app, socket.create_server(str(address), family=socket.AF_UNIX))
        try:
            address.chmod(0o666)  # its folder keeps everyone else out, and the cage may run as another user
            cage = letta_code.cage_for(programs, self.rooms, address, scratch, private)
            with self.gateway.admit(secrets.token_urlsafe(), self.permit):
                async with cage.running(
                    letta_code.command(instructions), task.encode(), self.limits, scratch
                ) as process:
                    if verdict := await self._watch(process):
                        return verdict
                    if code := await exit_code(process):
                        words = self.transcript.error or self._errors.decode(errors="replace")
                        return Ending.FAILED, str(cage.failure(words or f"Letta Code ended with code {code}"))
            if self.transcript.result is None:
                return Ending.FAILED, "Letta Code ended without a result."
            if self.permit.reading.cut_short:
                return Ending.DONE, "It finished. Its last reply was cut short by the length limit."
            return Ending.DONE, "It finished."
        finally:
            address.unlink()
            with anyio.CancelScope(shield=True):
                await listener.close()

    async def _watch(self, process: asyncio.subprocess.Process) -> Verdict | None:
        """Returns once its output has ended, or it must be ended."""
        assert process.stdout
        assert process.stderr
        reading: asyncio.Future[Any] = asyncio.gather(
            self._read_output(process.stdout), self._read_errors(process.stderr)
        )
        measuring, deadline = asyncio.create_task(self._measure()), time.monotonic() + self.limits.wanted.seconds
        next_second = 0.0
        try:
            while True:
                await asyncio.wait([reading, measuring], timeout=_LOOK_EVERY, return_when=asyncio.FIRST_COMPLETED)
                breach = self.limits.breach() or (measuring.result() if measuring.done() else None)
                if self._printed > self.limits.wanted.output_mb * 10**6:
                    breach = f"it printed more than {self.limits.wanted.output_mb} MB"
                if time.monotonic() > deadline and not reading.done():
                    breach = f"it ran for more than {counted(self.limits.wanted.seconds, 'second')}"
                if breach:
                    return Ending.OVER_A_LIMIT, f"It was stopped, because {breach}."
                if self.permit.failure or time.monotonic() > next_second:
                    next_second = time.monotonic() + 1
                    if verdict := self.each_second():
                        return verdict
                if failure := self.permit.failure:
                    spent = isinstance(failure, TooOften) or self.permit.calls >= self.permit.most_calls
                    return Ending.OVER_A_LIMIT if spent else Ending.FAILED, f"It was stopped. {failure}"
                if reading.done():
                    return None
        finally:
            reading.cancel()
            measuring.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(reading, measuring, return_exceptions=True)

    async def _measure(self) -> str:
        """Returns only to say what has grown too large."""
        while True:
            began = time.monotonic()
            found = await asyncio.to_thread(survey, self.rooms)
            if found.is_over(self.limits.wanted.workroom_mb):
                return too_full(self.limits.wanted.workroom_mb)
            if found.hidden:
                return "it made a folder that the house cannot measure"
            if shutil.disk_usage(self.rooms).free < _LEAST_FREE_BYTES:
                return "the disk is nearly full"
            await asyncio.sleep(max(2 * _LOOK_EVERY, 2 * (time.monotonic() - began)))

    async def _read_output(self, output: asyncio.StreamReader) -> None:
        unfinished = b""
        while self._printed <= self.limits.wanted.output_mb * 10**6 and (piece := await output.read(2**16)):
            self._printed += len(piece)
            *lines, unfinished = (unfinished[-_LONGEST_LINE:] + piece).split(b"\n")
            for line in lines:
                self.transcript.read(line)

    async def _read_errors(self, errors: asyncio.StreamReader) -> None:
        while self._printed <= self.limits.wanted.output_mb * 10**6 and (piece := await errors.read(2**16)):
            self._printed += len(piece)
            self._errors = (self._errors + piece)[-2000:]
