"""What begins when. A day or an appointment is known by its date, so no restart or change of clock repeats one."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from hearth.alone.daybook import DAY_KEY
from hearth.alone.routine import LONGEST_PLAN, WEEKDAYS, Routine, Routines
from hearth.alone.run import BudgetChange, Kind, Run, State
from hearth.alone.runs import Runs
from hearth.house.clock import span_holding
from hearth.house.errors import Conflict, Invalid, TooOften
from hearth.house.text import storable
from hearth.record.tables import THE_HOUSE, Tiding
from hearth.residents.resident import Resident

MOST_PROPOSED = 3


@dataclass
class Calendar:
    runs: Runs
    routines: Routines

    def __post_init__(self) -> None:
        self._residents = self.runs.residents

    def begin_session(self, resident: Resident, plan: str, change: BudgetChange, by: str) -> Run:
        budget = self.routines.of(resident).budget(Kind.SESSION).changed(change)
        return self.runs.new(resident, Kind.SESSION, budget, by, plan=_plan(plan))

    def propose_session(self, resident: Resident, plan: str, turns: int | None) -> Run:
        if len(self.runs.of(resident, MOST_PROPOSED, state=State.PROPOSED)) >= MOST_PROPOSED:
            raise TooOften(f"{MOST_PROPOSED} of your proposals are already waiting for the Steward.")
        budget = self.routines.of(resident).budget(Kind.SESSION).changed(BudgetChange(turns=turns))
        return self.runs.new(resident, Kind.SESSION, budget, resident.name, State.PROPOSED, plan=_plan(plan))

    def answer_proposal(self, resident: Resident, number: int, approved: bool, by: str) -> Run:
        if (run := self.runs.get(number, resident)).state is not State.PROPOSED:
            raise Conflict("That session is not waiting for an answer.")
        if approved:
            self.runs.require_possible(resident, Kind.SESSION)
        else:
            with self._residents.database.write() as session:
                session.add(
                    Tiding(resident_id=resident.id, text="The Steward has declined a session that you proposed.")
                )
        run = self.runs.update(
            run, state=State.RUNNING if approved else State.DECLINED, started=self._residents.clock()
        )
        self._residents.changes.note(
            by, f"{'Approved' if approved else 'Declined'} {resident.name}’s session", resident.id
        )
        self.runs.carry_on(run)
        return run

    async def look(self) -> None:
        now = self._residents.clock().astimezone(self._residents.settings.current.steward.zone)
        if not self.runs.halt.is_on:
            for resident in self._residents.roster.all():
                if "living-days" in resident.features:
                    self._see_to_the_day(resident, self.routines.of(resident), now)
                if "sessions" in resident.features:
                    self._keep_appointments(resident, self.routines.of(resident), now)
        self.runs.look(now)

    def _see_to_the_day(self, resident: Resident, routine: Routine, now: datetime) -> None:
        day = span_holding(now, self._residents.settings.current.steward.zone, routine.wakes, routine.sleeps)
        key = day and f"{DAY_KEY}{day}"
        if (running := self.runs.running(resident, Kind.DAY)) and running.key != key:
            self.runs.stop(running, "Their waking hours ended.", State.OVER)
        if not key:
            return
        if not (had := self.runs.of(resident, 1, key=key)):
            self.runs.new(resident, Kind.DAY, routine.budget(Kind.DAY), THE_HOUSE, key=key)
        elif had[0].state is State.OVER:  # it is allowed again, or the clock was put back
            caps = {name: min(cap, had[0].caps[name]) for name, cap in routine.budget(Kind.DAY)}
            self.runs.update(had[0], state=State.RUNNING, ended=None, why="", account="", caps=caps)
            with self._residents.database.write() as session:  # the news that it had ended
                session.execute(sa.delete(Tiding).filter_by(resident_id=resident.id, about=Kind.DAY, exchange=None))

    def _keep_appointments(self, resident: Resident, routine: Routine, now: datetime) -> None:
        """One that the house slept through is kept later on the same day."""
        for each in routine.schedule:
            due = now.replace(hour=each.hour, minute=0, second=0, microsecond=0)
            key = f"appointment:{each.id}:{now.date()}"
            is_due = WEEKDAYS[now.weekday()] in each.days and each.made <= due <= now
            if is_due and not self.runs.of(resident, 1, key=key) and not self.runs.running(resident, Kind.SESSION):
                by = self._residents.settings.current.steward.name
                self.runs.new(resident, Kind.SESSION, routine.budget(Kind.SESSION), by, plan=each.plan, key=key)


def _plan(typed: str) -> str:
    if not 0 < len(plan := storable(typed).strip()) <= LONGEST_PLAN:
        raise Invalid(f"A session needs a plan, of at most {LONGEST_PLAN:,} characters.")
    return plan
