"""The records of a JSON file, one at a time, so that memory does not grow with its size.

The standard decoder does the parsing, since streaming ones stop at the halves of surrogate pairs in real exports.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

from hearth.exports.found import Unclear
from hearth.exports.source import Source
from hearth.house.errors import TooLarge

LARGEST_RECORD = 500 * 10**6
_PIECE = 2**21
_MARK = re.compile(r"[^\s]")
_STREAMED = "conversations"


def damage(name: str, cause: str) -> Unclear:
    remedy = "Download or copy it again, and check that it is whole."
    return Unclear("partial", f"{name} {cause}. {remedy}", "If this is the only copy, --partial takes what is there.")


def document_records(text: TextIO, source: Source) -> Iterator[Any]:
    """The elements of an array or of its `conversations`, or else the one value."""
    document = _Document(text, source.name)
    while (mark := document.peek()) not in ("", "`"):  # the end, or the end of a pasted code block
        if mark == "[":
            yield from document.elements()
        elif mark == "{":
            yield from document.members()
        else:
            yield document.value()


def line_records(text: TextIO, source: Source) -> Iterator[Any]:
    for line in iter(partial(text.readline, LARGEST_RECORD), ""):
        if len(line) == LARGEST_RECORD:
            raise _too_large(source.name)
        try:
            yield json.loads(line.strip("\ufeff, \n"), strict=False)
        except (ValueError, RecursionError):
            if line.strip():
                source.skip(f"Lines of {source.name}", "They are broken or cut short.")


class _Document:
    def __init__(self, text: TextIO, name: str) -> None:
        self._text, self._name = text, name
        self._decode = json.JSONDecoder(strict=False).raw_decode
        self._held, self._place, self._passed = "", 0, 0

    def peek(self) -> str:
        while not (found := _MARK.search(self._held, self._place)):
            self._place = len(self._held)
            if not self._read_more():
                return ""
        self._place = found.start()
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._held, self._place)
            except json.JSONDecodeError as error:
                if not error.msg.startswith("Unterminated") and error.pos < len(self._held) - 16:
                    raise self._invalid(error.pos) from None
                if not self._read_more():
                    raise self._cut_short() from None
            except RecursionError:
                raise TooLarge(f"{self._name} is nested far more deeply than any export.") from None
            except ValueError:
                raise self._invalid(self._place) from None
            else:
                # A number at the very end of what is held may go on.
                if not isinstance(value, int | float) or end < len(self._held) - 16 or not self._read_more():
                    self._place = end
                    return value

    def elements(self) -> Iterator[Any]:
        for _ in self._until("]"):
            yield self.value()

    def members(self) -> Iterator[Any]:
        members, streamed = {}, False
        for _ in self._until("}"):
            name = str(self.value())
            self._pass(":")
            if name == _STREAMED and self.peek() == "[":
                streamed = True
                yield from self.elements()
            else:
                members[name] = self.value()
        if not streamed:
            yield members

    def _until(self, closing: str) -> Iterator[None]:
        self._place += 1
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._pass(",")
        self._place += 1

    def _pass(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            raise self._invalid(self._place) if found else self._cut_short()
        self._place += 1

    def _read_more(self) -> bool:
        unread = len(self._held) - self._place
        if unread >= LARGEST_RECORD:
            raise _too_large(self._name)
        if more := self._text.read(min(max(_PIECE, 2 * unread), LARGEST_RECORD - unread)):
            self._held, self._passed, self._place = self._held[self._place :] + more, self._passed + self._place, 0
        return bool(more)

    def _cut_short(self) -> Unclear:
        return damage(self._name, "is cut short (truncated): its JSON stops in the middle")

    def _invalid(self, place: int) -> Unclear:
        return damage(self._name, f"is damaged: it is not valid JSON at character {self._passed + place + 1:,}")


def _too_large(name: str) -> TooLarge:
    return TooLarge(f"One conversation in {name} is larger than {LARGEST_RECORD // 10**6} MB, the most that is read.")
