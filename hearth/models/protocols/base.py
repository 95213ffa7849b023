"""What the gateway asks of a protocol, and what it learns from one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from hearth.mind.types import Dialect, ToolSpec
from hearth.models.model import Model, Tuning

Json = dict[str, Any]
GetJson = Callable[[str, dict[str, str]], Awaitable[Json]]


@dataclass
class Reading:
    """What the gateway learns about one call as its stream goes by."""

    answered_by: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    pieces: list[str] = field(default_factory=list)
    finished: bool = False
    cut_short: bool = False
    blocked: str | None = None


@dataclass(frozen=True)
class Offer:
    """A model as its server lists it."""

    id: str
    window: int | None = None
    longest_reply: int | None = None
    adaptive_thinking: bool = False


class WireProtocol(Protocol):
    def path(self, model: Model) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def question(self, instructions: str, text: str, tool: ToolSpec | None) -> Json:
        """The body for one question with no history."""

    def tune(self, body: Json, model: Model, tuning: Tuning) -> None:
        """Fix the model and the resident's settings, whatever the caller asked for."""

    def read(self, event: Json, reading: Reading) -> None: ...

    async def offers(self, get: GetJson) -> list[Offer]: ...


def messages_in(body: Json, dialect: Dialect) -> list[Json]:
    return list(body[{Dialect.RESPONSES: "input", Dialect.GOOGLE: "contents"}.get(dialect, "messages")])


def put(body: Json, **values: object) -> None:
    """Set these keys, and remove the ones whose value is None."""
    for key, value in values.items():
        if value is None:
            body.pop(key, None)
        else:
            body[key] = value
