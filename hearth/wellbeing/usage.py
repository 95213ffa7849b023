"""Tokens and cost over a stretch of days, by day, model, way in and resident."""

from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from hearth.models.spending import Spending, Spent, spent_by, spent_in_all
from hearth.residents.resident import Resident, Standing
from hearth.wellbeing.caps import Caps

_GONE = "gone"


def usage(caps: Caps, resident: Resident | None, days: int) -> dict[str, list[Spent]]:
    """Every day is listed, oldest first; in the other lists the heaviest comes first."""
    database, whose = caps.residents.database, resident.id if resident else None
    first = caps.today - timedelta(days=days - 1)
    names = {"": "The house", _GONE: "Rehearsals, and those who have left"}
    names |= {each.id: each.name for each in caps.residents.roster.all(Standing.LIVING, Standing.RETIRED)}
    payer = sa.case((Spending.resident_id.in_(names), Spending.resident_id), else_=_GONE)

    def by(column: sa.SQLColumnExpression[str]) -> list[Spent]:
        return sorted(spent_by(database, column, first, whose).values(), key=lambda each: -each.tokens)

    daily = spent_by(database, Spending.day, first, whose)
    return {
        "total": [spent_in_all(database, first, whose)],
        "day": [daily.get(day, Spent(day)) for day in (first + timedelta(days=number) for number in range(days))],
        "model": by(Spending.model),
        "way_in": by(Spending.way_in),
        "resident": [replace(each, key=names[each.key]) for each in by(payer)],
    }
