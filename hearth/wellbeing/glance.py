"""The house at a glance: how each resident is, with whatever needs the Steward first."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from hearth.house.checks import Finding
from hearth.house.errors import HearthError
from hearth.models.model import Model
from hearth.models.spending import Spending, Spent, spent_by
from hearth.record.tables import Speaker, TurnState
from hearth.residents.resident import Resident, Standing
from hearth.turns.seats import Seats
from hearth.turns.turns import Turns
from hearth.wellbeing.caps import Caps


@dataclass(frozen=True)
class Glance:
    resident: Resident
    state: str
    """resting, replying, queued, alone, needs attention or retired."""
    needs: list[str]
    model: str
    last_talked: datetime | None
    fullness: float | None
    """How much of the window the next prompt takes."""
    last_backup: datetime | None
    this_month: Spent
    in_all: Spent


@dataclass
class Glances:
    turns: Turns
    seats: Seats
    caps: Caps
    last_backup: Callable[[Resident], datetime | None]
    at_work: Callable[[], Collection[str]]
    """The ids of those who are doing something by themselves."""

    def of_everyone(self, findings: Sequence[Finding]) -> list[Glance]:
        database = self.caps.residents.database
        month = spent_by(database, Spending.resident_id, self.caps.today.replace(day=1))
        ever = spent_by(database, Spending.resident_id)
        models = {each.id: each for each in self.caps.residents.catalog.all()}
        glances = [
            self._of(each, models[each.model_id], findings, month.get(each.id, Spent()), ever.get(each.id, Spent()))
            for each in self.turns.roster.all(Standing.LIVING, Standing.RETIRED)
        ]
        return sorted(glances, key=lambda each: (not each.needs, each.state == "retired"))

    def _of(self, resident: Resident, model: Model, findings: Sequence[Finding], month: Spent, ever: Spent) -> Glance:
        fullness = None
        parts = (f"resident {resident.name}", f"model {model.name}", "mind", "Letta", "Postgres")
        needs = [each.detail for each in findings if not each.ok and each.part in parts]
        try:
            footing = self.turns.footings.of(resident)
            main = self.turns.record.conversations.main(resident.id).id
            fullness = min(1, self.seats.weigh(footing, main) / footing.budget)
            footing.require_room()
            self.caps.require_allowance(resident, model)
        except HearthError as error:
            needs.append(str(error))
        if not needs and (failure := self._last_failure(resident)):
            needs.append(f"The last reply failed. {failure}")
        needs = [] if resident.standing is Standing.RETIRED else list(dict.fromkeys(needs))
        last = self.turns.record.last_talked(resident.id)
        return Glance(
            resident,
            self._state(resident, needs),
            needs,
            model.name,
            last,
            fullness,
            self.last_backup(resident),
            month,
            ever,
        )

    def _state(self, resident: Resident, needs: list[str]) -> str:
        if resident.standing is Standing.RETIRED:
            return "retired"
        if lined_up := self.turns.unfinished(resident.id):
            turn = lined_up[0].turn
            return "queued" if turn.state is TurnState.QUEUED else "alone" if turn.background else "replying"
        return "needs attention" if needs else "alone" if resident.id in self.at_work() else "resting"

    def _last_failure(self, resident: Resident) -> str | None:
        turn = self.turns.queue.latest(resident.id)
        exchange = (
            turn
            and turn.state is TurnState.FAILED
            and not turn.background
            and self.turns.record.exchange(turn.conversation_id, turn.exchange)
        )
        if not exchange or not any(
            each.speaker is Speaker.PERSON and not (each.replaced or each.forgotten) for each in exchange.messages
        ):
            return None
        return next((each.text for each in reversed(exchange.messages) if each.speaker is Speaker.NOTICE), "")
