"""A reader: an agent that is built for one piece of work, with its own tools, and then discarded."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from hearth.alone.routine import Routines
from hearth.alone.run import Run
from hearth.alone.runs import Runs
from hearth.house.errors import HearthError, Invalid
from hearth.house.text import brief, clip_to_tokens, estimate_tokens
from hearth.mind.letta import Mind
from hearth.mind.types import Agent, AgentPlan, MindFailed, Outlook, ToolCall, ToolResult, ToolSpec, Waiting
from hearth.models.failures import Overflow
from hearth.models.gateway import Gateway, Permit
from hearth.models.model import Model, Tuning
from hearth.residents.footing import prompt_budget
from hearth.residents.furnishing import fill_in, instructions_for
from hearth.residents.resident import Resident
from hearth.residents.tools import Caller, Tool, Toolbox
from hearth.turns.seats import Seats

SMALLEST_WINDOW, MOST_STEPS = 8000, 16
_LARGEST_SLICE = 16_000
_LOOK_EVERY, _AFTER_A_FAILURE = 0.1, 1.0


@dataclass
class Readers:
    runs: Runs
    routines: Routines
    mind: Mind
    seats: Seats
    gateway: Gateway
    scratch: Path

    def model_for(self, resident: Resident) -> Model:
        model = self.routines.reading_model(resident)
        if not model.uses_tools or model.window < SMALLEST_WINDOW:
            raise Invalid(
                f"This needs a model that uses tools, with a window of {SMALLEST_WINDOW:,} tokens or more, "
                f"and “{model.name}” is not one. Choose another under Time alone."
            )
        return model

    def slice_tokens(self, resident: Resident) -> int:
        """How much a reader is given at once. The rest of its window is for its work."""
        return min(_LARGEST_SLICE, prompt_budget(self.model_for(resident), Tuning()) // 4)

    async def take_turn(self, run: Run, work: Callable[[], Awaitable[str]]) -> bool:
        """Returns whether the work was done. It starts afresh each time, and returns something that tells it apart."""
        model = self.model_for(self.runs.residents.roster.get(run.resident_id))
        while self.runs.turns.someone_waits():  # noqa: ASYNC110 - a short poll, only during turns
            await asyncio.sleep(_LOOK_EVERY)
        self.runs.begin_turn(run)
        try:
            async with self._giving_way(model) as scope:
                did = await work()
        except HearthError as error:
            self.runs.end_turn(run, problem=error)
            await asyncio.sleep(_AFTER_A_FAILURE)
            return False
        self.runs.end_turn(run, "" if scope.cancelled_caught else did, gave_way=scope.cancelled_caught)
        return not scope.cancelled_caught

    async def read(self, run: Run, resident: Resident, text: str, tools: Sequence[Tool], strict: bool = False) -> str:
        """Until it has no more to do, or no more steps or room. Returns its last words.

        It has failed if none of its tool calls worked, and it either ran out or is `strict`.
        """
        model, residents = self.model_for(resident), self.runs.residents
        permit = Permit(
            run.kind, model, most_calls=MOST_STEPS, payer_id=resident.id, occasion_id=run.occasion_id, autonomous=True
        )
        room, toolbox = prompt_budget(model, Tuning()), Toolbox()
        toolbox.add(tools)
        who = "\n\n".join(
            f"<{each.label}>\n{each.text}\n</{each.label}>" for each in residents.roster.memory(resident).blocks()
        )
        task = fill_in(instructions_for(run.kind), resident.name, residents.settings.current.steward.name)
        instructions = f"{task}\n\n{clip_to_tokens(who, room // 6)}"
        caller, specs = Caller(resident, model, "", room // 6, 0, permit), [tool.spec for tool in tools]
        used, given = estimate_tokens(instructions + text + repr(specs)), list[ToolResult]()
        agent = await self.mind.build(AgentPlan(resident.id, Outlook(instructions, ()), (), model.dialect))
        any_worked, last_words = False, None
        try:
            with self.gateway.admit(agent.token, permit):
                while calls := await self._step(agent, permit, given or text, specs):
                    given = [await toolbox.run(caller, call, specs) for call in calls]
                    used += sum(estimate_tokens(each.text + each.call.arguments) for each in given)
                    any_worked = any_worked or any(each.ok for each in given)
                    if used > room or permit.calls >= MOST_STEPS:
                        break
                else:
                    last_words = "".join(permit.reading.pieces)
        except Overflow:
            if not given:
                raise
        finally:
            self.seats.discard(agent)
        if given and not any_worked and (strict or last_words is None):
            raise HearthError(f"None of the model’s tool calls worked. The last: {brief(given[-1].text, 200)}")
        return last_words or ""

    async def _step(
        self, agent: Agent, permit: Permit, given: str | Sequence[ToolResult], specs: Sequence[ToolSpec]
    ) -> Sequence[ToolCall]:
        calls: Sequence[ToolCall] = ()
        try:
            async with aclosing(self.mind.step(agent, given, specs)) as events:
                async for event in events:
                    if isinstance(event, Waiting):
                        calls = event.calls
        except MindFailed as error:
            raise permit.failure or error from None
        if permit.failure:
            raise permit.failure
        return calls

    @asynccontextmanager
    async def _giving_way(self, model: Model) -> AsyncIterator[anyio.CancelScope]:
        """On the Steward's own hardware, a reader's call would keep a person waiting."""

        async def watch(scope: anyio.CancelScope) -> None:
            while not (model.local and self.runs.turns.someone_waits()):  # noqa: ASYNC110
                await asyncio.sleep(_LOOK_EVERY)
            scope.cancel()

        with anyio.CancelScope() as scope:
            watching = asyncio.create_task(watch(scope))
            try:
                yield scope
            finally:
                watching.cancel()
