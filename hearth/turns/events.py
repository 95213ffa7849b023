"""What a turn tells those who follow it. Only a `Reply` is the resident speaking."""

from dataclasses import dataclass

from hearth.house.errors import HearthError
from hearth.record.tables import TurnState


@dataclass(frozen=True)
class Reply:
    text: str


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class ToolUse:
    name: str


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Ended:
    state: TurnState
    reply: str
    """The whole reply as it was recorded."""
    model: str | None
    problem: HearthError | None
    gave_way: bool = False
    """It was background work, and was stopped because someone was waiting."""


Event = Reply | Thought | ToolUse | Notice | Ended
