"""Separating the thoughts that some models write between <think> tags from their reply, as it streams."""

import re
from dataclasses import dataclass

from hearth.mind.types import Words

_NAMES = ("think", "thinking", "thought")
_TAGS = [f"<{slash}{name}>" for name in _NAMES for slash in ("", "/")]
# Small models copy the house's line from above the message.
_TIME_LINE = re.compile(r"\[[MTWFS][a-z]{2,5}day \d\d? [A-Z][a-z]+ \d{4}, \d\d:\d\d[^][\n<`]{0,100}\]")
_MARKS = re.compile(f"((?i:{'|'.join(_TAGS)})|`+|\n|{_TIME_LINE.pattern})")
_UNFINISHED_MARK = re.compile(r"(</?[a-zA-Z]{0,8}|`+|\[([MTWFS][^][\n<`]{0,140})?)\Z")


@dataclass(frozen=True)
class WasThinking:
    """A closing tag with no opening one: the model's template had opened it, so all before it was thought."""


class ReplySplitter:
    def __init__(self, wary: bool = False) -> None:
        """If `wary`, the model may be thinking without having said so, and nothing is let out until that is known."""
        self.was_thinking = False
        self._withheld: list[Words | WasThinking] | None = [] if wary else None
        self._held = ""
        self._thinking = False
        self._seen_a_tag = False
        self._code_fence = ""
        self._last_said = ""
        self._doubtful: list[str] = []
        """A tag opened in mid-reply and what followed it. Unless it is closed, the tag was only mentioned."""

    def feed(self, text: str) -> list[Words | WasThinking]:
        text = self._held + text
        unfinished = _UNFINISHED_MARK.search(text)
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return self._let_out(self._split(text[:cut]), self._seen_a_tag)

    def finish(self) -> list[Words | WasThinking]:
        held, self._held = self._held, ""
        found = self._split(held)
        doubtful, self._doubtful = self._doubtful, []
        return self._let_out(found + [Words(piece) for piece in doubtful], True)

    def _let_out(self, found: list[Words | WasThinking], known: bool) -> list[Words | WasThinking]:
        self.was_thinking |= WasThinking() in found
        if self._withheld is None:
            return found
        self._withheld += found
        if not known:
            return []
        found, self._withheld = self._withheld, None
        end = found.index(WasThinking()) if self.was_thinking else 0
        return [Words(each.text, thinking=True) for each in found[:end] if isinstance(each, Words)] + found[end:]

    def _split(self, text: str) -> list[Words | WasThinking]:
        found: list[Words | WasThinking] = []
        for piece in filter(None, _MARKS.split(text)):
            is_tag = piece.lower() in _TAGS and not self._code_fence
            closes = is_tag and piece.startswith("</")
            if closes and (self._thinking or self._last_said != " "):
                found += [Words(each, thinking=True) for each in self._doubtful[1:]]
                if not self._seen_a_tag:
                    found.append(WasThinking())
                self._thinking, self._seen_a_tag, self._doubtful = False, True, []
            elif self._doubtful or (is_tag and not closes and self._last_said == " "):
                self._doubtful.append(piece)
                self._thinking = self._seen_a_tag = True
            elif is_tag and not closes:
                self._thinking = self._seen_a_tag = True
            elif self._thinking:
                found.append(Words(piece, thinking=True))
            elif self._last_said or not _TIME_LINE.fullmatch(piece):
                self._follow_code(piece)
                self._last_said = piece[-1] if piece.strip() or self._last_said else ""
                found.append(Words(piece))
        return found

    def _follow_code(self, piece: str) -> None:
        """Inside code, a tag is being talked about and not used."""
        if piece.startswith("`"):
            self._code_fence = "" if piece == self._code_fence else self._code_fence or piece
        elif piece == "\n" and len(self._code_fence) < 3:
            self._code_fence = ""


def without_thoughts(text: str) -> str:
    splitter = ReplySplitter()
    kept: list[str] = []
    for piece in splitter.feed(text) + splitter.finish():
        if isinstance(piece, WasThinking):
            kept.clear()
        elif not piece.thinking:
            kept.append(piece.text)
    return "".join(kept).strip()
