"""Changing the files in a resident's rooms. The caller holds the resident's lock."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hearth.house.changes import read_back
from hearth.house.errors import Invalid, TooLarge
from hearth.memory.documents import LARGEST_FILE, parse
from hearth.memory.overview import PINNED, Allowance, pinned_cost
from hearth.memory.reading import Reader
from hearth.residents.footing import Footings
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster
from hearth.rooms.rules import changeable, within_memory


@dataclass
class Rooms:
    roster: Roster
    footings: Footings
    reader: Reader
    changed: Callable[[Resident, str, str], None]
    """Logs a change, and tells those who follow from it."""

    async def write(self, resident: Resident, path: str, content: bytes, by: str, why: str = "") -> str:
        path, files = changeable(path), self.roster.files(resident)
        if len(content) > LARGEST_FILE:
            raise TooLarge(f"A file can be at most {LARGEST_FILE // 10**6} MB.")
        await self._require_room_to_pin(resident, path, content, leaving=path)
        async with self._change(resident, by, f"Write {path}", why, path):
            await asyncio.to_thread(files.write, path, content)
            read_back(path, content, files.read(path, LARGEST_FILE))
        return path

    async def move(self, resident: Resident, source: str, target: str, by: str, why: str = "") -> str:
        source, target, files = changeable(source), changeable(target), self.roster.files(resident)
        await self._require_room_to_pin(resident, target, files.read(source, LARGEST_FILE), leaving=source)
        async with self._change(resident, by, f"Move {source} to {target}", why, source, target):
            files.move(source, target)
            read_back(target, (False, True), (bool(files.find(source)), bool(files.find(target))))
        return target

    async def delete(self, resident: Resident, path: str, by: str, why: str = "") -> None:
        path, files = changeable(path), self.roster.files(resident)
        async with self._change(resident, by, f"Delete {path}", why, path):
            files.delete(path)
            read_back(path, None, files.find(path))

    @asynccontextmanager
    async def _change(self, resident: Resident, by: str, what: str, why: str, *paths: str) -> AsyncIterator[None]:
        if any(map(within_memory, paths)):
            async with self.roster.memory(resident).commit(by, what, why):
                yield
        else:
            yield
        self.changed(resident, by, what)

    async def _require_room_to_pin(self, resident: Resident, path: str, content: bytes, leaving: str) -> None:
        if not path.casefold().startswith(f"memory/{PINNED}/"):
            return
        if content.startswith(b"%PDF-"):
            raise Invalid(f"Only text can be kept in memory/{PINNED}/.")
        footing = self.footings.of(resident)
        pinned = self.footings.overviews.pinned(self.roster.memory(resident))
        before = sum(pinned_cost(each, document) for each, document in pinned.items())
        pinned.pop(within_memory(leaving) or "", None)
        pinned[within_memory(path) or ""] = parse(await self.reader.text_of(content, path))
        after = sum(pinned_cost(each, document) for each, document in pinned.items())
        allowed = min(Allowance.within(footing.budget).pinned_tokens, before + footing.room // 2)
        if after > max(allowed, before):
            raise Invalid(
                f"That would keep about {after:,} tokens of files always in view, and memory/{PINNED}/ holds "
                f"{allowed:,} with this model. Shorten it, or move something out first."
            )
