"""Starting, stopping and remembering runs. Each resident has one at a time, beside their conversation."""

import asyncio
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import sqlalchemy as sa
from sqlalchemy.orm import defer

from hearth.hands.aftermath import Aftermath
from hearth.hands.run import Ending, HandsRun
from hearth.hands.workshop import Attempt, WithinBudget, Workshop
from hearth.house.changes import read_back
from hearth.house.checks import Finding
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound, Refused, TooLarge, explain
from hearth.house.paths import Home
from hearth.house.progress import Progress
from hearth.house.settings import HandsSettings
from hearth.house.stillness import Stillness
from hearth.house.tasks import Tasks
from hearth.house.text import storable
from hearth.models.gateway import Gateway
from hearth.residents.resident import Resident, Standing
from hearth.turns.halt import HALTED, Halt

FEATURE = "hands"
LONGEST_TASK, SMALLEST_WINDOW = 20_000, 8192
_HOUSE_STOPPED = "The house stopped while it was running."


@dataclass
class Running(Attempt):
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    why_stopped: str = ""
    out_of_the_cage: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Hands:
    aftermath: Aftermath
    gateway: Gateway
    halt: Halt
    stillness: Stillness
    home: Home
    cache: Path
    sockets: Path
    within_budget: WithinBudget
    tasks: Tasks = field(default_factory=Tasks)
    running: dict[str, Running] = field(default_factory=dict)
    _trouble: dict[str, HearthError] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._residents = self.aftermath.residents
        self._database, self._settings = self._residents.database, self._residents.settings
        self._workshop = Workshop(self.aftermath, self.gateway, self.home, self.cache, self.sockets, self.within_budget)

    async def self_test(self, progress: Progress) -> str:
        return await self._workshop.self_test(progress)

    def start(self, resident: Resident, task: str, by: str, occasion_id: str | None = None) -> HandsRun:
        """`occasion_id` names the conversation whose budget pays for it, if that has one."""
        resident, task = self._residents.roster.get(resident.id), storable(task).strip()
        self._require_possible(resident, task)
        run = HandsRun(resident_id=resident.id, by=by, task=task, started=self._residents.clock())
        with self._database.write() as session:
            session.add(run)
        self.running[resident.id] = running = Running(run)
        self.tasks.start(run.id, self._run(resident, running, occasion_id))
        return run

    def stop(self, resident_id: str, why: str = "The Steward stopped it.") -> bool:
        if (running := self.running.get(resident_id)) and not running.why_stopped:
            running.why_stopped = why
            running.scope.cancel()
        return bool(running)

    def stop_all(self, why: str = HALTED.replace("You", "The Steward")) -> None:
        for resident_id in self.running:
            self.stop(resident_id, why)

    def follow_change(self, resident: Resident) -> None:
        if FEATURE not in resident.features or resident.standing is not Standing.LIVING:
            self.stop(resident.id, "Their Hands were switched off, or they retired.")

    async def forget(self, resident: Resident) -> None:
        if running := self.running.get(resident.id):
            self.stop(resident.id)
            await running.out_of_the_cage.wait()

    def runs(self, resident: Resident, limit: int, skip: int = 0) -> list[HandsRun]:
        """The newest first, without their steps."""
        query = (
            sa.select(HandsRun)
            .filter_by(resident_id=resident.id)
            .options(defer(HandsRun.details))
            .order_by(HandsRun.id.desc())
        )
        with self._database.read() as session:
            return list(session.scalars(query.limit(limit).offset(skip)))

    def get(self, resident: Resident, number: int) -> HandsRun:
        if (running := self.running.get(resident.id)) and running.run.id == number:
            return running.as_it_stands()
        with self._database.read() as session:
            if run := session.scalar(sa.select(HandsRun).filter_by(id=number, resident_id=resident.id)):
                return run
        raise NotFound(f"{resident.name}’s Hands have had no run {number}.")

    def set_limits(self, given: HandsSettings, by: str) -> HandsSettings:
        before, wanted = self._settings.current.hands.model_dump(), given.model_dump(exclude_unset=True)
        if wanted:
            self._settings.change("hands", wanted)
            read_back("The limits", before | wanted, self._settings.current.hands.model_dump())
            self._residents.changes.note(by, "Changed the limits on Hands", None, before, before | wanted)
        return self._settings.current.hands

    async def open(self) -> None:
        """Before anything else reads the rooms."""
        with self._database.read() as session:
            unfinished = session.scalars(sa.select(HandsRun).filter_by(ended=None)).all()
        if unfinished:
            await self._workshop.clear_after_a_kill()
        for run in unfinished:
            if not run.ending:
                run.ending, run.outcome = Ending.FAILED, _HOUSE_STOPPED
            resident = self._residents.roster.get(run.resident_id)
            await self._noting_trouble(resident, self.aftermath.clear_up(resident, run))
            self.tasks.start(run.id, self._noting_trouble(resident, self.aftermath.report(resident, run)))

    async def close(self) -> None:
        self.stop_all(_HOUSE_STOPPED)
        await asyncio.gather(*(each.out_of_the_cage.wait() for each in self.running.values()))
        await self.tasks.close()

    async def check(self) -> list[Finding]:
        remedy = "Mend that, and the next start will finish it."
        return [
            Finding(f"{name}’s Hands", False, f"A run could not be wound up. {error}", remedy)
            for name, error in self._trouble.items()
        ]

    def _require_possible(self, resident: Resident, task: str) -> None:
        if resident.standing is not Standing.LIVING:
            raise Refused(f"{resident.name} is retired. Bring them back under Care.")
        if FEATURE not in resident.features:
            raise Refused(
                f"{resident.name}’s Hands are off. The Steward can switch them on with `hearth resident set "
                f"{resident.name} --on hands`."
            )
        self.halt.require_off()
        if not task:
            raise Invalid("Say what the task is.")
        if len(task) > LONGEST_TASK:
            raise TooLarge(
                f"A task can be at most {LONGEST_TASK:,} characters. Put the rest in a file in the workroom."
            )
        if resident.id in self.running or self.tasks.closing:
            raise Conflict(f"{resident.name}’s Hands are already at work. Wait for that run to end.")
        model = self._residents.catalog.get(resident.model_id)
        if not model.uses_tools or model.window < SMALLEST_WINDOW:
            raise Invalid(f"Hands need a model that uses tools, with a window of {SMALLEST_WINDOW:,} tokens or more.")

    async def _run(self, resident: Resident, running: Running, occasion_id: str | None) -> None:
        run = running.run
        async with AsyncExitStack() as stack:
            stack.callback(self.running.pop, resident.id)
            async with AsyncExitStack() as disturbing:
                disturbing.callback(running.out_of_the_cage.set)
                try:
                    with running.scope:
                        await disturbing.enter_async_context(self.stillness.disturbed())
                        run.ending, run.outcome = await self._workshop.carry_out(resident, running, occasion_id)
                except Exception as error:  # noqa: BLE001 - the edge of a job
                    run.ending, run.outcome = Ending.FAILED, str(explain(error))
                if not run.ending:
                    run.ending, run.outcome = Ending.STOPPED, running.why_stopped
                await self._noting_trouble(resident, self.aftermath.clear_up(resident, running.as_it_stands()))
            if self._residents.roster.find(resident.id):
                await self._noting_trouble(resident, self.aftermath.report(resident, run))

    async def _noting_trouble(self, resident: Resident, step: Awaitable[None]) -> None:
        try:
            await step
        except Exception as error:  # noqa: BLE001 - the edge of a job; `hearth check` reports it
            self._trouble[resident.name] = explain(error)
