"""The record as it stood at a mark, written out table by table."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from hearth.house.database import Database, Moment, Table, among
from hearth.record.tables import Conversation, Message, Recalled, Window, arrived_for
from hearth.restore_points.file import Member
from hearth.restore_points.mark import Mark

_BATCH = 2000


def record_members(database: Database, resident_id: str, mark: Mark) -> Iterator[Member]:
    said_by_then = arrived_for(resident_id) & (Message.id <= mark.last_id)
    flags = {"replaced": among(Message.id, mark.replaced), "set_aside": among(Message.id, mark.set_aside)}
    theirs = sa.exists().where(Conversation.id == Window.conversation_id, Conversation.resident_id == resident_id)
    offered = sa.exists().where(Message.id == Recalled.message_id, said_by_then)
    yield _member(database, Message, said_by_then, **flags)
    yield _member(database, Conversation, among(Conversation.id, mark.windows), warned=sa.null())
    yield _member(database, Window, theirs & (Window.id <= mark.last_window))
    yield _member(database, Recalled, offered & (sa.func.coalesce(Recalled.source_id, 0) <= mark.last_id))


def _member(
    database: Database, table: type[Table], which: sa.ColumnElement[bool], **instead: sa.ColumnElement[Any]
) -> Member:
    """SQLite writes the JSON, several times faster than Python and without holding up the house."""
    fields = [(each.name, _as_json(instead.get(each.name, each), each.type)) for each in table.__table__.c]
    line = sa.cast(sa.func.json_object(*(part for field in fields for part in field)), sa.LargeBinary)
    place = sa.literal_column(f"{table.__tablename__}.rowid", sa.Integer)
    query = sa.select(place, line).where(which).order_by(place).limit(_BATCH)

    def pieces() -> Iterator[bytes]:
        last = 0
        while rows := database.rows(query.where(place > last)):
            yield b"".join(row[1] + b"\n" for row in rows)
            last = rows[-1][0]

    return f"record/{table.__tablename__}.jsonl", pieces()


def _as_json(value: sa.ColumnElement[Any], kind: object) -> sa.ColumnElement[Any]:
    if isinstance(kind, Moment):
        return sa.func.replace(value, " ", "T").concat("+00:00")
    if isinstance(kind, sa.Boolean):
        return sa.func.json(sa.func.iif(value, "true", "false"))
    return sa.func.json(value) if isinstance(kind, sa.JSON) else value
