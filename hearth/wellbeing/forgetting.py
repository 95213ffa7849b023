"""Forgetting chosen messages."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from hearth.house.changes import read_back, require_confirmation
from hearth.house.clock import counted
from hearth.house.database import among
from hearth.house.errors import Invalid, NotFound
from hearth.house.text import name_key
from hearth.record.record import Record
from hearth.record.tables import (
    DIALOGUE,
    IMPORTED,
    LATEST,
    Conversation,
    Message,
    Speaker,
    arrived_for,
    of_resident,
)
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.wellbeing.erasing import Eraser, erase_from_record, note_erasures
from hearth.wellbeing.traces import Traces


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
    traces: Traces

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
            places = asyncio.create_task(self.traces.of(resident, chosen))  # while the index is being rewritten
            await self.eraser.follow_through(resident)
            read_back("The record", [], await self.find(resident, Which(messages=list(message_ids))))
            self.residents.changed(resident, by, f"{resident.name} forgot {counted(len(chosen), 'message')}")
        return await places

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


def _having(words: str) -> sa.ColumnElement[bool]:
    """Every message is read, since the index has neither parts of words nor thoughts. SQLite alone can pass over
    plain ASCII that lacks the longest word, and Python compares the rest."""
    is_ascii = sa.func.length(Message.text) == sa.func.length(sa.cast(Message.text, sa.LargeBinary))
    possible = Message.text.contains(max(words.split(), key=len)[:100], autoescape=True) | ~is_ascii
    arguments = sa.func.strings_in(sa.func.coalesce(Message.detail["arguments"].as_string(), ""), type_=sa.Text)
    has_them = sa.func.instr(sa.func.name_key(Message.text + " " + arguments), words) > 0
    return sa.case((possible | Message.detail.is_not(None), has_them), else_=False)
