"""Work that goes on by itself, kept by name so that it can be found, stopped and waited for."""

import asyncio
import logging
from collections.abc import Coroutine, Hashable
from typing import Any

from hearth.house.errors import explain

log = logging.getLogger(__name__)


class Tasks:
    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[None]] = {}
        self.closing = False

    def __contains__(self, name: Hashable) -> bool:
        return name in self._running

    def names(self) -> set[Hashable]:
        return set(self._running)

    def start(self, name: Hashable, work: Coroutine[Any, Any, None]) -> None:
        """Nothing happens if work of that name is already going on."""
        if name in self._running or self.closing:
            work.close()
            return
        self._running[name] = task = asyncio.create_task(self._run(name, work))
        task.add_done_callback(lambda _: self._forget(name, task, work))

    async def wait(self, name: Hashable) -> None:
        if task := self._running.get(name):
            await asyncio.wait([task])

    def cancel(self, name: Hashable) -> None:
        if (task := self._running.get(name)) and not task.cancelling():
            task.cancel()

    async def close(self) -> None:
        self.closing = True
        for name in self._running:
            self.cancel(name)
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _run(self, name: Hashable, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as error:  # noqa: BLE001 - the edge of a job
            log.warning("Work in the background failed: %s", explain(error))
        finally:
            del self._running[name]

    def _forget(self, name: Hashable, task: asyncio.Task[None], work: Coroutine[Any, Any, None]) -> None:
        """For work that was cancelled before it began."""
        work.close()
        if self._running.get(name) is task:
            del self._running[name]
