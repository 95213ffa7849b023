"""Forgetting chosen messages, and saying where else their words may be."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from hearth.house.changes import read_back, require_confirmation
from hearth.house.clock import counted
from hearth.house.database import among
from hearth.house.errors import HearthError, Invalid, NotFound
from hearth.house.text import first_few, name_key, storable
from hearth.memory.documents import LARGEST_FILE, decode
from hearth.memory.memory import LIBRARY
from hearth.recall.words import words_of
from hearth.record.record import Record
from hearth.record.tables import (
    DIALOGUE,
    IMPORTED,
    LATEST,
    Conversation,
    ConversationKind,
    Message,
    Speaker,
    Window,
    arrived_for,
    conversations_of,
    of_resident,
)
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.restore_points.points import RestorePoints
from hearth.wellbeing.erasing import Eraser, erase_from_record, note_erasures

_PHRASE, _NAMED, _COMPARED = 5, 8, 2000
_CHOOSABLE = (*DIALOGUE, Speaker.SUMMARY)


class Which(BaseModel):
    """Messages that match everything that is given."""

    model_config = ConfigDict(extra="forbid")
    messages: list[int] = Field([], max_length=100_000)
    exchange: int | None = Field(None, gt=0, lt=LATEST)
    conversation: str = ""
    words: str = ""


@dataclass
class Forgetting:
    residents: ResidentOperations
    record: Record
    eraser: Eraser
    restore_points: RestorePoints
    other_places: list[Callable[[Resident, Callable[[str], bool]], Iterable[str]]] = field(default_factory=list)

    async def find(self, resident: Resident, which: Which) -> list[Message]:
        """With `words`, also the thoughts, tool uses and earlier versions that have them."""
        terms = [among(Message.id, which.messages)] if which.messages else []
        if which.conversation:
            conversation_id = self.record.conversations.find(resident.id, which.conversation).id
            terms.append((Message.conversation_id == conversation_id) | (Message.origin_id == conversation_id))
        if which.exchange:
            terms += [Message.exchange == which.exchange, Message.speaker.in_(DIALOGUE), ~Message.replaced]
        if words := name_key(which.words):
            terms.append(_having(words))
        if not terms:
            raise Invalid("Say which messages: by id, by exchange, by conversation or by words in them.")
        query = sa.select(Message).where(
            arrived_for(resident.id) if which.messages or which.conversation else of_resident(resident.id),
            ~Message.forgotten,
            Message.speaker != Speaker.NOTICE,
            *terms,
        )

        def run() -> list[Message]:
            with self.residents.database.read() as session:
                return list(session.scalars(query.order_by(Message.id)))

        return await asyncio.to_thread(run)

    async def forget(self, resident: Resident, message_ids: Sequence[int], confirmation: str, by: str) -> list[str]:
        """No restore point is taken, since the purpose is to erase. Returns where else they may be."""
        require_confirmation(resident.name, confirmation)
        async with self.residents.roster.changing(resident) as resident:
            self.residents.require_no_messages_waiting(resident)
            chosen = await self.find(resident, Which(messages=list(message_ids))) if message_ids else []
            if not chosen or len(chosen) < len(set(message_ids)):
                raise NotFound(f"{resident.name} has no such message, so nothing was forgotten.")
            await asyncio.to_thread(self._erase, resident, chosen)
            places = asyncio.create_task(self.where_else(resident, chosen))  # while the index is being rewritten
            await self.eraser.follow_through(resident)
            read_back("The record", [], await self.find(resident, Which(messages=list(message_ids))))
            self.residents.changed(resident, by, f"{resident.name} forgot {counted(len(chosen), 'message')}")
        return await places

    async def where_else(self, resident: Resident, messages: Sequence[Message]) -> list[str]:
        return await asyncio.to_thread(lambda: list(self._places(resident, messages))) if messages else []

    def _erase(self, resident: Resident, chosen: Sequence[Message]) -> None:
        """With a message go its earlier versions, and the thoughts and tool uses of its exchange."""
        doomed = {each.id for each in chosen}
        for conversation_id, exchange, speaker in {
            (each.conversation_id, each.exchange, each.speaker) for each in chosen
        }:
            around = self.record.archive.of_exchange(conversation_id, exchange) if speaker in DIALOGUE else ()
            doomed |= {row.id for row in around if row.speaker in (Speaker.THOUGHT, Speaker.TOOL)}
            doomed |= {row.id for row in around if row.speaker is Speaker.NOTICE and row.attachments}
            doomed |= {row.id for row in around if row.replaced and row.speaker in DIALOGUE}
        openings = {" ".join(each.text[:400].split()) for each in chosen if each.way_in == IMPORTED}
        with self.residents.database.write() as session:
            for conversation_id in {
                each.origin_id or each.conversation_id for each in chosen if each.way_in == IMPORTED
            }:
                conversation = session.get_one(Conversation, conversation_id)
                # An export with no titles lends each conversation its first words.
                if any(opening.startswith(conversation.title.removesuffix("…")) for opening in openings):
                    conversation.title = "An imported conversation"
                    note_erasures(session, resident.id, Message.conversation_id == conversation_id)
            erase_from_record(session, resident.id, among(Message.id, doomed))

    def _places(self, resident: Resident, messages: Sequence[Message]) -> Iterator[str]:
        chosen, first = {each.id for each in messages}, min(each.id for each in messages)
        phrases = {phrase for each in messages[:_COMPARED] for phrase in _phrases(each.text)}
        later = sa.select(Message.id, Message.speaker, Message.text).where(arrived_for(resident.id), Message.id > first)
        with self.residents.database.read() as session:
            written = sa.select(Window.summary_id).where(Window.conversation_id.in_(conversations_of(resident.id)))
            summaries = session.scalars(later.where(Message.id.in_(written), ~Message.forgotten)).all()
            near = session.execute(later.where(Message.speaker.in_(DIALOGUE)).order_by(Message.id).limit(_COMPARED))
            echoes = [row.id for row in near if row.id not in chosen and not phrases.isdisjoint(_phrases(row.text))]
        if summaries := [each for each in summaries if each not in chosen]:
            yield f"Summaries written since, which may retell it: {_listed(summaries)}. They can be forgotten too."
        if echoes:
            yield f"Later messages that repeat some of its words: {_listed(echoes)}."
        if files := list(self._files_with(resident, phrases)):
            yield f"Files that have some of its words: {first_few(files, _NAMED)}."
        for places in self.other_places:
            yield from places(resident, lambda text: not phrases.isdisjoint(_phrases(text)))
        yield "Anything said or noted about it in other words, with Memory’s git history and the log of changes."
        if any(
            self.record.conversations.get(each).kind is ConversationKind.GATHERING
            for each in {each.conversation_id for each in messages}
        ):
            yield "The records of the others who were at the gathering. Each can forget it too."
        if resident.memory_remote:
            yield f"The remote to which Memory is pushed: {resident.memory_remote}."
        if points := self.restore_points.of(resident):
            yield f"{counted(len(points), 'restore point')} in the home, if taken since. Delete them under Care."
        if any(each.way_in == IMPORTED for each in messages):
            yield "The original export, in arrivals/. It can be deleted under Move someone in."
        yield "Backups, and any restore point, report or export that you have saved elsewhere."
        yield "The provider of any hosted model that was sent it, and free space in mind/ until it is written over."

    def _files_with(self, resident: Resident, phrases: set[tuple[str, ...]]) -> Iterator[str]:
        files = self.residents.roster.files(resident)
        for entry in files.walk(skip=lambda path: path in (f"memory/{LIBRARY}", "gallery")):
            with suppress(HearthError):  # it is not text
                if not phrases.isdisjoint(_phrases(decode(files.read(entry.path, LARGEST_FILE), entry.path))):
                    yield storable(entry.path)


def _having(words: str) -> sa.ColumnElement[bool]:
    """Every message is read, since the index has neither parts of words nor thoughts. SQLite alone can pass over
    plain ASCII that lacks the longest word, and Python compares the rest."""
    is_ascii = sa.func.length(Message.text) == sa.func.length(sa.cast(Message.text, sa.LargeBinary))
    possible = Message.text.contains(max(words.split(), key=len)[:100], autoescape=True) | ~is_ascii
    arguments = sa.func.coalesce(Message.detail["arguments"].as_string(), "")
    has_them = sa.func.instr(sa.func.name_key(Message.text + " " + arguments), words) > 0
    return sa.case((possible | Message.detail.is_not(None), has_them), else_=False)


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    words = words_of(text)
    return zip(*(words[start:] for start in range(_PHRASE)), strict=False)


def _listed(message_ids: Sequence[int]) -> str:
    return first_few([f"message {each}" for each in message_ids], _NAMED)
