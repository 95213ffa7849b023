"""The health of the house: quick checks at any time, and a thorough one after every start."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from hearth.house.checks import Check, Finding, run_checks
from hearth.house.errors import HearthError, explain
from hearth.residents.furnishing import ROOMS
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.turns.repair import Repair

_HOUSE = "The house"


@dataclass
class Health:
    residents: ResidentOperations
    repair: Repair
    checks: list[Check]
    refill_mailbox: Callable[[Resident], Awaitable[None]]
    findings: list[Finding] = field(default_factory=list)
    """What the last look found, so that a page need not wait for a model that does not answer."""
    inspected: datetime | None = None
    _thorough: dict[str, Finding] = field(default_factory=dict)
    _inspecting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def look(self, thoroughly: bool = False) -> list[Finding]:
        """What is broken comes first. Whatever the thorough check found wrong is looked at again."""
        async with self._inspecting:
            if (thoroughly := thoroughly or not self.inspected) or not self._thorough["database"].ok:
                self._thorough["database"] = await asyncio.to_thread(self._inspect_database)
            living = self.residents.roster.all()
            for resident in living:
                if thoroughly or not self._thorough.get(resident.id, Finding("", True, "")).ok:
                    self._thorough[resident.id] = await self._inspect(resident)
            if thoroughly:
                self.inspected = self.residents.clock()
        found = {each.part: each for each in (*await run_checks(self.checks), self._thorough["database"])}
        for resident in living:
            if (deep := self._thorough.get(resident.id)) and found.get(part := f"resident {resident.name}", deep).ok:
                quick = found.get(part, deep).detail.removeprefix("Ready.")
                found[part] = Finding(part, deep.ok, f"{quick} {deep.detail}".strip(), deep.remedy)
        self.findings = sorted(found.values(), key=lambda finding: finding.ok)
        return self.findings

    def _inspect_database(self) -> Finding:
        try:
            with self.residents.database.engine.connect() as connection:
                verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        except Exception as error:  # noqa: BLE001 - a damaged file can fail in any way
            verdict = explain(error)
        if verdict == "ok":
            return Finding("database", True, "Every page of it is sound.")
        return Finding("database", False, f"hearth.db is damaged: {verdict}", "Stop the house, and restore a backup.")

    async def _inspect(self, resident: Resident) -> Finding:
        part, roster = f"resident {resident.name}", self.residents.roster
        repairs, compared = list[str](), ""
        try:
            async with roster.changing(resident, interrupting=False) as resident:  # or a call would be paid for twice
                repairs = await self._mend_rooms(resident)
                await roster.memory(resident).repository.git("fsck", "--connectivity-only", "--no-dangling")
                if await self.repair.mind.is_ready():
                    with roster.in_the_background(resident.id):
                        main = self.repair.record.conversations.main(resident.id).id
                        await self.repair.seats.read_back(self.residents.footings.of(resident), main)
                        compared = "Their mind matched their record and Memory at the last thorough check."
        except HearthError as error:
            if error.status == 409:  # they are replying, which says enough
                return Finding(part, True, "")
            remedy = "Return them to a restore point, or mend it and run `hearth check` again."
            return Finding(part, False, " ".join([*repairs, str(error)]), remedy)
        return Finding(part, True, " ".join([*repairs, compared]).strip())

    async def _mend_rooms(self, resident: Resident) -> list[str]:
        """Only what can lose nothing: a missing room is made again, and a missing block comes back from its history."""
        rooms, memory = self.residents.roster.rooms(resident), self.residents.roster.memory(resident)
        repairs = []
        for room in (room for room in ROOMS[1:] if rooms.exists() and not (rooms / room).exists()):
            (rooms / room).mkdir()
            if room == "mailbox":
                await self.refill_mailbox(resident)
            holding = "with their letters" if room == "mailbox" else "empty"
            repairs.append(f"Their {room} was missing, and was made again, {holding}.")
        with suppress(HearthError):  # what cannot be mended is reported by the rest of the check
            repairs += [
                f"{path} was missing, and was put back from its history." for path in await memory.put_back_blocks()
            ]
        for repair in repairs:
            self.residents.changed(resident, _HOUSE, repair)
        return repairs
