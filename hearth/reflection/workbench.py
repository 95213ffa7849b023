"""The tools that a reader has in its worktree."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hearth.house.errors import Invalid, Refused
from hearth.house.text import clip_to_tokens, estimate_tokens, storable
from hearth.memory.blocks import core_block_at
from hearth.memory.documents import LARGEST_FILE, Document, decode, is_read_only, parse
from hearth.memory.memory import DAYBOOK, Memory
from hearth.reflection.rules import require_open, within
from hearth.residents.tools import Caller, Tool

Description = Annotated[str, Field(description="One line on what the file holds.")]


def page_of(text: str, start: int, tokens: int) -> str:
    """As much as fits, and how to ask for the rest."""
    part = clip_to_tokens(text[start:], tokens)
    end = start + len(part)
    return f"{part}\n[For more, use start={end}.]" if end < len(text) else part


@dataclass
class Workbench:
    memory: Memory

    def tools(self) -> list[Tool]:
        return [
            Tool(self.read_file),
            Tool(self.write_file),
            Tool(self.add_to_file),
            Tool(self.move_file),
            Tool(self.delete_file),
            Tool(self.merge_files),
            Tool(self.move_part),
        ]

    def listing(self, tokens: int, folder: str = "") -> str:
        """As many as fit, the shallowest first."""
        entries = sorted(
            self.memory.files.walk(folder, skip=lambda path: path == DAYBOOK),
            key=lambda each: (each.path.count("/"), each.path.startswith("notes/")),
        )
        lines = []
        for entry in entries:
            is_described = entry.name.endswith(".md") and entry.size < 10**6
            about = self._document(entry.path).description[:100] if is_described else ""
            lines.append(f"{entry.path} ({entry.size:,} bytes) {about}".rstrip())
            tokens -= estimate_tokens(lines[-1])
            if tokens < 0:
                break
        if len(lines) < len(entries):
            lines.append(f"… and {len(entries) - len(lines):,} more")
        return "\n".join(lines) or "(none yet)"

    async def read_file(self, caller: Caller, path: str, start: Annotated[int, Field(ge=0)] = 0) -> str:
        """Read a file in Memory."""
        return page_of(self._text(within(path)), start, caller.room)

    async def write_file(self, caller: Caller, path: str, text: str) -> str:
        """Make a file, or replace all of one."""
        self.write(within(path), text)
        return "Written."

    async def add_to_file(self, caller: Caller, path: str, text: str, description: Description = "") -> str:
        """Add to the end of a file, which is made if need be."""
        self.add(within(path), text, description)
        return "Added."

    async def move_file(self, caller: Caller, path: str, to: str) -> str:
        """Move or rename a file."""
        for each in (path, to):
            require_open(self.memory, within(each), going=True)
        self.memory.files.move(within(path), within(to))
        return "Moved."

    async def delete_file(self, caller: Caller, path: str) -> str:
        """Delete a file."""
        require_open(self.memory, within(path), going=True)
        self.memory.files.delete(within(path))
        return "Deleted."

    async def merge_files(self, caller: Caller, paths: list[str], to: str, description: Description = "") -> str:
        """Put the whole text of several files into one, without repeated paragraphs, and delete them."""
        sources = [each for each in dict.fromkeys(map(within, paths)) if each != within(to)]
        for each in sources:
            require_open(self.memory, each, going=True)
        sections = []
        for document in map(self._document, sources):
            heading = f"{document.description} {str(document.fields.get('date', ''))[:10]}".strip()
            sections.append(f"## {heading}\n\n{document.text}" if heading else document.text)
        self.add(within(to), "\n\n".join(sections), description)
        for each in sources:
            self.memory.files.delete(each)
        return "Merged."

    async def move_part(
        self, caller: Caller, path: str, begins: str, to: str, ends_before: str = "", description: Description = ""
    ) -> str:
        """Split a file: move from the words `begins`, up to the words `ends_before` or its end, into another."""
        path = within(path)
        require_open(self.memory, path, going=True)
        document = self._document(path)
        start = document.text.find(begins)
        end = document.text.find(ends_before, start + 1) if ends_before else len(document.text)
        if start < 0 or end < 0 or within(to) == path:
            raise Invalid("Give words that stand in the file, in that order, and another file to move them to.")
        self.add(within(to), document.text[start:end], description)
        self.put(path, Document(document.fields, document.text[:start] + document.text[end:]))
        return "Moved."

    def write(self, path: str, text: str) -> None:
        require_open(self.memory, path)
        if block := core_block_at(path):
            self.memory.write(self.memory.revised(block.label, parse(text).text))
        elif is_read_only(text):
            raise Refused("Only the Steward can make a file read-only.")
        else:
            self.memory.files.write(path, storable(text).encode())

    def add(self, path: str, text: str, description: str = "") -> None:
        """A paragraph that the file already has is not added again."""
        document = self._document(path) if self.memory.files.find(path) else Document({}, "")
        held = {" ".join(each.split()) for each in document.text.split("\n\n")}
        fresh = {" ".join(each.split()): each for each in text.strip().split("\n\n") if each.strip()}
        fields = ({"description": " ".join(description.split())} if description.strip() else {}) | document.fields
        paragraphs = [document.text, *(each for key, each in fresh.items() if key not in held)]
        self.put(path, Document(fields, "\n\n".join(paragraphs).strip()))

    def put(self, path: str, document: Document) -> None:
        self.write(path, document.as_file() if document.fields else f"{document.text}\n")

    def _text(self, path: str) -> str:
        if (content := self.memory.files.read(path, LARGEST_FILE)).startswith(b"%PDF-"):
            raise Invalid(f"{path} is a PDF, which can only be moved.")
        return decode(content, path, dropping_nul=path.endswith(".md"))

    def _document(self, path: str) -> Document:
        return parse(self._text(path))
