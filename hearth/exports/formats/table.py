"""A message to a row: CSV, and plain JSON lists such as Kindroid's."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import Any

from hearth.exports.dates import order_of_dates, read_time
from hearth.exports.formats import transcript
from hearth.exports.found import Chat, Found, Said, Unrecognised
from hearth.exports.json_records import LARGEST_RECORD, damage
from hearth.exports.source import WORKINGS, Json, Source, fields, objects, text_of, words
from hearth.exports.speakers import MACHINERY, is_role, who_is_who
from hearth.house.text import name_key

_COLUMNS = {
    "speaker": ("role", "sender", "from", "speaker", "author", "who", "name", "sendername", "user", "character"),
    "text": ("text", "message", "content", "body", "messagetext", "messagecontent", "msg", "utterance", "said"),
    "time": ("timestamp", "datetime", "createdat", "createtime", "created", "sentat", "sent", "time", "when", "date"),
    "day": ("date", "day"),
    "id": ("messageid", "id", "uuid"),
    "model": ("model",),
    "chat": ("conversationid", "chatid", "conversation", "chat", "thread", "threadid", "session", "sessionid", "title"),
    "title": ("conversationtitle", "title", "conversation", "chat"),
}
_ABOVE_THE_HEADER = 20
_SERIAL_DAY = re.compile(r"[3-6]\d{4}([.,]\d+)?")
Row = dict[str, str]


def recognises(record: Json) -> bool:
    return any(_columns(list(each)) for each in (record, *objects(record.get("messages"))[:5]))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    rows = []
    for number, record in enumerate(map(fields, records)):
        around = {}
        if "messages" in record:
            around = {"part": str(number), "chat": words(record.get("id")), "title": words(record.get("title"))}
        for message in objects(record.get("messages")) or [record]:
            values = [words(value) or text_of(value) for value in message.values()]
            columns = _columns(list(message)).items()
            rows.append(around | {name: values[at] for name, at in columns})
    return _chats(rows, source)


def read_csv(text: str, source: Source) -> Iterator[Found] | None:
    """None unless a row near the top names a speaker's column and a text column."""
    csv.field_size_limit(LARGEST_RECORD)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        with suppress(csv.Error):
            for header in islice(filter(any, reader), _ABOVE_THE_HEADER):
                if columns := _columns(header):
                    if transcript.speaks_within(text, reader.line_num - 1):  # a table in somebody's message
                        return None
                    _require_closed_quotes(text, delimiter, source)
                    return _chats(list(_rows(reader, header, columns, delimiter)), source)
    return None


def _columns(header: Sequence[str]) -> dict[str, int]:
    names = [re.sub(r"\(.*\)|[\W_]", "", name.lower()) for name in header]
    found = {
        column: names.index(name)
        for column, usual in _COLUMNS.items()
        if (name := next((each for each in usual if each in names), None))
    }
    return found if "speaker" in found and "text" in found else {}


def _require_closed_quotes(text: str, delimiter: str, source: Source) -> None:
    """A quote that is never closed swallows every row after it."""
    *_, last = csv.reader(io.StringIO(f"{text}\n\0"), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    if last != ["\0"] and not source.answers.partial:
        raise damage(source.name, "is cut short (truncated), or has a quotation mark that is never closed")


def _rows(reader: Iterable[list[str]], header: list[str], columns: dict[str, int], delimiter: str) -> Iterator[Row]:
    escapes_lines = "reaction" in map(name_key, header)  # as a tool for Replika writes it
    for cells in reader:
        if columns["text"] == len(header) - 1 < len(cells) - 1:  # typed by hand, with no quotes around the text
            cells = [*cells[: len(header) - 1], f"{delimiter} ".join(filter(None, cells[len(header) - 1 :]))]
        if cells != header and any(cell.strip() for cell in cells):
            row = {name: cells[at] for name, at in columns.items() if at < len(cells)}
            yield row | {"text": row.get("text", "").replace("\\n", "\n")} if escapes_lines else row


def _chats(rows: list[Row], source: Source) -> Iterator[Found]:
    spoken = [
        row | {"speaker": who} for row in rows if (who := row.get("speaker", "").strip(" \t.:")) and "text" in row
    ]
    if not any(row["text"].strip() for row in spoken):
        raise Unrecognised("has columns for messages, but no row with a speaker and a text")
    source.skip(f"Rows of {source.name}", "They have no speaker or no text.", len(rows) - len(spoken))
    sides = who_is_who([row["speaker"] for row in spoken], source, all_speak=True)
    order = order_of_dates(map(_when, spoken), source.name, source.answers.dates)
    chats = defaultdict[tuple[str, str], Chat](lambda: Chat("", "", []))
    for row in spoken:
        if (key := name_key(row["speaker"])) in MACHINERY and key not in sides:
            source.skip_messages(WORKINGS)
            continue
        chat = chats[row.get("part", ""), row.get("chat", "")]
        chat.title = row.get("title") or source.stem
        chat.known_as = row.get("chat", "")
        # A row's number is no lasting id.
        lasting_id = row["id"] if len(row.get("id", "").strip()) > 7 else ""
        author = "" if is_role(key) else row["speaker"]
        time = read_time(_when(row), source.zone, order)
        if _when(row) and not time:
            source.skip(f"Times in {source.name}", "They cannot be read; the messages are kept.")
        chat.said.append(Said(sides[key], row["text"], time, lasting_id, row.get("model", ""), author))
    for chat in chats.values():
        times = [said.time for said in chat.said if said.time]
        if sum((one > other) - (one < other) for one, other in pairwise(times)) > 0 and times[0] > times[-1]:
            chat.said.reverse()
        yield chat


def _when(row: Row) -> str:
    day, time = row.get("day", "").strip(), row.get("time", "").strip()
    if _SERIAL_DAY.fullmatch(time):  # a spreadsheet's count of days
        moment = datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(float(time.replace(",", ".")) * 86400))
        return f"{moment:%Y-%m-%d %H:%M:%S}"
    return f"{day} {time}" if re.match(r"\d\d?:", time) and day != time else time or day
