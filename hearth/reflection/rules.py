"""The rules on what a reader may change in its copy of Memory."""

from hearth.house.confined import tidy_path
from hearth.house.errors import Invalid, Refused
from hearth.memory.blocks import core_block_at
from hearth.memory.documents import LARGEST_FILE, decode, is_read_only
from hearth.memory.memory import DAYBOOK, LIBRARY, SUMMARISING, Memory


def within(path: str) -> str:
    if not (inner := tidy_path(path).removeprefix("memory/")):
        raise Invalid("Give the path of a file, such as notes/garden.md.")
    return inner


def require_open(memory: Memory, path: str, going: bool = False) -> None:
    """`going` is for a file that would be moved or deleted."""
    if (block := core_block_at(path)) and block.identity:
        raise Refused(f"Only the Steward can change the {block.label} block.")
    if block and (going or path != block.path):
        raise Refused(f"The {block.label} block can only be rewritten, at {block.path}.")
    if path.casefold().partition("/")[0] in (LIBRARY, DAYBOOK, SUMMARISING):
        raise Refused(f"{path} is not yours to change.")
    if (
        path.casefold().endswith(".md")
        and memory.files.find(path)
        and is_read_only(decode(memory.files.read(path, LARGEST_FILE), path))
    ):
        raise Refused(f"The Steward has made {path} read-only.")


async def listed_paths(memory: Memory, command: str, *arguments: str) -> list[str]:
    """What a git command that lists paths gives."""
    return (await memory.repository.git(command, "-z", *arguments)).split("\0")[:-1]


async def require_harmless(before: Memory, after: Memory, base: str) -> list[str]:
    """Judges the commit itself, whichever tools made it. Returns the paths that it changes."""
    paths = await listed_paths(after, "diff", "--name-only", "--no-renames", base, "HEAD")
    for path in paths:
        require_open(before, path, going=not after.files.find(path))
        require_open(after, path)
    for block in after.blocks():
        if block != before.block(block.label):
            before.revised(block.label, block.text)
    return paths
