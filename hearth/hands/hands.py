"""Starting, stopping and remembering runs. Each resident has one at a time, beside their conversation."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio
import sqlalchemy as sa
from sqlalchemy.orm import defer

from hearth.hands import letta_code
from hearth.hands.aftermath import Aftermath
from hearth.hands.cage import exit_code
from hearth.hands.door import as_chat
from hearth.hands.limits import Limits, clear_leftovers
from hearth.hands.run import Ending, HandsRun
from hearth.hands.work import Verdict, Work, too_full
from hearth.hands.workroom import MOST_FILES, survey
from hearth.house.changes import read_back
from hearth.house.checks import Finding
from hearth.house.database import new_id
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound, Refused, TooLarge, TooOften, explain
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.house.settings import HandsSettings
from hearth.house.stillness import Stillness
from hearth.house.tasks import Tasks
from hearth.house.text import storable
from hearth.models.gateway import Gateway, Permit
from hearth.residents.furnishing import fill_in, instructions_for
from hearth.residents.resident import Resident, Standing
from hearth.rooms.rules import RECEIVED, SENT
from hearth.runtime.programs import HANDS, ensure_installed
from hearth.turns.halt import HALTED, Halt

FEATURE = "hands"
LONGEST_TASK, SMALLEST_WINDOW = 20_000, 8192
Objection = Callable[[], HearthError | None]
_HOUSE_STOPPED = "The house stopped while it was running."


@dataclass
class Running:
    run: HandsRun
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    work: Work | None = None
    why_stopped: str = ""
    stored: tuple[int, ...] = ()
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
    within_budget: Callable[[str | None], AbstractContextManager[Objection]]
    """For a run that time alone began: counts its time there, and says when it must end."""
    tasks: Tasks = field(default_factory=Tasks)
    running: dict[str, Running] = field(default_factory=dict)
    _trouble: dict[str, HearthError] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._residents = self.aftermath.residents
        self._database, self._settings = self._residents.database, self._residents.settings
        self._group_names = f"hearth-hands-{self._database.house_id[:8]}-"

    async def self_test(self, progress: Progress) -> str:
        """Installs what is missing, and runs Letta Code's own Node in a real cage, under real limits."""
        cage = letta_code.bare_cage((await ensure_installed(HANDS, self.cache, progress)).parent)
        progress(Step("Testing the cage"))
        probe = (
            'console.log(require("fs").existsSync(process.argv[1]), '
            'Object.keys(require("os").networkInterfaces()).join())'
        )
        with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch:
            async with cage.running(
                [letta_code.NODE, "-e", probe, str(self.home.database)], b"", self._limits(), Path(scratch)
            ) as process:
                assert process.stdout
                assert process.stderr
                seen, errors = await asyncio.wait_for(asyncio.gather(process.stdout.read(), process.stderr.read()), 60)
                if await exit_code(process) or seen.split() != [b"false", b"lo"]:
                    raise cage.failure(errors.decode(errors="replace") or "it can see more than it should")
        return "The cage works: its limits are in force, and it sees neither the home nor a network."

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
            return self._as_it_stands(running)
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
        for _ in range(100 * bool(unfinished)):
            if clear_leftovers(self._group_names):
                break
            await asyncio.sleep(0.02)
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
        if not (model := self._residents.catalog.get(resident.model_id)).uses_tools or model.window < SMALLEST_WINDOW:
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
                        run.ending, run.outcome = await self._work(resident, running, occasion_id)
                except Exception as error:  # noqa: BLE001 - the edge of a job
                    run.ending, run.outcome = Ending.FAILED, str(explain(error))
                if not run.ending:
                    run.ending, run.outcome = Ending.STOPPED, running.why_stopped
                await self._noting_trouble(resident, self.aftermath.clear_up(resident, self._as_it_stands(running)))
            if self._residents.roster.find(resident.id):
                await self._noting_trouble(resident, self.aftermath.report(resident, run))

    async def _work(self, resident: Resident, running: Running, occasion_id: str | None) -> Verdict:
        programs, rooms, limits = (
            (await ensure_installed(HANDS, self.cache, lambda _: None)).parent,
            self._residents.roster.rooms(resident),
            self._limits(),
        )
        for folder in ("workroom", RECEIVED, SENT):
            self._residents.roster.files(resident).make_folder(folder)
        before = await asyncio.to_thread(survey, rooms)
        if before.size > limits.wanted.workroom_mb * 10**6 or before.count > MOST_FILES:
            raise TooLarge(
                f"It was not started: {too_full(limits.wanted.workroom_mb)}. Delete some, or raise the limit."
            )
        running.run.details = {"before": before.files}
        self.aftermath.store(running.run)
        model, tuning = as_chat(self._residents.catalog.get(resident.model_id), resident.tuning)
        permit = Permit(
            "hands",
            model,
            tuning,
            most_calls=limits.wanted.requests,
            payer_id=resident.id,
            occasion_id=occasion_id,
            autonomous=True,
        )
        instructions = fill_in(instructions_for("hands"), resident.name, self._settings.current.steward.name)
        private = [
            self.home.root,
            self.home.rooms,
            rooms,
            self.cache,
            *map(Path, filter(None, [self._settings.current.backups.place])),
        ]
        with (
            tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch,
            self.within_budget(occasion_id) as objection,
        ):
            running.work = Work(self.gateway, permit, limits, rooms, partial(self._look_in, running, objection))
            return await running.work.do(programs, instructions, running.run.task, Path(scratch), self.sockets, private)

    def _look_in(self, running: Running, objection: Objection) -> Verdict | None:
        """It is stored as it goes, so that after a kill its account is still true."""
        if running.stored != (
            progress := (self._as_it_stands(running).requests, running.run.tokens, len(running.run.steps))
        ):
            self.aftermath.store(running.run)
            running.stored = progress
        if error := objection():
            return Ending.OVER_A_LIMIT if isinstance(error, TooOften) else Ending.STOPPED, f"It was stopped. {error}"
        return None

    def _as_it_stands(self, running: Running) -> HandsRun:
        run = running.run
        if work := running.work:
            run.requests, run.tokens, run.said = work.permit.calls, work.door.tokens, work.transcript.result or ""
            run.details = run.details | {"steps": work.transcript.steps}
        return run

    async def _noting_trouble(self, resident: Resident, step: Awaitable[None]) -> None:
        try:
            await step
        except Exception as error:  # noqa: BLE001 - the edge of a job; `hearth check` reports it
            self._trouble[resident.name] = explain(error)

    def _limits(self) -> Limits:
        return Limits(self._group_names + new_id()[:8], self._settings.current.hands)
