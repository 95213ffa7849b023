"""Keeping each conversation's agent in step with the record.

An agent is trusted only while nothing has happened but turns that ended well. After anything else it is thrown
away and built again from the record, so there is one way to repair, and it is in daily use.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from hearth.house.changes import digest_of, read_back
from hearth.house.errors import HearthError
from hearth.house.settings import SettingsFile
from hearth.house.text import estimate_tokens
from hearth.mind.letta import Mind
from hearth.mind.types import Agent, AgentPlan, Heard, Spoke
from hearth.record.record import Record
from hearth.record.tables import IMPORTED, Speaker, Window
from hearth.residents.footing import Footing
from hearth.turns.reminder import Reminder
from hearth.turns.view import as_heard, build_view, close_off, weight

log = logging.getLogger(__name__)

_MOMENT, _SEATS_EACH = 3.0, 4
_DISCARD_PAUSES = (0, 1, 4, 15, 60)


@dataclass
class Seat:
    resident_id: str
    agent: Agent
    basis: tuple[object, ...]
    through: int | None
    """The last exchange that the agent holds. None while it cannot be trusted."""
    unanswered: str
    """What was said last and never answered. It goes to the agent together with the next message."""
    tokens: int
    recalled: dict[int, str]
    """The passages that it was given with each message. Their sources may since have been changed or withdrawn."""
    used: bool = False
    least_messages: int = 0
    """Its next prompt has at least those of its last, the reply to that, and one more."""


class Seats:
    def __init__(self, mind: Mind, record: Record, reminder: Reminder, settings: SettingsFile) -> None:
        self._mind = mind
        self._record = record
        self._reminder = reminder
        self._settings = settings
        self._seats: dict[str, Seat] = {}
        self._discarding: set[asyncio.Task[None]] = set()

    async def ready(self, footing: Footing, conversation_id: str, through: int) -> Seat:
        """An agent that holds the live window up to and including one exchange."""
        window, summary = self._record.window(conversation_id)
        basis = (footing.model.id, footing.outlook, window.id)
        seat = self._seats.get(conversation_id)
        if (
            seat
            and seat.recalled == await self._reminder.render(footing.resident.own_id, list(seat.recalled))
            and seat is self._seats.get(conversation_id)
            and seat.basis == (self._mind.generation, *basis)
            and self._caught_up(seat, conversation_id, through)
        ):
            return seat
        plan, unanswered, tokens, recalled = await self.plan(footing, window, summary, through)
        self.vacate(conversation_id)
        agent = await self._mind.build(plan)
        seat = Seat(footing.resident.id, agent, (self._mind.generation, *basis), through, unanswered, tokens, recalled)
        self._seats[conversation_id] = seat
        theirs = [key for key, each in self._seats.items() if each.resident_id == seat.resident_id]
        main = self._record.conversations.main(seat.resident_id).id if len(theirs) > _SEATS_EACH else None
        for oldest in [key for key in theirs[:-_SEATS_EACH] if key != main]:
            self.vacate(oldest)
        return seat

    def _caught_up(self, seat: Seat, conversation_id: str, through: int) -> bool:
        """Words that were only overheard need no new agent: they go along with the next message."""
        if seat.through is not None and seat.through < through:
            since = self._record.in_view(conversation_id, seat.through, through + 1)
            if since and all(
                each.speaker is Speaker.PERSON and each.source_id and each.way_in != IMPORTED and not each.preface
                for each in since
            ):
                heard = [as_heard(each, self._settings.current.steward.zone, {}) for each in since]
                seat.unanswered, seat.through = "\n\n".join(filter(None, (seat.unanswered, *heard))), through
                seat.tokens += sum(map(weight, since))
        return seat.through == through

    async def plan(
        self, footing: Footing, window: Window, summary: str | None, through: int
    ) -> tuple[AgentPlan, str, int, dict[int, str]]:
        """Also returns what was left unanswered at the end, about how many tokens it all takes, and its passages."""
        messages = self._record.in_view(window.conversation_id, window.after, through + 1)
        asked = [message.id for message in messages if message.speaker is Speaker.PERSON and footing.occasion.recall]
        recalled = await self._reminder.render(footing.resident.own_id, asked)
        view = build_view(messages, self._settings.current.steward.zone, recalled)
        unanswered = view.pop().text if view and isinstance(view[-1], Heard) else ""
        close_off(view)
        earlier = _note_on_earlier(footing, window, summary)
        outlook = replace(footing.outlook, afterword=f"{footing.outlook.afterword}\n\n{earlier}".strip())
        tokens = (
            footing.fixed_tokens + estimate_tokens(earlier + "".join(recalled.values())) + sum(map(weight, messages))
        )
        return AgentPlan(footing.resident.id, outlook, tuple(view), footing.model.dialect), unanswered, tokens, recalled

    def tokens(self, conversation_id: str) -> int:
        """About how full the window was when its agent was last used."""
        return self._seats[conversation_id].tokens if conversation_id in self._seats else 0

    def weigh(self, footing: Footing, conversation_id: str, afresh: bool = False) -> int:
        """About how many tokens the next prompt takes before its message."""
        window, summary = self._record.window(conversation_id)
        seat = self._seats.get(conversation_id)
        if seat and not afresh and seat.basis[-1] == window.id:
            return seat.tokens
        in_view = self._record.in_view(conversation_id, window.after, None)
        return footing.fixed_tokens + estimate_tokens(summary or "") + sum(map(weight, in_view))

    async def is_held(self, conversation_id: str) -> bool:
        """Whether Letta really has the agent."""
        seat = self._seats.get(conversation_id)
        return seat is not None and await self._mind.messages_in_view(seat.agent) is not None

    async def read_back(self, footing: Footing, conversation_id: str) -> tuple[int, str]:
        """Compare what Letta holds in a newly built agent with the record and Memory.

        Returns how many turns of dialogue it holds, and their hash.
        """
        last = self._record.last_said(conversation_id)
        through = last.exchange if last else 0
        if conversation_id in self._seats and self._seats[conversation_id].used:
            self.vacate(conversation_id)
        seat = await self.ready(footing, conversation_id, through)
        plan, *_ = await self.plan(footing, *self._record.window(conversation_id), through)
        blocks, held = await self._mind.contents(seat.agent)
        beside_tools = {each.text for each in plan.view if isinstance(each, Spoke) and each.tools}
        wanted = [each.text for each in plan.view if each.text not in beside_tools]
        held = [text for text in held if text not in beside_tools]
        read_back("Core memory in the mind", sorted(block.text for block in plan.outlook.blocks), sorted(blocks))
        read_back("The conversation in the mind", (len(wanted), digest_of(wanted)), (len(held), digest_of(held)))
        return len(held), digest_of(held)

    def distrust(self, resident_id: str) -> None:
        """Their agents are built again before their next use. This is safe in the middle of a turn."""
        for seat in self._seats.values():
            if seat.resident_id == resident_id:
                seat.basis = (None,)

    def vacate(self, conversation_id: str) -> None:
        if seat := self._seats.pop(conversation_id, None):
            self.discard(seat.agent)

    def discard(self, agent: Agent) -> None:
        task = asyncio.create_task(self._discard(agent))
        self._discarding.add(task)
        task.add_done_callback(self._discarding.discard)

    async def vacate_all(self, resident_id: str | None = None) -> None:
        """Waits a moment for the agents to go. If Letta is down, they go when it is back."""
        for conversation_id, seat in list(self._seats.items()):
            if resident_id in (None, seat.resident_id):
                self.vacate(conversation_id)
        if self._discarding:
            await asyncio.wait(self._discarding, timeout=_MOMENT)

    async def close(self) -> None:
        await self.vacate_all()
        for task in self._discarding:
            task.cancel()
        await asyncio.gather(*self._discarding, return_exceptions=True)

    async def _discard(self, agent: Agent) -> None:
        for pause in _DISCARD_PAUSES:
            await asyncio.sleep(pause)
            with suppress(HearthError):
                await self._mind.discard(agent)
                return
        log.info("An old agent stays in Letta until the next start.")


def _note_on_earlier(footing: Footing, window: Window, summary: str | None) -> str:
    if not window.after:
        return ""
    note = f"The first {window.messages_gone:,} messages of this conversation are out of view, and every word is kept."
    note += f" In view are the {window.messages_kept:,} after them, and everything said since."
    ways = {"recall": "search with recall", "read_file": "read them by date in memory/library/"}
    if offered := [ways[tool.name] for tool in footing.tools if tool.name in ways]:
        note += f" To look up the rest, {' or '.join(offered)}."
    return f"<earlier>\n{note}\n{summary or ''}\n</earlier>"
