"""What a new resident finds in their rooms."""

import re
from dataclasses import replace
from pathlib import Path

from hearth.house.files import read_text, write_atomically
from hearth.house.paths import shipped
from hearth.memory.memory import Memory
from hearth.mind.types import Block

ROOMS = ("memory", "workroom", "mailbox", "gallery")


def fill_in(text: str, resident: str, steward: str) -> str:
    return re.sub(r"\{(resident|steward)\}", lambda blank: resident if blank[1] == "resident" else steward, text)


def instructions_for(name: str) -> str:
    return read_text(shipped("rooms") / "instructions" / f"{name}.md").strip()


def first_blocks(resident: str, steward: str, given: dict[str, str], stretch: bool = False) -> tuple[Block, ...]:
    defaults = Memory(shipped("rooms") / "memory")
    return tuple(
        defaults.revised(block.label, given[block.label], stretch)
        if given.get(block.label, "").strip()
        else replace(block, text=fill_in(block.text, resident, steward))
        for block in defaults.blocks()
    )


async def furnish(rooms: Path, blocks: tuple[Block, ...], by: str) -> None:
    for room in ROOMS:
        for source in (path for path in (shipped("rooms") / room).rglob("*") if path.is_file()):
            target = rooms / source.relative_to(shipped("rooms"))
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, read_text(source))
    memory = Memory(rooms / "memory")
    for block in blocks:
        memory.write(block)
    await memory.begin(by)
