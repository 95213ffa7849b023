"""A round: the Steward speaks, and the residents answer one after another, each hearing those before."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from hearth.gatherings.addressing import is_for_everyone, named_in
from hearth.gatherings.gathering import Gathering, Gatherings, Member
from hearth.house.errors import Conflict, HearthError
from hearth.house.tasks import Tasks
from hearth.record.record import add_message
from hearth.record.tables import OVERHEARD, ConversationKind, Message, Speaker, house_note
from hearth.turns.turns import Incoming, Turns

TURNS_EACH = 2
_PASS = re.compile(r"[\W_]*(pass|i(.ll| will)? pass( (for now|this time))?|\w+ passes)[\W_]*", re.IGNORECASE)


def is_a_pass(reply: str) -> bool:
    return bool(_PASS.fullmatch(reply))


@dataclass
class Rounds:
    gatherings: Gatherings
    turns: Turns
    tasks: Tasks = field(default_factory=Tasks)
    _next: dict[str, list[Member]] = field(default_factory=dict)
    _leads: Counter[str] = field(default_factory=Counter)
    _spoken: dict[str, Counter[str]] = field(default_factory=dict)

    def say(self, gathering: Gathering, text: str, way_in: str, request_id: str) -> int:
        """Once this returns, the words are in every member's record. Returns the round's number."""
        residents, source_id = self.gatherings.residents, f"said:{gathering.id}:{request_id}"
        if first := self._first_copy(source_id):
            return first
        if not (members := self.gatherings.present(gathering)):
            raise Conflict("Everyone in this gathering has retired or left.")
        for member in members:
            text = self.turns.acceptable(member.resident, text)
        self._pass_on(gathering, members)
        author = residents.settings.current.steward.name
        self._tell(members, author=author, text=text, time=residents.clock(), way_in=way_in, source_id=source_id)
        number = self._first_copy(source_id)
        called, mentioned = named_in(text, members)
        named = called + mentioned
        # When nobody is named, a different one begins each time.
        lead = self._leads[gathering.id] % len(members)
        if not named:
            self._leads[gathering.id] += 1
        others = [each for each in members[lead:] + members[:lead] if each not in named]
        self._next[gathering.id] = named + others if not called or is_for_everyone(text) else called
        self._spoken[gathering.id] = Counter()
        self.tasks.start(gathering.id, self._go_round(gathering))
        return number

    def stop(self, gathering: Gathering) -> None:
        self._next.pop(gathering.id, None)
        for member in self.gatherings.members(gathering):
            for live in self.turns.unfinished(member.resident.id):
                if live.turn.conversation_id == member.conversation_id:
                    self.turns.stop(member.resident, live.turn.exchange)

    def is_going(self, gathering: Gathering) -> bool:
        return gathering.id in self._spoken

    async def _go_round(self, gathering: Gathering) -> None:
        try:
            while self._next.get(gathering.id):
                await self._give_the_floor(gathering, self._next[gathering.id].pop(0))
        finally:
            self._spoken.pop(gathering.id, None)
            self.turns.watchers.mark(gathering.id, 0)

    async def _give_the_floor(self, gathering: Gathering, member: Member) -> None:
        newest = self.turns.record.last_said(member.conversation_id)
        if not newest or newest.speaker is not Speaker.PERSON:  # nobody has spoken since they did
            return
        self._spoken[gathering.id][member.conversation_id] += 1
        try:
            self.gatherings.present(gathering)
            incoming = Incoming(None, "", OVERHEARD, within=[ConversationKind.GATHERING])
            ended = await self.turns.outcome(
                self.turns.take(member.resident, member.conversation_id, incoming, newest.exchange)
            )
            members = self.gatherings.present(gathering)
        except HearthError as error:
            self.turns.record.add(house_note(member.conversation_id, newest.exchange, str(error), self.turns.clock()))
            return
        self._pass_on(gathering, members)
        if (waiting := self._next.get(gathering.id)) is not None and not is_a_pass(ended.reply):
            taken = {member.conversation_id, *(each.conversation_id for each in waiting)}
            free = [
                each
                for each in members
                if each.conversation_id not in taken and self._spoken[gathering.id][each.conversation_id] < TURNS_EACH
            ]
            waiting += [each for named in named_in(ended.reply, members) for each in named if each in free]

    def _pass_on(self, gathering: Gathering, members: list[Member]) -> None:
        """Each one's latest reply, unless it has been passed on. So a crash in between loses nothing."""
        for member in members:
            for reply in self.turns.record.latest_of(member.conversation_id, Speaker.RESIDENT, 1):
                source_id = f"said:{gathering.id}:reply:{reply.id}"
                is_speaking = any(live.turn.id == reply.turn_id for live in self.turns.unfinished(member.resident.id))
                if is_speaking or self._first_copy(source_id):
                    continue
                if text := self._spoken_in(member.conversation_id, reply.exchange):
                    self._tell(
                        [each for each in members if each is not member],
                        author=reply.author,
                        text=text,
                        time=reply.time,
                        way_in=OVERHEARD,
                        model=reply.model,
                        source_id=source_id,
                    )

    def _spoken_in(self, conversation_id: str, exchange: int) -> str:
        rows = self.turns.record.archive.of_exchange(conversation_id, exchange)
        parts = [row.text for row in rows if row.speaker is Speaker.RESIDENT and not row.replaced]
        return "\n\n".join(part for part in parts if not is_a_pass(part))

    def _tell(self, members: list[Member], **fields: Any) -> None:
        copies = [Message(conversation_id=each.conversation_id, speaker=Speaker.PERSON, **fields) for each in members]
        with self.gatherings.residents.database.write() as session:
            for copy in copies:
                add_message(session, copy)
        for copy in copies:
            self.turns.watchers.mark(copy.conversation_id, copy.exchange)

    def _first_copy(self, source_id: str) -> int:
        with self.gatherings.residents.database.read() as session:
            return session.scalar(sa.select(sa.func.min(Message.id)).filter_by(source_id=source_id)) or 0
