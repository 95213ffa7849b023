"""A run's own socket to the house's gateway. It lets through a conversation with one model, and nothing else."""

import asyncio
import json
from dataclasses import replace
from typing import Any

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hearth.house.errors import Invalid, TooOften
from hearth.mind.types import Dialect
from hearth.models.gateway import Gateway, Permit
from hearth.models.model import Model, Tuning
from hearth.models.protocols.base import Json
from hearth.models.relay import relay

MODEL_NAME = "hands"
_LARGEST_REQUEST = 16 * 2**20
_CHAT_PATHS = {Dialect.ANTHROPIC: "/v1", Dialect.GOOGLE: "/v1beta/openai"}
# Gemini refuses a tool call that comes back unsigned, and Letta Code drops the signature. Google documents this one.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def as_chat(model: Model, tuning: Tuning) -> tuple[Model, Tuning]:
    """Letta Code speaks chat completions, which every provider has. Not all of them take an effort there."""
    if model.dialect is Dialect.CHAT:
        return model, tuning
    url, served_as = model.url + _CHAT_PATHS.get(model.dialect, ""), model.served_as.removeprefix("models/")
    return replace(model, dialect=Dialect.CHAT, url=url, served_as=served_as), replace(tuning, effort=None)


class Door:
    def __init__(self, gateway: Gateway, permit: Permit, most_tokens: int) -> None:
        self._gateway, self._permit, self._most_tokens = gateway, permit, most_tokens
        self._one_at_a_time = asyncio.Lock()
        self.tokens = 0
        self.app: ASGIApp = RequestBodyLimitMiddleware(self._answer, max_body_size=_LARGEST_REQUEST)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope["path"]) == ("POST", "/v1/chat/completions"):
            async with self._one_at_a_time:
                self._permit.used = None
                await relay(self._gateway, self._permit, self._read, scope, receive, send)
                self.tokens += sum(self._permit.used or ())
        elif (scope.get("method"), scope["path"]) == ("GET", "/v1/models"):
            listed = {"id": MODEL_NAME, "object": "model", "context_length": self._permit.model.window}
            await JSONResponse({"object": "list", "data": [listed]})(scope, receive, send)
        elif scope["type"] == "http":
            await JSONResponse({"error": {"message": "There is nothing here."}}, 404)(scope, receive, send)

    def _read(self, content: bytes) -> Json:
        """Anything else in a request could choose another model, or have the provider fetch or search."""
        if self._permit.failure:
            raise self._permit.failure
        if self.tokens >= self._most_tokens:
            raise TooOften(f"It used its {self._most_tokens:,} tokens.")
        try:
            body = json.loads(content)
            tools = [{"type": "function", "function": each["function"]} for each in body.get("tools") or ()]
            return {"messages": [self._message(each) for each in body["messages"]], "tools": tools}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Invalid("Something in the cage sent the gateway what is not a request.") from None

    def _message(self, given: Json) -> Json:
        message: dict[str, Any] = {
            name: given[name] for name in ("role", "content", "tool_calls", "tool_call_id") if name in given
        }
        if not isinstance(content := message.get("content"), str | None):
            message["content"] = "\n".join(
                part["text"] if part["type"] == "text" else "[A picture.]" for part in content
            )
        if message["role"] == "developer":
            message["role"] = "system"
        if self._permit.model.provider == "google":
            for call in message.get("tool_calls") or ():
                call["extra_content"] = _UNSIGNED
        return message
