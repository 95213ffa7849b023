"""The gateway's check on every call that belongs to a run: its own steps, its summaries and its Hands."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import sqlalchemy as sa

from hearth.alone.run import Run, State, run_for
from hearth.house.database import Database
from hearth.house.errors import Conflict, HearthError, TooOften
from hearth.models.gateway import Permit

_LOOK_EVERY = 0.05


class BudgetSpent(TooOften):
    code = "budget_spent"


@dataclass
class Budgets:
    database: Database
    _in_flight: defaultdict[int, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    """For each run, the most that each call in flight could still use."""
    _held: set[int] = field(default_factory=set)
    _working_since: dict[int, float] = field(default_factory=dict)
    """By a timer that no change of the clock can move."""

    @asynccontextmanager
    async def keep(self, permit: Permit, prompt_tokens: int) -> AsyncIterator[None]:
        """The prompt is charged before the call, so that one which a kill cuts short is not free."""
        if not (run := self._run_of(permit)):
            yield
            return
        model, number = permit.model, run.id
        largest = (2 * prompt_tokens, model.reply_tokens(permit.tuning))
        worst = (sum(largest), model.cost_of(largest))
        # Calls go side by side only while the budget would bear all of them at their worst.
        while run and self._in_flight[number] and run.overspent(*self._at_worst(number, worst)):
            await asyncio.sleep(_LOOK_EVERY)
            run = self._run_of(permit)
        self._charge(number)
        self._require_allowance(self._run_of(permit), permit)
        advance = (prompt_tokens, 0)
        self._charge(number, prompt_tokens, model.cost_of(advance))
        self._in_flight[number].append(worst)
        self._working_since[number] = time.monotonic()
        try:
            yield
        finally:
            self._in_flight[number].remove(worst)
            used = permit.used or advance
            self._charge(number, sum(used) - prompt_tokens, model.cost_of(used) - model.cost_of(advance))
            if permit.purpose == "summary":
                self.pause(number)

    @contextmanager
    def holding(self, occasion_id: str | None) -> Iterator[Callable[[], HearthError | None]]:
        """Around Hands. If a run began them, its time counts throughout. Yields what says when they must end.

        Tokens and money are left to the check before each call, since a call in flight is charged by estimate.
        """

        def objection() -> HearthError | None:
            if not run:
                return None
            self._charge(run.id)
            if not (now := run_for(self.database, occasion_id)) or now.state is State.STOPPED:
                return Conflict("The run that began it was stopped.")
            return BudgetSpent(why) if (why := now.overtime()) else None

        if run := run_for(self.database, occasion_id):
            self._held.add(run.id)
            self._working_since.setdefault(run.id, time.monotonic())
        try:
            yield objection
        finally:
            if run:
                self._held.discard(run.id)
                self.pause(run.id)

    def pause(self, number: int) -> None:
        """Time counts from a turn's first call to its end, and not while a run rests or waits."""
        self._charge(number)
        if not self._in_flight[number] and number not in self._held:
            self._working_since.pop(number, None)
            del self._in_flight[number]

    def _require_allowance(self, run: Run | None, permit: Permit) -> None:
        outlives_it = run and permit.purpose == "hands" and run.state is not State.STOPPED
        if not run or (run.state is not State.RUNNING and not outlives_it):
            raise BudgetSpent("The run has ended.")
        if why := run.overspent():
            raise BudgetSpent(why)

    def _at_worst(self, number: int, this: tuple[int, float]) -> tuple[int, float]:
        calls = [*self._in_flight[number], this]
        return sum(tokens for tokens, _ in calls), sum(cost for _, cost in calls)

    def _run_of(self, permit: Permit) -> Run | None:
        is_budgeted = permit.autonomous or permit.purpose == "summary"
        return run_for(self.database, permit.occasion_id) if is_budgeted else None

    def _charge(self, number: int, tokens: int = 0, cost: float = 0) -> None:
        seconds = 0.0
        if since := self._working_since.get(number):
            self._working_since[number] = time.monotonic()
            seconds = self._working_since[number] - since
        if tokens or cost or seconds:
            with self.database.write() as session:
                session.execute(
                    sa.update(Run)
                    .filter_by(id=number)
                    .values(tokens=Run.tokens + tokens, cost=Run.cost + cost, seconds=Run.seconds + seconds)
                )
