"""The four core blocks, as Markdown files with frontmatter."""

from dataclasses import dataclass
from pathlib import Path

from hearth.house.errors import Invalid
from hearth.memory.documents import Document, parse_strictly
from hearth.mind.types import Block


@dataclass(frozen=True)
class CoreBlock:
    label: str
    title: str
    limit: int
    identity: bool
    """Only the Steward changes an identity block, whatever its file says."""

    @property
    def path(self) -> str:
        return f"system/{self.label}.md"


CORE_BLOCKS = {
    block.label: block
    for block in (
        CoreBlock("persona", "Who they are", 8000, identity=True),
        CoreBlock("human", "Who they are talking with", 6000, identity=True),
        CoreBlock("state", "Their current state", 2000, identity=False),
        CoreBlock("focus", "What they are working on", 2000, identity=False),
    )
}
IDENTITY_FILES = {core.label: f"memory/{core.path}" for core in CORE_BLOCKS.values() if core.identity}


def core_block_at(path: str) -> CoreBlock | None:
    """`path` is within Memory. Letter case is ignored, as some disks ignore it."""
    return next((core for core in CORE_BLOCKS.values() if core.path == path.casefold()), None)


def parse_block(text: str, core: CoreBlock, file: Path) -> Block:
    document = parse_strictly(text, str(file))
    limit = document.fields.get("limit", core.limit)
    if not isinstance(limit, int) or limit < 1:
        raise Invalid(f"The limit in {file} must be a whole number of characters, such as {core.limit}.")
    return Block(core.label, document.description or core.title, document.text, limit, core.identity)


def block_file(block: Block) -> str:
    fields = {"description": block.description, "limit": block.limit, "read_only": block.read_only}
    return Document(fields, block.text).as_file()
