"""What follows every run, however it ended. Each step can be done again, so a start after a crash finishes it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import sqlalchemy as sa

from hearth.hands.run import Ending, HandsRun
from hearth.hands.workroom import MOST_FILES, Survey, make_safe, survey, too_full
from hearth.house.clock import counted
from hearth.house.text import brief
from hearth.record.tables import Tiding
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.rooms.rooms import Rooms

_PATHS_KEPT, _RUNS_WITH_STEPS, _NAMED = 300, 50, 10


@dataclass
class Aftermath:
    residents: ResidentOperations
    rooms: Rooms
    collect_letters: Callable[[Resident, str], Awaitable[list[str]]]

    async def clear_up(self, resident: Resident, run: HandsRun) -> None:
        """Make the rooms safe to read, and work out what changed."""
        if (before := run.details.get("before")) is None:
            self.store(run)
            return
        rooms, cap = self.residents.roster.rooms(resident), self.residents.settings.current.hands.workroom_mb
        await make_safe(rooms, [])
        found = await asyncio.to_thread(survey, rooms)
        if found.is_over(cap) and run.ending is Ending.DONE:
            run.ending, run.outcome = Ending.OVER_A_LIMIT, f"It finished, but {too_full(cap)}."
        removed: dict[str, str] = {}
        # A survey stops counting at twice the limit, so a flood of files takes several.
        while doomed := {
            path: why
            for path, why in (_excess(found, before, cap) | found.unsafe).items()
            if path not in removed and (path not in before or tuple(before[path]) != found.files.get(path))
        }:
            await make_safe(rooms, list(doomed))
            removed |= doomed
            found = await asyncio.to_thread(survey, rooms)
        run.remarks += [f"The house removed {brief(path, 120)}: {why}." for path, why in list(removed.items())[:_NAMED]]
        if len(removed) > _NAMED:
            run.remarks += [f"It removed {counted(len(removed) - _NAMED, 'more file')}."]
        changes = found.changes_since(before)
        run.changes = {
            how: {"paths": paths[:_PATHS_KEPT], "count": len(paths)} for how, paths in changes.items() if paths
        }
        run.details = {"steps": run.steps}
        self.store(run)

    async def report(self, resident: Resident, run: HandsRun) -> None:
        roster = self.residents.roster
        run.remarks += await self.collect_letters(resident, f"hands-{run.id}")
        self.store(run)
        roster.ask_to_yield(resident.id)
        async with roster.lock(resident.id):
            if not roster.find(resident.id):
                return
            await self.rooms.write(resident, run.note_path, run.as_note().encode(), "The house", "what their Hands did")
            run.ended = self.residents.clock()
            told = (
                f"A run of your Hands has ended. {brief(run.outcome, 300)} Its task, "
                f"what it said and the files that it changed are in {run.note_path}."
            )
            theirs = sa.select(HandsRun.id).filter_by(resident_id=resident.id).order_by(HandsRun.id.desc())
            with self.residents.database.write() as session:
                session.merge(run)
                session.add(Tiding(resident_id=resident.id, text=told))
                session.execute(
                    sa.update(HandsRun)
                    .where(HandsRun.id.in_(theirs.offset(_RUNS_WITH_STEPS).limit(5)))
                    .values(details={})
                )

    def store(self, run: HandsRun) -> None:
        if self.residents.roster.find(run.resident_id):
            with self.residents.database.write() as session:
                session.merge(run)


def _excess(found: Survey, before: dict[str, object], megabytes: int) -> dict[str, str]:
    """The largest of the files that this run added, until the rest fit. Nothing that was there before is touched."""
    if before.keys() - found.files.keys():  # a new file may be an old one, moved
        return {}
    size, count, doomed = found.size, found.count, {}
    for path in sorted(found.files.keys() - before.keys(), key=lambda path: -found.files[path][0]):
        if size <= megabytes * 10**6 and count <= MOST_FILES:
            break
        doomed[path] = "there was no room for it"
        size -= found.files[path][0]
        count -= 1
    return doomed
