"""Time, passed in so that tests can set it, and put into words."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

Clock = Callable[[], datetime]

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def system_clock() -> datetime:
    return datetime.now(UTC)


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def span_in_words(span: timedelta) -> str:
    """The largest unit and, while it still matters, the next: "2 days 3 hours"."""
    seconds = int(span.total_seconds())
    for index, (unit, size) in enumerate(_UNITS):
        whole, rest = divmod(seconds, size)
        if whole > 0:
            words = counted(whole, unit)
            for smaller, smaller_size in _UNITS[index + 1 : index + 2]:
                if whole < 4 and rest >= smaller_size:
                    words += " " + counted(rest // smaller_size, smaller)
            return words
    return "less than a minute"


def day_in_words(moment: datetime) -> str:
    return f"{moment:%A} {moment.day} {moment:%B %Y}"


def span_holding(now: datetime, zone: ZoneInfo, first_hour: int, last_hour: int) -> date | None:
    """If it is now between two hours of the day, which may lie either side of midnight: the day on which they began."""
    local = now.astimezone(zone)
    if (local.hour - first_hour) % 24 >= ((last_hour - first_hour) % 24 or 24):
        return None
    return local.date() - timedelta(days=local.hour < first_hour)
