"""Reading letters. A mailbox holds what its owner has sent, and what has been delivered to them."""

from dataclasses import dataclass

import sqlalchemy as sa

from hearth.house.database import Database
from hearth.house.errors import NotFound
from hearth.letters.letter import STEWARD, Letter
from hearth.record.tables import LATEST, Tiding


@dataclass(frozen=True)
class Thread:
    newest: Letter
    count: int
    unread: bool
    """By the Steward."""


def _involving(party: str) -> sa.ColumnElement[bool]:
    return (Letter.sender_id == party) | (Letter.recipient_id == party)


_UNREAD_BY_STEWARD = (Letter.recipient_id == STEWARD) & (Letter.read == sa.false()) & Letter.delivered.is_not(None)


@dataclass
class Desk:
    database: Database

    def of(self, party: str, limit: int | None = None, skip: int = 0, with_awaited: bool = False) -> list[Letter]:
        """The newest first. `with_awaited` adds those that are still on their way to them."""
        query = sa.select(Letter).where(_involving(party)).order_by(Letter.id.desc()).limit(limit).offset(skip)
        if not with_awaited:
            query = query.where(Letter.delivered.is_not(None) | (Letter.sender_id == party))
        with self.database.read() as session:
            return list(session.scalars(query))

    def sealed(self, party: str) -> list[Letter]:
        """From them or to them, and not yet delivered."""
        query = sa.select(Letter).filter_by(delivered=None).where(_involving(party)).order_by(Letter.id)
        with self.database.read() as session:
            return list(session.scalars(query))

    def unread(self, party: str, limit: int) -> list[Letter]:
        query = sa.select(Letter).filter_by(recipient_id=party, read=False).where(Letter.delivered.is_not(None))
        with self.database.read() as session:
            return list(session.scalars(query.order_by(Letter.id).limit(limit)))

    def get(self, party: str, number: int) -> Letter:
        query = sa.select(Letter).filter_by(id=number).where(_involving(party))
        with self.database.read() as session:
            letter = session.scalar(query) if 0 < number < LATEST else None
        if not letter:
            raise NotFound(f"There is no letter {number} in this mailbox.")
        return letter

    def threads(self, party: str, limit: int, skip: int) -> list[Thread]:
        newest = sa.func.max(Letter.id)
        query = sa.select(newest, sa.func.count(), sa.func.max(_UNREAD_BY_STEWARD)).where(_involving(party))
        query = query.group_by(Letter.thread).order_by(
            sa.func.max(sa.func.coalesce(Letter.delivered, Letter.written)).desc()
        )
        with self.database.read() as session:
            rows = session.execute(query.limit(limit).offset(skip)).all()
            numbers = [number for number, _, _ in rows]
            letters = {each.id: each for each in session.scalars(sa.select(Letter).where(Letter.id.in_(numbers)))}
        return [Thread(letters[number], count, bool(unread)) for number, count, unread in rows]

    def thread(self, party: str, thread: int, limit: int, skip: int) -> list[Letter]:
        """Its newest letters, in the order in which they were written."""
        query = sa.select(Letter).filter_by(thread=thread).where(_involving(party)).order_by(Letter.id.desc())
        with self.database.read() as session:
            return list(session.scalars(query.limit(limit).offset(skip)))[::-1]

    def waiting_for_steward(self) -> dict[str, int]:
        """How many unread letters there are from each resident."""
        query = sa.select(Letter.sender_id, sa.func.count()).where(_UNREAD_BY_STEWARD).group_by(Letter.sender_id)
        with self.database.engine.connect() as connection:
            return dict(connection.execute(query).tuples().all())

    def mark_read(self, party: str, letters: list[Letter]) -> None:
        if fresh := [each for each in letters if each.recipient_id == party and each.delivered and not each.read]:
            with self.database.write() as session:
                session.execute(sa.update(Letter).where(Letter.id.in_([each.id for each in fresh])).values(read=True))
                untold = sa.delete(Tiding).filter_by(resident_id=party, exchange=None)
                session.execute(untold.where(Tiding.about.in_([each.reference for each in fresh])))
