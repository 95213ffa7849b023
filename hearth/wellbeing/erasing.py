"""Taking messages out of the record for good, and then out of everything that is derived from it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from hearth.house.changes import read_back
from hearth.house.database import Database, Table
from hearth.house.settings import SettingsFile
from hearth.memory.memory import LIBRARY
from hearth.models.gateway import Gateway
from hearth.recall.recall import Recall
from hearth.record.tables import Message, Recalled, of_resident
from hearth.record.tool_copies import clear_tool_copies
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster
from hearth.rooms.library import Library
from hearth.turns.chores import Chore
from hearth.turns.copies import Copies
from hearth.turns.seats import Seats
from hearth.turns.watchers import Watchers


class Erasure(Table, kw_only=True):
    """A message that has left the record, but perhaps not yet the library, the index or the gallery."""

    __tablename__ = "erasures"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), index=True)
    conversation_id: Mapped[str]
    message_id: Mapped[int | None]
    """None if only its day in the library must be written again."""
    exchange: Mapped[int]
    time: Mapped[datetime]
    attachments: Mapped[list[str] | None]


def erase_from_record(session: Session, resident_id: str, which: sa.ColumnElement[bool]) -> None:
    """Each message leaves a marker with no content, by which a later import knows to pass it over."""
    ids = sa.select(Message.id).where(which)
    note_erasures(session, resident_id, which, Message.id, Message.attachments)
    session.execute(sa.delete(Recalled).where(Recalled.source_id.in_(ids) | Recalled.message_id.in_(ids)))
    earliest = session.scalar(sa.select(sa.func.min(Message.id)).where(which)) or 0
    clear_tool_copies(session, resident_id, Message.id > earliest, LIBRARY)
    blank = {"text": "", "preface": None, "detail": None, "attachments": None, "forgotten": True}
    session.execute(sa.update(Message).where(which).values(**blank).execution_options(synchronize_session=False))


def note_erasures(
    session: Session,
    resident_id: str,
    which: sa.ColumnElement[bool],
    message_id: object = None,
    attachments: object = None,
) -> None:
    names = ("resident_id", "conversation_id", "exchange", "time", "message_id", "attachments")
    given = [sa.null() if each is None else each for each in (message_id, attachments)]
    values = sa.select(sa.literal(resident_id), Message.conversation_id, Message.exchange, Message.time, *given)
    session.execute(sa.insert(Erasure).from_select(names, values.where(which)))


@dataclass
class Eraser:
    database: Database
    roster: Roster
    library: Library
    shelving: Chore
    recall: Recall
    seats: Seats
    copies: Copies
    gateway: Gateway
    watchers: Watchers
    settings: SettingsFile
    copy_clearers: list[Callable[[Session, set[str]], None]] = field(default_factory=list)
    """Each clears what its feature has copied from the conversations with these ids."""

    async def follow_through(self, resident: Resident) -> None:
        """The caller holds the resident's lock. If this is cut short, it is done again at the next start."""
        with self.database.read() as session:
            erasures = session.scalars(sa.select(Erasure).filter_by(resident_id=resident.id)).all()
        if not erasures:
            return
        with self.database.write() as session:
            for clear in self.copy_clearers:
                clear(session, {each.conversation_id for each in erasures})
        self.gateway.last_prompts.pop(resident.id, None)
        await self.copies.discard_those_of(resident)
        await self.seats.vacate_all(resident.id)
        await self.shelving.settle()
        await asyncio.to_thread(self._clear_files, resident, erasures)
        gone = {(each.conversation_id, each.exchange, each.message_id) for each in erasures if each.message_id}
        read_back("The index", 0, await self.recall.drop(resident, gone))
        with self.database.write() as session:
            session.execute(sa.delete(Erasure).filter_by(resident_id=resident.id))
        self.database.scrub()
        for conversation_id, exchange, _ in gone:
            self.watchers.mark(conversation_id, exchange)

    def _clear_files(self, resident: Resident, erasures: Sequence[Erasure]) -> None:
        zone, files = self.settings.current.steward.zone, self.roster.files(resident)
        for conversation_id, day in {(each.conversation_id, each.time.astimezone(zone).date()) for each in erasures}:
            self.library.write_day(resident, conversation_id, day)
        if pictures := {path for each in erasures for path in each.attachments or () if path.startswith("gallery/")}:
            others = sa.select(Message.attachments).where(of_resident(resident.id), Message.attachments.is_not(None))
            with self.database.read() as session:
                pictures -= {path for paths in session.scalars(others) for path in paths or ()}
            for path in filter(files.find, pictures):
                files.delete(path)
