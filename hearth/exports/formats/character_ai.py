"""Character.AI, as browser tools dumped it."""

from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.found import Chat, Companion, Found, Keepsake, Kind, Said
from hearth.exports.source import Json, Source, fields, first, objects, words


def recognises(record: Json) -> bool:
    return any("msgs" in history for history in _histories(record))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    for record in map(fields, records):
        if character := fields(fields(record.get("info")).get("character")):
            yield Companion(words(character.get("name")))
            described = (words(character.get(name)) for name in ("title", "description", "definition"))
            yield Keepsake(Kind.PERSONA, "Character", "\n\n".join(filter(None, described)))
        yield from source.each(_histories(record), _history)


def _histories(record: Json) -> list[Json]:
    return objects(fields(record.get("histories")).get("histories") or record.get("histories"))


def _history(history: Json, source: Source) -> Iterator[Found]:
    said = []
    for message in history["msgs"]:
        sender = fields(message.get("src"))
        text, name = words(message.get("text")), words(sender.get("name"))
        said.append(Said(bool(sender.get("is_human")), text, id=words(first(message, "uuid", "id")), author=name))
    yield Chat(words(history.get("external_id")), "", said, source.time(history.get("created")))
