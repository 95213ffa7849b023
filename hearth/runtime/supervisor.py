"""Keeping one program running."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import httpx

from hearth.house.checks import Finding
from hearth.house.errors import HearthError, Unavailable, explain
from hearth.runtime.commands import Command, failure

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_STEADY_AFTER = 60.0
_START_TIMEOUT = 300.0
_FAILED_STARTS_TO_REPORT = 3
_PROBE_EVERY, _SILENCES_TO_RESTART = 10.0, 4
_LOG_LIMIT = 2**20


class Child:
    """A program that is restarted whenever it dies, after a pause that doubles while it keeps dying."""

    def __init__(
        self,
        name: str,
        prepare: Callable[[], Awaitable[Command]],
        is_ready: Callable[[], Awaitable[bool]],
        log_file: Path,
    ) -> None:
        self.name = name
        self.starts = 0
        self.ready = False
        self._prepare = prepare
        self._is_ready = is_ready
        self._log_file = log_file
        self._keeper: asyncio.Task[None] | None = None
        self._changed = asyncio.Condition()
        self._failed_starts = 0
        self._trouble: HearthError | None = None

    async def wait_until_ready(self) -> None:
        """Starts the program if need be. Raises, with its last words, when it keeps failing to start."""
        self._keeper = self._keeper or asyncio.create_task(self._keep())
        async with self._changed:
            await self._changed.wait_for(lambda: self.ready or self._failed_starts >= _FAILED_STARTS_TO_REPORT)
        if not self.ready and self._trouble:
            raise self._trouble

    async def stop(self) -> None:
        if keeper := self._keeper:
            self._keeper = None
            keeper.cancel()
            with suppress(asyncio.CancelledError):
                await keeper

    def finding(self, running: str) -> Finding:
        if self.ready:
            return Finding(self.name, True, running)
        remedy = f"The house keeps trying. If this lasts, read {self._log_file}."
        return Finding(self.name, False, str(self._trouble or "Starting."), remedy)

    async def _keep(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            began = time.monotonic()
            try:
                await self._live_once()
            except Exception as error:  # noqa: BLE001 - whatever went wrong, the keeper carries on
                self._trouble = explain(error)
            log.warning("%s", self._trouble)
            await self._announce(False, 0 if self.ready else self._failed_starts + 1)
            pause = _FIRST_PAUSE if time.monotonic() - began > _STEADY_AFTER else pause
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _live_once(self) -> None:
        command = await self._prepare()
        self._turn_the_log()
        with self._log_file.open("ab") as output:
            start_of_output = output.tell()
            process = await command.spawn(output, output)
        self.starts += 1
        try:
            deadline = time.monotonic() + _START_TIMEOUT
            while process.returncode is None and not await self._is_ready():
                if time.monotonic() > deadline:
                    raise Unavailable(f"{self.name} did not start within {_START_TIMEOUT:.0f} seconds.")
                await asyncio.sleep(0.05)
            if process.returncode is None:
                await self._announce(True, 0)
            status = await self._watch(process)
        finally:
            await command.end(process)
        if self.ready:
            raise Unavailable(f"{self.name} stopped (status {status}) and is being restarted.")
        last_words = self._log_file.read_bytes()[start_of_output:].decode(errors="replace")
        raise failure(f"{self.name} could not start", last_words)

    async def _watch(self, process: asyncio.subprocess.Process) -> int:
        """Until it ends, or has stopped answering for so long that it must be frozen."""
        silences = 0
        while silences < _SILENCES_TO_RESTART:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PROBE_EVERY):
                    return await process.wait()
            silences = 0 if await self._is_ready() else silences + 1
            self._turn_the_log()
        raise Unavailable(f"{self.name} stopped answering and is being restarted.")

    def _turn_the_log(self) -> None:
        """It is copied and emptied, since the program holds it open."""
        with suppress(OSError):
            if self._log_file.stat().st_size > _LOG_LIMIT:
                shutil.copyfile(self._log_file, self._log_file.with_suffix(".log.1"))
                os.truncate(self._log_file, 0)

    async def _announce(self, ready: bool, failed_starts: int) -> None:
        self.ready, self._failed_starts = ready, failed_starts
        async with self._changed:
            self._changed.notify_all()


def socket_client(socket: Path) -> httpx.AsyncClient:
    transport = httpx.AsyncHTTPTransport(uds=str(socket), verify=False)  # no TLS here, so skip loading certificates
    return httpx.AsyncClient(transport=transport, base_url="http://localhost", trust_env=False)


async def answers(socket: Path, path: str) -> bool:
    try:
        async with socket_client(socket) as client:
            return (await client.get(path)).is_success
    except httpx.TransportError:
        return False
