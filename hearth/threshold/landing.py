"""Writing the chosen messages into a resident's record, and reading them back. Safe to use from a thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.house.changes import digest_of, read_back
from hearth.house.confined import Confined
from hearth.house.database import Database, new_id
from hearth.record.record import Record, reserve_ids
from hearth.record.tables import IMPORTED, Conversation, ConversationKind, Message, Speaker
from hearth.residents.resident import Resident
from hearth.threshold.staged import Row, Staged

_UNDATED = "[Date unknown]"


@dataclass
class Landing:
    """A message that the resident already has, or has forgotten, is passed over. So it can all be done twice."""

    database: Database
    record: Record
    staged: Staged
    resident: Resident
    steward: str
    rooms: Confined
    recent: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._main = self.record.conversations.main(self.resident.id).id
        self._pictures = self.staged.picture_files()
        self._chats = {chat["number"]: chat for chat in self.staged.chosen_chats()}
        query = (
            sa.select(Conversation).filter_by(resident_id=self.resident.id).where(Conversation.source_id.is_not(None))
        )
        with self.database.read() as session:
            known = list(session.scalars(query.order_by(Conversation.forgotten.desc())))
        self._conversations = {each.source_id: None if each.forgotten else each.id for each in known}

    def has_news(self) -> bool:
        return any(self._new(batch) for batch in self.staged.batches())

    def write(self, batch: Sequence[Row]) -> None:
        if not (rows := self._new(batch)):
            return
        attachments = [self._hang_pictures(row) for row in rows]
        with self.database.write() as session:
            self._begin_conversations(session, rows)
            messages: list[dict[str, Any]] = []
            first = reserve_ids(session, len(rows))
            for number, (row, pictures) in enumerate(zip(rows, attachments, strict=True), first):
                message = self._message(row) | {"id": number, "exchange": number, "attachments": pictures}
                if messages and not row["opens"] and rows[len(messages) - 1]["number"] == row["number"] - 1:
                    message["exchange"] = messages[-1]["exchange"]
                messages.append(message)
            session.connection().execute(sa.insert(Message), messages)

    def read_back(self, after: int) -> dict[str, Any]:
        """Every chosen message must be in the record once, and those later than `after` must be as in the export."""
        wanted, found, earlier = list[str](), list[str](), 0
        for batch in self.staged.batches():
            held = self._held(batch, Message.id, Message.speaker, Message.time, Message.text)
            old = {each.source_id for each in held if each.id <= after}
            new = [row for row in batch if self._is_wanted(row) and row["id"] not in old]
            earlier += len(batch) - len(new)
            wanted += (digest_of([row["id"], _speaker(row), _time(row).isoformat(), row["text"]]) for row in new)
            fresh = sorted((each for each in held if each.id > after), key=lambda each: each.id)
            found += (digest_of([each.source_id, each.speaker, each.time.isoformat(), each.text]) for each in fresh)
        read_back("The record", (len(wanted), digest_of(wanted)), (len(found), digest_of(found)))
        return {"messages": len(found), "sha256": digest_of(found), "already_there": earlier}

    def _is_wanted(self, row: Row) -> bool:
        return self._conversations.get(self._chats[row["chat"]]["id"], True) is not None

    def _new(self, batch: Sequence[Row]) -> list[Row]:
        known = {each.source_id for each in self._held(batch)}
        return [row for row in batch if row["id"] not in known and self._is_wanted(row)]

    def _held(self, batch: Sequence[Row], *columns: Any) -> Sequence[Any]:
        owner = sa.select(Conversation.resident_id).where(Conversation.id == Message.conversation_id).scalar_subquery()
        query = sa.select(Message.source_id, *columns).where(Message.source_id.in_([row["id"] for row in batch]))
        with self.database.engine.connect() as connection:
            return connection.execute(query.where(owner == self.resident.id)).all()

    def _begin_conversations(self, session: Session, rows: Sequence[Row]) -> None:
        chats = (self._chats[number] for number in {row["chat"] for row in rows})
        begun = [
            {
                "id": new_id(),
                "resident_id": self.resident.id,
                "kind": ConversationKind.IMPORTED,
                "title": chat["title"],
                "started": datetime.fromtimestamp(chat["first"], UTC),
                "source_id": chat["id"],
            }
            for chat in chats
            if chat["id"] not in self._conversations
        ]
        if begun:
            session.execute(sa.insert(Conversation), begun)
        self._conversations |= {each["source_id"]: each["id"] for each in begun}

    def _message(self, row: Row) -> dict[str, Any]:
        home = self._conversations[self._chats[row["chat"]]["id"]]
        in_view = row["number"] in self.recent
        if row["by_person"]:
            preface = None if row["dated"] else _UNDATED
        else:
            preface = None if row["author"] in ("", self.resident.name) else f"({row['author']}:) "
        return {
            "conversation_id": self._main if in_view else home,
            "origin_id": home if in_view else None,
            "speaker": _speaker(row),
            "author": row["author"] or (self.steward if row["by_person"] else self.resident.name),
            "text": row["text"],
            "time": _time(row),
            "way_in": IMPORTED,
            "model": row["model"] or None,
            "preface": preface,
            "source_id": row["id"],
        }

    def _hang_pictures(self, row: Row) -> list[str] | None:
        names = dict.fromkeys(self._pictures[each] for each in row["pictures"].split() if each in self._pictures)
        paths = {f"gallery/{_time(row):%Y-%m-%d}-{name}": Path(self.staged.pictures, name) for name in names}
        for path, file in paths.items():
            if not self.rooms.find(path):
                with file.open("rb") as content:
                    self.rooms.write(path, content)
        return list(paths) or None


def _speaker(row: Row) -> Speaker:
    return Speaker.PERSON if row["by_person"] else Speaker.RESIDENT


def _time(row: Row) -> datetime:
    return datetime.fromtimestamp(row["time"], UTC)
