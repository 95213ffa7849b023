"""Carrying one turn through the mind, from the message to the end of the reply."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import accumulate

import anyio

from hearth.house.clock import Clock
from hearth.house.settings import SettingsFile
from hearth.house.text import clip_to_tokens, estimate_tokens
from hearth.mind.letta import Mind
from hearth.mind.types import MindFailed, ToolCall, ToolResult, Unoffered, Waiting, Words
from hearth.models.failures import Blind, ModelFailed, Overflow, Rejected
from hearth.models.gateway import Gateway, Permit
from hearth.record.queue import TurnQueue
from hearth.record.record import Record
from hearth.record.tables import BY_ROBOT, SPOKEN, Message, Speaker, Tiding, Window
from hearth.residents.footing import Footing, Footings
from hearth.residents.resident import Resident
from hearth.residents.tools import Caller, Toolbox, unoffered
from hearth.turns.compaction import Compactor
from hearth.turns.live import LiveTurn
from hearth.turns.reminder import Reminder
from hearth.turns.seats import Seat, Seats
from hearth.turns.sights import Sights
from hearth.turns.thinking import ReplySplitter
from hearth.turns.view import as_heard, stamp, weight

MOST_STEPS = 20
_MAKING_ROOM = "summarising older conversation to make room"
_MOST_RECOVERIES = 4
_WARN_AT, _COMPACT_AT = 0.62, 0.8
_SAVE_WHAT_MATTERS = (
    "[Your window is filling, and older messages will soon give way to a summary. "
    "If anything in them matters, keep it now with save_note or rewrite_block. Then answer as usual.]"
)
_LEAVE_OUT = "If the cause is an earlier, unanswered message, leave it out in the Lounge or with `hearth leave-out`."
_HEARD_NOT_READ = "[Said aloud, and your reply will be heard, not read. Be brief and plain, with no formatting.]"
_WORDS_QUOTED = 12
_UNSEEN = "[Your model cannot see pictures. Say so, and do not guess at what one shows.]"
_CARRY_ON = "[The house had to break in. Carry on from where you were.]"


@dataclass
class Replier:
    """Its caller holds the resident's lock."""

    mind: Mind
    seats: Seats
    gateway: Gateway
    compactor: Compactor
    footings: Footings
    toolbox: Toolbox
    reminder: Reminder
    sights: Sights
    record: Record
    queue: TurnQueue
    settings: SettingsFile
    clock: Clock

    async def answer(self, resident: Resident, live: LiveTurn, message: Message) -> None:
        turn, zone = live.turn, self.settings.current.steward.zone
        previous = self.record.last_said(turn.conversation_id, before=turn.exchange)
        message.preface = stamp(self.clock(), zone, previous.time if previous else None, message.time)
        footing = self.footing(resident, turn.conversation_id)
        footing.require_room()
        window, _ = self.record.window(turn.conversation_id)
        warning = self._is_time_to_warn(footing, window, message)
        message.preface += self._notes_on_speech(message, previous)
        tidings = _those_that_fit(self.queue.tidings_for(turn), footing.room // 3) if footing.occasion.tidings else []
        message.preface += "".join(f"\n[{each.text}]" for each in tidings)
        if warning:
            message.preface += f"\n{_SAVE_WHAT_MATTERS}"
        recalled = await self.reminder.choose(footing, message, window.after) if footing.occasion.recall else []
        self.queue.start(turn, message, recalled, tidings)
        live.show()
        passages = await self.reminder.render(resident.own_id, [message.id]) if recalled else {}
        heard = as_heard(message, zone, passages)
        permit = Permit("turn", footing.model, resident.tuning, resident.id, turn.id, MOST_STEPS)
        permit.way_in, permit.payer_id = turn.way_in, resident.own_id
        permit.occasion_id, permit.autonomous = turn.conversation_id, turn.background
        permit.pictures = await self.sights.with_turn(footing, message)
        for recoveries_left in reversed(range(_MOST_RECOVERIES + 1)):
            calls_before = permit.calls
            try:
                await self._attempt(footing, live, permit, heard, passages, previous.exchange if previous else 0)
                break
            except Overflow:
                if not recoveries_left or not await self._make_room(footing, live):
                    raise
            except Blind as error:
                self.sights.blind.add(footing.model.id)
                permit.pictures.clear()
                self.record.amend(message, preface=f"{message.preface}\n{_UNSEEN}")
                heard = as_heard(message, zone, passages)
                live.notify(f"{error}, so {resident.name} knows of the picture but has not seen it.")
                if not recoveries_left:
                    raise
            except Rejected as error:
                if previous and previous.speaker is Speaker.PERSON:
                    raise error.adding(_LEAVE_OUT) from None
                raise
            except MindFailed:
                # The agent may simply be gone. Unless the model has been asked, a new one costs nothing.
                if not recoveries_left or permit.calls > calls_before:
                    raise
                await anyio.sleep(0.2 * (_MOST_RECOVERIES - recoveries_left))
        if permit.pictures:
            self.sights.blind.discard(footing.model.id)
        if warning:
            self.record.conversations.note_warning(turn.conversation_id, window.after)
        if permit.reading.cut_short:
            limit = footing.model.reply_tokens(resident.tuning)
            cause = f"reached its length limit of {limit:,} tokens, which you can raise in {resident.name}’s settings."
            if not live.reply:
                raise ModelFailed(f"Before saying anything, the model {cause}")
            live.notify(f"The reply {cause}")
        elif not live.reply:
            raise ModelFailed(f"{footing.model.as_subject} answered with nothing.")

    def footing(self, resident: Resident, conversation_id: str) -> Footing:
        return self.footings.of(resident, within=self.record.conversations.get(conversation_id))

    async def prepare(self, resident: Resident, conversation_id: str) -> bool:
        """Have the agent ready before anyone waits for it. Returns whether it is time to compact its window."""
        footing, last = self.footing(resident, conversation_id), self.record.last_said(conversation_id)
        seat = await self.seats.ready(footing, conversation_id, last.exchange if last else 0)
        if _fullness(footing, seat.tokens) < _COMPACT_AT:
            return False
        return not footing.has_tool("save_note") or self._was_warned(self.record.window(conversation_id)[0])

    async def compact(self, resident: Resident, conversation_id: str, newest: int) -> None:
        await self.compactor.make_room(self.footing(resident, conversation_id), conversation_id, newest, insist=False)

    async def fit(self, resident: Resident, conversation_id: str) -> None:
        """Summarise now if, with these settings, the next turn would have to."""
        footing, last = self.footing(resident, conversation_id), self.record.last_said(conversation_id)
        if last and _fullness(footing, self.seats.weigh(footing, conversation_id, afresh=True)) >= _COMPACT_AT:
            await self.compactor.make_room(footing, conversation_id, last.exchange, insist=False)

    def _notes_on_speech(self, message: Message, previous: Message | None) -> str:
        notes = [_HEARD_NOT_READ] if message.way_in in (SPOKEN, BY_ROBOT) else []
        if (
            previous
            and previous.heard is not None
            and (cut := self.record.exchange(previous.conversation_id, previous.exchange))
        ):
            heard = " ".join(
                each.text[: each.heard] for each in cut.messages if each.heard and not each.replaced
            ).split()
            extent = f"only up to “{' '.join(heard[-_WORDS_QUOTED:])}”" if heard else "not at all"
            notes.insert(0, f"[Your last reply was cut off, and was heard {extent}.]")
        return "".join(f"\n{note}" for note in notes)

    def _is_time_to_warn(self, footing: Footing, window: Window, message: Message) -> bool:
        filling = _fullness(footing, self.seats.tokens(window.conversation_id) + weight(message)) > _WARN_AT
        return filling and footing.has_tool("save_note") and not self._was_warned(window)

    def _was_warned(self, window: Window) -> bool:
        return self.record.conversations.get(window.conversation_id).warned == window.after

    async def _make_room(self, footing: Footing, live: LiveTurn) -> bool:
        live.show(_MAKING_ROOM)
        moved = await self.compactor.make_room(footing, live.turn.conversation_id, live.turn.exchange, insist=True)
        live.show()
        return moved

    async def _attempt(
        self, footing: Footing, live: LiveTurn, permit: Permit, heard: str, passages: dict[int, str], previous: int
    ) -> None:
        turn, resuming = live.turn, bool(live.parts)
        seat = await self.seats.ready(footing, turn.conversation_id, turn.exchange if resuming else previous)
        newest = _CARRY_ON if resuming else heard
        seat.recalled |= passages
        given: str | Sequence[ToolResult] = "\n\n".join(filter(None, (seat.unanswered, newest)))
        seat.through, seat.unanswered, seat.used, permit.failure = None, "", True, None
        seat.tokens += estimate_tokens(newest)
        in_step, permit.least_messages = not resuming, seat.least_messages
        with self.gateway.admit(seat.agent.token, permit):
            while given:
                if seat.tokens > footing.budget:  # some servers would cut the prompt short and say nothing
                    raise Overflow(f"This exchange is too long for the window of the model “{footing.model.name}”.")
                waiting, as_recorded = await self._step(footing, live, permit, seat, given)
                in_step &= as_recorded
                given = [await self._use_tool(footing, live, permit, call) for call in waiting]
                seat.tokens += sum(estimate_tokens(result.text + result.call.arguments) for result in given)
        seat.through, seat.least_messages = turn.exchange if in_step else None, permit.messages + 2

    async def _step(
        self, footing: Footing, live: LiveTurn, permit: Permit, seat: Seat, given: str | Sequence[ToolResult]
    ) -> tuple[Sequence[ToolCall], bool]:
        """Returns the calls that the agent waits for, and whether it now holds just what a rebuild would give it."""
        splitter, parts_before = ReplySplitter(wary=footing.model.thinks_unmarked is not False), len(live.parts)
        waiting: Sequence[ToolCall] = ()
        as_recorded = True
        try:
            async with aclosing(self.mind.step(seat.agent, given, footing.tools)) as events:
                async for event in events:
                    live.model = permit.reading.answered_by or footing.model.served_as
                    match event:
                        case Words(text, thinking):
                            for piece in [event] if thinking else splitter.feed(text):
                                live.write(piece)
                        case Unoffered(call):
                            live.end_tool(live.begin_tool(call), unoffered(call))
                            as_recorded = False
                        case Waiting(calls):
                            waiting = calls
        except MindFailed as error:
            raise permit.failure or error from None
        finally:
            for piece in splitter.finish():
                live.write(piece)
            live.close_part()
        if permit.failure:
            raise permit.failure
        written = live.parts[parts_before:]
        if splitter.was_thinking or (
            footing.model.thinks_unmarked is None and written and not permit.reading.cut_short
        ):
            self.footings.catalog.note_thinking(footing.model, splitter.was_thinking)
        seat.tokens = max(seat.tokens, permit.reading.input_tokens or 0) + sum(map(weight, written))
        return waiting, as_recorded and bool(waiting or "".join(permit.reading.pieces).strip())

    async def _use_tool(self, footing: Footing, live: LiveTurn, permit: Permit, call: ToolCall) -> ToolResult:
        await anyio.lowlevel.checkpoint()
        part, room = live.begin_tool(call), footing.room // 3
        caller = Caller(footing.resident, footing.model, live.turn.conversation_id, room, live.turn.exchange, permit)
        result = await self.toolbox.run(caller, call, footing.tools)
        if (clipped := clip_to_tokens(result.text, room)) != result.text:
            result = replace(result, text=f"{clipped}\n[The rest does not fit in view.]")
        live.end_tool(part, result)
        return result


def _those_that_fit(tidings: Sequence[Tiding], tokens: int) -> list[Tiding]:
    """At least one. The rest wait for the next message."""
    totals = accumulate(estimate_tokens(each.text) for each in tidings)
    return list(tidings[: max(1, sum(total <= tokens for total in totals))])


def _fullness(footing: Footing, tokens: int) -> float:
    return (tokens - footing.fixed_tokens) / (footing.budget - footing.fixed_tokens)
