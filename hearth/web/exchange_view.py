"""One exchange as the Lounge shows it: the record, joined with whatever is still being written."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from hearth.record.record import Exchange
from hearth.record.tables import DIALOGUE, IMPORTED, UNFINISHED, Message, Speaker, TurnState, stands_apart
from hearth.residents.resident import Resident
from hearth.turns.turns import Turns

_ASIDES = (Speaker.THOUGHT, Speaker.TOOL)


@dataclass(frozen=True)
class ExchangeView:
    id: int
    state: TurnState
    activity: str | None
    opening: Message | None
    parts: list[tuple[bool, list[Message]]]
    """Runs of messages, each marked with whether it is thoughts and tool use, which are folded away."""
    afterwards: list[Message]
    """What the house has noted since the reply, such as a return to a restore point."""
    earlier: list[Message]
    last_reply: Message | None
    began: datetime
    set_aside: bool
    imported: bool
    forgotten: int


def view_exchange(turns: Turns, resident: Resident, exchange: Exchange) -> ExchangeView:
    live = next((live for live in turns.unfinished(resident.id) if live.turn.exchange == exchange.id), None)
    if live and live.turn.state not in UNFINISHED:
        live = None
    state = exchange.turn.state if exchange.turn else TurnState.DONE
    if state in UNFINISHED and not live:  # its end could not be stored
        state = TurnState.FAILED
    messages = [message for message in exchange.messages if not message.forgotten]
    if live and live.draft:
        messages = [*(message for message in messages if message.id != live.draft.id), live.draft]
    current = [message for message in messages if not message.replaced]
    opening = next((message for message in current if message.speaker is Speaker.PERSON), None)
    rest = [message for message in current if message is not opening]
    last_reply = next((message for message in reversed(rest) if message.speaker is Speaker.RESIDENT), None)
    afterwards = [*filter(stands_apart, rest)] if last_reply else []
    rest = [message for message in rest if not (last_reply and stands_apart(message))]
    return ExchangeView(
        id=exchange.id,
        state=state,
        activity=live.activity if live else None,
        opening=opening,
        parts=[(aside, list(run)) for aside, run in groupby(rest, lambda message: message.speaker in _ASIDES)],
        afterwards=afterwards,
        earlier=[message for message in messages if message.replaced and message.speaker in DIALOGUE],
        last_reply=last_reply,
        set_aside=bool(opening and opening.set_aside),
        began=(opening or exchange.messages[0]).time,
        imported=exchange.messages[0].way_in == IMPORTED and not exchange.turn,
        forgotten=sum(each.forgotten and each.speaker in DIALOGUE and not each.replaced for each in exchange.messages),
    )
