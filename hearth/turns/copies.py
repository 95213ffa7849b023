"""Test copies: residents who exist only to be talked with for a while, and leave nothing behind."""

import shutil
from dataclasses import dataclass

from hearth.house.errors import Conflict
from hearth.house.paths import TEST_COPY_FOLDER, Home
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.turns.turns import Incoming, Turns


@dataclass
class Copies:
    home: Home
    residents: ResidentOperations
    turns: Turns

    async def ask(self, copy: Resident, text: str) -> str:
        incoming = Incoming(text, self.residents.settings.current.steward.name, "rehearsal")
        turn = self.turns.take(copy, self.turns.record.conversations.main(copy.id).id, incoming)
        ended = await self.turns.outcome(turn)
        if ended.problem or not ended.reply:
            raise ended.problem or Conflict("The reply was stopped.")
        return ended.reply

    async def discard(self, copy: Resident | None) -> None:
        if copy and copy.standing is Standing.TEST_COPY:
            self.turns.stop(copy)
            self.residents.roster.ask_to_yield(copy.id, grace=0)
            async with self.residents.roster.lock(copy.id):
                await self.residents.erase(copy)

    async def discard_those_of(self, resident: Resident) -> None:
        for copy in self.residents.roster.all(Standing.TEST_COPY):
            if copy.copy_of == resident.id:
                await self.discard(copy)

    async def discard_all(self) -> None:
        for copy in self.residents.roster.all(Standing.TEST_COPY):
            await self.discard(copy)
        for half_made in self.home.rooms.glob(f"{TEST_COPY_FOLDER}*"):
            shutil.rmtree(half_made)
