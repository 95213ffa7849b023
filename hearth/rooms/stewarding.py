"""What the Steward does in a resident's rooms. Each waits for the resident's lock."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

import anyio

from hearth.house.changes import require_confirmation
from hearth.house.errors import Conflict, HearthError, Invalid, Unavailable
from hearth.house.text import storable
from hearth.house.versions import require_version
from hearth.memory.blocks import core_block_at
from hearth.memory.documents import decode
from hearth.memory.memory import SUMMARISING, summarising_file
from hearth.memory.repository import Commit
from hearth.passport.shape import State
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.rooms.rooms import Rooms
from hearth.rooms.rules import changeable, room_path, within_memory
from hearth.turns.compaction import summarising_instructions

DOCUMENTS = "memory/documents"
LARGEST_EDITED = 10**6
_PUSH_SECONDS = 120
_REMOTE = re.compile(r"(/|file://|ssh://|https?://|[\w.-]+@?[\w.-]*:(?!:))[^\x00-\x1f]+")


@dataclass
class Stewarding:
    rooms: Rooms
    residents: ResidentOperations

    async def put_document(self, resident: Resident, path: str, content: bytes, by: str) -> str:
        """Only what can be read is taken, so that whatever is put in can also be found."""
        path = changeable(path)
        if not (await self.rooms.reader.text_of(content, path.rpartition("/")[2])).strip():
            raise Invalid(f"{path.rpartition('/')[2]} is empty.")
        async with self.rooms.roster.changing(resident) as resident:
            if not within_memory(path) and self.rooms.roster.files(resident).find(path):
                raise Conflict(f"There is already a file at {path}, and only Memory keeps old versions. Rename one.")
            return await self.rooms.write(resident, path, content, by, "put in by the Steward")

    async def text_of(self, resident: Resident, path: str) -> str:
        """A file as it is edited. One that is not there yet is empty."""
        files = self.rooms.roster.files(resident)
        if not files.find(path := room_path(path)):
            return ""
        if (content := files.read(path, LARGEST_EDITED)).startswith(b"%PDF-"):
            raise Invalid("A PDF cannot be edited here. Put in a new one instead.")
        return decode(content, path)

    async def edit(self, resident: Resident, path: str, text: str, version: str | None, by: str) -> str:
        if not within_memory(path := changeable(path)):
            raise Invalid("Only files in memory/ can be edited, since only there can an edit be undone.")
        async with self.rooms.roster.changing(resident) as resident:
            require_version(path, await self.text_of(resident, path), version)
            return await self.rooms.write(resident, path, storable(text).encode(), by, "edited by the Steward")

    async def delete(self, resident: Resident, path: str, confirmation: str, by: str) -> None:
        if not within_memory(path := changeable(path)):
            require_confirmation(resident.name, confirmation)
        async with self.rooms.roster.changing(resident) as resident:
            await self.rooms.delete(resident, path, by)

    async def set_summarising(self, resident: Resident, instructions: str, by: str, version: str | None = None) -> None:
        """Empty instructions bring back the house's own."""
        path = f"memory/{SUMMARISING}"
        async with self.rooms.roster.changing(resident) as resident:
            require_version(
                "How summaries are written", summarising_instructions(self.rooms.roster.memory(resident)), version
            )
            if instructions.strip():
                await self.rooms.write(resident, path, summarising_file(instructions).encode(errors="replace"), by)
            elif self.rooms.roster.files(resident).find(path):
                await self.rooms.delete(resident, path, by)

    async def undo(self, resident: Resident, commit_id: str, by: str) -> Commit:
        async with self.rooms.roster.changing(resident) as resident:
            memory = self.rooms.roster.memory(resident)
            commit = await memory.repository.find(commit_id)
            if commit.is_first:
                raise Invalid("That is the beginning of this Memory, and cannot be undone.")
            touched: State = {core.label: None for core in map(core_block_at, commit.paths) if core and core.identity}
            with self.residents.passports.changing(resident, by, blocks=touched):
                async with memory.commit(by, f"Undo: {commit.why}"):
                    before = await memory.repository.head()
                    await memory.repository.undo(commit)
                    try:
                        self.rooms.footings.of(resident).require_room()
                    except HearthError as error:
                        await memory.repository.discard_uncommitted()
                        raise error.adding("Nothing was undone.") from None
            if await memory.repository.head() == before:
                raise Conflict("That change has already been undone.")
            self.rooms.changed(resident, by, f"Undid a change to Memory: {commit.why}")
        return commit

    async def set_remote(self, resident: Resident, remote: str, by: str) -> None:
        """It is kept only if a push to it works. Empty stops pushing."""
        if remote := remote.strip():
            _require_plain_remote(remote)
            await push(self.rooms, resident, remote)
        async with self.rooms.roster.changing(resident) as resident:
            resident.memory_remote = remote or None
            self.residents.save(resident, by)


async def push(rooms: Rooms, resident: Resident, remote: str) -> None:
    with anyio.move_on_after(_PUSH_SECONDS):
        return await rooms.roster.memory(resident).repository.push(remote)
    raise Unavailable(f"Could not push Memory: {remote} did not answer within {_PUSH_SECONDS} seconds.")


def _require_plain_remote(remote: str) -> None:
    if not _REMOTE.fullmatch(remote) or remote.startswith("-"):
        raise Invalid("Give a full path, or an ssh or https address such as git@example.com:me/memory.git.")
    if remote.startswith("http") and "@" in urlsplit(remote).netloc:
        raise Invalid("Leave the user name and password out of the address. Use ssh, or a git credential helper.")
