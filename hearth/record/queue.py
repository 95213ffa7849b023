"""Turns as the record keeps them: stored together with their message, then started, then ended."""

from collections.abc import Sequence
from itertools import filterfalse

import sqlalchemy as sa

from hearth.house.database import Database
from hearth.record.record import add_message
from hearth.record.tables import (
    STANDING_APART,
    UNFINISHED,
    Message,
    Recalled,
    Speaker,
    Tiding,
    Turn,
    TurnState,
    stands_apart,
)

_TIDINGS_AT_ONCE = 8
# One look at the end of the index for each state, instead of a walk through all their turns.
_NEWEST_IN_EACH_STATE = sa.union_all(
    *(
        sa.select(sa.func.max(Turn.id)).filter_by(resident_id=sa.bindparam("resident"), state=state)
        for state in TurnState
    )
)


class TurnQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, turn: Turn, message: Message | None) -> None:
        """A turn on an existing exchange replaces its reply, and its message too if a new one is given."""
        with self._database.write() as session:
            if turn.exchange:
                outdated = sa.update(Message).filter_by(conversation_id=turn.conversation_id, exchange=turn.exchange)
                kept = [Speaker.SUMMARY] if message else [Speaker.SUMMARY, Speaker.PERSON]
                session.execute(outdated.where(Message.speaker.not_in(kept), ~STANDING_APART).values(replaced=True))
            if message:
                message.exchange = turn.exchange
                add_message(session, message)
                turn.exchange = message.exchange
            session.add(turn)
            session.flush()
            if message:
                message.turn_id = turn.id

    def by_request(self, resident_id: str, request_id: str) -> Turn | None:
        with self._database.read() as session:
            return session.scalar(sa.select(Turn).filter_by(resident_id=resident_id, request_id=request_id))

    def latest_by_request(self, resident_id: str, beginning: str) -> Turn | None:
        """The newest whose request id begins so."""
        begins = Turn.request_id.between(beginning, f"{beginning}\uffff")
        query = sa.select(Turn).filter_by(resident_id=resident_id).where(begins).order_by((Turn.id + 0).desc())
        with self._database.read() as session:
            return session.scalar(query.limit(1))

    def get(self, turn_id: int) -> Turn | None:
        with self._database.read() as session:
            return session.get(Turn, turn_id)

    def unfinished(self, resident_id: str) -> list[Turn]:
        query = sa.select(Turn).filter_by(resident_id=resident_id).where(Turn.state.in_(UNFINISHED))
        with self._database.read() as session:
            return list(session.scalars(query.order_by(Turn.id)))

    def latest(self, resident_id: str) -> Turn | None:
        with self._database.read() as session:
            newest = session.scalars(_NEWEST_IN_EACH_STATE, {"resident": resident_id})
            return session.get(Turn, max(each or 0 for each in newest))

    def tidings_for(self, turn: Turn) -> list[Tiding]:
        untold = Tiding.exchange.is_(None) | (Tiding.exchange == turn.exchange)
        here = Tiding.conversation_id.is_(None) | (Tiding.conversation_id == turn.conversation_id)
        query = sa.select(Tiding).filter_by(resident_id=turn.resident_id).where(untold, here).order_by(Tiding.id)
        with self._database.read() as session:
            return list(session.scalars(query.limit(_TIDINGS_AT_ONCE)))

    def start(self, turn: Turn, message: Message, recalled: Sequence[Recalled], tidings: Sequence[Tiding]) -> None:
        """Stores what rides with the message too."""
        with self._database.write() as session:
            session.execute(sa.delete(Recalled).filter_by(message_id=message.id))
            session.add_all(recalled)
            session.execute(sa.update(Message).filter_by(id=message.id).values(preface=message.preface))
            session.execute(sa.update(Turn).filter_by(id=turn.id).values(state=TurnState.RUNNING))
            told = Tiding.exchange < turn.exchange
            session.execute(sa.delete(Tiding).filter_by(resident_id=turn.resident_id).where(told))
            for tiding in tidings:
                session.execute(sa.update(Tiding).filter_by(id=tiding.id).values(exchange=turn.exchange))
        turn.state = TurnState.RUNNING

    def end(self, turn: Turn, state: TurnState, notice: Message | None) -> None:
        """A message stopped before it was sent is withdrawn. A second try with no reply gives the first back."""
        with self._database.write() as session:
            if state is not TurnState.DONE:
                exchange = sa.select(Message).filter_by(conversation_id=turn.conversation_id, exchange=turn.exchange)
                _fall_back(session.scalars(exchange.order_by(Message.id)).all(), turn, state)
            if notice:
                add_message(session, notice)
            session.execute(sa.update(Turn).filter_by(id=turn.id).values(state=state))
        turn.state = state

    def withdraw(self, notice: Message) -> None:
        """Take the notice's exchange out of the resident's view. It stays in the record, as an earlier version does."""
        exchange = sa.update(Message).filter_by(conversation_id=notice.conversation_id, exchange=notice.exchange)
        with self._database.write() as session:
            session.execute(exchange.where(Message.speaker != Speaker.SUMMARY).values(replaced=True))
            add_message(session, notice)


def _fall_back(messages: Sequence[Message], turn: Turn, state: TurnState) -> None:
    asked = next((each for each in messages if each.speaker is Speaker.PERSON and not each.replaced), None)
    if asked and asked.turn_id == turn.id and (turn.state, state) == (TurnState.QUEUED, TurnState.STOPPED):
        asked.replaced = True
        asked = next((each for each in messages if each.id == asked.replaces), None)
    if not asked:
        return
    asked.replaced = False
    since = [each for each in messages if each.id > asked.id and each.speaker not in (Speaker.PERSON, Speaker.SUMMARY)]
    replies = [each for each in since if each.speaker is Speaker.RESIDENT]
    if replies and replies[-1].turn_id != turn.id:
        for message in filterfalse(stands_apart, since):
            message.replaced = message.turn_id != replies[-1].turn_id or message.speaker is Speaker.NOTICE
