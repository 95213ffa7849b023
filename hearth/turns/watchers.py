"""Telling open pages which exchanges have changed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class Watcher:
    """Changes pile up in a set, so a slow page sees fewer updates and never holds up a reply."""

    def __init__(self, conversation_ids: tuple[str, ...]) -> None:
        self.conversation_ids = conversation_ids
        self._exchanges: set[int] = set()
        self._changed = asyncio.Event()

    def mark(self, exchange: int) -> None:
        self._exchanges.add(exchange)
        self._changed.set()

    async def changes(self) -> list[int]:
        await self._changed.wait()
        self._changed.clear()
        exchanges, self._exchanges = self._exchanges, set()
        return sorted(exchanges)


class Watchers:
    def __init__(self) -> None:
        self._watchers: set[Watcher] = set()

    @contextmanager
    def watch(self, *conversation_ids: str) -> Iterator[Watcher]:
        watcher = Watcher(conversation_ids)
        self._watchers.add(watcher)
        try:
            yield watcher
        finally:
            self._watchers.remove(watcher)

    def mark(self, conversation_id: str, exchange: int) -> None:
        for watcher in self._watchers:
            if conversation_id in watcher.conversation_ids:
                watcher.mark(exchange)
