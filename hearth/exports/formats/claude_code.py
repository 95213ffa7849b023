"""Claude Code session logs. File order loses least, since compaction breaks the chain of parents."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.found import Chat, Found, Said
from hearth.exports.source import WORKINGS, Json, Source, fields, first, text_of, words

_INJECTED = re.compile(
    r"<(system-reminder|command-[\w-]+|local-command-\w+|bash-\w+|ide_\w+|task-notification)>.*?(?:</\1>\s*|\Z)"
    r"|^\[Request interrupted by user[^]]*\]",
    re.DOTALL,
)


def recognises(record: Json) -> bool:
    return record.get("type") in ("user", "assistant") and "content" in fields(record.get("message"))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    chat, seen = Chat("", "", []), set()
    for row in map(fields, records):
        chat.title = words(first(row, "customTitle", "aiTitle", "summary")) or chat.title
        if not recognises(row) or (words(row.get("uuid")) or None) in seen:
            continue
        seen.add(words(row.get("uuid")))
        by_person, message = row["type"] == "user", row["message"]
        text = _INJECTED.sub("", text_of(message["content"])) if by_person else text_of(message["content"])
        model = words(message.get("model"))
        aside = first(row, "isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage") or model == "<synthetic>"
        if aside or not text.strip():
            source.skip_messages(WORKINGS)
            continue
        chat.id = chat.id or words(row.get("sessionId"))
        chat.project = chat.project or words(row.get("cwd"))
        chat.said.append(Said(by_person, text, source.time(row.get("timestamp")), words(row.get("uuid")), model))
    yield chat
