"""Turning a client's request into a turn. The same request again may be a retry, a second try, or said twice."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from hearth.access.keys import ApiKey
from hearth.clients.chores import is_an_instruction
from hearth.clients.request import ChatMessage, ChatRequest
from hearth.clients.visits import Visits
from hearth.house.changes import digest_of
from hearth.house.database import new_id
from hearth.house.errors import Conflict, TooLarge
from hearth.pictures.gallery import Gallery
from hearth.record.tables import UNFINISHED, VISITING, ConversationKind, Turn, TurnState
from hearth.residents.resident import Resident
from hearth.turns.sights import MOST_SHOWN
from hearth.turns.turns import Incoming, Turns

RETRIED_WITHIN = timedelta(minutes=15)
_REMEMBERED = 200
_MOST_ADDED = 8  # to a request that got no reply; each one tried means hashing the whole request again
HasHungUp = Callable[[], Awaitable[bool]]


@dataclass(frozen=True)
class Hints:
    """What a request's headers say of it."""

    idempotency_key: str | None
    message_id: str
    retries: int | None
    has_hung_up: HasHungUp


@dataclass
class Callers:
    turns: Turns
    gallery: Gallery
    visits: Visits
    _waiting: dict[int, HasHungUp] = field(default_factory=dict)
    """The recent turns whose replies have not been sent."""
    _answered: deque[int] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    """Those whose replies have."""

    async def turn_for(self, key: ApiKey, resident: Resident, request: ChatRequest, hints: Hints) -> Turn:
        if hints.idempotency_key:
            beginning = _beginning(key, digest_of([hints.idempotency_key]))
        else:
            beginning = _beginning(key, request.fingerprint(hints.message_id))
        request_id = beginning + new_id()[:8]
        earlier = self.turns.queue.latest_by_request(resident.id, beginning)
        turn = earlier and await self._again(key, resident, earlier, request, hints, request_id)
        if not turn:
            turn = await self._hear(key, resident, self._unheard(key, resident, request), request_id)
        self._waiting[turn.id] = hints.has_hung_up
        if len(self._waiting) > _REMEMBERED:
            del self._waiting[min(self._waiting)]
        return turn

    def answered(self, turn: Turn) -> None:
        self._waiting.pop(turn.id, None)
        self._answered.append(turn.id)

    def _unheard(self, key: ApiKey, resident: Resident, request: ChatRequest) -> list[ChatMessage]:
        """A client that got no reply sends its message again before the next one, though the house has kept it."""
        messages = request.unanswered
        for added in range(1, min(len(messages), _MOST_ADDED + 1)):
            beginning = _beginning(key, request.fingerprint("", without_last=added))
            earlier = self.turns.queue.latest_by_request(resident.id, beginning)
            if earlier and not self._has_moved_on(earlier):
                messages = messages[-added:]
                break
        return [each for each in messages if not is_an_instruction(each)]

    async def _hear(self, key: ApiKey, resident: Resident, messages: list[ChatMessage], request_id: str) -> Turn:
        """Several in a row are one message, since the client waits for one reply."""
        text = "\n\n".join(each.text for each in messages if each.text)
        contents = [picture for each in messages for picture in each.pictures()]
        if len(contents) > MOST_SHOWN:
            raise TooLarge(f"A message can have at most {MOST_SHOWN} pictures.")
        self.turns.acceptable(resident, text, bool(contents))
        pictures = [await self.gallery.keep(resident, each) for each in contents]
        return self._take(key, resident, text, request_id, pictures)

    async def _again(
        self, key: ApiKey, resident: Resident, earlier: Turn, request: ChatRequest, hints: Hints, request_id: str
    ) -> Turn | None:
        """None if it is to be heard as a new message."""
        exchange = self.turns.record.exchange(earlier.conversation_id, earlier.exchange)
        is_recent = exchange and self.turns.clock() - exchange.messages[-1].time < RETRIED_WITHIN
        has_hung_up = self._waiting.get(earlier.id)
        gave_up = hints.retries is None and has_hung_up and await has_hung_up()
        was_answered = earlier.id in self._answered and earlier.state is TurnState.DONE
        is_behind_them = was_answered and self._has_moved_on(earlier)
        is_a_retry = hints.idempotency_key or (is_recent and (hints.retries or gave_up) and not is_behind_them)
        # Saying the same thing twice lengthens the history. With no history sent, it cannot be told from a second try.
        is_that_message = request.has_history or hints.message_id
        if is_a_retry and earlier.state is TurnState.DONE:
            return earlier
        if (is_a_retry or is_that_message) and earlier.state in UNFINISHED:
            return earlier
        if is_a_retry or is_that_message or (is_recent and earlier.state is TurnState.FAILED):
            with suppress(Conflict):  # the conversation has moved on
                return self._take(key, resident, None, request_id, [], earlier.exchange)
        return earlier if is_a_retry else None

    def _has_moved_on(self, turn: Turn) -> bool:
        last = self.turns.record.last_said(turn.conversation_id)
        return last is not None and last.exchange != turn.exchange

    def _take(
        self,
        key: ApiKey,
        resident: Resident,
        text: str | None,
        request_id: str,
        pictures: list[str],
        redo: int | None = None,
    ) -> Turn:
        if key.visitor:
            incoming = Incoming(
                text, key.visitor, VISITING, request_id, attachments=pictures, within=[ConversationKind.VISIT]
            )
            return self.turns.take(resident, self.visits.conversation(resident, key).id, incoming, redo)
        incoming = Incoming(text, self.visits.settings.current.steward.name, "api", request_id, attachments=pictures)
        return self.turns.take(resident, self.turns.record.conversations.main(resident.id).id, incoming, redo)


def _beginning(key: ApiKey, known_as: str) -> str:
    """What the request ids of all tries at one request begin with."""
    return f"api:{key.digest[:12]}:{known_as}:"
