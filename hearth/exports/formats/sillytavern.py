"""SillyTavern: one chat to a file, a message to a line."""

from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.found import Chat, Found, Said
from hearth.exports.source import OTHER_BRANCHES, Json, Source, fields, words


def recognises(record: Json) -> bool:
    return "chat_metadata" in record or {"user_name", "character_name"} <= record.keys() or "mes" in record


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    chat = Chat("", source.stem, [])
    for row in map(fields, records):
        extra = fields(row.get("extra"))
        if "mes" not in row:
            chat.time = chat.time or source.time(row.get("create_date"))
            chat.repeats_another |= bool(fields(row.get("chat_metadata")).get("main_chat"))
        elif extra.get("type"):
            source.skip_messages("They are narration or comments, not dialogue.")
        else:
            by_person, time = str(row.get("is_user")).lower() in ("true", "1"), source.time(row.get("send_date"))
            model = "" if by_person else words(extra.get("model"))
            chat.said.append(Said(by_person, words(row["mes"]), time, "", model, words(row.get("name"))))
            source.skip_messages(OTHER_BRANCHES, len(row["swipes"]) - 1 if isinstance(row.get("swipes"), list) else 0)
    # A tool for Character.AI stamps every message with the moment of the export.
    times = [said.time for said in chat.said if said.time]
    if len(times) > 5 and max(times) - min(times) < 1:
        chat.time, chat.dated = times[0], False
    characters = {said.author for said in chat.said if not said.by_person}
    chat.project = characters.pop() if len(characters) == 1 else ""  # which ties the chat to its card
    chat.id = source.stem if chat.repeats_another else ""
    yield chat
