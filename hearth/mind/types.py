"""What the house hands to a mind, and what it gets back."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from hearth.house.errors import Unavailable


class MindFailed(Unavailable):
    code = "mind_failed"


class Dialect(StrEnum):
    """The protocol in which the mind must call the gateway."""

    CHAT = "chat"
    RESPONSES = "responses"
    ANTHROPIC = "anthropic"
    GOOGLE = "google"


@dataclass(frozen=True)
class Block:
    label: str
    description: str
    text: str
    limit: int
    read_only: bool


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    ok: bool


@dataclass(frozen=True)
class Heard:
    """Something in view that was said to the resident."""

    text: str
    time: datetime


@dataclass(frozen=True)
class Spoke:
    """One step that the resident took: its words, then the tools that it used."""

    text: str
    time: datetime
    tools: tuple[ToolResult, ...] = ()


@dataclass(frozen=True)
class Outlook:
    """Everything that comes before the messages in a prompt."""

    instructions: str
    blocks: tuple[Block, ...]
    afterword: str = ""

    def parts(self) -> list[str]:
        """The instructions, each block and the afterword, as they stand in the prompt."""
        return [self.instructions, *map(self._render_block, self.blocks), self._without_forgeries(self.afterword)]

    def render(self, core_memory: str | None = None) -> str:
        instructions, *blocks, afterword = self.parts()
        return "\n\n".join(filter(None, (instructions, *(blocks if core_memory is None else [core_memory]), afterword)))

    def _render_block(self, block: Block) -> str:
        content = f"({block.description})\n{block.text}"
        return f"<{block.label}>\n{content if block.read_only else self._without_forgeries(content)}\n</{block.label}>"

    def _without_forgeries(self, text: str) -> str:
        """What a resident can write must not pass for a block that they cannot."""
        guarded = "|".join(re.escape(block.label) for block in self.blocks if block.read_only)
        return re.sub(rf"<(?=/?\s*({guarded})\b)", "&lt;", text, flags=re.IGNORECASE) if guarded else text


@dataclass(frozen=True)
class AgentPlan:
    """Enough to build an agent from nothing."""

    name: str
    outlook: Outlook
    view: tuple[Heard | Spoke, ...]
    dialect: Dialect


@dataclass(frozen=True)
class Agent:
    id: str
    provider_id: str
    token: str
    """What the agent shows to the gateway."""


@dataclass(frozen=True)
class Words:
    text: str
    thinking: bool = False


@dataclass(frozen=True)
class Unoffered:
    """The model called a tool that it was not offered, and the mind has refused it."""

    call: ToolCall


@dataclass(frozen=True)
class Waiting:
    """The agent is paused until it gets the results of these calls."""

    calls: tuple[ToolCall, ...]


MindEvent = Words | Unoffered | Waiting
