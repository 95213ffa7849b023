"""Shortening the live windows of conversations that arrive too long for their model."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.house.database import Database
from hearth.record.record import Record
from hearth.record.tables import DIALOGUE, IMPORTED, Conversation, ConversationKind, Message, Speaker, Window
from hearth.turns.view import weight_of


def narrow_windows(database: Database, record: Record, resident_id: str, tokens: int, every_kind: bool) -> None:
    """Bring the live window of each imported conversation within `tokens`, so that its first turn need not."""
    size = sa.func.sum(sa.func.length(sa.cast(Message.text, sa.LargeBinary)) / 3 + 25)
    ours = sa.select(Conversation.id).filter_by(resident_id=resident_id)
    ours = ours if every_kind else ours.filter_by(kind=ConversationKind.IMPORTED)
    large = (
        sa.select(Message.conversation_id).where(Message.conversation_id.in_(ours)).group_by(Message.conversation_id)
    )
    with database.read() as session:
        conversations = session.scalars(large.having(size > tokens)).all()
        windows = [*filter(None, (_narrowed(session, record.window(each)[0], tokens) for each in conversations))]
    with database.write() as session:
        session.add_all(windows)


def _narrowed(session: Session, window: Window, tokens: int) -> Window | None:
    shown = sa.select(Message.exchange, Message.speaker, Message.way_in).where(Message.exchange > window.after)
    shown = shown.filter_by(conversation_id=window.conversation_id, replaced=False, set_aside=False, forgotten=False)
    newest_first = shown.add_columns(Message.text).order_by(Message.exchange.desc(), Message.id.desc())
    with session.execute(newest_first.execution_options(yield_per=100)) as rows:
        cut = next(_beyond(rows, tokens), None)
    if not cut:
        return None
    kept = [(row.exchange > cut, row.way_in) for row in session.execute(shown.where(Message.speaker.in_(DIALOGUE)))]
    # What was said here is owed a summary. What was said elsewhere never had one, and is found by recall.
    said_here = any(way_in != IMPORTED for in_view, way_in in kept if not in_view)
    staying = sum(in_view for in_view, _ in kept)
    return Window(
        conversation_id=window.conversation_id,
        after=cut,
        summary_id=window.summary_id,
        summarised=window.summarised if said_here else cut,
        messages_gone=window.messages_gone + len(kept) - staying,
        messages_kept=staying,
    )


def _beyond(rows: Any, tokens: int) -> Iterator[int]:
    for row in rows:
        if (tokens := tokens - weight_of(row.text, row.speaker is Speaker.PERSON)) < 0:
            yield row.exchange
