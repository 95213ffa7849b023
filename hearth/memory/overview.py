"""What a prompt shows of Memory besides the core blocks: pinned files in full, and the rest as a bounded tree."""

from collections import deque
from dataclasses import dataclass

from hearth.house.clock import counted
from hearth.house.confined import DEEPEST, Entry
from hearth.house.errors import HearthError
from hearth.house.text import clip_to_tokens, estimate_tokens
from hearth.memory.blocks import core_block_at
from hearth.memory.documents import LARGEST_FILE, Document, decode, parse
from hearth.memory.memory import LIBRARY, Memory
from hearth.mind.types import Block

PINNED = "system"
UNDESCRIBED, CUT_SHORT = "Kept in view.", "will not fit in view.]"
_FILES_A_FOLDER = 25
_DESCRIPTION_CHARACTERS = 140
_REMEMBERED = 2000
_LONGEST_READ = 10**6


@dataclass(frozen=True)
class Allowance:
    pinned_tokens: int
    tree_tokens: int

    @classmethod
    def within(cls, budget: int) -> "Allowance":
        return cls(min(8000, budget // 5), min(1500, budget // 20))


def pinned_cost(path: str, document: Document) -> int:
    return estimate_tokens(path * 2 + document.description + document.text)


class Overviews:
    """This runs before every turn, so a file is read again only when it has changed."""

    def __init__(self) -> None:
        self._documents: dict[tuple[str, Entry], Document] = {}

    def pinned(self, memory: Memory) -> dict[str, Document]:
        files = memory.files.walk(PINNED, skip=lambda path: bool(core_block_at(path)))
        return {entry.path: self._document(memory, entry) for entry in files}

    def pinned_blocks(self, memory: Memory, tokens: int) -> tuple[Block, ...]:
        """Tools keep within the allowance. Files put there by hand may not, and are cut short."""
        blocks = []
        pinned = self.pinned(memory)
        for shown, (path, document) in enumerate(pinned.items(), 1):
            text, cost = document.text, pinned_cost(path, document)
            if cost > tokens:
                others = f", and {counted(len(pinned) - shown, 'more file')} after it," if shown < len(pinned) else ""
                text = f"{clip_to_tokens(text, tokens)}\n[The rest of this file{others} {CUT_SHORT}"
            description = document.description[:_DESCRIPTION_CHARACTERS] or UNDESCRIBED
            blocks.append(Block(f"memory/{path}", description, text, len(text), read_only=False))
            if (tokens := tokens - cost) < 0:
                break
        return tuple(blocks)

    def tree(self, memory: Memory, tokens: int) -> str:
        """Skills first, then the shallowest files. A long folder shows its last names: for notes, the newest."""
        lines = {f"{LIBRARY}/": "everything ever said, a file for each day"}
        folders = deque([""])
        while folders and tokens > 0:
            folder = folders.popleft()
            listing = memory.files.names(folder)
            inner = [f"{folder}{name}/" for name, is_folder in listing if is_folder and folder.count("/") + 2 < DEEPEST]
            inner = [each for each in inner if each not in (f"{PINNED}/", f"{LIBRARY}/")]
            folders.extendleft(each for each in reversed(inner) if each.startswith("skills/"))
            folders.extend(each for each in inner if not each.startswith("skills/"))
            files = [folder + name for name, is_folder in listing if not is_folder]
            if folder.startswith("skills/") and f"{folder}SKILL.md" in files:
                files = [f"{folder}SKILL.md"]
                folders = deque(each for each in folders if each not in inner)
            for shown, path in enumerate(reversed(files)):
                if shown == _FILES_A_FOLDER or tokens <= 0:
                    lines[f"{folder}…"] = f"{len(files) - shown} more"
                    break
                lines[path] = self._document(memory, memory.files.file(path)).description[:_DESCRIPTION_CHARACTERS]
                tokens -= estimate_tokens(f"memory/{path}: {lines[path]}")
        listed = [f"memory/{path}: {about}".removesuffix(": ") for path, about in sorted(lines.items())]
        if folders:
            listed.append("… and more folders")
        return "\n".join(["<memory_files>", *listed, "</memory_files>"])

    def _document(self, memory: Memory, entry: Entry) -> Document:
        key = (str(memory.folder), entry)
        if key not in self._documents:
            if len(self._documents) > _REMEMBERED:
                self._documents.clear()
            self._documents[key] = _read(memory, entry)
        return self._documents[key]


def _read(memory: Memory, entry: Entry) -> Document:
    pinned = entry.path.startswith(f"{PINNED}/")
    if not pinned and (not entry.path.casefold().endswith(".md") or entry.size > _LONGEST_READ):
        return Document({}, "")
    try:
        document = parse(decode(memory.files.read(entry.path, LARGEST_FILE), entry.path))
    except HearthError as error:
        return Document({}, f"[{error}]")
    return document if pinned else Document(document.fields, "")
