"""The one place where text becomes something that may be spoken. Only a resident's `Reply` ever does."""

import re
import unicodedata
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from hearth.record.tables import Message, Speaker
from hearth.turns.events import Event, Reply, Thought

_CLOSERS = r"""["'”’)\]*_]*"""
_SENTENCE_END = re.compile(rf"\n|[.!?…]+{_CLOSERS}(?=[ \t])|[。\uff01\uff1f]{_CLOSERS}")
_CLAUSE_END = re.compile(rf"{_SENTENCE_END.pattern}|[,;:]{_CLOSERS}(?= )|[—、\uff0c]| [-–](?= )")
_NO_END = re.compile(r"(\b(Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e|[A-HJ-Z])|^\s*\d+)\.$")
_UNFINISHED = re.compile(r"\[[^\]]*$|\]\([^)]*$")
_FENCE = re.compile(r"[ \t>]*(`{3,}|~{3,})")
_LINE_MARKS = re.compile(r"^\s*(?:>\s*)*(?:#{1,6}\s+|[-*+]\s+(?:\[[ xX]\]\s+)?)?")
_ADDRESS = re.compile(r"\b(?:https?://|www\.)\S*[^\s.,;:!?)]", re.IGNORECASE)
_UNSAYABLE = re.compile(r"[*_#`~^\\\ufe0f\u20e3]+|</?\w+/?>")
_FIRST_WORDS, _SHORTEST_CLAUSE, _LONGEST = 70, 8, 300
_CUT_ANYWHERE = 4 * _LONGEST
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


@dataclass(frozen=True)
class Clause:
    """A voice takes nothing else. `start` and `end` are its place in the reply as it was written."""

    text: str
    start: int
    end: int


class Clauses:
    """Cuts a reply as it streams: the first piece as early as it can be said, and then sentence by sentence."""

    def __init__(self) -> None:
        self._held, self._passed = "", 0
        self._fence = ""
        self._begun, self._at_line_start = False, True

    def feed(self, event: Event) -> list[Clause]:
        if isinstance(event, Reply):
            self._held += event.text
        # Anything else, but for a thought between two pieces, means that the words so far are all there are for now.
        paused = not isinstance(event, Reply | Thought)
        clauses = list(self._take(everything=paused))
        if paused:
            self._begun = False
        return clauses

    def finish(self) -> list[Clause]:
        return list(self._take(everything=True))

    def _take(self, everything: bool) -> Iterator[Clause]:
        while self._held and (cut := self._cut() or (len(self._held) if everything else 0)):
            piece, start = self._held[:cut], self._passed
            self._held, self._passed = self._held[cut:], start + cut
            mark = _FENCE.match(piece) if self._at_line_start else None
            if mark and (not self._fence or mark[1].startswith(self._fence)):
                self._fence = "" if self._fence else mark[1]
            elif not self._fence and (text := _in_words(piece)):
                self._begun = True
                yield Clause(text, start, self._passed)
            self._at_line_start = piece.endswith("\n")

    def _cut(self) -> int:
        """Where the next piece ends, or 0 if that is not known yet."""
        held = self._held
        if self._fence or (self._at_line_start and _FENCE.match(held)):
            return held.find("\n") + 1
        longest = _LONGEST if self._begun else _FIRST_WORDS
        for end in (_SENTENCE_END if self._begun else _CLAUSE_END).finditer(held, 0, longest):
            piece = held[: end.end()]
            if end[0] == "\n" or (
                _is_whole(piece) and (len(piece) >= _SHORTEST_CLAUSE or _SENTENCE_END.match(f"{end[0]} "))
            ):
                return end.end()
        if len(held) < longest:
            return 0
        spaces = (space.end() for space in re.finditer(r"\s", held[:_CUT_ANYWHERE]) if space.end() > longest * 0.8)
        whole = next((at for at in spaces if held[at - 1] == "\n" or _is_whole(held[:at])), 0)
        return whole or (_CUT_ANYWHERE if len(held) >= _CUT_ANYWHERE else 0)


async def clauses_of(events: AsyncIterator[Event]) -> AsyncIterator[Clause]:
    clauses = Clauses()
    async for event in events:
        for clause in clauses.feed(event):
            yield clause


def clauses_in(reply: Reply) -> list[Clause]:
    clauses = Clauses()
    return clauses.feed(reply) + clauses.finish()


def as_reply(message: Message) -> Reply | None:
    return Reply(message.text) if message.speaker is Speaker.RESIDENT and not message.forgotten else None


def _is_whole(piece: str) -> bool:
    return not (_NO_END.search(piece) or _UNFINISHED.search(piece) or piece.count("`") % 2)


def _in_words(piece: str) -> str:
    (inline,) = _MARKDOWN.parseInline(_LINE_MARKS.sub("", piece).strip().strip("|").replace("|", ","))
    # A word or two of code is a name. Any more is not for the ear.
    kept = (
        token.content
        for token in inline.children or ()
        if token.type == "text" or (token.type == "code_inline" and re.fullmatch(r"[\w .-]{1,30}", token.content))
    )
    text = _UNSAYABLE.sub(" ", _ADDRESS.sub("a link", "".join(kept)))
    text = "".join(
        letter
        for letter in text
        if letter in "°\n\t" or unicodedata.category(letter) not in ("So", "Sk", "Cf", "Cc", "Co", "Cn", "Cs")
    )
    return re.sub(r" (?=[,.!?])", "", " ".join(text.split())) if any(map(str.isalnum, text)) else ""
