"""What a resident's model is given besides the conversation, and how much room that leaves."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from hearth.house.errors import Invalid
from hearth.house.settings import SettingsFile
from hearth.house.text import estimate_tokens
from hearth.memory.blocks import CORE_BLOCKS
from hearth.memory.overview import Allowance, Overviews
from hearth.mind.types import Block, Outlook, ToolSpec
from hearth.models.catalog import Catalog
from hearth.models.model import Model, Tuning
from hearth.record.tables import STEWARDS_OWN, Conversation, ConversationKind
from hearth.residents.furnishing import fill_in, instructions_for
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster
from hearth.residents.tools import WINDOW_FOR_EVERY_TOOL, Toolbox

# Past this, every reply costs a great deal and models attend poorly, however large their windows are.
LONGEST_LIVE_WINDOW = 200_000
LEAST_ROOM = 400


def prompt_budget(model: Model, tuning: Tuning) -> int:
    return min(model.window - model.reply_tokens(tuning), LONGEST_LIVE_WINDOW)


@dataclass(frozen=True)
class Occasion:
    """How one kind of conversation differs from talking with the Steward."""

    words: str = ""
    """Added to the house's instructions."""
    blocks: Collection[str] = tuple(CORE_BLOCKS)
    files: bool = True
    recall: bool = True
    tools: bool = True
    tidings: bool = True
    without_tools: Collection[str] = ()

    def allows(self, tool: str) -> bool:
        return tool not in self.without_tools and (self.recall if tool == "recall" else self.tools)


_AT_HOME = Occasion()


@dataclass(frozen=True)
class Footing:
    """Everything about a resident that a turn stands on."""

    resident: Resident
    model: Model
    outlook: Outlook
    tools: list[ToolSpec]
    occasion: Occasion

    def has_tool(self, name: str) -> bool:
        return any(tool.name == name for tool in self.tools)

    @property
    def budget(self) -> int:
        """Tokens that a whole prompt may take."""
        return prompt_budget(self.model, self.resident.tuning)

    @cached_property
    def fixed_tokens(self) -> int:
        return estimate_tokens(self.outlook.render() + json.dumps([vars(tool) for tool in self.tools]))

    @property
    def summary_tokens(self) -> int:
        return min(2000, self.budget // 8)

    @property
    def room(self) -> int:
        """Tokens left for messages."""
        return self.budget - self.fixed_tokens - self.summary_tokens

    def require_room(self) -> None:
        if self.room < LEAST_ROOM:
            raise Invalid(
                f"{self.resident.name}’s core memory would leave no room for conversation in the window of "
                f"“{self.model.name}” ({self.model.window:,} tokens). Shorten the blocks or the reply length, "
                "or choose a model with a larger window."
            )


class Footings:
    def __init__(self, roster: Roster, catalog: Catalog, toolbox: Toolbox, settings: SettingsFile) -> None:
        self._roster = roster
        self.catalog = catalog
        self.toolbox = toolbox
        self._settings = settings
        self._instructions = {part: instructions_for(part) for part in ("house", "tools", "rooms")}
        self.overviews = Overviews()
        self.occasions: dict[ConversationKind, Callable[[Conversation], Occasion]] = {}

    def is_hosted(self, resident: Resident) -> bool:
        """Whether what they hear leaves the Steward's own hardware."""
        models = filter(None, (resident.model_id, resident.summary_model_id))
        return not all(self.catalog.get(each).local for each in models)

    def of(
        self, resident: Resident, blocks: tuple[Block, ...] | None = None, within: Conversation | None = None
    ) -> Footing:
        """`blocks` stand in for the core blocks on disk, to try a change before it is made."""
        model, memory = self.catalog.get(resident.model_id), self._roster.memory(resident)
        occasion = self.occasions[within.kind](within) if within and within.kind not in STEWARDS_OWN else _AT_HOME
        offered = self.toolbox.offered_to(resident, model, within.kind if within else None)
        tools = [tool for tool in offered if occasion.allows(tool.name)]
        has_tools = bool(tools) and occasion.tools
        has_files = has_tools and occasion.files and model.window >= WINDOW_FOR_EVERY_TOOL
        parts = {"house": True, "tools": has_tools, "rooms": has_files}
        instructions = "\n\n".join(self._instructions[part] for part, applies in parts.items() if applies)
        blocks, tree = tuple(each for each in blocks or memory.blocks() if each.label in occasion.blocks), ""
        if occasion.files and memory.folder.exists():
            allowance = Allowance.within(prompt_budget(model, resident.tuning))
            blocks += self.overviews.pinned_blocks(memory, allowance.pinned_tokens)
            tree = self.overviews.tree(memory, allowance.tree_tokens) if has_files else ""
        instructions = fill_in(instructions, resident.name, self._settings.current.steward.name)
        instructions = f"{instructions}\n\n{occasion.words}".strip()
        return Footing(resident, model, Outlook(instructions, blocks, tree), tools, occasion)
