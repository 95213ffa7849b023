"""Gemini, from Google Takeout: a list of activities, newest first, as JSON or as a web page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import islice, takewhile
from typing import Any, TextIO

from bs4 import BeautifulSoup, Tag
from markdownify import markdownify

from hearth.exports.found import Chat, Found, Said, Unrecognised
from hearth.exports.source import Json, Source, fields, objects, words

_PRODUCT = re.compile(r"gemini|bard", re.IGNORECASE)
_THREAD = re.compile(r"gemini\.google\.com/(?:u/\d+/)?app/(\w+)")
_ASKED = re.compile(r"(?:Prompted|Asked)\b:?\s*", re.IGNORECASE)
_TIME_LINE = re.compile(r".{0,30}\d{4}.{0,20}\d[:.]\d\d[:.]\d\d.{0,25}")
_CELL = re.compile(r"""<div class=["']outer-cell""")
_BREAK = re.compile(r"<br\s*/?>")
_PICTURE = re.compile(r"\.(png|jpe?g|webp|gif)$", re.IGNORECASE)
_LONGEST_PREFIX = 40


@dataclass
class _Activity:
    title: str
    reply: str
    time: float | None
    thread: str
    files: list[str]


def recognises(record: Json) -> bool:
    return "conversation_turns" in record or ("title" in record and _is_gemini(record))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    activities = []
    for record in map(fields, records):
        if "conversation_turns" in record:
            yield _workspace_conversation(record, source)
        elif _is_gemini(record):
            reply = "\n\n".join(_markdown(words(item.get("html"))) for item in objects(record.get("safeHtmlItem")))
            thread = _THREAD.search(f"{record.get('titleUrl')} {record.get('details')}")
            attached = record["attachedFiles"] if isinstance(record.get("attachedFiles"), list) else []
            files, time = [*map(words, [record.get("imageFile"), *attached])], source.time(record.get("time"))
            activities.append(_Activity(words(record.get("title")), reply, time, thread[1] if thread else "", files))
        else:
            source.skip("Activities", "They belong to other Google products.")
    yield from _conversations(activities, source)


def is_page(head: str) -> bool:
    return "outer-cell" in head and "mdl-" in head


def read_page(page: TextIO, source: Source) -> Iterator[Found]:
    activities = [*filter(None, (_from_cell(cell, source) for cell in _cells(page)))]
    if not activities:
        raise Unrecognised("is Google activity with nothing from Gemini. In Takeout, choose My Activity, Gemini Apps")
    yield from _conversations(activities, source)


def _is_gemini(record: Json) -> bool:
    return bool(_PRODUCT.search(f"{record.get('header')} {record.get('products')}"))


def _markdown(html: str) -> str:
    text = markdownify(html, heading_style="ATX", bullets="-", escape_asterisks=False, escape_underscores=False)
    return text.strip()


def _cells(page: TextIO) -> Iterator[str]:
    held = ""
    for piece in iter(partial(page.read, 2**20), ""):
        *whole, held = _CELL.split(held + piece)
        yield from whole
    yield held


def _from_cell(html: str, source: Source) -> _Activity | None:
    if "content-cell" not in html or "header-cell" not in html:
        return None
    cell = BeautifulSoup(html.partition(">")[2], "html.parser")
    header, body = cell.find(class_="header-cell"), cell.find(class_="content-cell")
    if not (isinstance(header, Tag) and isinstance(body, Tag) and _PRODUCT.search(header.get_text())):
        return None
    # The prompt, the names of any attachments and the time come first, a line each. The rest is the reply.
    lines = _BREAK.split(body.decode_contents())
    plain = (BeautifulSoup(f"<p>{line}</p>", "html.parser").get_text().strip() for line in lines)
    prompt: list[str] = []
    time = None
    for line in plain:
        if prompt and _TIME_LINE.fullmatch(line):
            time = source.time(line)
            break
        prompt.append(line)
    reply = _markdown("<br>".join(lines[len(prompt) + 1 :]))
    title = re.split(r"\nAttached \d+ files?\.", "\n".join(prompt))[0].replace("\xa0", " ")
    files = [words(each.get("href") or each.get("src")) for each in cell.find_all(["a", "img"])]
    thread = _THREAD.search(html)
    return _Activity(title, reply, time, thread[1] if thread else "", [each for each in files if "://" not in each])


def _conversations(activities: list[_Activity], source: Source) -> Iterator[Found]:
    """Where Google names no conversation, each day makes one."""
    translated, threads = _translated_prefix(activities), defaultdict[str, list[Said]](list)
    activities.reverse()  # so that those with the same time are oldest first too
    for each in sorted(activities, key=lambda each: each.time or 0):
        asked = _ASKED.match(each.title) or translated.match(each.title)
        if not asked and not each.reply:
            source.skip("Activities", "They are feedback or settings, not prompts.")
            continue
        pictures = tuple(dict.fromkeys(filter(_PICTURE.search, each.files)))
        threads[each.thread or f"{datetime.fromtimestamp(each.time or 0, UTC):%Y-%m-%d}"] += (
            Said(True, each.title[asked.end() if asked else 0 :], each.time, pictures=pictures),
            Said(False, each.reply, each.time),
        )
    for thread, said in threads.items():
        yield Chat(thread, "", said)


def _translated_prefix(activities: list[_Activity]) -> re.Pattern[str]:
    """What stands for "Prompted" in the account's language: the words with which nearly all answered prompts begin."""
    titles = {each.title for each in activities if each.reply and not _ASKED.match(each.title)}
    usual = Counter(title[:3] for title in titles).most_common(1)
    alike = [title for title in titles if title[:3] == usual[0][0]]
    letters = takewhile(lambda column: len(set(column)) == 1, islice(zip(*alike, strict=False), _LONGEST_PREFIX))
    shared = "".join(column[0] for column in letters) if len(alike) >= max(3, 0.8 * len(titles)) else ""
    prefix = re.match(r"[^:：]*[:：] ?|.* ", shared)  # noqa: RUF001 - the colon of Chinese and Japanese
    return re.compile(re.escape(prefix[0]) if prefix else "(?!)")


def _workspace_conversation(record: Json, source: Source) -> Chat:
    said = []
    for turn in objects(record["conversation_turns"]):
        if asked := fields(turn.get("user_turn")):
            said.append(Said(True, words(asked.get("prompt")), source.time(asked.get("turn_last_modified"))))
        if reply := fields(turn.get("system_turn")):
            text = words(reply.get("text")) or "\n\n".join(
                words(each.get("data")) for each in objects(reply.get("text"))
            )
            said.append(Said(False, text, source.time(reply.get("turn_last_modified"))))
    return Chat("", words(record.get("title")), said, source.time(record.get("creation_time")))
