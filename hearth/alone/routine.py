"""What the Steward has settled about one resident's time alone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from sqlalchemy.orm import Mapped, mapped_column

from hearth.alone.run import USUAL_BUDGETS, Budget, BudgetChange, Kind, Run, State
from hearth.house.changes import read_back
from hearth.house.database import Table, new_id
from hearth.house.errors import Invalid, NotFound, TooLarge
from hearth.house.validation import Hour, as_typed
from hearth.models.model import Model
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MOST_APPOINTMENTS, LONGEST_PLAN = 8, 4000
_GROUPS = {"daily": WEEKDAYS, "weekdays": WEEKDAYS[:5], "weekends": WEEKDAYS[5:]}


def _weekdays(typed: object) -> list[str]:
    words = (" ".join(map(str, typed)) if isinstance(typed, list) else str(typed)).casefold().replace(",", " ").split()
    chosen: set[str] = set()
    for word in words or ["daily"]:
        if not (days := _GROUPS.get(word) or [day for day in WEEKDAYS if len(word) > 2 and f"{day}s".startswith(word)]):
            raise ValueError(f"{word!r} is not a day of the week, nor daily, weekdays or weekends")
        chosen.update(days)
    return [day for day in WEEKDAYS if day in chosen]


class NewAppointment(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    plan: str = Field(min_length=1, max_length=LONGEST_PLAN)
    hour: Hour
    days: Annotated[list[str], BeforeValidator(_weekdays)] = list(WEEKDAYS)


class Appointment(NewAppointment):
    id: str
    made: datetime


class RoutineChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    wakes: Hour | None = None
    sleeps: Hour | None = None
    model: str | None = None
    """For sleeptime, settling in and tidying. Empty or "default" for their own."""


class Routine(Table, kw_only=True):
    __tablename__ = "routines"

    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), primary_key=True)
    wakes: Mapped[int] = mapped_column(default=8)
    sleeps: Mapped[int] = mapped_column(default=22)
    model_id: Mapped[str | None] = mapped_column(sa.ForeignKey("models.id", ondelete="RESTRICT"), default=None)
    budgets: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    appointments: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)

    def budget(self, kind: Kind) -> Budget:
        return Budget(**self.budgets[kind]) if kind in self.budgets else USUAL_BUDGETS[kind]

    @property
    def schedule(self) -> list[Appointment]:
        return [Appointment(**each) for each in self.appointments.values()]


@dataclass
class Routines:
    residents: ResidentOperations

    def of(self, resident: Resident) -> Routine:
        with self.residents.database.read() as session:
            return session.get(Routine, resident.id) or Routine(resident_id=resident.id)

    def reading_model(self, resident: Resident) -> Model:
        return self.residents.catalog.get(self.of(resident).model_id or resident.model_id)

    def described(self, routine: Routine) -> dict[str, Any]:
        return {
            "wakes": routine.wakes,
            "sleeps": routine.sleeps,
            "model": routine.model_id and self.residents.catalog.get(routine.model_id).name,
            **{kind.value: routine.budget(kind).model_dump() for kind in USUAL_BUDGETS},
            "schedule": [each.model_dump(exclude={"made"}) for each in routine.schedule],
        }

    def change(self, resident: Resident, change: RoutineChange, by: str) -> None:
        routine = self.of(resident)
        routine.wakes = routine.wakes if change.wakes is None else change.wakes
        routine.sleeps = routine.sleeps if change.sleeps is None else change.sleeps
        if change.model is not None:
            routine.model_id = self.residents.catalog.named(change.model).id if as_typed(change.model) else None
        self._save(resident, routine, by)

    def set_budget(self, resident: Resident, kind: Kind, change: BudgetChange, by: str) -> None:
        """A lower cap holds at once, and a higher one from the next run."""
        if kind not in USUAL_BUDGETS:
            raise Invalid("Settling in takes its budget from its estimate.")
        routine = self.of(resident)
        before, after = routine.budget(kind).model_dump(), routine.budget(kind).changed(change).model_dump()
        routine.budgets = routine.budgets | {kind.value: after}
        self._save(resident, routine, by)
        under_way = sa.select(Run).filter_by(resident_id=resident.id, kind=kind, state=State.RUNNING)
        with self.residents.database.write() as session:
            for run in session.scalars(under_way):
                run.caps = run.caps | {
                    name: min(cap, run.caps[name]) for name, cap in after.items() if cap < before[name]
                }

    def add_appointment(self, resident: Resident, new: NewAppointment, by: str) -> None:
        if len((routine := self.of(resident)).appointments) >= MOST_APPOINTMENTS:
            raise TooLarge(f"A resident can have {MOST_APPOINTMENTS} sessions on their schedule.")
        appointment = Appointment(**new.model_dump(), id=new_id()[:6], made=self.residents.clock())
        routine.appointments = routine.appointments | {appointment.id: appointment.model_dump(mode="json")}
        self._save(resident, routine, by)

    def remove_appointment(self, resident: Resident, key: str, by: str) -> None:
        if key not in (routine := self.of(resident)).appointments:
            raise NotFound(f"There is nothing called {key!r} on their schedule. See `hearth alone show`.")
        routine.appointments = {each: appointment for each, appointment in routine.appointments.items() if each != key}
        self._save(resident, routine, by)

    def _save(self, resident: Resident, routine: Routine, by: str) -> None:
        """It is no change to the resident, and a lower budget must not wait for a reply to end."""
        before, after = self.described(self.of(resident)), self.described(routine)
        if before != after:
            with self.residents.database.write() as session:
                session.merge(routine)
            read_back("Their routine", after, self.described(self.of(resident)))
            self.residents.changes.note(by, f"Changed {resident.name}’s time alone", resident.id, before, after)
