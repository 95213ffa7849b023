"""Where a resident's Memory and record stood at one moment. Both only grow, so this is all that a return needs."""

import zipfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from hearth.house.database import Database, among
from hearth.house.errors import Invalid
from hearth.record.record import Record, add_message
from hearth.record.tables import (
    FLAGGED,
    Conversation,
    Message,
    Speaker,
    Tiding,
    Window,
    arrived_for,
    house_note,
    of_resident,
)
from hearth.restore_points.file import MARK


class View(BaseModel, from_attributes=True):
    """A conversation's live window. One that has never moved is all noughts."""

    after: int = 0
    summary_id: int | None = None
    summarised: int = 0
    messages_gone: int = 0
    messages_kept: int = 0


class Last(BaseModel, from_attributes=True):
    id: int
    conversation_id: str
    time: datetime


class Mark(BaseModel):
    memory: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]
    """The commit."""
    last_message: Last | None
    last_window: int
    windows: dict[str, View]
    """By conversation."""
    replaced: set[int]
    set_aside: set[int]

    @property
    def last_id(self) -> int:
        return self.last_message.id if self.last_message else 0


def mark_now(database: Database, record: Record, resident_id: str, commit: str) -> Mark:
    last = record.archive.newest(resident_id)
    with database.read() as session:
        flags = sa.select(Message.id, Message.replaced, Message.set_aside).where(of_resident(resident_id), FLAGGED)
        flagged = session.execute(flags).all()
        return Mark(
            memory=commit,
            last_message=Last.model_validate(last) if last else None,
            last_window=session.scalar(sa.select(sa.func.max(Window.id))) or 0,
            windows=_views(session, resident_id),
            replaced={row.id for row in flagged if row.replaced},
            set_aside={row.id for row in flagged if row.set_aside},
        )


def read_mark(file: Path, record: Record) -> Mark:
    """The file has been verified. This checks that it belongs to this record."""
    try:
        with zipfile.ZipFile(file) as archive:
            mark = Mark.model_validate_json(archive.read(MARK))
    except (KeyError, ValidationError):
        raise Invalid(f"{file.name} does not say where the live windows stood, so it cannot be returned to.") from None
    ours = record.messages([mark.last_id]).get(mark.last_id)
    if mark.last_message != (Last.model_validate(ours) if ours else None):
        raise Invalid(f"{file.name} has messages that this home does not, so it comes from another home.")
    return mark


def put_windows_back(
    mark: Mark, database: Database, resident_id: str, waiting: set[int], words: str, now: datetime
) -> None:
    """Later messages leave the live window, and stay in the record. Exchanges that are `waiting` for a reply stay."""
    with database.write() as session:
        for conversation_id, view in _views(session, resident_id).items():
            if view != (wanted := mark.windows.get(conversation_id, View())):
                session.add(Window(conversation_id=conversation_id, **wanted.model_dump()))
        session.execute(sa.update(Conversation).filter_by(resident_id=resident_id).values(warned=None))
        # What awaits them in one conversation is the account of another, which has just left their view.
        session.execute(sa.delete(Tiding).filter_by(resident_id=resident_id).where(Tiding.conversation_id.is_not(None)))
        altered, touched = [], defaultdict[str, set[int]](set)
        for row in _open_to_change(session, mark, resident_id):
            if row.id <= mark.last_id:
                replaced, set_aside = row.id in mark.replaced, row.id in mark.set_aside
            else:
                replaced, set_aside = row.replaced or row.exchange <= mark.last_id, row.exchange not in waiting
            if (replaced, set_aside) != (row.replaced, row.set_aside):
                altered.append({"id": row.id, "replaced": replaced, "set_aside": set_aside})
                reworded = replaced != row.replaced and row.speaker is not Speaker.NOTICE
                touched[row.conversation_id] |= {row.exchange} if reworded else set()
        if altered:
            session.execute(sa.update(Message), altered)
        # The notice also tells the library and the index to look at these exchanges again. It is shown once.
        for conversation_id, exchanges in touched.items():
            newest = session.scalar(sa.select(sa.func.max(Message.exchange)).filter_by(conversation_id=conversation_id))
            for exchange in sorted(exchanges | {newest or 0}):
                notice = house_note(conversation_id, exchange, words, now)
                notice.replaced = exchange != newest
                add_message(session, notice)


def _open_to_change(session: Session, mark: Mark, resident_id: str) -> list[sa.Row[Any]]:
    """Messages that the mark's summaries do not cover, and that came later or have had a flag."""
    state = sa.select(
        Message.id, Message.conversation_id, Message.exchange, Message.speaker, Message.replaced, Message.set_aside
    )
    rows = session.execute(
        sa.union(
            state.where(of_resident(resident_id), FLAGGED),
            state.where(arrived_for(resident_id), among(Message.id, mark.replaced | mark.set_aside)),
            state.where(arrived_for(resident_id), Message.id > mark.last_id),
        )
    )
    summarised = {conversation_id: view.summarised for conversation_id, view in mark.windows.items()}
    return [row for row in rows if row.exchange > summarised.get(row.conversation_id, 0)]


def _views(session: Session, resident_id: str) -> dict[str, View]:
    newest = sa.select(sa.func.max(Window.id)).where(Window.conversation_id == Conversation.id).correlate(Conversation)
    query = sa.select(Conversation.id, Window).outerjoin(Window, Window.id == newest.scalar_subquery())
    rows = session.execute(query.where(Conversation.resident_id == resident_id))
    return {conversation_id: View.model_validate(window) if window else View() for conversation_id, window in rows}
