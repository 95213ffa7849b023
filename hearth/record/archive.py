"""Reading the record in bulk, for what is derived from it. Rows have a message's fields. Safe to use from a thread."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from hearth.house.database import Database
from hearth.record.tables import LATEST, UNFINISHED, Conversation, Message, Recalled, Turn, arrived_for

Row = sa.Row[Any]
_BATCH = 2000


class Archive:
    def __init__(self, database: Database) -> None:
        self._database, self._rows = database, database.rows

    def everything(self, resident_id: str, after: int = 0) -> Iterator[Sequence[Row]]:
        """A resident's whole record in order of arrival."""
        last = after
        while rows := self._arrivals(resident_id, last, LATEST, _BATCH):
            yield rows
            last = rows[-1].id

    def settled_after(self, resident_id: str, after: int, limit: int) -> tuple[Sequence[Row], int]:
        """The next messages that no unfinished turn can still change, and the id from which to go on."""
        unfinished = (
            sa.select(sa.func.min(Message.id))
            .join(Turn, (Turn.conversation_id == Message.conversation_id) & (Turn.exchange == Message.exchange))
            .where(Turn.resident_id == resident_id, Turn.state.in_(UNFINISHED), Message.turn_id == Turn.id)
        )
        bounds = sa.select(unfinished.scalar_subquery(), sa.select(sa.func.max(Message.id)).scalar_subquery())
        with self._database.read() as session:
            first_unsettled, newest = session.execute(bounds).one()
        last = first_unsettled - 1 if first_unsettled else newest or 0
        rows = self._arrivals(resident_id, after, last, limit)
        return rows, rows[-1].id if len(rows) == limit else max(after, last)

    def first_id(self, resident_id: str) -> int:
        """None of their messages has a lower one, so a newcomer need not look through everyone else's years."""
        opening = sa.select(sa.func.min(Message.exchange)).where(Message.conversation_id == Conversation.id)
        query = sa.select(sa.func.min(opening.scalar_subquery())).where(Conversation.resident_id == resident_id)
        ((first,),) = self._rows(query)
        return LATEST if first is None else int(first)

    def newest(self, resident_id: str) -> Row | None:
        query = sa.select(Message.__table__).where(arrived_for(resident_id), Message.id >= self.first_id(resident_id))
        return next(iter(self._rows(query.order_by(Message.id.desc()).limit(1))), None)

    def of_exchange(self, conversation_id: str, exchange: int) -> Sequence[Row]:
        return self._rows(_of(conversation_id).where(Message.exchange == exchange).order_by(Message.id))

    def between(self, conversation_id: str, start: datetime, end: datetime) -> list[Row]:
        rows = self._rows(_of(conversation_id).where(Message.time >= start, Message.time < end))
        return sorted(rows, key=lambda row: (row.exchange, row.id))

    def goes_on(self, conversation_id: str, start: datetime, end: datetime, after: int) -> bool:
        """Whether a stretch of time has messages that arrived after a given one."""
        # Adding nothing to the id keeps SQLite on the index of times.
        later = _of(conversation_id).where(Message.time >= start, Message.time < end, Message.id + 0 > after)
        return bool(self._rows(later.with_only_columns(Message.id).order_by(Message.time.desc()).limit(1)))

    def in_order(self, conversation_id: str) -> Iterator[Sequence[Row]]:
        """One conversation, with each reply after its question."""
        query, last = _of(conversation_id).order_by(Message.exchange, Message.id).limit(_BATCH), (0, 0)
        while rows := self._rows(query.where(sa.tuple_(Message.exchange, Message.id) > last)):
            yield rows
            last = (rows[-1].exchange, rows[-1].id)

    def recalled_with(self, message_ids: Sequence[int]) -> list[Recalled]:
        query = sa.select(Recalled).where(Recalled.message_id.in_(message_ids)).order_by(Recalled.id)
        with self._database.read() as session:
            return list(session.scalars(query))

    def recalled_since(self, conversation_id: str, after: int, before: int) -> list[Recalled]:
        query = sa.select(Recalled).join(Message, Message.id == Recalled.message_id)
        query = query.where(Message.conversation_id == conversation_id, ~Message.replaced, ~Message.set_aside)
        with self._database.read() as session:
            return list(session.scalars(query.where(Message.exchange > after, Message.exchange < before)))

    def _arrivals(self, resident_id: str, after: int, last: int, limit: int) -> Sequence[Row]:
        after = after or self.first_id(resident_id) - 1
        query = sa.select(Message.__table__).where(arrived_for(resident_id))
        return self._rows(query.where(Message.id > after, Message.id <= last).order_by(Message.id).limit(limit))


def _of(conversation_id: str) -> sa.Select[Any]:
    return sa.select(Message.__table__).where(Message.conversation_id == conversation_id)
