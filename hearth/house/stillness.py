"""A backup relies on no file being changed in place. Hands do just that, so the two take turns."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Stillness:
    def __init__(self) -> None:
        self._door = asyncio.Lock()
        self._movers = 0
        self._nobody_moves = asyncio.Event()
        self._nobody_moves.set()

    @property
    def is_disturbed(self) -> bool:
        return bool(self._movers)

    @asynccontextmanager
    async def disturbed(self) -> AsyncIterator[None]:
        async with self._door:
            self._movers += 1
            self._nobody_moves.clear()
        try:
            yield
        finally:
            self._movers -= 1
            if not self._movers:
                self._nobody_moves.set()

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        async with self._door:
            await self._nobody_moves.wait()
            yield
