"""Tokens and cost over a stretch of days, by day, model, way in and resident."""

from dataclasses import replace
from datetime import timedelta

from hearth.models.spending import Spent, added_up, spent_by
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

    parts = spent_by(database, ("model", "way_in", "resident_id"), first, whose)

    def by(place: int) -> list[Spent]:
        keys = {each.key[place] for each in parts}
        sums = (added_up(key, (each for each in parts if each.key[place] == key)) for key in sorted(keys))
        return sorted(sums, key=lambda each: -each.tokens)

    daily = {each.key[0]: replace(each, key=each.key[0]) for each in spent_by(database, ("day",), first, whose)}
    return {
        "total": [added_up(None, parts)],
        "day": [daily.get(day, Spent(day)) for day in (first + timedelta(days=number) for number in range(days))],
        "model": by(0),
        "way_in": by(1),
        "resident": [replace(each, key=names.get(each.key, "Someone who has left")) for each in by(2)],
    }
