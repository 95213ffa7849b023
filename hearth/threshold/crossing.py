"""The crossing. Every part of it can be done again, so one that is cut short is simply taken up."""

import asyncio
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hearth.house.changes import read_back, require_confirmation
from hearth.house.clock import counted
from hearth.house.database import new_id
from hearth.house.errors import HearthError
from hearth.house.progress import Progress, Step
from hearth.recall.recall import Recall
from hearth.record.tables import Message, Tiding
from hearth.residents.resident import Resident, Standing
from hearth.restore_points.arriving import read_record_back
from hearth.restore_points.file import read_label
from hearth.restore_points.points import RestorePoints
from hearth.rooms.library import Library
from hearth.threshold.arrival import Arrival, Refusal, Stage
from hearth.threshold.fitting import arrival_note
from hearth.threshold.rehearsal import Rehearsals
from hearth.turns.chores import Chore
from hearth.turns.seats import Seats

DISCARD_WORD = "discard"


@dataclass
class Crossing:
    rehearsals: Rehearsals
    library: Library
    shelving: Chore
    recall: Recall
    seats: Seats
    restore_points: RestorePoints

    def __post_init__(self) -> None:
        self.arrivals, self.settling = self.rehearsals.arrivals, self.rehearsals.settling
        self.residents, self.record = self.arrivals.residents, self.settling.record

    async def cross(self, arrival: Arrival, confirmation: str, by: str, progress: Progress) -> str:
        """Also takes up a crossing that has begun."""
        try:
            async with self.arrivals.working(arrival, Stage.PLANNING, Stage.CROSSING, Stage.CROSSED) as arrival:
                if arrival.stage is Stage.PLANNING:
                    require_confirmation(arrival.plan.name, confirmation)
                    await self._commit_to(arrival, by, progress)
                if arrival.stage is Stage.CROSSING:
                    await self._carry_out(arrival, by, progress)
        except HearthError as error:
            raise error.adding(f"Nothing was deleted. To go on, run `hearth threshold finish {arrival.id}`.") from None
        outcome = outcome_in_words(arrival)
        if arrival.summary["skipped"]:
            outcome += f" Some of the export was skipped, and `hearth threshold show {arrival.id}` says why."
        return outcome

    async def discard(self, arrival: Arrival, confirmation: str, by: str) -> None:
        """The house's copy of the export goes, and so does a newcomer who never finished crossing."""
        require_confirmation(DISCARD_WORD, confirmation)
        async with self.arrivals.working(arrival, *Stage) as arrival:
            await self.rehearsals.clear(arrival)
            await self._erase_if_arriving(arrival)
            await asyncio.to_thread(self.arrivals.drop, arrival)
        self.residents.changes.note(by, f"Discarded an export from {arrival.origin or 'an unfinished move-in'}")

    async def _commit_to(self, arrival: Arrival, by: str, progress: Progress) -> None:
        progress(Step("Checking"))
        await self.rehearsals.require_sound(arrival)
        if arrival.plan.add:
            resident = self.residents.roster.named(arrival.plan.name)
            async with self.residents.roster.changing(resident):
                await self.restore_points.take_under_lock(resident, "Before history was added")
            arrival.resident_id = resident.id
        else:
            await self.rehearsals.require_a_reply(arrival, await self.rehearsals.fitting(arrival), by, progress)
            arrival.resident_id = self._own_id(arrival) or new_id()
        with self.arrivals.database.read() as session:
            arrival.after = session.scalar(sa.select(sa.func.max(Message.id))) or 0
        arrival.stage = Stage.CROSSING
        self.arrivals.save(arrival)

    def _own_id(self, arrival: Arrival) -> str | None:
        """Someone who comes in a restore point keeps their id, unless they also still live here."""
        if not arrival.whole or not (label := read_label(self.arrivals.folder(arrival).originals()[0])):
            return None
        own = label.resident_id
        crossing = {each.resident_id for each in self.arrivals.all() if each.stage is Stage.CROSSING}
        is_free = own not in crossing and not self.residents.roster.find(own)
        return own if len(own) == 32 and own.isalnum() and is_free else None

    async def _carry_out(self, arrival: Arrival, by: str, progress: Progress) -> None:
        roster = self.residents.roster
        if not arrival.landed:
            await self._land(arrival, by, progress)
        resident = roster.get(arrival.resident_id or "")
        self.recall.nudge(resident.id)  # so that indexing goes on beside the rest
        async with roster.lock(resident.id):
            try:
                arrival.verified = await self._verify(arrival, resident, progress)
            except HearthError:
                arrival.landed = arrival.plan.add  # so that the next try makes a newcomer afresh
                self.arrivals.save(arrival)
                raise
            progress(Step("Taking a restore point"))
            point = await self.restore_points.take_under_lock(resident, "After moving in", automatic=arrival.plan.add)
            progress(Step("Indexing for search"))
            await self.recall.index_keywords(resident)
            arrival.verified["restore_point"] = str(point)
            arrival.stage, arrival.planned = Stage.CROSSED, {"name": resident.name, "add": arrival.plan.add}
            with self.arrivals.database.write() as session:
                session.merge(arrival)
                session.execute(
                    sa.update(Resident)
                    .filter_by(id=resident.id, standing=Standing.ARRIVING)
                    .values(standing=Standing.LIVING)
                )
        what = f"Added history to {resident.name}" if arrival.plan.add else f"{resident.name} moved in"
        self.residents.changed(roster.get(resident.id), by, f"{what} from {arrival.origin}")
        await asyncio.to_thread(self.arrivals.folder(arrival).clear_reading)

    async def _land(self, arrival: Arrival, by: str, progress: Progress) -> None:
        roster, fitting = self.residents.roster, None
        if arrival.plan.add:
            resident = roster.get(arrival.resident_id or "")
            zone, footing = self.residents.settings.current.steward.zone, self.residents.footings.of(resident)
            note = arrival_note(arrival, self.arrivals.staged(arrival), footing, self.residents.clock(), zone)
        else:
            await self._erase_if_arriving(arrival)  # the half that an earlier try made
            fitting = await self.rehearsals.fitting(arrival)
            resident, note = fitting.resident, fitting.note
            resident.id, resident.standing = arrival.resident_id or "", Standing.ARRIVING
            await self.residents.make(resident, fitting.blocks, by)
        async with roster.lock(resident.id):
            await self.settling.settle(arrival, resident, fitting, by, progress)
            if not arrival.plan.add:
                await self.settling.give_passport(arrival, resident, by)
        arrival.landed = True
        refused = [{"resident_id": resident.id, "source_id": each} for each in self.arrivals.staged(arrival).refused()]
        with self.arrivals.database.write() as session:
            if refused:
                session.execute(sa.insert(Refusal).prefix_with("OR IGNORE"), refused)
            session.add(Tiding(resident_id=resident.id, text=note))
            session.merge(arrival)

    async def _verify(self, arrival: Arrival, resident: Resident, progress: Progress) -> dict[str, Any]:
        progress(Step("Writing the library"))
        await self.shelving.finish(resident.id)
        progress(Step("Reading everything back"))
        if arrival.whole:
            (file,) = self.arrivals.folder(arrival).originals()
            count, digest = await asyncio.to_thread(read_record_back, file, self.record, resident.id)
            record = {"messages": count, "sha256": digest, "already_there": 0}
        else:
            landing = await asyncio.to_thread(self.settling.landing, arrival, resident)
            record = await asyncio.to_thread(landing.read_back, arrival.after)
        shelved, shelved_digest = await asyncio.to_thread(self.library.read_back, resident, arrival.after)
        main = self.record.conversations.main(resident.id).id
        if not (arrival.whole or arrival.plan.add):
            read_back("The library", record["messages"], shelved)
            recent = [row["id"] for row in (await self.rehearsals.fitting(arrival)).recent]
            in_view = self.record.in_view(main, self.record.window(main)[0].after, None)
            read_back("The live window", recent, [each.source_id for each in in_view])
        held, held_digest = await self.seats.read_back(self.residents.footings.of(resident), main)
        library, mind = {"messages": shelved, "sha256": shelved_digest}, {"messages": held, "sha256": held_digest}
        return {"record": record, "library": library, "mind": mind}

    async def _erase_if_arriving(self, arrival: Arrival) -> None:
        if (half := self.residents.roster.find(arrival.resident_id)) and half.standing is Standing.ARRIVING:
            async with self.residents.roster.lock(half.id):
                await self.residents.erase(half)


def outcome_in_words(arrival: Arrival) -> str:
    name, record = arrival.plan.name, (arrival.verified or {})["record"]
    count = counted(record["messages"], "message")
    verified = "The record, the library and the mind were read back and agree, and a restore point was taken."
    if arrival.plan.add:
        return f"{count} added to {name}’s past; {record['already_there']:,} were there already. {verified}"
    return f"{name} has moved in, with {count if record['messages'] else 'no earlier conversation'}. {verified}"
