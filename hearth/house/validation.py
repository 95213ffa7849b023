"""Numbers as people type them, and Pydantic's findings in one sentence."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_PLAINLY = {"int_parsing": "give a whole number, in digits", "float_parsing": "give a number, in digits"}


def as_typed(value: object) -> object:
    """Empty or "default" is no value, and a number may have a currency's sign, a decimal comma or grouped digits."""
    if not isinstance(value, str):
        return value
    typed = value.strip().casefold().strip("$€£¥ ")
    if scaled := re.fullmatch(r"(\d+(?:\.\d+)?) ?k", typed):
        return round(float(scaled[1]) * 1000)
    if re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?", typed):
        return re.sub("[, ]", "", typed)
    return None if typed in ("", "default") else re.sub(r"^(\d+),(\d+)$", r"\1.\2", typed)


def _unambiguous(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"\D*[1-9]\d{0,2},\d{3}\D*", value):
        raise ValueError("it can be read two ways. Leave out the comma, or use a point")
    return None if str(value).strip().casefold() == "none" else as_typed(value)


Money = Annotated[Annotated[float, Field(ge=0, le=10**9)] | None, BeforeValidator(_unambiguous)]
Count = Annotated[
    Annotated[int, Field(ge=0, le=10**15)] | None,
    BeforeValidator(lambda value: None if str(value).strip().casefold() == "none" else as_typed(value)),
]


def _hour(value: object) -> object:
    """8, 08:00, 8 pm and 24 are all hours."""
    if not (found := re.fullmatch(r"(\d\d?)(?:[:.h]00|h)? ?([ap])?(?:\.?m\.?)?", str(value).strip().casefold())):
        raise ValueError("give a whole hour, such as 8 or 22")
    hour = int(found[1])
    return hour % 12 + 12 * (found[2] == "p") if found[2] and hour <= 12 else 0 if hour == 24 else hour


Hour = Annotated[int, Field(ge=0, le=23), BeforeValidator(_hour)]


def describe_problems(problems: Sequence[Mapping[str, Any]]) -> str:
    """Names the fields but never their values, which may be secret."""
    if problems and problems[0]["type"] == "json_invalid":
        return "That is not valid JSON."
    sentences = []
    for problem in problems[:5]:
        place = ".".join(str(part) for part in problem["loc"] if part not in ("body", "query", "path", "header"))
        reason = "not a known name" if problem["type"] == "extra_forbidden" else problem["msg"]
        reason = _PLAINLY.get(problem["type"], reason).removeprefix("Value error, ").rstrip(".")
        sentences.append(f"{place}: {reason}" if place else reason)
    return "; ".join(sentences) + "."
