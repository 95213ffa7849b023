"""A gathering as the Steward reads it, put together from its members' records."""

from bisect import bisect_right
from dataclasses import dataclass, field

import sqlalchemy as sa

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
        copies: list[Message] = []
        for conversation_id in seats:  # each has a copy, unless they were retired or have forgotten it
            stewards = sa.select(Message).filter_by(
                conversation_id=conversation_id, speaker=Speaker.PERSON, forgotten=False
            )
            stewards = stewards.where(Message.way_in != OVERHEARD, Message.exchange < (before or LATEST))
            copies += session.scalars(stewards.order_by(Message.exchange.desc()).limit(limit))
        first_copies = {each.source_id: each for each in sorted(copies, key=lambda each: -each.id)}
        found = [Round(each) for each in sorted(first_copies.values(), key=lambda each: each.id)[-limit:]]
        starts = [each.opening.id for each in found]
        said = sa.select(Message).filter_by(replaced=False, forgotten=False).where(Message.conversation_id.in_(seats))
        said = said.where(Message.exchange.between(min(starts, default=LATEST), (before or LATEST) - 1))
        messages = {
            each.id: each
            for each in session.scalars(said.where(Message.speaker.in_((Speaker.RESIDENT, Speaker.NOTICE))))
        }
        heard = {
            each.source_id: each
            for each in session.scalars(said.where(Message.way_in == OVERHEARD, Message.speaker == Speaker.PERSON))
        }
        for source_id, copy in heard.items():
            if not session.get(Message, int(str(source_id).rpartition(":")[2])):
                messages[copy.id] = copy
    for conversation_id, resident in seats.items():
        for live in rounds.turns.unfinished(resident.id) if found and not before else ():
            if live.turn.conversation_id == conversation_id:
                found[-1].speaking.append(resident)
                if live.draft and live.draft.speaker is Speaker.RESIDENT:
                    messages[live.draft.id or LATEST] = live.draft
    for _, message in sorted(messages.items()):
        line = Line(
            None if message.speaker is Speaker.PERSON else seats[message.conversation_id],
            message,
            message.speaker is Speaker.RESIDENT and is_a_pass(message.text),
        )
        found[max(0, bisect_right(starts, message.exchange) - 1)].lines.append(line)
    if found and not before:
        found[-1].going = rounds.is_going(gathering) or bool(found[-1].speaking)
    return found
