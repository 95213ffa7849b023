"""A chat request. The resident has their own history, instructions and settings, so only what is new is taken."""

import base64
import binascii
import hashlib
import json
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, Field

from hearth.house.errors import Invalid


class _Link(BaseModel):
    url: str


class Part(BaseModel):
    type: str
    text: str = ""
    image_url: _Link | str | None = None


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        return self.content if isinstance(self.content, list) else [Part(type="text", text=self.content or "")]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.type == "text")

    def pictures(self) -> list[bytes]:
        if other := next((part.type for part in self.parts if part.type not in ("text", "image_url")), None):
            raise Invalid(f"Only text and pictures can be sent, and this message has a part of type {other!r}.")
        links = [part.image_url or "" for part in self.parts if part.type == "image_url"]
        return [_content_of(link if isinstance(link, str) else link.url) for link in links]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    tools: list[dict[str, Any]] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None

    @property
    def dialogue(self) -> list[ChatMessage]:
        return [message for message in self.messages if message.role not in ("system", "developer")]

    @property
    def newest(self) -> ChatMessage:
        if not self.dialogue or self.dialogue[-1].role != "user":
            raise Invalid("The last message must be the user's. A reply cannot be continued.")
        return self.dialogue[-1]

    @property
    def has_history(self) -> bool:
        return any(message.role == "assistant" for message in self.messages)

    @property
    def unanswered(self) -> list[ChatMessage]:
        """The user's messages since the last reply, oldest first."""
        return [*takewhile(lambda message: message.role == "user", reversed(self.dialogue))][::-1]

    def fingerprint(self, salt: str, without_last: int = 0) -> str:
        """System prompts are left out, since some clients put the time in them."""
        messages = [each.model_dump() for each in self.dialogue[: -without_last or None]]
        return hashlib.sha256(json.dumps([salt, *messages]).encode()).hexdigest()[:24]


def _content_of(url: str) -> bytes:
    head, _, data = url.partition(",")
    if not (head.startswith("data:") and head.endswith(";base64")):
        raise Invalid("Send the picture itself, as a data: URL in base64. The house fetches nothing from elsewhere.")
    try:
        return base64.b64decode(data + "==")
    except (binascii.Error, ValueError):
        raise Invalid("A picture’s data is not base64.") from None
