"""Taking a turn: the message is stored, waits in the resident's line, and is answered whoever is listening."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy.exc import IntegrityError

from hearth.house.clock import Clock
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound, TooLarge, TooOften, Unavailable, explain
from hearth.house.images import is_picture
from hearth.house.text import estimate_tokens, storable
from hearth.record.queue import TurnQueue
from hearth.record.record import Exchange, Record
from hearth.record.tables import STEWARDS_OWN, ConversationKind, Message, Speaker, Turn, TurnState
from hearth.residents.footing import LEAST_ROOM, Footings
from hearth.residents.resident import Resident, Standing
from hearth.residents.roster import Roster
from hearth.turns.events import Ended, Event
from hearth.turns.live import LiveTurn
from hearth.turns.replay import KEPT, replay
from hearth.turns.replier import Replier
from hearth.turns.sights import MOST_SHOWN
from hearth.turns.watchers import Watchers

log = logging.getLogger(__name__)

LONGEST_LINE = 200
_HOUSE_TOKENS = 180  # for what the house adds: the time, and its notes on the window


@dataclass(frozen=True)
class Incoming:
    text: str | None
    """None asks for another reply to a message that is already there."""
    author: str
    way_in: str
    request_id: str | None = None
    """Sending the same id again gives the same turn."""
    background: bool = False
    attachments: Sequence[str] = ()
    """Paths of pictures in their gallery."""
    within: Collection[ConversationKind] = STEWARDS_OWN
    """The kinds of conversation that this way in may speak in."""


@dataclass
class _Line:
    waiting: list[LiveTurn] = field(default_factory=list)
    current: LiveTurn | None = None
    worker: asyncio.Task[None] | None = None

    @property
    def turns(self) -> list[LiveTurn]:
        return [self.current, *self.waiting] if self.current else list(self.waiting)


@dataclass
class Turns:
    roster: Roster
    footings: Footings
    record: Record
    queue: TurnQueue
    replier: Replier
    watchers: Watchers
    clock: Clock
    after_turn: list[Callable[[Turn], None]] = field(default_factory=list)
    _lines: dict[str, _Line] = field(default_factory=dict)
    _unrecorded: list[Callable[[], None]] = field(default_factory=list)
    """Endings that could not be written. Until they are, the library and the index wait at those turns."""
    _closing: bool = False

    def take(self, resident: Resident, conversation_id: str, incoming: Incoming, redo: int | None = None) -> Turn:
        """Once this returns, the message is on the disk. `redo` names the newest exchange, to replace its contents."""
        if incoming.request_id and (same := self.queue.by_request(resident.id, incoming.request_id)):
            return same
        if self.roster.get(resident.id).standing not in (Standing.LIVING, Standing.TEST_COPY):
            raise Conflict(f"{resident.name} is retired, so the message was not taken. Bring them back under Care.")
        if self.record.conversations.get(conversation_id).kind not in incoming.within:
            raise Conflict("That conversation can be read here, but not added to.")
        if len(self.unfinished(resident.id)) >= LONGEST_LINE:
            raise TooOften(
                f"{LONGEST_LINE} messages are already waiting for {resident.name}, so this one was not taken."
            )
        earlier = self._redoable(resident, conversation_id, redo).messages if redo else []
        message, asked = None, [each for each in earlier if each.speaker is Speaker.PERSON and not each.replaced]
        pictures = self._pictures(resident, incoming.attachments) or (asked[0].attachments if asked else None)
        if incoming.text is not None or not redo:
            message = Message(
                conversation_id=conversation_id,
                speaker=Speaker.PERSON,
                author=incoming.author,
                text=self.acceptable(resident, incoming.text or "", bool(pictures)),
                attachments=pictures,
                time=self.clock(),
                way_in=incoming.way_in,
                replaces=_newest_id(earlier, Speaker.PERSON),
            )
        turn = Turn(
            resident_id=resident.id,
            conversation_id=conversation_id,
            exchange=redo or 0,
            request_id=incoming.request_id,
            way_in=incoming.way_in,
            background=incoming.background,
        )
        self.queue.add(turn, message)
        self._line_up(resident, turn).replaces = _newest_id(earlier, Speaker.RESIDENT)
        return turn

    def stop(self, resident: Resident, exchange: int | None = None) -> int:
        """Stop one exchange, or all that are unfinished. What was said so far is kept. Returns how many stopped."""
        stopping = [live for live in self.unfinished(resident.id) if exchange in (None, live.turn.exchange)]
        for live in stopping:
            line = self._lines[resident.id]
            if live is line.current:
                live.scope.cancel()
            else:
                line.waiting.remove(live)
                self._end(live, TurnState.STOPPED, None)
        return len(stopping)

    def stop_background(self) -> None:
        for resident in self.roster.all():
            for live in self.unfinished(resident.id):
                if live.turn.background:
                    self.stop(resident, live.turn.exchange)

    async def outcome(self, turn: Turn) -> Ended:
        (ended,) = [event async for event in self.follow(turn) if isinstance(event, Ended)]
        return ended

    def unfinished(self, resident_id: str) -> list[LiveTurn]:
        return self._lines[resident_id].turns if resident_id in self._lines else []

    def any_running(self) -> bool:
        return any(line.current or line.waiting for line in self._lines.values())

    def someone_waits(self) -> bool:
        return any(not live.turn.background for line in self._lines.values() for live in line.turns)

    def follow(self, turn: Turn) -> AsyncIterator[Event]:
        live = next((live for live in self.unfinished(turn.resident_id) if live.turn.id == turn.id), None)
        return live.follow() if live else replay(self.record, self.queue.get(turn.id) or turn)

    def open(self) -> None:
        """Own up to the turns that the last run left in the middle, and take up those that were still waiting."""
        for resident in self.roster.all():
            self.roster.memory(resident).repository.clear_stale_locks()
            for turn in self.queue.unfinished(resident.id):
                if turn.state is TurnState.RUNNING:
                    self._end(self._live(resident, turn), TurnState.FAILED, _house_stopped(resident.name))
                else:
                    self._line_up(resident, turn)
            self.wake(resident)

    async def look(self) -> None:
        while self._unrecorded:
            with suppress(IntegrityError):  # the resident has been removed since
                self._unrecorded[0]()
            del self._unrecorded[0]

    def wake(self, resident: Resident) -> _Line:
        """Make sure that someone works through the resident's line, and then gets their agent ready."""
        line = self._lines.setdefault(resident.id, _Line())
        if not self._closing and (not line.worker or line.worker.done()):
            line.worker = asyncio.create_task(self._work(resident, line))
        return line

    async def close(self) -> None:
        self._closing = True
        for resident_id, line in self._lines.items():
            self.roster.ask_to_yield(resident_id, grace=0)
            if line.current:
                line.current.scope.cancel()
            while line.waiting:
                problem = Unavailable(f"The house is stopping. {KEPT} It will be answered after the next start.")
                line.waiting.pop().emit(Ended(TurnState.QUEUED, "", None, problem))
        await asyncio.gather(*(line.worker for line in self._lines.values() if line.worker))

    def _pictures(self, resident: Resident, paths: Sequence[str]) -> list[str]:
        if len(paths) > MOST_SHOWN:
            raise TooLarge(f"A message can have at most {MOST_SHOWN} pictures.")
        found = [self.roster.files(resident).file(path).path for path in paths]
        if not all(path.startswith("gallery/") and is_picture(path) for path in found):
            raise Invalid("Only a picture in their gallery can go with a message.")
        return list(dict.fromkeys(found))

    def acceptable(self, resident: Resident, text: str, may_be_empty: bool = False) -> str:
        text = storable(text)
        if self._closing:
            raise Unavailable("The house is stopping, so the message was not taken. Send it after the next start.")
        if not (text.strip() or may_be_empty):
            raise Invalid("The message is empty.")
        tokens = estimate_tokens(text) + _HOUSE_TOKENS
        if tokens > LEAST_ROOM and tokens > (room := self.footings.of(resident).room):
            fits = max(0, len(text) * (room - _HOUSE_TOKENS) // tokens)
            raise TooLarge(
                f"That message is {len(text):,} characters, and about {fits:,} fit in {resident.name}’s window. "
                "It was not taken: send it in parts, or choose a model with a larger window."
            )
        return text

    def _redoable(self, resident: Resident, conversation_id: str, exchange_id: int) -> Exchange:
        newest = self.record.exchanges(conversation_id, limit=1)
        if not newest or newest[0].id != exchange_id or any(each.set_aside for each in newest[0].messages):
            raise Conflict("The conversation has moved on. Only the newest message can be changed or tried again.")
        if exchange_id <= self.record.window(conversation_id)[0].after:
            raise Conflict("That message has left the live window. Send it again as a new one.")
        if not any(
            each.speaker is Speaker.PERSON and not (each.replaced or each.forgotten) for each in newest[0].messages
        ):
            raise Conflict("That message was left out. Send it again as a new one.")
        if any(live.turn.exchange == exchange_id for live in self.unfinished(resident.id)):
            raise Conflict(f"{resident.name} is still replying to that. Stop the reply first.")
        return newest[0]

    def _live(self, resident: Resident, turn: Turn) -> LiveTurn:
        return LiveTurn(turn, resident.name, self.record, self.watchers, self.clock)

    def _line_up(self, resident: Resident, turn: Turn) -> LiveTurn:
        live, line = self._live(resident, turn), self.wake(resident)
        line.waiting.append(live)
        line.waiting.sort(key=lambda waiting: (waiting.turn.background, waiting.turn.id))
        if not turn.background:
            self.roster.ask_to_yield(resident.id)
        live.show()
        return live

    async def _work(self, resident: Resident, line: _Line) -> None:
        last: Turn | None = None
        while not self._closing:
            async with self.roster.lock(resident.id):
                if line.waiting:
                    line.current = line.waiting.pop(0)
                    last = line.current.turn
                    await self._run(line.current)
                    line.current = None
                    continue
                with self.roster.in_the_background(resident.id):
                    await self._tidy(resident.id, line, last)
                if not line.waiting:
                    return

    async def _run(self, live: LiveTurn) -> None:
        turn, state, problem = live.turn, TurnState.STOPPED, None
        yielding = None
        try:
            with (
                live.scope,
                self.roster.in_the_background(turn.resident_id, 0) if turn.background else nullcontext() as yielding,
            ):
                message = self.record.opening_message(turn.conversation_id, turn.exchange)
                await self.replier.answer(self.roster.get(turn.resident_id), live, message)
                state = TurnState.DONE
        except Exception as error:  # noqa: BLE001 - the edge of a turn
            state, problem = TurnState.FAILED, explain(error)
        if state is TurnState.STOPPED and self._closing:
            state, problem = TurnState.FAILED, _house_stopped(live.author)
        self._end(live, state, problem, bool(yielding and yielding.cancelled_caught and not live.scope.cancel_called))

    def _end(self, live: LiveTurn, state: TurnState, problem: HearthError | None, gave_way: bool = False) -> None:
        problem = problem.adding(KEPT) if problem and not live.turn.background else problem
        stopped = "Stopped." if live.turn.state is TurnState.RUNNING else f"Not sent. {live.author} has not seen it."
        stopped = "Paused, since you came first." if gave_way else stopped
        said = str(problem) if problem else stopped if state is TurnState.STOPPED else None
        try:
            self._record_end(live, state, said)
        except Exception as error:  # noqa: BLE001 - with the disk full, followers must still hear the end
            self._unrecorded.append(partial(self._record_end, live, state, said))
            state, problem = TurnState.FAILED, explain(error)
        live.emit(Ended(state, live.reply, live.model, problem, gave_way))

    def _record_end(self, live: LiveTurn, state: TurnState, said: str | None) -> None:
        self.queue.end(live.turn, state, live.notice(said) if said else None)
        for listener in self.after_turn:
            listener(live.turn)
        live.show()

    async def _tidy(self, resident_id: str, line: _Line, last: Turn | None) -> None:
        try:
            if (resident := self.roster.get(resident_id)).standing is Standing.RETIRED:
                return
            conversation_id = last.conversation_id if last else self.record.conversations.main(resident_id).id
            getting_full = await self.replier.prepare(resident, conversation_id)
            if getting_full and last and last.state is TurnState.DONE and not line.waiting:
                await self.replier.compact(resident, conversation_id, last.exchange)
                self.watchers.mark(conversation_id, last.exchange)
                await self.replier.prepare(resident, conversation_id)
        except NotFound:
            del self._lines[resident_id]
        except Exception as error:  # noqa: BLE001 - the next turn does the same work, and reports it if it fails again
            log.info("Could not get a resident ready: %s", type(explain(error)).__name__)


def _newest_id(messages: list[Message], speaker: Speaker) -> int | None:
    return max((message.id for message in messages if message.speaker is speaker), default=None)


def _house_stopped(name: str) -> HearthError:
    return Unavailable(f"The house stopped while {name} was replying.")
