"""A process that does heavy work call by call. It starts when it is first needed, and ends when left idle."""

import asyncio
import os
import pickle
import struct
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import IO, Any

from hearth.house.errors import HearthError, Unavailable
from hearth.runtime.commands import Command, failure

_LENGTH = struct.Struct("!I")


class Assistant:
    """Runs a module that calls `serve_calls`. Calls go one at a time; one that is given up is finished unheard."""

    def __init__(self, name: str, module: str, setup: object, idle_seconds: float, patience: float) -> None:
        self._name, self._setup, self._idle_seconds, self._patience = name, setup, idle_seconds, patience
        self._command = Command([sys.executable, "-P", "-m", module])
        self._process: asyncio.subprocess.Process | None = None
        self._errors: IO[bytes] | None = None
        self._lock = asyncio.Lock()
        self._idle: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def running(self) -> bool:
        return bool(self._process and self._process.returncode is None)

    async def call(self, method: str, *arguments: object) -> Any:
        await self._lock.acquire()
        answer = await asyncio.shield(self._keep(self._exchange((method, arguments))))
        if isinstance(answer, HearthError):
            raise answer
        return answer

    async def stop(self) -> None:
        if self._idle:
            self._idle.cancel()
        if process := self._process:
            self._process = None
            await self._command.end(process)
        if self._errors:
            self._errors.close()

    def _keep(self, work: Any) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _exchange(self, request: object) -> Any:
        if self._idle:
            self._idle.cancel()
        try:
            async with asyncio.timeout(self._patience):
                if not self.running and isinstance(refusal := await self._start(), HearthError):
                    await self.stop()
                    return refusal
                return await self._ask(request)
        except (TimeoutError, OSError, asyncio.IncompleteReadError) as error:
            last_words = os.pread(self._errors.fileno(), 2**16, 0) if self._errors and not self._errors.closed else b""
            await self.stop()
            if isinstance(error, TimeoutError):
                return Unavailable(f"{self._name} did not answer within {self._patience:.0f} seconds.")
            return failure(f"{self._name} stopped", last_words.decode(errors="replace"))
        finally:
            self._idle = asyncio.get_running_loop().call_later(self._idle_seconds, lambda: self._keep(self.stop()))
            self._lock.release()

    async def _start(self) -> Any:
        await self.stop()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        self._process = await self._command.spawn(asyncio.subprocess.PIPE, self._errors, asyncio.subprocess.PIPE)
        return await self._ask(self._setup)

    async def _ask(self, request: object) -> Any:
        if not (self._process and (requests := self._process.stdin) and (answers := self._process.stdout)):
            raise BrokenPipeError
        requests.write(_framed(request))
        await requests.drain()
        return pickle.loads(await answers.readexactly(*_LENGTH.unpack(await answers.readexactly(_LENGTH.size))))


def serve_calls(open_worker: Callable[[Any], AbstractContextManager[object]]) -> None:
    """The assistant's side. `open_worker` is given the setup, and the calls go to the methods of what it yields."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be taken for an answer

    def receive() -> Any:
        if not (head := sys.stdin.buffer.read(_LENGTH.size)):
            raise EOFError
        return pickle.loads(sys.stdin.buffer.read(*_LENGTH.unpack(head)))

    def answer(value: object) -> None:
        answers.write(_framed(value))
        answers.flush()

    try:
        with suppress(EOFError), open_worker(receive()) as worker:
            answer(None)
            while request := receive():
                try:
                    answer(getattr(worker, request[0])(*request[1]))
                except HearthError as error:
                    answer(error)
    except HearthError as error:
        answer(error)


def _framed(value: object) -> bytes:
    return _LENGTH.pack(len(content := pickle.dumps(value))) + content
