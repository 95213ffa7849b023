"""One resident's Memory."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import anyio

from hearth.house.changes import read_back
from hearth.house.confined import Confined, Entry
from hearth.house.database import new_id
from hearth.house.errors import Invalid, NotFound
from hearth.house.text import storable
from hearth.memory.blocks import CORE_BLOCKS, block_file, parse_block
from hearth.memory.documents import LARGEST_FILE, Document, decode
from hearth.memory.repository import Repository
from hearth.mind.types import Block

LIBRARY = "library"
NOTES = "notes"
DAYBOOK = "daybook"
SUMMARISING = "summarising.md"


def summarising_file(instructions: str) -> str:
    return Document({"description": "How your older conversation is summarised."}, instructions.strip()).as_file()


class Memory:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = Confined(folder)
        self.repository = Repository(folder)
        self._parsed: dict[str, tuple[bytes, Block]] = {}
        """Every turn and many pages read all four blocks, and YAML is slow."""

    def blocks(self) -> tuple[Block, ...]:
        return tuple(self.block(label) for label in CORE_BLOCKS)

    def block(self, label: str) -> Block:
        if label not in CORE_BLOCKS:
            raise Invalid(f"There is no block called {label!r}. The blocks are {', '.join(CORE_BLOCKS)}.")
        core = CORE_BLOCKS[label]
        file = self.folder / core.path
        try:
            content = self.files.read(core.path, LARGEST_FILE)
        except (NotFound, FileNotFoundError):
            remedy = "Put it back, or undo its deletion under Changes to Memory, or with `hearth memory undo`."
            raise Invalid(f"{file} is missing. {remedy}") from None
        if label not in self._parsed or self._parsed[label][0] != content:
            self._parsed[label] = content, parse_block(decode(content, str(file)), core, file)
        return self._parsed[label][1]

    def revised(self, label: str, text: str, stretch: bool = False) -> Block:
        """The block as it would be with this text, if that is within its limit or may `stretch` it."""
        block = replace(self.block(label), text=storable(text).replace("\r\n", "\n").replace("\r", "\n").strip())
        if len(block.text) > block.limit and stretch:
            return replace(block, limit=(len(block.text) // 1000 + 2) * 1000)
        if len(block.text) > block.limit:
            raise Invalid(
                f"That is {len(block.text):,} characters, and the {label} block holds {block.limit:,}. Shorten it."
            )
        return block

    def write(self, block: Block) -> None:
        self.files.write(CORE_BLOCKS[block.label].path, block_file(block).encode())
        read_back(f"The {block.label} block", block, self.block(block.label))

    async def tracked(self) -> list[Entry]:
        return await asyncio.to_thread(lambda: list(self.files.walk(skip=lambda path: path == LIBRARY)))

    async def begin(self, author: str) -> None:
        await self.repository.create(ignoring=LIBRARY)
        await self.commit_all(author, "Move in")

    async def put_back_blocks(self) -> list[str]:
        """Each core block whose file is missing, as it last was. Returns their paths."""
        missing = [core.path for core in CORE_BLOCKS.values() if not self.files.find(core.path)]
        for path in missing:
            last = await self.repository.git("log", "--max-count=1", "--diff-filter=AM", "--format=%H", "--", path)
            self.files.write(path, (await self.repository.git("show", f"{last.strip()}:{path}")).encode())
        if missing:
            await self.commit_all("The house", "Put back a missing core block")
        return missing

    async def keep_hand_edits(self) -> bool:
        """Returns whether there were any."""
        return await self.commit_all("By hand", "Keep what was changed on disk")

    @asynccontextmanager
    async def commit(self, author: str, what: str, why: str = "") -> AsyncIterator[None]:
        """What is changed inside the block becomes one commit, apart from anything edited by hand before it."""
        await self.keep_hand_edits()
        yield
        await self.commit_all(author, f"{what}: {why}" if why.strip() else what)

    @asynccontextmanager
    async def copy_in(self, scratch: Path, commit_id: str = "HEAD") -> AsyncIterator["Memory"]:
        """A git worktree, which the resident never sees."""
        folder = scratch / f"worktree-{new_id()}"
        try:
            await self.repository.git("worktree", "add", "--quiet", "--detach", str(folder), commit_id)
            yield Memory(folder)
        finally:
            with anyio.CancelScope(shield=True):
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
                if self.folder.exists():
                    await self.repository.git("worktree", "prune")

    async def commit_all(self, author: str, why: str) -> bool:
        return await self.repository.commit({entry.path for entry in await self.tracked()}, author, why)
