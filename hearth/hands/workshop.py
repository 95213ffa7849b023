"""What a run is given before it enters its cage: programs, limits, rooms and a permit."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hearth.hands import letta_code
from hearth.hands.aftermath import Aftermath
from hearth.hands.cage import exit_code
from hearth.hands.door import as_chat
from hearth.hands.limits import Limits, clear_leftovers
from hearth.hands.run import Ending, HandsRun
from hearth.hands.work import Verdict, Work
from hearth.hands.workroom import survey, too_full
from hearth.house.database import new_id
from hearth.house.errors import HearthError, TooLarge, TooOften
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.models.gateway import Gateway, Permit
from hearth.residents.furnishing import fill_in, instructions_for
from hearth.residents.resident import Resident
from hearth.rooms.rules import OUTGOING, RECEIVED, SENT
from hearth.runtime.programs import HANDS, ensure_installed

Objection = Callable[[], HearthError | None]
WithinBudget = Callable[[str | None], AbstractContextManager[Objection]]
"""For a run that time alone began: counts its time there, and says when it must end."""
_PROBE = 'console.log(require("fs").existsSync(process.argv[1]), Object.keys(require("os").networkInterfaces()).join())'


@dataclass
class Attempt:
    run: HandsRun
    work: Work | None = None
    stored: tuple[int, ...] = ()
    """How many requests, tokens and steps it had when it was last stored."""

    def as_it_stands(self) -> HandsRun:
        run = self.run
        if work := self.work:
            run.requests, run.tokens, run.said = work.permit.calls, work.door.tokens, work.transcript.result or ""
            run.details = run.details | {"steps": work.transcript.steps}
        return run


@dataclass
class Workshop:
    aftermath: Aftermath
    gateway: Gateway
    home: Home
    cache: Path
    sockets: Path
    within_budget: WithinBudget

    def __post_init__(self) -> None:
        self._residents = self.aftermath.residents
        self._group_prefix = f"hearth-hands-{self._residents.database.house_id[:8]}-"

    async def self_test(self, progress: Progress) -> str:
        """Installs what is missing, and runs Letta Code's own Node in a real cage, under real limits."""
        cage = letta_code.bare_cage(await self._programs(progress))
        progress(Step("Testing the cage"))
        probe = [letta_code.NODE, "-e", _PROBE, str(self.home.database)]
        with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch:
            async with cage.running(probe, b"", self._limits(), Path(scratch)) as process:
                assert process.stdout
                assert process.stderr
                async with asyncio.timeout(60):
                    seen, errors = await asyncio.gather(process.stdout.read(), process.stderr.read())
                if await exit_code(process) or seen.split() != [b"false", b"lo"]:
                    raise cage.failure(errors.decode(errors="replace") or "it can see more than it should")
        return "The cage works: its limits are in force, and it sees neither the home nor a network."

    async def clear_after_a_kill(self) -> None:
        for _ in range(100):
            if clear_leftovers(self._group_prefix):
                return
            await asyncio.sleep(0.02)

    async def carry_out(self, resident: Resident, attempt: Attempt, occasion_id: str | None) -> Verdict:
        programs = await self._programs(lambda _: None)
        rooms, limits = self._residents.roster.rooms(resident), self._limits()
        for folder in ("workroom", RECEIVED, SENT, OUTGOING):
            self._residents.roster.files(resident).make_folder(folder)
        before = await asyncio.to_thread(survey, rooms)
        if before.is_over(cap := limits.wanted.workroom_mb):
            raise TooLarge(f"It was not started: {too_full(cap)}. Delete some, or raise the limit.")
        attempt.run.details = {"before": before.files}
        self.aftermath.store(attempt.run)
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
        settings = self._residents.settings.current
        instructions = fill_in(instructions_for("hands"), resident.name, settings.steward.name)
        private = [self.home.root, self.home.rooms, rooms, self.cache]
        if settings.backups.place:
            private.append(Path(settings.backups.place))
        with (
            tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch,
            self.within_budget(occasion_id) as objection,
        ):
            attempt.work = Work(self.gateway, permit, limits, rooms, partial(self._look_in, attempt, objection))
            return await attempt.work.do(programs, instructions, attempt.run.task, Path(scratch), self.sockets, private)

    def _look_in(self, attempt: Attempt, objection: Objection) -> Verdict | None:
        """It is stored as it goes, so that after a kill its account is still true."""
        run = attempt.as_it_stands()
        progress = (run.requests, run.tokens, len(run.steps))
        if progress != attempt.stored:
            self.aftermath.store(run)
            attempt.stored = progress
        if error := objection():
            ending = Ending.OVER_A_LIMIT if isinstance(error, TooOften) else Ending.STOPPED
            return ending, f"It was stopped. {error}"
        return None

    async def _programs(self, progress: Progress) -> Path:
        return (await ensure_installed(HANDS, self.cache, progress)).parent

    def _limits(self) -> Limits:
        return Limits(self._group_prefix + new_id()[:8], self._residents.settings.current.hands)
