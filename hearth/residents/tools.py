"""Tools, each declared once as a typed function. They run in the house, which knows who is calling."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import anyio
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from hearth.house.errors import Invalid, explain
from hearth.house.text import storable
from hearth.house.validation import describe_problems
from hearth.mind.types import ToolCall, ToolResult, ToolSpec
from hearth.models.gateway import Permit
from hearth.models.model import Model
from hearth.record.tables import ConversationKind
from hearth.residents.resident import Resident

WINDOW_FOR_EVERY_TOOL = 6000
Why = Annotated[str, Field(description="Why, in a few words.")]


@dataclass(frozen=True)
class Caller:
    resident: Resident
    model: Model
    conversation_id: str
    room: int
    """The most tokens that a result may take."""
    exchange: int
    permit: Permit


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Tool:
    """Wraps `async def name(caller, ...) -> str`. The docstring is what the model reads."""

    def __init__(
        self,
        function: Callable[..., Awaitable[str]],
        feature: str | None = None,
        essential: bool = False,
        when: Callable[[Resident], bool] = lambda _: True,
        only_in: ConversationKind | None = None,
    ) -> None:
        self.feature = feature
        self.essential = essential
        """Offered even where the window is too small for every tool."""
        self.when = when
        """Whether a resident has any use for it now."""
        self.only_in = only_in
        self._function = function
        fields: dict[str, Any] = {
            parameter.name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
            for parameter in list(inspect.signature(function).parameters.values())[1:]
        }
        self._arguments: type[BaseModel] = create_model(function.__name__, **fields)
        schema = self._arguments.model_json_schema(schema_generator=_WithoutTitles)
        del schema["title"]
        description = " ".join((function.__doc__ or "").split())
        self.spec = ToolSpec(function.__name__, description, {"required": [], **schema})

    async def run(self, caller: Caller, arguments: str) -> str:
        return await self._function(caller, **dict(self._arguments.model_validate_json(arguments or "{}")))


@dataclass(frozen=True)
class OutsideTool:
    """One that another program provides. It is off until it is switched on, and stopping a reply breaks it off."""

    spec: ToolSpec
    provider: str
    use: Callable[[Caller, dict[str, Any]], Awaitable[str]]
    essential = True

    async def run(self, caller: Caller, arguments: str) -> str:
        return await self.use(caller, TypeAdapter(dict[str, Any]).validate_json(arguments or "{}"))


class Toolbox:
    def __init__(self) -> None:
        self.all: dict[str, Tool | OutsideTool] = {}

    def add(self, tools: Iterable[Tool | OutsideTool]) -> None:
        self.all.update((tool.spec.name, tool) for tool in tools)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            del self.all[name]

    def is_on(self, resident: Resident, name: str) -> bool:
        return bool(resident.tools.get(name, isinstance(self.all[name], Tool)))

    def switched(self, switches: dict[str, bool], changes: dict[str, bool]) -> dict[str, bool]:
        known = {name.casefold(): name for name in self.all}
        if unknown := [name for name in changes if name.casefold() not in known]:
            raise Invalid(f"There is no tool called {unknown[0]!r}. The tools are {', '.join(self.all)}.")
        merged = switches | {known[name.casefold()]: on for name, on in changes.items()}
        return {name: on for name, on in merged.items() if name in self.all and on != isinstance(self.all[name], Tool)}

    def open_to(self, resident: Resident, kind: ConversationKind | None = None) -> dict[str, Tool | OutsideTool]:
        """Those that they would have in that kind of conversation, if all were switched on."""
        return {
            name: tool
            for name, tool in self.all.items()
            if isinstance(tool, OutsideTool)
            or (tool.feature in (None, *resident.features) and tool.only_in in (None, kind) and tool.when(resident))
        }

    def offered_to(self, resident: Resident, model: Model, kind: ConversationKind | None = None) -> list[ToolSpec]:
        return [
            tool.spec
            for name, tool in self.open_to(resident, kind).items()
            if model.uses_tools and self.is_on(resident, name)
            if tool.essential or model.window >= WINDOW_FOR_EVERY_TOOL
        ]

    async def run(self, caller: Caller, call: ToolCall, offered: Iterable[ToolSpec]) -> ToolResult:
        """A failure is a result too: the resident reads it and can try something else."""
        if call.name not in (spec.name for spec in offered) or call.name not in self.all:
            return unoffered(call)
        tool = self.all[call.name]
        try:
            with anyio.CancelScope(shield=isinstance(tool, Tool)):  # a change is never left half made
                text = await tool.run(caller, call.arguments)
        except ValidationError as error:
            return ToolResult(call, f"Nothing was done. {describe_problems(error.errors())}", ok=False)
        except Exception as error:  # noqa: BLE001 - the edge of a tool
            return ToolResult(call, storable(str(explain(error))), ok=False)
        return ToolResult(call, storable(text), ok=True)


def unoffered(call: ToolCall) -> ToolResult:
    return ToolResult(call, f"You have no tool called {json.dumps(call.name)}.", ok=False)
