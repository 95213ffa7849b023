"""Beginning, carrying on and ending autonomous runs of every kind."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.alone.budgets import Budgets, BudgetSpent
from hearth.alone.run import FEATURE_OF, TITLES, Budget, Kind, Run, State
from hearth.house.clock import counted
from hearth.house.errors import Conflict, HearthError, NotFound, Refused, explain
from hearth.house.tasks import Tasks
from hearth.recall.words import words_of
from hearth.record.tables import LATEST
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.turns.halt import Halt
from hearth.turns.turns import Turns

MOST_FAILURES, MOST_REPEATS = 3, 3
_TURNS_COMPARED = 6
Driver = Callable[[Run], Awaitable[None]]
"""Carries a run on from what is stored, until it ends or rests."""


class GoingNowhere(HearthError):
    code = "going_nowhere"


@dataclass
class Runs:
    residents: ResidentOperations
    turns: Turns
    budgets: Budgets
    halt: Halt
    drivers: dict[Kind, Driver] = field(default_factory=dict)
    on_ending: list[Callable[[Session, Run], None]] = field(default_factory=list)
    """Called within the transaction that ends a run."""
    tasks: Tasks = field(default_factory=Tasks)

    def of(self, resident: Resident, limit: int, skip: int = 0, **matching: Any) -> list[Run]:
        """The newest first."""
        query = sa.select(Run).filter_by(resident_id=resident.id, **matching).order_by(Run.id.desc())
        with self.residents.database.read() as session:
            return list(session.scalars(query.limit(limit).offset(skip)))

    def in_state(self, state: State) -> list[Run]:
        with self.residents.database.read() as session:
            return list(session.scalars(sa.select(Run).filter_by(state=state)))

    def get(self, number: int, resident: Resident | None = None) -> Run:
        with self.residents.database.read() as session:
            run = session.get(Run, number) if 0 < number < LATEST else None
        if not run or (resident and run.resident_id != resident.id):
            raise NotFound(f"There is no run {number}. See `hearth alone list`.")
        return run

    def running(self, resident: Resident, *kinds: Kind) -> Run | None:
        return next(
            (each for each in self.in_state(State.RUNNING) if each.resident_id == resident.id and each.kind in kinds),
            None,
        )

    def at_work(self) -> list[Run]:
        return [self.get(name) for name in self.tasks.names() if isinstance(name, int)]

    def update(self, run: Run, **values: Any) -> Run:
        with self.residents.database.write() as session:
            session.execute(sa.update(Run).filter_by(id=run.id).values(**values))
        return self.get(run.id)

    def require_possible(self, resident: Resident, kind: Kind) -> None:
        if resident.standing is not Standing.LIVING:
            raise Refused(f"{resident.name} is retired.")
        if not _may(resident, kind):
            remedy = f"`hearth resident set {resident.name} --on {FEATURE_OF[kind]}`"
            raise Refused(f"That is off for {resident.name}. Switch it on under Time alone, or with {remedy}.")
        self.halt.require_off()
        if self.running(resident, kind):
            raise Conflict(f"{TITLES[kind]} is already going on for {resident.name}. Wait for its end, or stop it.")

    def new(
        self, resident: Resident, kind: Kind, budget: Budget, by: str, state: State = State.RUNNING, **more: Any
    ) -> Run:
        if state is State.RUNNING:
            self.require_possible(resident, kind)
        run = Run(
            resident_id=resident.id,
            kind=kind,
            state=state,
            by=by,
            started=self.residents.clock(),
            caps=budget.model_dump(),
            **more,
        )
        with self.residents.database.write() as session:
            session.add(run)
        self.carry_on(run)
        return run

    def carry_on(self, run: Run) -> None:
        if run.state is State.RUNNING:
            self.tasks.start(run.id, self._drive(run))

    def look(self, now: datetime) -> None:
        """Takes up what a restart or a rest left waiting."""
        if self.halt.is_on:
            self.stop_all()
        for run in self.in_state(State.RUNNING):
            if not run.is_resting(now):
                self.carry_on(run)

    def begin_turn(self, run: Run) -> Run:
        """The turn is counted before it is taken."""
        run = self.get(run.id)
        if why := run.overspent():
            raise BudgetSpent(why)
        if run.turns >= run.budget.turns:
            raise BudgetSpent(f"Its budget of {counted(run.budget.turns, 'turn')} is used.")
        return self.update(run, turns=Run.turns + 1, resting_until=None)

    def end_turn(self, run: Run, did: str = "", problem: HearthError | None = None, gave_way: bool = False) -> Run:
        """Raises if the run must end. A turn that gave way to a person is not counted, though its tokens are."""
        self.budgets.pause(run.id)
        if gave_way:
            return self.update(run, turns=Run.turns - 1)
        if problem and problem.code in (BudgetSpent.code, "cap_reached"):
            raise BudgetSpent(str(problem))
        if problem:
            if (run := self.update(run, failures=Run.failures + 1)).failures >= MOST_FAILURES:
                raise GoingNowhere(f"It failed {MOST_FAILURES} times in a row. {problem}")
            return run
        if not did:
            return self.update(run, failures=0)
        without_numbers = " ".join(word for word in words_of(did) if not word.isdecimal())
        digest = hashlib.sha256(without_numbers.encode()).hexdigest()[:12]
        run = self.update(run, failures=0, recent=[*self.get(run.id).recent, digest][-_TURNS_COMPARED:])
        if run.recent.count(digest) >= MOST_REPEATS:
            raise GoingNowhere("It was repeating itself.")
        return run

    def end(self, run: Run, state: State, why: str, account: str | None = None) -> None:
        self.budgets.pause(run.id)
        with self.residents.database.write() as session:
            if (stored := session.get(Run, run.id)) and stored.state is State.RUNNING:
                stored.state, stored.why = state, why
                stored.ended, stored.resting_until = self.residents.clock(), None
                if account is not None:
                    stored.account = account
                for listener in self.on_ending:
                    listener(session, stored)

    def stop(self, run: Run, why: str = "The Steward stopped it.", state: State = State.STOPPED) -> None:
        self.end(run, state, why)
        self.tasks.cancel(run.id)
        for live in self.turns.unfinished(run.resident_id):
            if live.turn.conversation_id == run.occasion_id:
                self.turns.stop(self.residents.roster.get(run.resident_id), live.turn.exchange)

    def stop_all(self) -> None:
        for run in self.in_state(State.RUNNING):
            self.stop(run, state=_when_disallowed(run))

    def follow_change(self, resident: Resident) -> None:
        for run in self.in_state(State.RUNNING):
            if run.resident_id == resident.id and not _may(resident, run.kind):
                self.stop(run, "It was switched off, or they retired.", _when_disallowed(run))

    async def forget(self, _: Resident) -> None:
        """A removed resident's runs have gone from the database, and their work must go too."""
        with self.residents.database.read() as session:
            gone = [name for name in self.tasks.names() if isinstance(name, int) and not session.get(Run, name)]
        for number in gone:
            self.tasks.cancel(number)
            await self.tasks.wait(number)

    async def _drive(self, run: Run) -> None:
        try:
            await self.drivers[run.kind](run)
        except BudgetSpent as error:
            self.end(run, State.SPENT, str(error))
        except Exception as error:  # noqa: BLE001 - the edge of a run
            self.end(run, State.FAILED, str(explain(error)))


def _when_disallowed(run: Run) -> State:
    """A day goes on if it is allowed again before the evening."""
    return State.OVER if run.kind is Kind.DAY else State.STOPPED


def _may(resident: Resident, kind: Kind) -> bool:
    return resident.standing is Standing.LIVING and FEATURE_OF.get(kind) in (None, *resident.features)
