"""Character cards: a persona with no history, as JSON or hidden in a PNG."""

import base64
import json
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

from PIL import PngImagePlugin

from hearth.exports.found import Companion, Found, Keepsake, Kind, Unrecognised
from hearth.exports.source import Json, Source, fields, first, objects, words

PNG = b"\x89PNG\r\n\x1a\n"
_BLANK = re.compile(r"\{\{(char|user|original)\}\}|<(bot|user)>", re.IGNORECASE)
_PERSONA = ("description", "personality", "scenario", "system_prompt", "post_history_instructions")
_NEVER_SAID = {"first_mes": "Greeting on the card", "mes_example": "Example dialogue, which never happened"}


def recognises(record: Json) -> bool:
    is_flat = "name" in record and not {"first_mes", "personality", "mes_example"}.isdisjoint(record)
    return is_flat or words(record.get("spec")).lower().startswith("chara_card")


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    return source.each(records, _card)


def read_picture(file: IO[bytes], source: Source) -> Iterator[Found]:
    file.read(len(PNG))
    chunks = PngImagePlugin.PngStream(file)
    with suppress(SyntaxError, OSError, ValueError, struct.error):  # the card may lie before the damage
        while (chunk := chunks.read())[0] != b"IEND":
            if chunk[0] in (b"tEXt", b"zTXt", b"iTXt"):
                chunks.call(*chunk)
            file.seek(chunk[1] + chunk[2] + 4)
    texts = {keyword.lower(): text for keyword, text in chunks.im_text.items()}
    if not (encoded := [texts[keyword] for keyword in ("ccv3", "chara") if keyword in texts]):
        raise Unrecognised("is a picture with no character card data in it. Sites often strip that: use the original")
    for text in encoded:
        with suppress(ValueError, RecursionError):
            return read([json.loads(base64.b64decode(f"{text}=="))], source)
    raise Unrecognised("has character card data that is damaged. Export the card again")


def _card(record: Json, source: Source) -> Iterator[Found]:
    card = fields(record.get("data")) or record
    name = words(card.get("name"))
    names = {"char": words(card.get("nickname")) or name, "bot": name, "user": source.steward or "the user"}

    def filled(text: object) -> str:
        return _BLANK.sub(lambda blank: names.get((blank[1] or blank[2]).lower(), ""), words(text)).strip()

    def own(kind: Kind, title: str, text: str) -> Keepsake:
        return Keepsake(kind, title, text, project=name)

    yield Companion(name)
    yield own(Kind.PERSONA, f"Card of {name}", "\n\n".join(filter(None, map(filled, map(card.get, _PERSONA)))))
    for field, title in _NEVER_SAID.items():
        yield own(Kind.NOTE, title, filled(card.get(field)))
    for entry in objects(fields(card.get("character_book")).get("entries")):
        if entry.get("enabled") is not False:
            title = words(first(entry, "name", "comment")) or ", ".join(map(words, entry.get("keys") or ()))
            yield own(Kind.NOTE, f"Lore: {title}", filled(entry.get("content")))
