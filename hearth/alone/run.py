"""An autonomous run, its budget, and what it has used. All of it is stored, so a restart resets nothing."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.clock import counted
from hearth.house.database import Database, Table, new_id
from hearth.house.validation import Count, Money, as_typed


class Kind(StrEnum):
    SESSION = "session"
    DAY = "day"
    SLEEPTIME = "sleeptime"
    SETTLING = "settling"
    TIDYING = "tidying"


FEATURE_OF = {Kind.SESSION: "sessions", Kind.DAY: "living-days", Kind.SLEEPTIME: "sleeptime"}
TITLES = {
    Kind.SESSION: "A session",
    Kind.DAY: "A living day",
    Kind.SLEEPTIME: "Sleeptime",
    Kind.SETTLING: "Settling in",
    Kind.TIDYING: "Tidying",
}


class State(StrEnum):
    PROPOSED = "proposed"
    DECLINED = "declined"
    RUNNING = "running"
    DONE = "done"
    OVER = "over"
    """A day that was broken off, and goes on if its waking hours come again."""
    SPENT = "spent"
    STOPPED = "stopped"
    FAILED = "failed"


class Budget(BaseModel):
    model_config = ConfigDict(frozen=True)

    turns: int
    tokens: int
    minutes: float
    cost: float
    """It counts only where the model has a price."""

    def changed(self, change: "BudgetChange") -> "Budget":
        return self.model_copy(update=change.model_dump(include=set(Budget.model_fields), exclude_none=True))


class BudgetChange(BaseModel):
    """What is not given stays as it is. No cap can be lifted altogether."""

    model_config = ConfigDict(extra="forbid")

    turns: Annotated[Annotated[int, Field(ge=1, le=100_000)] | None, BeforeValidator(as_typed)] = None
    tokens: Count = None
    minutes: Annotated[Annotated[float, Field(gt=0, le=10**6)] | None, BeforeValidator(as_typed)] = None
    cost: Money = None


USUAL_BUDGETS = {
    Kind.SESSION: Budget(turns=10, tokens=300_000, minutes=30, cost=1),
    Kind.DAY: Budget(turns=24, tokens=600_000, minutes=120, cost=2),
    Kind.SLEEPTIME: Budget(turns=4, tokens=200_000, minutes=20, cost=0.5),
    Kind.TIDYING: Budget(turns=8, tokens=600_000, minutes=60, cost=2),
}


class Run(Table, kw_only=True):
    __tablename__ = "runs"
    __table_args__ = (
        sa.Index("ix_runs_key", "resident_id", "key", unique=True),
        sa.Index("ix_runs_kind", "resident_id", "kind"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"))
    occasion_id: Mapped[str] = mapped_column(unique=True, default_factory=new_id)
    """What its permits name. For a session or a day, it is also the id of its conversation."""
    kind: Mapped[Kind]
    state: Mapped[State] = mapped_column(index=True)
    key: Mapped[str | None] = mapped_column(default=None)
    """The date or appointment that it is for, of which there is only ever one run."""
    by: Mapped[str]
    started: Mapped[datetime]
    ended: Mapped[datetime | None] = mapped_column(default=None)
    caps: Mapped[dict[str, Any]]
    turns: Mapped[int] = mapped_column(default=0)
    tokens: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    cost: Mapped[float] = mapped_column(default=0.0)
    resting_until: Mapped[datetime | None] = mapped_column(default=None)
    failures: Mapped[int] = mapped_column(default=0)
    """In a row."""
    recent: Mapped[list[str]] = mapped_column(default_factory=list)
    """A digest of each of the last few turns."""
    finishing: Mapped[bool] = mapped_column(default=False)
    plan: Mapped[str] = mapped_column(default="")
    why: Mapped[str] = mapped_column(default="")
    """Why it ended, in the house's words."""
    account: Mapped[str] = mapped_column(default="")

    @property
    def budget(self) -> Budget:
        return Budget(**self.caps)

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    @property
    def is_talk(self) -> bool:
        return self.kind in (Kind.SESSION, Kind.DAY)

    def overspent(self, more_tokens: int = 0, more_cost: float = 0) -> str | None:
        budget = self.budget
        if self.tokens + more_tokens >= budget.tokens:
            return f"Its budget of {counted(budget.tokens, 'token')} is used."
        if self.cost + more_cost >= budget.cost and self.cost + more_cost:
            return "Its budget of money is used."
        return self.overtime()

    def overtime(self) -> str | None:
        minutes = self.budget.minutes
        return f"Its budget of {minutes:g} minutes is used." if self.seconds >= minutes * 60 else None

    def is_resting(self, now: datetime) -> bool:
        return bool(self.resting_until and self.resting_until > now)

    def what_is_left(self, currency: str) -> str:
        budget = self.budget
        left = [counted(budget.turns - self.turns, "turn"), counted(max(0, budget.tokens - self.tokens), "token")]
        left.append(f"{counted(max(0, round(budget.minutes - self.seconds / 60)), 'minute')} of work")
        if self.cost:
            left.append(f"{currency}{max(0, budget.cost - self.cost):.2f}")
        return ", ".join(left)


def run_for(database: Database, occasion_id: str | None) -> Run | None:
    with database.read() as session:
        return session.scalar(sa.select(Run).filter_by(occasion_id=occasion_id))
