"""Making a resident from a plan and putting their history in. A test copy and the real one are made alike."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hearth.house.changes import read_back
from hearth.house.errors import Invalid
from hearth.house.progress import Progress, Step
from hearth.record.record import Record
from hearth.residents.operations import Adjustment, ResidentOperations
from hearth.residents.resident import COLOURS, Resident, Standing
from hearth.restore_points.arriving import unpack_record, unpack_rooms
from hearth.restore_points.file import verify
from hearth.restore_points.passport_part import judge_point
from hearth.restore_points.points import Luggage
from hearth.threshold.arrival import Arrival
from hearth.threshold.arrivals import Arrivals
from hearth.threshold.belongings import put_in_memory
from hearth.threshold.fitting import SHARE_IN_VIEW, Fitting
from hearth.threshold.landing import Landing
from hearth.threshold.windows import narrow_windows


@dataclass
class Settling:
    arrivals: Arrivals
    residents: ResidentOperations
    record: Record
    luggage: list[Luggage]

    def landing(self, arrival: Arrival, resident: Resident, fitting: Fitting | None = None) -> Landing:
        steward, rooms = self.residents.settings.current.steward.name, self.residents.roster.files(resident)
        recent = {row["number"] for row in fitting.recent} if fitting else set()
        return Landing(
            self.arrivals.database, self.record, self.arrivals.staged(arrival), resident, steward, rooms, recent
        )

    async def settle(
        self,
        arrival: Arrival,
        resident: Resident,
        fitting: Fitting | None,
        by: str,
        progress: Progress,
        briefly: bool = False,
    ) -> None:
        """The caller holds the resident's lock. `briefly` leaves out the history that is not in view."""
        if arrival.whole:
            await self._unpack(arrival, resident, by, progress)
        else:
            await self._bring(arrival, resident, fitting, by, progress, briefly)
        tokens = int(self.residents.footings.of(resident).room * (SHARE_IN_VIEW + 0.1))
        await asyncio.to_thread(narrow_windows, self.arrivals.database, self.record, resident.id, tokens, arrival.whole)

    async def give_passport(self, arrival: Arrival, resident: Resident, by: str) -> None:
        """Nobody is turned away for their papers. If those do not hold, a new passport says so in its first step."""
        brought, fault, origin = None, "", f"Moved in from {arrival.origin}."
        if arrival.whole:
            (file,) = self.arrivals.folder(arrival).originals()
            try:
                brought, verdict = await asyncio.to_thread(lambda: judge_point(file, verify(file)))
                fault = " ".join(verdict.problems[:3])
            except Invalid as error:
                fault = str(error)
            origin += f" Their past could not be vouched for. {fault}" if fault else " Their passport held."
        self.residents.passports.issue(resident, "steward", by, origin, brought, fault)

    async def _bring(
        self, arrival: Arrival, resident: Resident, fitting: Fitting | None, by: str, progress: Progress, briefly: bool
    ) -> None:
        staged, memory = self.arrivals.staged(arrival), self.residents.roster.memory(resident)
        progress(Step("Putting their belongings in Memory"))
        async with memory.commit(by, f"Bring memories from {arrival.origin}"):
            zone, pinned = self.residents.settings.current.steward.zone, fitting.pinned if fitting else {}
            await asyncio.to_thread(put_in_memory, staged, pinned, memory.files, zone)
        landing = await asyncio.to_thread(self.landing, arrival, resident, fitting)
        batches = iter([fitting.recent]) if briefly and fitting else staged.batches()
        done, total = 0, max(1, staged.overview()["chosen"]["messages"])
        # A batch at a time, so that the others in the house get their turn at the database.
        while batch := await asyncio.to_thread(next, batches, None):
            await asyncio.to_thread(landing.write, batch)
            done += len(batch)
            progress(Step("Writing the record", done / total))

    async def _unpack(self, arrival: Arrival, resident: Resident, by: str, progress: Progress) -> None:
        (file,) = self.arrivals.folder(arrival).originals()
        memory = self.residents.roster.memory(resident)
        progress(Step("Unpacking the restore point"))
        manifest = await asyncio.to_thread(verify, file)
        await unpack_rooms(file, manifest, self.residents.roster.rooms(resident), self.arrivals.home.scratch)
        await asyncio.to_thread(unpack_record, file, self.arrivals.database, self.record, resident.id)
        if resident.standing is not Standing.TEST_COPY:
            for each in self.luggage:
                await each.unpack(file, manifest.resident_id, resident)
        async with memory.commit(by, "Rewrite the identity blocks on moving in"):
            for label in filter(arrival.planned.get, ("persona", "human")):
                memory.write(memory.revised(label, arrival.planned[label], stretch=True))
        self._adopt_settings(arrival, resident, manifest.settings)

    def _adopt_settings(self, arrival: Arrival, resident: Resident, settings: Mapping[str, Any]) -> None:
        """Powers start off for every arrival, and the other house's models are not this one's."""
        kept = {name: settings.get(name) for name in ("effort", "reply_tokens")}
        colour = settings["colour"] if not arrival.plan.colour and settings.get("colour") in COLOURS else None
        self.residents.apply(Adjustment(**kept, colour=colour), resident)
        resident.tools = {str(name): False for name, on in dict(settings.get("tools") or {}).items() if not on}
        voice, portrait = settings.get("voice"), settings.get("portrait")
        # Another house's speech server could share its name with a hosted one here.
        resident.voice = str(voice) if voice and "/" not in str(voice) else None
        resident.portrait = str(portrait) if portrait else None
        self.residents.footings.of(resident).require_room()
        with self.arrivals.database.write() as session:
            session.merge(resident)
        read_back(f"{resident.name}’s settings", resident, self.residents.roster.get(resident.id))
