"""Sleeptime: reading what is new since the last time, and leaving suggestions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from hearth.alone.run import Kind, Run, State
from hearth.house.clock import counted
from hearth.house.errors import Conflict, HearthError, Invalid
from hearth.house.text import estimate_tokens
from hearth.record.archive import Row
from hearth.record.tables import IMPORTED, THE_HOUSE, ConversationKind, Message
from hearth.reflection.bookmark import bookmark_of
from hearth.reflection.inbox import Inbox, Suggestion
from hearth.reflection.passages import line_of, worth_reading
from hearth.reflection.readers import Readers
from hearth.reflection.workbench import Workbench
from hearth.residents.resident import Resident
from hearth.residents.tools import Caller, Tool

QUIET_FOR, AT_MOST_EVERY = timedelta(minutes=30), timedelta(hours=6)
FULL_INBOX, FIRST_LOOK_BACK = 20, 200
_AUTHOR = "Sleeptime"


@dataclass
class Sleeptime:
    readers: Readers
    inbox: Inbox

    def __post_init__(self) -> None:
        self._runs, self._residents = self.readers.runs, self.inbox.residents

    def begin(self, resident: Resident, by: str) -> Run | None:
        """None, and no call is made, if nothing is new."""
        self._runs.require_possible(resident, Kind.SLEEPTIME)
        if not self._unread(resident, 1):
            return None
        if len(self.inbox.of(resident)) >= FULL_INBOX:
            raise Conflict(f"{FULL_INBOX} suggestions are already waiting, so sleeptime waits too.")
        return self._runs.new(resident, Kind.SLEEPTIME, self.readers.routines.of(resident).budget(Kind.SLEEPTIME), by)

    async def look(self) -> None:
        now, turns = self._residents.clock(), self._runs.turns
        for resident in (each for each in self._residents.roster.all() if "sleeptime" in each.features):
            last = self._runs.of(resident, 1, kind=Kind.SLEEPTIME)
            if (last and abs(now - last[0].started) < AT_MOST_EVERY) or turns.unfinished(resident.id):
                continue
            talked = turns.record.last_talked(resident.id)
            # One that did not finish is tried again only after more has been said, so that it cannot recur for ever.
            if last and last[0].state is not State.DONE and (not talked or talked < last[0].started):
                continue
            if not talked or abs(now - talked) >= QUIET_FOR:
                with suppress(HearthError):  # its page says why it cannot begin
                    self.begin(resident, THE_HOUSE)

    async def drive(self, run: Run) -> None:
        while rows := self._unread(resident := self._residents.roster.get(run.resident_id), 500):
            if len(self.inbox.of(resident)) >= FULL_INBOX:
                break
            await self.readers.take_turn(run, partial(self._reflect, run, resident, rows))
        waiting = counted(len(self.inbox.of(resident)), "suggestion")
        how_much = "some of what" if rows else "what"
        self._runs.end(run, State.DONE, f"It has read {how_much} was new. The inbox has {waiting}.")

    def _unread(self, resident: Resident, limit: int) -> Sequence[Row]:
        """The first time, only the latest: a long past is for settling in."""
        kinds = [ConversationKind.MAIN, ConversationKind.SIDE, ConversationKind.ALONE, ConversationKind.IMPORTED]
        # What other residents said goes to no hosted model that they have not already been heard by.
        model = self.readers.model_for(resident)
        if model.local or model.id == resident.model_id:
            kinds += [ConversationKind.GATHERING, ConversationKind.LETTERS]
        wanted = worth_reading(resident, kinds) & (Message.way_in != IMPORTED)
        unfinished = [live.turn.exchange for live in self._runs.turns.unfinished(resident.id)]
        with self._residents.database.read() as session:
            if (after := bookmark_of(session, resident.id).reflected) is None:
                newest_first = sa.select(Message.id).where(wanted).order_by(Message.id.desc())
                after = session.scalar(newest_first.offset(FIRST_LOOK_BACK).limit(1)) or 0
            query = sa.select(Message.__table__).where(wanted, Message.id > after)
            if unfinished:
                query = query.where(Message.id < min(unfinished))
            return session.execute(query.order_by(Message.id).limit(limit)).all()

    async def _reflect(self, run: Run, resident: Resident, rows: Sequence[Row]) -> str:
        room, lines = self.readers.slice_tokens(resident), dict[int, str]()
        left = room
        for row in rows:
            line = line_of(row, self._residents.settings.current.steward.zone, room)
            left -= estimate_tokens(line)
            if lines and left < 0:
                break
            lines[row.id] = line
        suggestions: list[Suggestion] = []
        async with self._residents.roster.memory(resident).copy_in(self.readers.scratch) as worktree:

            async def suggest(
                caller: Caller,
                reason: str,
                messages: Annotated[list[int], Field(description="The numbers of the messages that it rests on.")],
            ) -> str:
                """Offer what you have changed since the last suggestion as one. The files then go back as they were."""
                if not reason.strip() or not messages or not set(messages) <= lines.keys():
                    raise Invalid("Give a reason, and the numbers of some of the messages that you were given.")
                suggestions.append(
                    await self.inbox.set_aside(resident, worktree, _AUTHOR, reason, sorted(set(messages)))
                )
                return "It is in their inbox."

            bench = Workbench(worktree)
            text = f"<files>\n{bench.listing(room // 3)}\n</files>\n\n<messages>\n{''.join(lines.values())}</messages>"
            try:
                last_words = await self.readers.read(run, resident, text, [*bench.tools(), Tool(suggest)])
            except HearthError:
                if suggestions:  # what was paid for is kept, and not read again
                    await self.inbox.file(resident, suggestions, max(lines))
                raise
            with suppress(Invalid):  # what it changed and forgot to offer
                suggestions.append(await self.inbox.set_aside(resident, worktree, _AUTHOR, last_words, list(lines)))
        await self.inbox.file(resident, suggestions, max(lines))
        return ""
