"""Reading the record, and adding to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.house.database import Database
from hearth.record.archive import Archive
from hearth.record.conversations import Conversations
from hearth.record.tables import (
    DIALOGUE,
    LATEST,
    Conversation,
    ConversationKind,
    Message,
    Speaker,
    Turn,
    Window,
    of_resident,
)

_WINDOW = (
    sa.select(Window, Message.text)
    .outerjoin(Message, Message.id == Window.summary_id)
    .where(Window.conversation_id == sa.bindparam("conversation"))
    .order_by(Window.id.desc())
    .limit(1)
)
_NEWEST = sa.select(sa.func.max(Message.time)).where(Message.conversation_id == Conversation.id).scalar_subquery()
_LAST_TALKED = sa.select(sa.func.max(_NEWEST)).where(
    Conversation.resident_id == sa.bindparam("resident"),
    Conversation.kind.in_((ConversationKind.MAIN, ConversationKind.SIDE)),
)


@dataclass(frozen=True)
class Exchange:
    """A message with everything that followed from it, earlier versions included."""

    id: int
    messages: list[Message]
    turn: Turn | None
    """The latest attempt. An exchange that was imported has none."""


class Record:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.conversations = Conversations(database)
        self.archive = Archive(database)

    def add(self, message: Message) -> None:
        with self._database.write() as session:
            add_message(session, message)

    def amend(self, message: Message, **values: Any) -> None:
        """Complete a message that was stored while it was still being written."""
        with self._database.write() as session:
            session.execute(sa.update(Message).filter_by(id=message.id).values(**values))
        for name, value in values.items():
            setattr(message, name, value)

    def in_view(self, conversation_id: str, after: int, before: int | None) -> list[Message]:
        """What a resident may see of the exchanges between two bounds, in the order of the conversation."""
        query = (
            sa.select(Message)
            .filter_by(conversation_id=conversation_id, replaced=False, set_aside=False, forgotten=False)
            .where(Message.exchange > after, Message.exchange < (before or LATEST))
            .where(Message.speaker.in_((*DIALOGUE, Speaker.TOOL)))
            .order_by(Message.exchange, Message.id)
        )
        with self._database.read() as session:
            return list(session.scalars(query))

    def opening_message(self, conversation_id: str, exchange: int) -> Message:
        query = sa.select(Message).filter_by(
            conversation_id=conversation_id, exchange=exchange, speaker=Speaker.PERSON, replaced=False
        )
        with self._database.read() as session:
            return session.scalars(query).one()

    def last_said(self, conversation_id: str, before: int | None = None) -> Message | None:
        query = (
            sa.select(Message)
            .filter_by(conversation_id=conversation_id, replaced=False, forgotten=False)
            .where(Message.exchange < (before or LATEST), Message.speaker.in_(DIALOGUE))
            .order_by(Message.exchange.desc(), Message.id.desc())
        )
        with self._database.read() as session:
            return session.scalar(query.limit(1))

    def latest_of(self, conversation_id: str, speaker: Speaker, count: int, before: int | None = None) -> list[Message]:
        """The newest first."""
        query = sa.select(Message).filter_by(
            conversation_id=conversation_id, speaker=speaker, replaced=False, forgotten=False
        )
        query = query.where(Message.exchange < (before or LATEST)).order_by(Message.exchange.desc(), Message.id.desc())
        with self._database.read() as session:
            return list(session.scalars(query.limit(count)))

    def last_talked(self, resident_id: str) -> datetime | None:
        """In the main conversation or any that was begun here."""
        with self._database.engine.connect() as connection:
            return connection.scalar(_LAST_TALKED, {"resident": resident_id})

    def count(self, resident_id: str) -> int:
        """Of every kind, earlier versions included."""
        with self._database.read() as session:
            return session.scalar(sa.select(sa.func.count()).where(of_resident(resident_id))) or 0

    def exchanges(self, conversation_id: str, limit: int, before: int | None = None) -> list[Exchange]:
        """The latest `limit` exchanges before a given one, oldest first."""
        query = (
            sa.select(Message.exchange)
            .distinct()
            .where(Message.conversation_id == conversation_id, Message.exchange < (before or LATEST))
            .order_by(Message.exchange.desc())
        )
        with self._database.read() as session:
            return _load_exchanges(session, conversation_id, session.scalars(query.limit(limit)).all())

    def exchanges_after(self, conversation_id: str, limit: int, after: int) -> list[Exchange]:
        query = sa.select(Message.exchange).distinct().filter_by(conversation_id=conversation_id)
        with self._database.read() as session:
            ids = session.scalars(query.where(Message.exchange > after).order_by(Message.exchange).limit(limit)).all()
            return _load_exchanges(session, conversation_id, ids)

    def first_since(self, conversation_id: str, moment: datetime) -> Message | None:
        query = sa.select(Message).filter_by(conversation_id=conversation_id).where(Message.time >= moment)
        with self._database.read() as session:
            return session.scalar(query.order_by(Message.time).limit(1))

    def continuation_of(self, conversation_id: str) -> Message | None:
        """The first of an imported conversation's messages that stayed in view, in the main conversation."""
        query = sa.select(Message).filter_by(origin_id=conversation_id, forgotten=False).order_by(Message.id)
        with self._database.read() as session:
            return session.scalar(query.limit(1))

    def messages(self, ids: Iterable[int]) -> dict[int, Message]:
        with self._database.read() as session:
            return {each.id: each for each in session.scalars(sa.select(Message).where(Message.id.in_(list(ids))))}

    def summaries(self, conversation_id: str, limit: int, skip: int) -> list[Message]:
        """The newest first."""
        written = sa.select(Window.summary_id).filter_by(conversation_id=conversation_id)
        query = (
            sa.select(Message)
            .where(Message.id.in_(written), ~Message.forgotten)
            .order_by(Message.id.desc())
            .limit(limit)
            .offset(skip)
        )
        with self._database.read() as session:
            return list(session.scalars(query))

    def exchange(self, conversation_id: str, exchange_id: int) -> Exchange | None:
        with self._database.read() as session:
            return next(iter(_load_exchanges(session, conversation_id, [exchange_id])), None)

    def window(self, conversation_id: str) -> tuple[Window, str | None]:
        """The window in force, and its summary."""
        with self._database.read() as session:
            row = session.execute(_WINDOW, {"conversation": conversation_id}).first()
        whole = Window(conversation_id=conversation_id, after=0, summary_id=None, summarised=0)
        return (row[0], row[1]) if row else (whole, None)

    def move_window(self, window: Window, note: Message) -> None:
        """`note` is the new summary, or a notice that there is none."""
        with self._database.write() as session:
            add_message(session, note)
            if note.speaker is Speaker.SUMMARY:
                window.summary_id = note.id
            session.add(window)


def add_message(session: Session, message: Message) -> None:
    """A message that names no exchange opens one."""
    session.add(message)
    session.flush()
    message.exchange = message.exchange or message.id


def reserve_ids(session: Session, count: int) -> int:
    """The first of `count` message ids that nothing else will be given, for adding many at once."""
    last = session.scalar(sa.text("DELETE FROM sqlite_sequence WHERE name = 'messages' RETURNING seq")) or 0
    session.execute(sa.text("INSERT INTO sqlite_sequence VALUES ('messages', :last)"), {"last": last + count})
    return int(last) + 1


def _load_exchanges(session: Session, conversation_id: str, ids: Sequence[int]) -> list[Exchange]:
    if not ids:
        return []
    first, last = min(ids), max(ids)
    messages = (
        sa.select(Message).filter_by(conversation_id=conversation_id).where(Message.exchange.between(first, last))
    )
    turns = sa.select(Turn).filter_by(conversation_id=conversation_id).where(Turn.exchange.between(first, last))
    latest_turns = {turn.exchange: turn for turn in session.scalars(turns.order_by(Turn.exchange, Turn.id))}
    grouped: dict[int, list[Message]] = {}
    for message in session.scalars(messages.order_by(Message.exchange, Message.id)):
        grouped.setdefault(message.exchange, []).append(message)
    return [Exchange(exchange, group, latest_turns.get(exchange)) for exchange, group in grouped.items()]
