"""Background work for each resident, done in small steps that give way to turns and pages."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from hearth.house.errors import HearthError, NotFound, explain
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster

ChoreStep = Callable[[Resident], Awaitable[bool]]
_ROUND_EVERY = 30.0
_LONGEST_DEFERRAL = 5.0
_BREATH = 0.02
_BETWEEN_CLICKS = 2.0


@dataclass
class Attention:
    """Whether someone is waiting for the house, or is about to be."""

    a_turn_is_running: Callable[[], bool]
    _page_opened: float = -math.inf

    def note_a_page(self) -> None:
        self._page_opened = time.monotonic()

    def is_wanted(self) -> bool:
        return self.a_turn_is_running() or time.monotonic() - self._page_opened < _BETWEEN_CLICKS


class Chore:
    """`step` does a little, and returns whether there is more. It runs when nudged, and twice a minute regardless."""

    def __init__(self, step: ChoreStep, roster: Roster, busy: Callable[[], bool]) -> None:
        self._step, self._roster, self._busy = step, roster, busy
        self._due: dict[str, None] = {}
        self._nudged = asyncio.Event()
        self._stepping = asyncio.Lock()
        self._worker: asyncio.Task[None] | None = None
        self._hurried: dict[str, asyncio.Task[None]] = {}
        self.trouble: dict[str, HearthError] = {}

    def start(self) -> None:
        self._worker = asyncio.create_task(self._work())

    def nudge(self, resident_id: str) -> None:
        self._due[resident_id] = None
        self._nudged.set()

    def has_work(self, resident_id: str) -> bool:
        hurried = self._hurried.get(resident_id)
        return resident_id in self._due or self._stepping.locked() or bool(hurried and not hurried.done())

    async def step(self, resident_id: str) -> bool:
        """One step at once, for a caller who is waiting for the result."""
        async with self._stepping:
            more = await self._step(self._roster.get(resident_id))
        self.trouble.pop(resident_id, None)
        return more

    async def finish(self, resident_id: str) -> None:
        while await self.step(resident_id):
            pass

    def hurry(self, resident_id: str) -> asyncio.Task[None]:
        """Finish without giving way, for a caller who will wait only so long."""

        async def finishing() -> None:
            with self._noting_trouble(resident_id):
                await self.finish(resident_id)

        if resident_id not in self._hurried or self._hurried[resident_id].done():
            self._hurried[resident_id] = asyncio.create_task(finishing())
        return self._hurried[resident_id]

    async def give_way(self) -> None:
        deadline = time.monotonic() + _LONGEST_DEFERRAL
        while self._busy() and time.monotonic() < deadline:  # noqa: ASYNC110 - a short poll, and a bounded one
            await asyncio.sleep(_BREATH)

    async def settle(self) -> None:
        """Wait for the step in hand."""
        async with self._stepping:
            return

    async def stop(self) -> None:
        if self._worker:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_DEFERRAL):
                    await self.settle()
            tasks = [self._worker, *self._hurried.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _work(self) -> None:
        while True:
            self._due.update(dict.fromkeys(resident.id for resident in self._roster.all()))
            next_round = time.monotonic() + _ROUND_EVERY
            while (left := next_round - time.monotonic()) > 0:
                if self._due:
                    await self._attend(next(iter(self._due)))
                    continue
                self._nudged.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(left):
                        await self._nudged.wait()
                await asyncio.sleep(_BREATH)

    async def _attend(self, resident_id: str) -> None:
        await self.give_way()
        del self._due[resident_id]
        with self._noting_trouble(resident_id):
            if await self.step(resident_id):
                self._due[resident_id] = None
        await asyncio.sleep(0)

    @contextmanager
    def _noting_trouble(self, resident_id: str) -> Iterator[None]:
        try:
            yield
        except NotFound:
            self.trouble.pop(resident_id, None)
        except Exception as error:  # noqa: BLE001 - the edge of a job; `hearth check` reports it
            self.trouble[resident_id] = explain(error)
