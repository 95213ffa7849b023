"""Tokens and cost over a stretch of days, by day, model, way in and resident."""

from dataclasses import replace
from datetime import timedelta

from hearth.models.spending import Spent, spent_by, spent_in_all
from hearth.residents.resident import Resident, Standing
from hearth.wellbeing.caps import Caps


def usage(caps: Caps, resident: Resident | None, days: int) -> dict[str, list[Spent]]:
    """Every day is listed, oldest first; in the other lists the heaviest comes first."""
    database, first, whose = (
        caps.residents.database,
        caps.today - timedelta(days=days - 1),
        resident.id if resident else None,
    )
    names = {"": "The house"} | {each.id: each.name for each in caps.residents.roster.all(*Standing)}

    def by(column: str) -> list[Spent]:
        return sorted(spent_by(database, column, first, whose), key=lambda each: -each.tokens)

    daily = {each.key: each for each in by("day")}
    return {
        "total": [spent_in_all(database, first, whose)],
        "day": [daily.get(day, Spent(day)) for day in (first + timedelta(days=number) for number in range(days))],
        "model": by("model"),
        "way_in": by("way_in"),
        "resident": [replace(each, key=names.get(each.key, "Someone who has left")) for each in by("resident_id")],
    }
