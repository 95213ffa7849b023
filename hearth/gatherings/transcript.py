"""A gathering as the Steward reads it, put together from its members' records."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.gatherings.gathering import Gathering
from hearth.gatherings.rounds import Rounds, is_a_pass
from hearth.record.tables import LATEST, OVERHEARD, Message, Speaker
from hearth.residents.resident import Resident


@dataclass(frozen=True)
class Line:
    resident: Resident | None
    """None for one who has left, and whom the others heard."""
    message: Message
    passed: bool


@dataclass
class Round:
    opening: Message
    lines: list[Line] = field(default_factory=list)
    speaking: list[Resident] = field(default_factory=list)
    going: bool = False


def read_rounds(rounds: Rounds, gathering: Gathering, limit: int, before: int | None = None) -> list[Round]:
    """The latest `limit` before a given one, oldest first."""
    seats = {each.conversation_id: each.resident for each in rounds.gatherings.members(gathering)}
    with rounds.gatherings.residents.database.read() as session:
        found = [Round(each) for each in _openings(session, seats, limit, before or LATEST)]
        if not found:
            return []
        starts = [each.opening.id for each in found]
        messages = _answers(session, seats, starts[0], before or LATEST)
    if not before:
        for conversation_id, resident in seats.items():
            for live in rounds.turns.unfinished(resident.id):
                if live.turn.conversation_id == conversation_id:
                    found[-1].speaking.append(resident)
                    if live.draft and live.draft.speaker is Speaker.RESIDENT:
                        messages[live.draft.id or LATEST] = live.draft
        found[-1].going = rounds.is_going(gathering) or bool(found[-1].speaking)
    for _, message in sorted(messages.items()):
        speaker = None if message.speaker is Speaker.PERSON else seats[message.conversation_id]
        passed = message.speaker is Speaker.RESIDENT and is_a_pass(message.text)
        found[max(0, bisect_right(starts, message.exchange) - 1)].lines.append(Line(speaker, message, passed))
    return found


def _openings(session: Session, conversation_ids: Collection[str], limit: int, before: int) -> list[Message]:
    """The first copy of each of the Steward's messages. Every member has one, unless retired or made to forget it."""
    stewards = sa.select(Message).filter_by(speaker=Speaker.PERSON, forgotten=False)
    stewards = stewards.where(Message.way_in != OVERHEARD, Message.exchange < before)
    latest = stewards.order_by(Message.exchange.desc()).limit(limit)
    copies = [copy for each in conversation_ids for copy in session.scalars(latest.filter_by(conversation_id=each))]
    first_copies = {each.source_id: each for each in sorted(copies, key=lambda each: -each.id)}
    return sorted(first_copies.values(), key=lambda each: each.id)[-limit:]


def _answers(session: Session, conversation_ids: Collection[str], first: int, before: int) -> dict[int, Message]:
    """Replies and notices by their ids. For a member who has been removed, it is what another heard them say."""
    said = sa.select(Message).filter_by(replaced=False, forgotten=False)
    said = said.where(Message.conversation_id.in_(conversation_ids), Message.exchange.between(first, before - 1))
    own = said.where(Message.speaker.in_((Speaker.RESIDENT, Speaker.NOTICE)))
    overheard = said.where(Message.way_in == OVERHEARD, Message.speaker == Speaker.PERSON)
    messages = {each.id: each for each in session.scalars(own)}
    one_copy_each = {each.source_id: each for each in session.scalars(overheard)}
    for source_id, copy in one_copy_each.items():
        if not session.get(Message, int(str(source_id).rpartition(":")[2])):
            messages[copy.id] = copy
    return messages
