"""The shape of the record."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table, new_id


class ConversationKind(StrEnum):
    MAIN = "main"
    SIDE = "side"
    IMPORTED = "imported"
    VISIT = "visit"
    GATHERING = "gathering"
    ALONE = "alone"
    LETTERS = "letters"


STEWARDS_OWN = (ConversationKind.MAIN, ConversationKind.SIDE, ConversationKind.IMPORTED)
"""Where the Steward talks with one resident. The others are each led by a feature of their own."""


class Speaker(StrEnum):
    """The first two are dialogue; the rest surround it."""

    PERSON = "person"
    RESIDENT = "resident"
    THOUGHT = "thought"
    TOOL = "tool"
    NOTICE = "notice"
    SUMMARY = "summary"


DIALOGUE = (Speaker.PERSON, Speaker.RESIDENT)
IMPORTED = "threshold"
"""The way in of a message that was said somewhere else."""
SPOKEN, BY_ROBOT = "voice", "robot"
OVERHEARD, VISITING = "gathering", "visit"
"""The ways in of words that are another resident's, or a visitor's."""
BY_LETTER, BY_THEMSELVES = "letter", "time alone"
"""The ways in of turns that the house begins."""
THE_HOUSE = "The house"
LATEST = 2**62


class TurnState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


UNFINISHED = (TurnState.QUEUED, TurnState.RUNNING)


def _belongs_to(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


class Conversation(Table, kw_only=True):
    __tablename__ = "conversations"
    __table_args__ = (sa.Index("ix_conversations_kind", "resident_id", "kind"),)
    id: Mapped[str] = mapped_column(primary_key=True, default_factory=new_id)
    resident_id: Mapped[str] = mapped_column(_belongs_to("residents.id"), index=True)
    kind: Mapped[ConversationKind]
    title: Mapped[str]
    started: Mapped[datetime]
    source_id: Mapped[str | None] = mapped_column(default=None)
    warned: Mapped[int | None] = mapped_column(default=None)
    """Where the live window began when the resident was last told that it was filling."""
    forgotten: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    """Only its markers are left, so it is not shown, and a later import passes it over."""


class Message(Table, kw_only=True):
    __tablename__ = "messages"
    __table_args__ = (
        sa.Index("ix_messages_exchange", "conversation_id", "exchange", "id"),
        sa.Index("ix_messages_time", "conversation_id", "time"),
        sa.Index("ix_messages_source", "source_id", sqlite_where=sa.text("source_id IS NOT NULL")),
        sa.Index("ix_messages_origin", "origin_id", sqlite_where=sa.text("origin_id IS NOT NULL")),
        sa.Index("ix_messages_imported", "id", sqlite_where=sa.text(f"way_in = '{IMPORTED}'")),
        sa.Index("ix_messages_flagged", "conversation_id", sqlite_where=sa.text("replaced = 1 OR set_aside = 1")),
        {"sqlite_autoincrement": True},
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    """The order of arrival."""
    conversation_id: Mapped[str] = mapped_column(_belongs_to("conversations.id"))
    exchange: Mapped[int] = mapped_column(default=0)
    """The id of the message that opened this exchange. It keeps a reply with its question when others are queued."""
    turn_id: Mapped[int | None] = mapped_column(default=None)
    speaker: Mapped[Speaker]
    author: Mapped[str]
    text: Mapped[str]
    time: Mapped[datetime]
    way_in: Mapped[str]
    model: Mapped[str | None] = mapped_column(default=None)
    preface: Mapped[str | None] = mapped_column(default=None)
    """What the house told the resident along with the message, kept so that a rebuild gives the same view."""
    detail: Mapped[dict[str, Any] | None] = mapped_column(default=None)
    """For a tool: `call_id`, `name`, `arguments` and, once it has returned, `ok`. Its result is the text."""
    attachments: Mapped[list[str] | None] = mapped_column(default=None)
    heard: Mapped[int | None] = mapped_column(default=None)
    """How many characters were heard, if a spoken reply was cut short."""
    source_id: Mapped[str | None] = mapped_column(default=None)
    origin_id: Mapped[str | None] = mapped_column(default=None)
    """The imported conversation that it is from, if it was put in the main one to stay in view."""
    replaces: Mapped[int | None] = mapped_column(default=None)
    replaced: Mapped[bool] = mapped_column(default=False)
    set_aside: Mapped[bool] = mapped_column(default=False)
    """Said after a restore point that was returned to, and so out of the live window."""
    forgotten: Mapped[bool] = mapped_column(default=False)


FLAGGED = Message.replaced | Message.set_aside


def conversations_of(resident_id: str) -> sa.Select[str]:
    return sa.select(Conversation.id).filter_by(resident_id=resident_id)


def of_resident(resident_id: str) -> sa.ColumnElement[bool]:
    return Message.conversation_id.in_(conversations_of(resident_id))


def arrived_for(resident_id: str) -> sa.ColumnElement[bool]:
    """The same messages as `of_resident`. Adding nothing to the column makes SQLite walk the ids in order."""
    return (Message.conversation_id + "").in_(conversations_of(resident_id))


def stands_apart(message: Message) -> bool:
    """A notice that is no part of the reply beside it, such as the account of a session. A picture's is a part."""
    return message.speaker is Speaker.NOTICE and not message.turn_id and message.attachments is None


STANDING_APART = (Message.speaker == Speaker.NOTICE) & Message.turn_id.is_(None) & Message.attachments.is_(None)


def house_note(
    conversation_id: str, exchange: int, text: str, time: datetime, speaker: Speaker = Speaker.NOTICE
) -> Message:
    return Message(
        conversation_id=conversation_id,
        exchange=exchange,
        speaker=speaker,
        author=THE_HOUSE,
        text=text,
        time=time,
        way_in="house",
    )


class Turn(Table, kw_only=True):
    """One attempt at an exchange. The table is also the queue, so the queue survives a restart."""

    __tablename__ = "turns"
    __table_args__ = (
        sa.Index("ix_turns_request", "resident_id", "request_id", unique=True),
        sa.Index("ix_turns_queue", "resident_id", "state"),
        sa.Index("ix_turns_exchange", "conversation_id", "exchange"),
        {"sqlite_autoincrement": True},
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str] = mapped_column(_belongs_to("residents.id"))
    conversation_id: Mapped[str] = mapped_column(_belongs_to("conversations.id"))
    exchange: Mapped[int] = mapped_column(default=0)
    request_id: Mapped[str | None]
    way_in: Mapped[str]
    background: Mapped[bool] = mapped_column(default=False)
    state: Mapped[TurnState] = mapped_column(default=TurnState.QUEUED)


class Window(Table, kw_only=True):
    """Where the live window began from some moment on. A conversation's newest row is the one in force."""

    __tablename__ = "windows"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    conversation_id: Mapped[str] = mapped_column(_belongs_to("conversations.id"), index=True)
    after: Mapped[int]
    """The last exchange that is out of view."""
    summary_id: Mapped[int | None]
    summarised: Mapped[int]
    """The last exchange that the summary covers. It lags behind `after` when a summary has failed."""
    messages_gone: Mapped[int] = mapped_column(default=0)
    messages_kept: Mapped[int] = mapped_column(default=0)


class Recalled(Table, kw_only=True):
    """A passage that was offered along with a message. It is kept by reference, so no copy outlives its source."""

    __tablename__ = "recalled"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    message_id: Mapped[int] = mapped_column(_belongs_to("messages.id"), index=True)
    source_id: Mapped[int | None]
    source_path: Mapped[str | None]
    start: Mapped[int]
    length: Mapped[int]
    digest: Mapped[str]


class Tiding(Table, kw_only=True):
    """Something that the house tells a resident along with their next message."""

    __tablename__ = "tidings"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str] = mapped_column(_belongs_to("residents.id"), index=True)
    text: Mapped[str]
    exchange: Mapped[int | None] = mapped_column(default=None)
    """The exchange in which they were told. It is told again only if that one is tried again."""
    conversation_id: Mapped[str | None] = mapped_column(default=None)
    """Where to tell it. None for wherever they next speak."""
    about: Mapped[str | None] = mapped_column(default=None)
    """A name by which it can be taken back before it is told."""
