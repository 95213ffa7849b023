"""Which pictures a model is shown with a turn. Only the newest are, and an older one when the resident asks."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from hearth.house.errors import HearthError
from hearth.house.images import LARGEST_PICTURE, read_picture, write_picture
from hearth.models.protocols.pictures import Shown
from hearth.record.record import Record
from hearth.record.tables import IMPORTED, Message, Speaker
from hearth.residents.footing import Footing
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster
from hearth.turns.view import picture_line

MOST_SHOWN = 6
_EXCHANGES_IN_SIGHT = 3
_LONGEST_SIDE = 1280


@dataclass
class Sights:
    roster: Roster
    record: Record
    blind: set[str] = field(default_factory=set)
    """Models that have refused a picture. Each new picture is tried all the same, since a server can be changed."""

    async def with_turn(self, footing: Footing, message: Message) -> list[Shown]:
        paths = list(message.attachments or ())
        if footing.model.id not in self.blind:
            for earlier in self.record.latest_of(
                message.conversation_id, Speaker.PERSON, _EXCHANGES_IN_SIGHT - 1, message.exchange
            ):
                paths += earlier.attachments or () if earlier.way_in != IMPORTED and not earlier.set_aside else ()
        shown = []
        for path in list(dict.fromkeys(paths))[:MOST_SHOWN]:
            with suppress(HearthError):  # it has been deleted since
                shown.append(await self.of(footing.resident, path, picture_line(path)))
        return shown

    async def of(self, resident: Resident, path: str, anchor: str = "") -> Shown:
        def small() -> bytes:
            content = self.roster.files(resident).read(path, LARGEST_PICTURE)
            return write_picture(read_picture(content, _LONGEST_SIDE), "jpg")

        return Shown(await asyncio.to_thread(small), anchor)
