"""The calls that are open, or may be resumed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hearth.house.errors import TooOften
from hearth.house.progress import Progress
from hearth.residents.resident import Resident
from hearth.turns.turns import Turns
from hearth.voice.call import Call
from hearth.voice.hearing import Hearing
from hearth.voice.listening import Listener, open_detector
from hearth.voice.speaking import Speaking

RESUMABLE_SECONDS, _MOST_CALLS = 60, 16
Key = tuple[str, str]


@dataclass
class Calls:
    turns: Turns
    hearing: Hearing
    speaking: Speaking
    _calls: dict[Key, Call] = field(default_factory=dict)
    _connections: dict[Key, object] = field(default_factory=dict)
    _endings: set[asyncio.Task[None]] = field(default_factory=set)

    @cached_property
    def _detector(self) -> Any:
        return open_detector()

    async def prepare(self, resident: Resident, progress: Progress) -> str:
        await asyncio.gather(self.hearing.prepare(progress), self.speaking.prepare(resident.voice, progress))
        return ""

    @contextmanager
    def connect(
        self, resident: Resident, conversation_id: str, call_id: str, author: str
    ) -> Iterator[tuple[Call, bool]]:
        """Yields the call, and whether it is an earlier one that goes on."""
        key, connection = (conversation_id, call_id), object()
        if not (resumed := key in self._calls):
            if len(self._calls) >= _MOST_CALLS:
                raise TooOften("Too many calls are open. Hang one up, or wait a minute.")
            listener = Listener(self._detector)
            self._calls[key] = Call(
                self.turns, self.hearing, self.speaking, listener, resident, conversation_id, author
            )
        self._connections[key] = connection
        try:
            yield self._calls[key], resumed
        finally:
            asyncio.get_running_loop().call_later(RESUMABLE_SECONDS, self._end_unless_resumed, key, connection)

    def hang_up(self, conversation_id: str, call_id: str) -> None:
        self._connections.pop((conversation_id, call_id), None)
        if call := self._calls.pop((conversation_id, call_id), None):
            ending = asyncio.create_task(call.end())
            self._endings.add(ending)
            ending.add_done_callback(self._endings.discard)

    async def close(self) -> None:
        for key in list(self._calls):
            self.hang_up(*key)
        if self._endings:
            await asyncio.wait(self._endings, timeout=3)
        await asyncio.gather(self.hearing.close(), self.speaking.close())

    def _end_unless_resumed(self, key: Key, connection: object) -> None:
        if self._connections.get(key) is connection:
            self.hang_up(*key)
