"""Tidying: reorganising a whole Memory, as one suggestion."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from hearth.alone.budgets import BudgetSpent
from hearth.alone.run import Kind, Run, State
from hearth.alone.runs import GoingNowhere
from hearth.memory.memory import Memory
from hearth.reflection.inbox import Inbox, NothingChanged
from hearth.reflection.readers import Readers
from hearth.reflection.workbench import Workbench
from hearth.residents.resident import Resident
from hearth.restore_points.points import RestorePoints


@dataclass
class Tidying:
    readers: Readers
    inbox: Inbox
    restore_points: RestorePoints

    def __post_init__(self) -> None:
        self._runs, self._residents = self.readers.runs, self.inbox.residents

    async def begin(self, resident: Resident, by: str) -> Run:
        self._runs.require_possible(resident, Kind.TIDYING)
        self.readers.model_for(resident)
        async with self._residents.roster.changing(resident) as resident:
            await self.restore_points.take_under_lock(resident, "Before tidying")
        return self._runs.new(resident, Kind.TIDYING, self.readers.routines.of(resident).budget(Kind.TIDYING), by)

    async def drive(self, run: Run) -> None:
        """What was done when the budget ran out is offered all the same."""
        resident, reasons = self._residents.roster.get(run.resident_id), list[str]()
        state, why = State.DONE, "Memory needs no tidying."
        async with self._residents.roster.memory(resident).copy_in(self.readers.scratch) as worktree:
            try:
                while not reasons:
                    await self.readers.take_turn(run, partial(self._tidy, run, resident, worktree, reasons))
            except BudgetSpent as error:
                state, why = State.SPENT, str(error)
            except GoingNowhere as error:
                state, why = State.FAILED, str(error)
            with suppress(NothingChanged):
                reason = f"Tidy Memory. {reasons[0] if reasons else 'It was not finished.'}"
                suggestion = await self.inbox.set_aside(resident, worktree, "Tidying", reason, ())
                await self.inbox.file(resident, [suggestion])
                offered = "The changes are in the inbox, as one suggestion."
                why = offered if reasons else f"{why} {offered}"
        self._runs.end(run, state, why, account="".join(reasons))

    async def _tidy(self, run: Run, resident: Resident, worktree: Memory, reasons: list[str]) -> str:
        """A reader that runs out of steps or room has no last words, and another takes over from it."""
        bench, room = Workbench(worktree), self.readers.slice_tokens(resident)
        last_words = await self.readers.read(run, resident, f"<files>\n{bench.listing(room)}\n</files>", bench.tools())
        if last_words.strip():
            reasons.append(last_words.strip())
        return " ".join(entry.path for entry in await worktree.tracked())
