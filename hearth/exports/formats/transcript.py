"""Plain text, in which a turn begins with `Name:` and goes on until the next."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from hearth.exports.dates import order_of_dates, read_time
from hearth.exports.found import Chat, Found, Said
from hearth.exports.source import Source
from hearth.exports.speakers import is_role, who_is_who
from hearth.house.text import name_key

_BRACKETED = r"[\[(]([^\[\]()\n]{0,40}\d[^\[\]()\n]{0,30})[\])]"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d|\s?[aApP]\.?[mM]\.?)?(?: (?:UTC|GMT))?"
_BARE_TIME = rf"([\w ,./-]{{0,30}}?{_CLOCK}|\d[\d/.-]{{4,8}}\d)"
_WORD = r"[^\s:\uff1a\[\]*|`]{1,30}?"
_LABEL = re.compile(
    rf"(?P<indent>[ \t]*)(?:\u200e|\x1b\[[\d;]*m)?(?:#+ )?"
    rf"(?:(?:{_BRACKETED}|{_BARE_TIME})\s(?:[-–] )?|{_BRACKETED})?\s?[*_]{{0,2}}"
    rf"(?P<name>(?![-+>\"“]){_WORD}(?: {_WORD}){{0,3}}?)(?: said)?[*_]{{0,2}}"
    rf" ?(?:{_BRACKETED})?[*_]{{0,2}} ?[:\uff1a](?!//)(?:\*\*|__)?[ \t]*",
)
_NOT_A_NAME = re.compile(r"\w(Error|Exception|Warning)$|(^| )\d+$")
_LOOK_AHEAD, _HALF_A_DAY = 10**5, 43200
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
_DAY_LINE = re.compile(r"[\s#*=\[(—–-]*(?:Date: ?)?(\w[\w ,./-]{6,36}\d)[\s*=\])—–-]*", re.IGNORECASE)
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d(:\d\d)?(\s?[ap]\.?m\.?)?", re.IGNORECASE)


@dataclass(frozen=True)
class _Label:
    name: str
    when: str
    end: int
    indent: str


def read(text: str, source: Source) -> Iterator[Found]:
    lines = text.split("\n")
    labels = _labels(lines)
    sides = who_is_who([label.name for label in labels.values()], source, all_speak=False)
    turns = {number: label for number, label in labels.items() if name_key(label.name) in sides}
    days = _day_lines(lines, list(turns))
    order = order_of_dates(
        [*(label.when for label in turns.values()), *days.values()], source.name, source.answers.dates
    )
    days = {number: day for number, day in days.items() if read_time(day, source.zone, order)}
    chat = Chat("", "", [], known_as="")
    day = heading = ""
    above: list[str] = []
    texts = [above]
    for number, line in enumerate(lines):
        if label := turns.get(number):
            when = f"{day} {label.when}" if _CLOCK_ALONE.fullmatch(label.when) else label.when or heading
            if time := read_time(when, source.zone, order):
                previous = chat.said[-1].time if chat.said and not heading and when != label.when else None
                if previous and previous - time > _HALF_A_DAY:  # past midnight
                    time += 2 * _HALF_A_DAY
                day = f"{datetime.fromtimestamp(time, source.zone):%Y-%m-%d}"
            author, heading = "" if is_role(label.name) else label.name, ""
            chat.said.append(Said(sides[name_key(label.name)], "", time, author=author))
            texts.append([line[label.end :]])
        elif number in days:
            day = heading = days[number]
        else:
            texts[-1].append(line)
    for said, its_lines in zip(chat.said, texts[1:], strict=True):
        said.text = "\n".join(its_lines).strip()
    above = [line.strip("#*= \t") for line in above if line.strip("#*=- \t")]
    source.skip(f"Lines of {source.name}", "They come before anyone speaks.", len(above) - 1)
    chat.title = above[0] if above else source.stem
    yield chat


def speaks_within(text: str, lines: int) -> bool:
    """Whether somebody takes a turn in the first lines, as opposed to a title that happens to have a colon."""
    labels = _labels(text[:_LOOK_AHEAD].split("\n"))
    counts = Counter(name_key(label.name) for label in labels.values())
    return any(
        is_role(label.name) or counts[name_key(label.name)] > 1 for number, label in labels.items() if number < lines
    )


def _labels(lines: list[str]) -> dict[int, _Label]:
    """By line number. Those within a code fence are left out, unless the fence is never closed."""
    labels: dict[int, _Label] = {}
    fence, fenced = "", list[int]()
    for number, line in enumerate(lines):
        found = _LABEL.match(line) if ":" in line or "\uff1a" in line else None
        if found and not _NOT_A_NAME.search(found["name"]):
            when = found[2] or found[3] or found[4] or found[6] or ""
            labels[number] = _Label(found["name"], when, found.end(), found["indent"])
            fenced.append(number)
        if not (mark := _FENCE.match(line, found.end() if found else 0)):
            continue
        if fence and mark[1].startswith(fence) and not mark[2].strip() and not found:
            for inside in fenced:
                del labels[inside]
            fence, fenced = "", []
        elif not fence or mark[1] == fence:
            fence, fenced = mark[1], []
    # A label that stands further in than the speakers do is part of a message, such as a line of YAML.
    margin = min((len(label.indent) for label in list(labels.values())[1:]), default=0)
    return {number: label for number, label in labels.items() if len(label.indent) <= margin + 1}


def _day_lines(lines: list[str], starts: list[int]) -> dict[int, str]:
    """Lines that may be a date heading: set apart, and just above a turn."""
    days = {}
    for start in starts:
        number = next((above for above in range(start - 1, max(start - 4, -1), -1) if lines[above].strip()), None)
        if number is None or not (found := _DAY_LINE.fullmatch(lines[number])) or len(re.findall(r"\w+", found[1])) < 3:
            continue
        if start == starts[0] or found[1] != lines[number].strip() or not lines[number - 1].strip():
            days[number] = found[1]
    return days
