"""What may be changed where."""

from hearth.house.confined import tidy_path
from hearth.house.errors import Invalid, Refused
from hearth.memory.blocks import CoreBlock, core_block_at
from hearth.memory.memory import LIBRARY
from hearth.residents.furnishing import ROOMS

RECEIVED, SENT, OUTGOING = "mailbox/received", "mailbox/sent", "mailbox/outgoing"


def room_path(path: str) -> str:
    """A tidy path that starts with a room, or is empty."""
    room, _, rest = tidy_path(path).partition("/")
    if room and room.casefold() not in ROOMS:
        raise Invalid(f"A path begins with a room: {', '.join(ROOMS)}.")
    return f"{room.casefold()}/{rest}".strip("/")


def within_memory(path: str) -> str | None:
    return path.removeprefix("memory/") if path.startswith("memory/") else None


def in_library(path: str) -> bool:
    return f"{path.casefold()}/".startswith(f"memory/{LIBRARY}/")


def in_the_post(path: str) -> bool:
    return f"{path.casefold()}/".startswith((f"{RECEIVED}/", f"{SENT}/"))


def block_at(path: str) -> CoreBlock | None:
    return core_block_at(within_memory(path) or "")


def changeable(path: str) -> str:
    """The tidy path of a file that may be written, moved or deleted. Core blocks have their own way."""
    path = room_path(path)
    if "/" not in path:
        raise Invalid("Give the path of a file inside a room, such as workroom/draft.md.")
    if in_library(path):
        raise Refused("The library is the record of what was said. It can be read, but not changed.")
    if in_the_post(path):
        raise Refused("The house files letters there. They can be read, and the Steward can burn one.")
    if block := block_at(path):
        who = "Only the Steward can rewrite it, in the settings." if block.identity else "It can only be rewritten."
        raise Refused(f"{path} is a core block. {who}")
    return path
