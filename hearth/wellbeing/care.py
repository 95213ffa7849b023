"""The larger changes to a resident: a new name or face, a clear window, retiring and coming back."""

import asyncio
import hashlib
from dataclasses import dataclass

from hearth.house.changes import read_back
from hearth.house.errors import Conflict
from hearth.house.images import read_picture, write_picture
from hearth.house.text import name_key
from hearth.record.record import Record
from hearth.record.tables import DIALOGUE, Conversation, Tiding, Window, house_note
from hearth.residents.operations import ResidentOperations, resident_name
from hearth.residents.resident import Resident, Standing
from hearth.restore_points.points import RestorePoints
from hearth.turns.seats import Seats
from hearth.turns.watchers import Watchers

_PORTRAIT_PIXELS = 512


@dataclass
class Care:
    residents: ResidentOperations
    record: Record
    seats: Seats
    restore_points: RestorePoints
    watchers: Watchers

    async def rename(self, resident: Resident, name: str, by: str) -> Resident:
        """Their folder, their id and the name on what they said before all stay."""
        async with self.residents.roster.changing(resident) as resident:
            old, name = resident.name, resident_name(name)
            if name_key(name) != name_key(old):
                self.residents.require_unused(name)
            if name != old:
                resident.name = name
                self.residents.save(resident, by, f"Renamed {old} to {name}")
                self._tell(resident, f"The Steward has changed your name from {old} to {name}.")
        return resident

    async def set_retired(self, resident: Resident, retired: bool, by: str) -> None:
        """Nothing of theirs is touched. While retired they take no turns, and nothing runs for them."""
        async with self.residents.roster.changing(resident) as resident:
            if resident.standing is not (Standing.LIVING if retired else Standing.RETIRED):
                raise Conflict(f"{resident.name} is {'already' if retired else 'not'} retired.")
            self.residents.require_no_messages_waiting(resident)
            resident.standing = Standing.RETIRED if retired else Standing.LIVING
            self.residents.save(resident, by, f"{resident.name} {'retired' if retired else 'came back'}")
            await self.seats.vacate_all(resident.id)

    async def clear_window(self, resident: Resident, conversation: Conversation, by: str) -> None:
        """Nothing stays in view, not even the summary. The record keeps it all, and a restore point brings it back."""
        async with self.residents.roster.changing(resident) as resident:
            self.residents.require_no_messages_waiting(resident)
            window, summary = self.record.window(conversation.id)
            in_view = self.record.in_view(conversation.id, window.after, None)
            if not (summary or in_view):
                raise Conflict(f"Nothing is in {resident.name}’s live window.")
            await self.restore_points.take_under_lock(resident, "Before the live window was cleared")
            gone = window.messages_gone + sum(each.speaker in DIALOGUE for each in in_view)
            last = self.record.exchanges(conversation.id, 1)[0].id
            cleared = Window(
                conversation_id=conversation.id, after=last, summary_id=None, summarised=last, messages_gone=gone
            )
            words = f"{resident.name}’s live window was cleared. Everything above is kept, and can be recalled."
            self.record.move_window(cleared, house_note(conversation.id, last, words, self.residents.clock()))
            read_back("The live window", (cleared, None), self.record.window(conversation.id))
            self.watchers.mark(conversation.id, last)
            self.residents.changed(resident, by, f"Cleared {resident.name}’s live window")

    async def set_portrait(self, resident: Resident, picture: bytes | None, by: str) -> None:
        """It goes in their gallery. With no picture, their initial stands for them again."""
        content = None if picture is None else await asyncio.to_thread(_portrait_of, picture)
        async with self.residents.roster.changing(resident) as resident:
            resident.portrait = f"gallery/portrait-{hashlib.sha256(content).hexdigest()[:8]}.webp" if content else None
            if content and resident.portrait:
                self.residents.roster.files(resident).write(resident.portrait, content)
            self.residents.save(resident, by)

    def _tell(self, resident: Resident, words: str) -> None:
        with self.residents.database.write() as session:
            session.add(Tiding(resident_id=resident.id, text=words))


def _portrait_of(picture: bytes) -> bytes:
    from PIL import ImageOps

    return write_picture(ImageOps.fit(read_picture(picture, 4 * _PORTRAIT_PIXELS), (_PORTRAIT_PIXELS,) * 2), "webp")
