"""What a query asks for: its keywords, whom it is about, and when."""

import calendar
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from hearth.house.clock import midnight
from hearth.house.errors import Invalid
from hearth.recall.words import is_grammar, words_of

_MOST_TERMS = 16
_MEANING_BYTES = 400
_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_MONTH = "|".join(month for month in _MONTHS if month != "may") + r"|(?<=in )may|(?<=\d )may|(?<=of )may|may(?=,? \d)"
_SPELLED = re.compile(rf"\b(?:{_DAY} (?:of )?)?({_MONTH})\b(?:,? {_DAY}\b)?(?:,? ?(\d{{4}}))?")
_NUMERIC = re.compile(r"\b(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?\b")


@dataclass(frozen=True)
class Filters:
    since: datetime | None = None
    until: datetime | None = None
    speaker: str | None = None
    """`person`, `resident`, or an author's name."""
    for_a_visitor: bool = False
    """Leaves out pinned files, which have a grant of their own, and what visitors have said."""

    @classmethod
    def typed(cls, since: str | None, until: str | None, speaker: str | None, zone: ZoneInfo) -> "Filters":
        """Both ends are included: until 2026-03 runs to the end of March."""
        start, end = since and typed_days(since)[0], until and typed_days(until)[1]
        if start and end and start >= end:
            raise Invalid("The first date is after the last, so nothing could be found.")
        return cls(midnight(start, zone) if start else None, midnight(end, zone) if end else None, speaker or None)


@dataclass(frozen=True)
class When:
    year: int | None
    month: int
    day: int | None

    def days(self, year: int) -> tuple[date, date]:
        """The first day, and the day after the last."""
        first = date(year, self.month, self.day or 1)
        return first, first + timedelta(days=1 if self.day else calendar.monthrange(year, self.month)[1])


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    meaning: str
    """The text to embed."""
    about: str | None
    when: When | None


def read_question(text: str, authors: Collection[str]) -> Question:
    """A name says who is speaking, but matching it as a word would find only those who address that person."""
    names = {author: re.compile(rf"\b{re.escape(author)}\b(['’]s)?", re.IGNORECASE) for author in authors if author}
    named = [author for author, pattern in names.items() if pattern.search(text)]
    plain = text
    for author in named:
        # In lower case it may as well be a word, such as rose.
        plain = names[author].sub(lambda found: found[0] if found[0].islower() else "", plain)
    terms = [word for word in words_of(plain) if not is_grammar(word)]
    if not terms:
        plain, named = text, []
        terms = [word for word in words_of(text) if not is_grammar(word)] or words_of(text)
    terms = list(dict.fromkeys(terms))
    if len(terms) > _MOST_TERMS:
        terms = sorted(terms, key=lambda word: -len(word.encode()))[:_MOST_TERMS]
    encoded = " ".join(plain.split()).encode()
    if len(encoded) > 2 * _MEANING_BYTES:
        encoded = encoded[:_MEANING_BYTES] + b" " + encoded[-_MEANING_BYTES:]
    return Question(text, terms, encoded.decode(errors="ignore"), named[0] if len(named) == 1 else None, _when(text))


def typed_days(typed: str) -> tuple[date, date]:
    """A year, month or day as someone types it: its first day, and the day after its last."""
    typed = " ".join(typed.split())
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"[12]\d{3}", typed):
            return date(int(typed), 1, 1), date(int(typed) + 1, 1, 1)
        if (when := _when(typed.replace("T", " "))) and when.year and 1000 <= when.year < 3000:
            return when.days(when.year)
    raise Invalid(f"{typed!r} is not a date that can be read one way only. Write it as 2026-03-14, 2026-03 or 2026.")


def _when(text: str) -> When | None:
    if found := _NUMERIC.search(text):
        return When(int(found[1]), int(found[2]), int(found[3]) if found[3] else None)
    if found := _SPELLED.search(text.lower()):
        day = found[1] or found[3]
        return When(int(found[4]) if found[4] else None, _MONTHS.index(found[2]) + 1, int(day) if day else None)
    return None
