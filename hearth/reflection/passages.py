"""Stretches of the record as a reader is given them."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from hearth.house.text import clip_to_tokens
from hearth.record.archive import Row
from hearth.record.tables import BY_LETTER, BY_THEMSELVES, DIALOGUE, Conversation, ConversationKind, Message
from hearth.residents.resident import Resident


def worth_reading(resident: Resident, kinds: Iterable[ConversationKind]) -> sa.ColumnElement[bool]:
    theirs = sa.select(Conversation.id).filter_by(resident_id=resident.id).where(Conversation.kind.in_(kinds))
    prompted = (Message.speaker == DIALOGUE[0]) & Message.way_in.in_((BY_LETTER, BY_THEMSELVES))
    # Adding nothing to the column makes SQLite walk the ids in order.
    return (
        (Message.conversation_id + "").in_(theirs)
        & Message.speaker.in_(DIALOGUE)
        & ~prompted
        & ~Message.replaced
        & ~Message.set_aside
        & ~Message.forgotten
    )


def line_of(row: Row, zone: ZoneInfo, most_tokens: int) -> str:
    """On one line, so that nothing in a message can pass for another."""
    words = clip_to_tokens(" ".join(row.text.split()), most_tokens).replace("</messages", "&lt;/messages")
    return f"#{row.id} {row.time.astimezone(zone):%Y-%m-%d} {row.author}: {words}\n"
