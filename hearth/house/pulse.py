"""The house's one timer. Each part works out what is due from what is stored, so a restart loses nothing."""

import ctypes
import logging
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler

USUAL_SECONDS = 15.0


async def give_memory_back() -> None:
    """The C library holds on to what an export or a large index has freed, until it is asked."""
    ctypes.CDLL(None).malloc_trim(0)


class Pulse:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._scheduler = AsyncIOScheduler(timezone="UTC")
        logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)  # a look that is skipped is no news

    def start(self, looks: Iterable[Callable[[], Awaitable[None]]]) -> None:
        first = datetime.now(UTC) + timedelta(seconds=self._seconds / 5)
        for look in looks:
            self._scheduler.add_job(
                look, "interval", seconds=self._seconds, next_run_time=first, coalesce=True, misfire_grace_time=None
            )
        self._scheduler.start()

    def stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)
