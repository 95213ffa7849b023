"""What has been used and what it cost, summed by day so that no question about it grows with the number of calls."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from hearth.house.database import Database, Table
from hearth.models.model import Model

_MILLION = 10**6


class Spending(Table, kw_only=True):
    __tablename__ = "spending"
    day: Mapped[date] = mapped_column(primary_key=True)
    """In the Steward's time zone."""
    resident_id: Mapped[str] = mapped_column(primary_key=True)
    """Empty for the house's own calls. It outlives the resident, since the money was still spent."""
    model: Mapped[str] = mapped_column(primary_key=True)
    way_in: Mapped[str] = mapped_column(primary_key=True)
    calls: Mapped[int]
    input_tokens: Mapped[int]
    output_tokens: Mapped[int]
    cost: Mapped[float]
    unpriced_input: Mapped[int]
    unpriced_output: Mapped[int]
    # It holds every sum, so that years of them are added up without visiting the table.
    __table_args__ = (
        sa.Index(
            "spending_by_resident",
            "resident_id",
            "day",
            "calls",
            "input_tokens",
            "output_tokens",
            "cost",
            "unpriced_input",
            "unpriced_output",
        ),
    )


@dataclass(frozen=True)
class Spent:
    key: Any = None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    priced: float = 0.0
    unpriced_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """None unless every token has a price."""
        return None if self.unpriced_tokens else self.priced

    def in_money(self, currency: str) -> str:
        known = f"{currency}{self.priced:,.2f}" if not 0 < self.priced < 0.005 else f"under {currency}0.01"
        if self.unpriced_tokens:
            return f"{known} + unknown" if self.priced else "unknown"
        return known if self.calls else "nothing yet"


def add_spending(session: Session, key: tuple[date, str, Model, str], used: tuple[int, int]) -> None:
    day, resident_id, model, way_in = key
    unpriced = used if model.prices is None else (0, 0)
    sums = {"calls": 1, "input_tokens": used[0], "output_tokens": used[1]}
    sums |= {"unpriced_input": unpriced[0], "unpriced_output": unpriced[1]}
    cost = model.cost_of(used)
    row = insert(Spending).values(day=day, resident_id=resident_id, model=model.name, way_in=way_in, cost=cost, **sums)
    added = {name: getattr(Spending, name) + row.excluded[name] for name in (*sums, "cost")}
    session.execute(row.on_conflict_do_update(set_=added))


def price_the_past(session: Session, model: Model) -> None:
    """What was used before the model had a price gets this one. What already had one keeps it."""
    if model.prices:
        cost = (Spending.unpriced_input * model.prices[0] + Spending.unpriced_output * model.prices[1]) / _MILLION
        priced = {"cost": Spending.cost + cost, "unpriced_input": 0, "unpriced_output": 0}
        session.execute(sa.update(Spending).filter_by(model=model.name).values(**priced))


def spent_by(
    database: Database, column: sa.SQLColumnExpression[Any], since: date = date.min, resident_id: str | None = None
) -> dict[Any, Spent]:
    """For each value of one of `Spending`'s columns."""
    query = _sums(since, resident_id).add_columns(column).group_by(column)
    return {row[-1]: Spent(row[-1], *row[:-1]) for row in database.rows(query)}


def spent_in_all(database: Database, since: date = date.min, resident_id: str | None = None) -> Spent:
    (sums,) = database.rows(_sums(since, resident_id))
    return Spent(None, *sums) if sums[0] else Spent()


def _sums(since: date, resident_id: str | None) -> sa.Select[*tuple[Any, ...]]:
    summed = (Spending.calls, Spending.input_tokens, Spending.output_tokens, Spending.cost)
    query = sa.select(*map(sa.func.sum, (*summed, Spending.unpriced_input + Spending.unpriced_output)))
    query = query.where(Spending.day >= since)
    return query.where(Spending.resident_id == resident_id) if resident_id else query
