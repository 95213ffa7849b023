"""What a reader is given besides its file's contents, and ways to read JSON in which any field may be missing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

from hearth.exports.dates import read_time
from hearth.exports.found import Answers, Found

Json = dict[str, Any]
WORKINGS = "They are reasoning, tool use or system text, not dialogue."
OTHER_BRANCHES = "They are off the branch that was last shown: edits, other tries, or cut off by a broken link."
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


@dataclass
class Source:
    name: str
    zone: ZoneInfo
    answers: Answers = field(default_factory=Answers)
    steward: str = ""
    resident: str = ""
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def skip(self, what: str, reason: str, count: int = 1) -> None:
        if count > 0:
            self.skipped[what, reason] += count

    def skip_messages(self, reason: str, count: int = 1) -> None:
        self.skip("Messages", reason, count)

    def time(self, value: object) -> float | None:
        return read_time(value, self.zone, self.answers.dates)

    def each(self, records: Iterable[Any], read: Callable[[Json, "Source"], Iterable[Found]]) -> Iterator[Found]:
        """One bad conversation is reported, and the rest come in."""
        for number, record in enumerate(records, 1):
            try:
                yield from read(record, self)
            except _MALFORMED:
                title = words(first(fields(record), "title", "name"))[:80]
                what = f"Conversation “{title}”" if title else f"Entry {number} of {self.name}"
                self.skip(what, "It is damaged: its messages are missing, or not laid out as the others are.")


def fields(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def words(value: object) -> str:
    if isinstance(value, str):
        return value
    return str(value) if type(value) in (int, float) else ""


def first(record: Json, *names: str) -> Any:
    return next((record[name] for name in names if record.get(name)), None)


def text_of(content: object, kinds: tuple[str, ...] = ("text",)) -> str:
    """Content that is either a string or a list of typed blocks."""
    if isinstance(content, str):
        return content
    texts = (words(block.get("text")) for block in objects(content) if words(block.get("type")).lower() in kinds)
    return "\n\n".join(text for text in texts if text.strip())
