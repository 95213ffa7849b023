"""A resident's conversations. Each has a live window of its own, and they share one Memory."""

from datetime import datetime

import sqlalchemy as sa

from hearth.house.database import Database
from hearth.house.errors import Conflict, Invalid, NotFound
from hearth.house.text import name_key, tidy_name
from hearth.record.tables import Conversation, ConversationKind, Message

# What every turn and page asks is built once, since building a query takes longer than running it.
_MAIN = sa.select(Conversation).filter_by(resident_id=sa.bindparam("resident"), kind=ConversationKind.MAIN).limit(1)


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def main(self, resident_id: str) -> Conversation:
        with self._database.read() as session:
            return session.scalars(_MAIN, {"resident": resident_id}).one()

    def get(self, conversation_id: str) -> Conversation:
        with self._database.read() as session:
            return session.get_one(Conversation, conversation_id)

    def of(self, resident_id: str) -> list[Conversation]:
        query = sa.select(Conversation).filter_by(resident_id=resident_id, forgotten=False)
        with self._database.read() as session:
            return list(session.scalars(query.order_by(Conversation.started)))

    def by_recency(
        self, resident_id: str, titled: str = "", limit: int | None = None, skip: int = 0
    ) -> list[tuple[Conversation, datetime]]:
        """The main one first, and each with the time of its last message."""
        newest = sa.select(sa.func.max(Message.time))
        own, continued = (newest.where(of == Conversation.id) for of in (Message.conversation_id, Message.origin_id))
        last = sa.func.coalesce(continued.scalar_subquery(), own.scalar_subquery(), Conversation.started).label("last")
        query = sa.select(Conversation, last).where(Conversation.resident_id == resident_id, ~Conversation.forgotten)
        if titled:
            query = query.where(sa.func.instr(sa.func.name_key(Conversation.title), name_key(titled)) > 0)
        query = query.order_by(Conversation.kind != ConversationKind.MAIN, last.desc()).limit(limit).offset(skip)
        with self._database.read() as session:
            return [(conversation, time) for conversation, time in session.execute(query)]

    def find(self, resident_id: str, title_or_id: str | None) -> Conversation:
        """With nothing given, the main one."""
        if not title_or_id:
            return self.main(resident_id)
        with self._database.read() as session:
            query = sa.select(Conversation).filter_by(
                resident_id=resident_id, id=name_key(title_or_id), forgotten=False
            )
            if conversation := session.scalar(query):
                return conversation
        if len(titled := self._titled(resident_id, title_or_id)) > 1:
            raise Invalid(f"{len(titled)} conversations have that title. Give an id from `hearth conversation list`.")
        if titled:
            return titled[0]
        raise NotFound(f"There is no conversation called {title_or_id!r}. See `hearth conversation list`.")

    def begin(self, resident_id: str, title: str, now: datetime) -> Conversation:
        title = self._unused_title(resident_id, title, None)
        conversation = Conversation(resident_id=resident_id, kind=ConversationKind.SIDE, title=title, started=now)
        with self._database.write() as session:
            session.add(conversation)
        return conversation

    def kept_for(
        self, resident_id: str, kind: ConversationKind, source_id: str, title: str, now: datetime
    ) -> Conversation:
        """The one that a feature keeps under this id. It is begun if there is none."""
        query = sa.select(Conversation).filter_by(resident_id=resident_id, kind=kind, source_id=source_id)
        with self._database.write() as session:
            if not (conversation := session.scalar(query)):
                conversation = Conversation(
                    resident_id=resident_id, kind=kind, title=title, started=now, source_id=source_id
                )
                session.add(conversation)
        return conversation

    def retitle(self, conversation: Conversation, title: str) -> None:
        if conversation.kind is ConversationKind.MAIN:
            raise Invalid("The main conversation keeps its name.")
        self._update(conversation.id, title=self._unused_title(conversation.resident_id, title, conversation.id))

    def note_warning(self, conversation_id: str, window_after: int | None) -> None:
        self._update(conversation_id, warned=window_after)

    def _update(self, conversation_id: str, **values: object) -> None:
        with self._database.write() as session:
            session.execute(sa.update(Conversation).filter_by(id=conversation_id).values(**values))

    def _titled(self, resident_id: str, title: str) -> list[Conversation]:
        return [each for each, _ in self.by_recency(resident_id, title) if name_key(each.title) == name_key(title)]

    def _unused_title(self, resident_id: str, title: str, own_id: str | None) -> str:
        title = tidy_name(title, "A conversation")
        if other := next((each for each in self._titled(resident_id, title) if each.id != own_id), None):
            raise Conflict(f"There is already a conversation called {other.title}.")
        return title
