"""Moving an imported conversation that was put in the wrong home."""

import asyncio
from dataclasses import dataclass

import sqlalchemy as sa

from hearth.house.changes import digest_of, read_back, require_confirmation
from hearth.house.database import among
from hearth.house.errors import Invalid
from hearth.record.record import Record, reserve_ids
from hearth.record.tables import DIALOGUE, Conversation, ConversationKind, Message, Speaker, arrived_for
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.restore_points.points import RestorePoints
from hearth.threshold.fitting import SHARE_IN_VIEW
from hearth.threshold.windows import narrow_windows
from hearth.wellbeing.erasing import Eraser, erase_from_record


@dataclass
class Moving:
    residents: ResidentOperations
    record: Record
    eraser: Eraser
    restore_points: RestorePoints

    async def move(
        self, giver: Resident, conversation: Conversation, taker: Resident, confirmation: str, by: str
    ) -> int:
        """The giver forgets it, so that a later import does not bring it back. Returns how many messages moved."""
        require_confirmation(giver.name, confirmation)
        if conversation.kind is not ConversationKind.IMPORTED:
            raise Invalid("Only an imported conversation can be moved.")
        if giver.id == taker.id or Standing.TEST_COPY in (giver.standing, taker.standing):
            raise Invalid("Choose another resident to move it to.")
        roster = self.residents.roster
        one, other = sorted((giver, taker), key=lambda each: each.id)  # in one order, so that two moves cannot deadlock
        async with roster.changing(one), roster.changing(other):
            self.residents.require_no_messages_waiting(giver)
            conversation = self.record.conversations.find(giver.id, conversation.id)
            await self.restore_points.take_under_lock(giver, "Before a conversation was moved away")
            count = await asyncio.to_thread(self._move, giver, conversation, taker)
            tokens = int(self.residents.footings.of(taker).room * SHARE_IN_VIEW)
            await asyncio.to_thread(narrow_windows, self.residents.database, self.record, taker.id, tokens, False)
            await self.eraser.follow_through(giver)
        for resident in (giver, taker):
            self.residents.changed(resident, by, f"Moved a conversation from {giver.name} to {taker.name}")
        return count

    def _move(self, giver: Resident, conversation: Conversation, taker: Resident) -> int:
        database, files = self.residents.database, self.residents.roster.files
        whole = (Message.conversation_id == conversation.id) | (Message.origin_id == conversation.id)
        standing = sa.select(Message.__table__).where(whole, Message.speaker.in_(DIALOGUE), ~Message.replaced)
        with database.read() as session:
            rows = session.execute(standing.order_by(Message.exchange, Message.id)).all()
            same = among(Message.source_id, [row.source_id for row in rows if row.source_id])
            known = set(
                session.scalars(sa.select(Message.source_id).where(same, arrived_for(taker.id), ~Message.forgotten))
            )
        rows = [row for row in rows if row.source_id not in known]
        for path in filter(files(giver).find, {path for row in rows for path in row.attachments or ()}):
            with files(giver).open(path) as picture:
                files(taker).write(path, picture)
        with database.write() as session:
            query = sa.select(Conversation).filter_by(
                resident_id=taker.id, source_id=conversation.source_id, forgotten=False
            )
            about = {name: getattr(conversation, name) for name in ("kind", "title", "started", "source_id")}
            session.add(home := session.scalar(query) or Conversation(resident_id=taker.id, **about))
            session.flush()
            first, exchanges = reserve_ids(session, len(rows)), dict[int, int]()
            moved = [
                row._asdict()
                | {"id": number, "exchange": exchanges.setdefault(row.exchange, number), "conversation_id": home.id}
                | {"origin_id": None, "turn_id": None, "replaces": None, "set_aside": False}
                | {"author": taker.name if (row.speaker, row.author) == (Speaker.RESIDENT, giver.name) else row.author}
                for number, row in enumerate(rows, first)
            ]
            if moved:
                session.execute(sa.insert(Message), moved)
            arrived = session.scalars(sa.select(Message.text).where(Message.id >= first).order_by(Message.id))
            read_back("The conversation", digest_of(row.text for row in rows), digest_of(arrived))
            erase_from_record(session, giver.id, whole)
            session.execute(sa.update(Conversation).filter_by(id=conversation.id).values(forgotten=True, title=""))
        return sum(not row.forgotten for row in rows)
