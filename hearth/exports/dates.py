"""Times as exports and people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo

from dateutil import parser, tz

from hearth.exports.found import Unclear

_NUMBER = re.compile(r"\d{9,19}([.,]\d+)?")
_SILLY = re.compile(r"(\d{4}-\d\d?-\d\d?) ?@ ?(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?", re.IGNORECASE)
_BY_NUMBERS = re.compile(r"(?<![\d:./-])(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"\s*\d{4}")
_EARLIEST, _LATEST = 10**8, 7 * 10**9
_NO_DAY = datetime(4, 1, 1)  # noqa: DTZ001 - a year that shows when none was given
_HOURS_EAST = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "BST": 1,
    "WEST": 1,
    "WET": 0,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
}


def read_time(value: object, zone: tzinfo, order: str = "") -> float | None:
    """A time with no zone is taken to be in `zone`. None if it names no day."""
    if isinstance(value, dict):  # MongoDB's way, which Grok passes on
        return read_time(value.get("$date") or value.get("$numberLong"), zone)
    if isinstance(value, str):
        text = value.strip()
        value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else _parse(text, zone, order)
    if not isinstance(value, int | float) or not _EARLIEST < value < 10**19:
        return None
    while value > _LATEST:  # milliseconds, or finer
        value /= 1000
    return value if value > _EARLIEST else None


def order_of_dates(values: Iterable[str], file: str, answer: str) -> str:
    """Whether a file puts the day or the month first. One date that can be read only one way settles it."""
    doubtful = None
    for found in filter(None, map(_BY_NUMBERS.search, values)):
        one, other = int(found[1]), int(found[3])
        if max(one, other) > 12:
            return "dmy" if one > 12 else "mdy"
        if found[2] == ".":
            return answer or "dmy"
        doubtful = doubtful or (found[0] if one != other else None)
    if doubtful and not answer:
        question = f"The date {doubtful} in {file} can be read two ways. Does the day or the month come first?"
        raise Unclear("dates", question, "Say which with --dates dmy or --dates mdy.")
    return answer


def _parse(text: str, zone: tzinfo, order: str) -> float | None:
    if not 6 <= len(text) <= 80:
        return None
    if silly := _SILLY.fullmatch(text):
        text = f"{silly[1]} {silly[2]}:{silly[3]}:{silly[4]}.{int(silly[5] or 0):03}"
    with suppress(ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            # To dateutil, GMT+1 is an hour west.
            text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", " ".join(text.split()))
            day_first = order == "dmy" and not _YEAR_FIRST.match(text)
            moment = parser.parse(text, default=_NO_DAY, dayfirst=day_first, tzinfos=lambda *named: _zone(zone, *named))
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    return None


def _zone(home: tzinfo, name: str | None, offset: int | None) -> tzinfo:
    """Abbreviations are shared around the world, so one that the Steward's own zone uses means that zone."""
    if offset is not None:
        return tz.tzoffset(name, offset)
    year = datetime.now(home).year
    if name not in _HOURS_EAST or name in (datetime(year, month, 1, tzinfo=home).tzname() for month in (1, 7)):
        return home
    return tz.tzoffset(name, _HOURS_EAST[name] * 3600)
