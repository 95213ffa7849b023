"""Putting pictures into a request on its way out, so that the mind never holds them and later prompts stay small."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from hearth.mind.types import Dialect
from hearth.models.protocols.base import Json, messages_in

TOKENS_A_PICTURE = 1500


@dataclass(frozen=True)
class Shown:
    jpeg: bytes
    anchor: str
    """It goes with the newest message that has these words."""


def attach(body: Json, dialect: Dialect, pictures: Sequence[Shown]) -> None:
    key = "parts" if dialect is Dialect.GOOGLE else "content"
    said = [each for each in reversed(messages_in(body, dialect)) if each.get("role") == "user"]
    for picture in pictures:
        for message in said:
            parts = message[key]
            if isinstance(parts, str):
                parts = [{"type": "input_text" if dialect is Dialect.RESPONSES else "text", "text": parts}]
            if any(picture.anchor in part["text"] for part in parts if "text" in part):
                message[key] = [*parts, _part(dialect, base64.b64encode(picture.jpeg).decode())]
                break


def _part(dialect: Dialect, data: str) -> Json:
    match dialect:
        case Dialect.CHAT:
            return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}
        case Dialect.RESPONSES:
            return {"type": "input_image", "image_url": f"data:image/jpeg;base64,{data}", "detail": "auto"}
        case Dialect.ANTHROPIC:
            return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}
        case Dialect.GOOGLE:
            return {"inlineData": {"mimeType": "image/jpeg", "data": data}}
