"""The tools with which a resident keeps their rooms and their notes."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Annotated

from pydantic import Field

from hearth.house.clock import Clock
from hearth.house.confined import Confined
from hearth.house.errors import HearthError, Invalid, Refused
from hearth.house.settings import SettingsFile
from hearth.house.text import clip_to_tokens, slug
from hearth.memory.documents import LARGEST_FILE, Document, decode, is_read_only, parse
from hearth.memory.memory import NOTES, SUMMARISING, summarising_file
from hearth.residents.operations import Adjustment, ResidentOperations
from hearth.residents.tools import Caller, Tool, Why
from hearth.rooms.rooms import Rooms
from hearth.rooms.rules import block_at, changeable, room_path

_LISTED, _MATCHES, _AROUND_A_MATCH = 200, 30, 100


@dataclass
class RoomTools:
    rooms: Rooms
    residents: ResidentOperations
    settings: SettingsFile
    clock: Clock

    def all(self) -> list[Tool]:
        reading: tuple[Callable[..., Awaitable[str]], ...] = (self.list_files, self.read_file, self.search_files)
        changing: tuple[Callable[..., Awaitable[str]], ...]
        changing = (self.write_file, self.patch_file, self.move_file, self.delete_file, self.set_summarising)
        return [Tool(self.save_note, essential=True), *map(Tool, reading + changing)]

    async def save_note(self, caller: Caller, title: str, text: str) -> str:
        """Keep something for the long term. You can find it again with recall."""
        if not text.strip():
            raise Invalid("The note is empty.")
        now, title = self.clock().astimezone(self.settings.current.steward.zone), " ".join(title.split())
        stem = f"memory/{NOTES}/{now:%Y-%m-%d}-{slug(title, 'note')}"
        paths = (f"{stem}-{number}.md" if number > 1 else f"{stem}.md" for number in count(1))
        path = next(path for path in paths if not self._files(caller).find(path))
        note = Document({"description": title[:200], "date": now.isoformat(timespec="seconds")}, text.strip())
        return f"Saved as {await self._write(caller, path, note.as_file(), title)}."

    async def list_files(self, caller: Caller, folder: str = "") -> str:
        """List a folder in your rooms, such as memory/notes."""
        entries = self._files(caller).entries(room_path(folder))
        lines = [f"{entry.path}/" if entry.is_folder else f"{entry.path} ({entry.size:,} bytes)" for entry in entries]
        earlier = [f"({len(lines) - _LISTED} earlier names are left out.)"] if len(lines) > _LISTED else []
        return "\n".join(earlier + lines[-_LISTED:]) or "It is empty."

    async def read_file(
        self, caller: Caller, path: str, start: Annotated[int, Field(description="In characters.")] = 0
    ) -> str:
        """Read a text file or PDF."""
        text, start = await self.rooms.reader.text_at(self._files(caller), room_path(path)), max(start, 0)
        part = clip_to_tokens(text[start : start + 40_000], caller.room - 40)
        end = start + len(part)
        if end < len(text):
            return f"{part}\n[That is up to character {end} of {len(text)}. For more, use start={end}.]"
        return part or "There is nothing there."

    async def search_files(self, caller: Caller, text: str, folder: str = "") -> str:
        """Find exact words in your text files, whatever their letter case."""
        if not text.strip():
            raise Invalid("Say what to look for.")
        matches = _matches(self._files(caller), room_path(folder), re.compile(re.escape(text), re.IGNORECASE))
        lines = await asyncio.to_thread(lambda: list(islice(matches, _MATCHES + 1)))
        if len(lines) > _MATCHES:
            lines[-1] = "(There are more.)"
        return "\n".join(lines) or "Nothing was found."

    async def write_file(self, caller: Caller, path: str, text: str, why: Why = "") -> str:
        """Make a file, or replace all of one."""
        return f"Wrote {await self._write(caller, path, text, why)}."

    async def patch_file(self, caller: Caller, path: str, old: str, new: str, why: Why = "") -> str:
        """Replace one exact piece of a file. With old empty, add new at its end."""
        text = decode(self._files(caller).read(room_path(path), LARGEST_FILE), path)
        if old and (found := text.count(old)) != 1:
            raise Invalid(f"That text occurs {found} times in the file, and must occur exactly once.")
        patched = text.replace(old, new) if old else f"{text.rstrip()}\n{new}\n"
        return f"Patched {await self._write(caller, path, patched, why)}."

    async def move_file(self, caller: Caller, path: str, to: str, why: Why = "") -> str:
        """Move or rename a file."""
        self._require_own(caller, path)
        return f"It is now {await self.rooms.move(caller.resident, path, to, caller.resident.name, why)}."

    async def delete_file(self, caller: Caller, path: str, why: Why = "") -> str:
        """Delete a file. Only in memory can that be undone."""
        self._require_own(caller, path)
        await self.rooms.delete(caller.resident, path, caller.resident.name, why)
        return "Deleted."

    async def set_summarising(self, caller: Caller, instructions: str = "", model: str = "") -> str:
        """Choose the instructions or the model ("default" is yours) that summarise your older conversation."""
        resident, catalog = self.residents.roster.get(caller.resident.id), self.residents.catalog
        if not instructions.strip() and not model:
            raise Invalid("Give instructions or a model.")
        if model:
            # Choosing any other would send the conversation somewhere that the Steward has not.
            choices = {each.name: each.id for each in catalog.all() if each.local or each.id == resident.model_id}
            self.residents.apply(Adjustment(summary_model=model), resident)
            if resident.summary_model_id not in (None, *choices.values()):
                raise Refused(f"Only the Steward can choose that model. You can choose {', '.join(choices)}.")
        if instructions.strip():
            await self._write(caller, f"memory/{SUMMARISING}", summarising_file(instructions), "")
        self.residents.save(resident, resident.name, role="resident")
        return "Saved."

    async def _write(self, caller: Caller, path: str, text: str, why: str) -> str:
        path = room_path(path)
        if (block := block_at(path)) and not block.identity:
            await self.residents.write_own_block(caller.resident, block.label, parse(text).text, why)
            return path
        self._require_own(caller, path)
        if is_read_only(text):
            raise Refused("Only the Steward can make a file read-only.")
        return await self.rooms.write(caller.resident, path, text.encode(), caller.resident.name, why)

    def _require_own(self, caller: Caller, path: str) -> None:
        path, files = changeable(path), self._files(caller)
        has_frontmatter = path.casefold().endswith(".md") and files.find(path)
        if has_frontmatter and is_read_only(decode(files.read(path, LARGEST_FILE), path)):
            raise Refused(f"The Steward has made {path} read-only.")

    def _files(self, caller: Caller) -> Confined:
        return self.rooms.roster.files(caller.resident)


def _matches(files: Confined, folder: str, pattern: re.Pattern[str]) -> Iterator[str]:
    entry = files.find(folder)
    if not entry:
        raise Invalid(f"There is no folder at {folder}.")
    for file in files.walk(folder) if entry.is_folder else [entry]:
        try:
            text = decode(files.read(file.path, LARGEST_FILE), file.path)
        except HearthError:  # not text
            continue
        for match in pattern.finditer(text):
            around = text[max(0, match.start() - _AROUND_A_MATCH) : match.end() + _AROUND_A_MATCH]
            yield f"{file.path} (character {match.start()}): {' '.join(around.split())}"
