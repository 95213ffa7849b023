"""Settling in: several readers go through an imported history, and their findings become a first Memory."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import anyio
import sqlalchemy as sa

from hearth.alone.run import Budget, Kind, Run, State
from hearth.house.clock import counted
from hearth.house.errors import Invalid, NotFound
from hearth.house.text import slug
from hearth.record.tables import IMPORTED, STEWARDS_OWN, Message, Tiding
from hearth.reflection.bookmark import Bookmark, bookmark_of
from hearth.reflection.passages import line_of, worth_reading
from hearth.reflection.readers import Readers
from hearth.reflection.workbench import Description, Workbench
from hearth.residents.resident import Resident
from hearth.residents.tools import Caller, Tool
from hearth.restore_points.points import RestorePoints

READERS, PAST = 3, "past"
_BYTES_A_TOKEN, _BYTES_AROUND_A_MESSAGE = 3.5, 32
_CALLS_A_SLICE, _TOKENS_AROUND_A_SLICE, _TOKENS_WRITTEN, _MINUTES_A_SLICE = 2.5, 2000, 1000, 10
Slice = tuple[int, int]
Finding = tuple[str, str, str]
"""A path, what was added to it, and the file's description."""


@dataclass(frozen=True)
class Estimate:
    model: str
    hosted: bool
    messages: int
    slices: list[Slice]
    tokens: int
    cost: float | None
    """None if the model has no price."""
    budget: Budget
    again: bool

    def in_words(self, currency: str) -> str:
        money = (
            "The cost is unknown, since the model has no price."
            if self.cost is None
            else f"That is about {currency}{self.cost:,.2f}, and it stops at {currency}{self.budget.cost:,.2f}."
        )
        reading = (
            f"“{self.model}” would read {counted(self.messages, 'message')} in {counted(len(self.slices), 'slice')}"
        )
        return (
            f"{reading}, using about {counted(self.tokens, 'token')}, and at most {self.budget.tokens:,}. {money}"
            + (" Its provider would see all of them." if self.hosted else "")
            + (f" Some or all has been read before, but memory/{PAST}/ has nothing of it." if self.again else "")
        )


@dataclass
class SettlingIn:
    readers: Readers
    restore_points: RestorePoints
    files_changed: Callable[[str], None]

    def __post_init__(self) -> None:
        self._runs, self._residents = self.readers.runs, self.readers.runs.residents

    async def estimate(self, resident: Resident) -> Estimate:
        """Of what has not been read yet."""
        model = self.readers.model_for(resident)
        with self._residents.database.read() as session:
            again = bool(bookmark_of(session, resident.id).settled) and self._was_undone(resident)
        slices, count, read = await asyncio.to_thread(self._cut, resident, again)
        if not slices:
            raise NotFound(f"{resident.name} has no imported history that has not been read.")
        used = (int(_CALLS_A_SLICE * (read + _TOKENS_AROUND_A_SLICE * len(slices))), _TOKENS_WRITTEN * len(slices))
        cost = model.cost_of(used) if model.prices else None
        budget = Budget(
            turns=2 * len(slices) + 3,
            tokens=2 * sum(used),
            minutes=_MINUTES_A_SLICE * len(slices),
            cost=2 * (cost or 0),
        )
        return Estimate(model.name, not model.local, count, slices, sum(used), cost, budget, again)

    async def begin(self, resident: Resident, by: str) -> Run:
        """It goes on from wherever an earlier one stopped."""
        self._runs.require_possible(resident, Kind.SETTLING)
        estimate = await self.estimate(resident)
        async with self._residents.roster.changing(resident) as resident:
            await self.restore_points.take_under_lock(resident, "Before settling in")
        if self._was_undone(resident):
            with self._residents.database.write() as session:
                session.execute(sa.update(Bookmark).filter_by(resident_id=resident.id).values(settled={}))
        return self._runs.new(resident, Kind.SETTLING, estimate.budget, by)

    async def drive(self, run: Run) -> None:
        resident = self._residents.roster.get(run.resident_id)
        waiting = (await asyncio.to_thread(self._cut, resident))[0][::-1]

        async def reader() -> None:
            while waiting:
                stretch = waiting.pop()
                while not await self.readers.take_turn(run, partial(self._read, run, resident, stretch)):
                    pass

        try:
            async with asyncio.TaskGroup() as readers:
                for _ in range(READERS):
                    readers.create_task(reader())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        files = sum(1 for _ in self._residents.roster.memory(resident).files.walk(PAST))
        if files:
            with self._residents.database.write() as session:
                session.add(
                    Tiding(
                        resident_id=resident.id,
                        text=f"Your earlier history has been read, and what was found is in memory/{PAST}/.",
                    )
                )
        self._runs.end(run, State.DONE, f"All of it has been read, into {counted(files, 'file')} under memory/{PAST}/.")

    def _was_undone(self, resident: Resident) -> bool:
        """With the findings gone, what was read can be read again."""
        found = self._residents.roster.memory(resident).files.find(PAST)
        return not found and not self._runs.running(resident, Kind.SETTLING)

    def _imported(self, resident: Resident) -> sa.ColumnElement[bool]:
        return worth_reading(resident, STEWARDS_OWN) & (Message.way_in == IMPORTED)

    def _cut(self, resident: Resident, afresh: bool = False) -> tuple[list[Slice], int, int]:
        """The unread slices, and the messages and tokens in them."""
        most, slices = self.readers.slice_tokens(resident) * _BYTES_A_TOKEN, list[Slice]()
        sizes = sa.select(Message.id, sa.func.length(sa.cast(Message.text, sa.LargeBinary))).where(
            self._imported(resident)
        )
        count, total, filled = 0, 0.0, most
        with self._residents.database.read() as session:
            read = {} if afresh else bookmark_of(session, resident.id).settled
            settled = sorted((int(first), last) for first, last in read.items())
            for number, size in session.execute(sizes.order_by(Message.id)):
                if (place := bisect_right(settled, (number, 2**62))) and number <= settled[place - 1][1]:
                    filled = most
                    continue
                size = min(most, size + _BYTES_AROUND_A_MESSAGE)
                if filled + size > most:
                    slices.append((number, number))
                    filled = 0
                slices[-1], filled, total, count = (slices[-1][0], number), filled + size, total + size, count + 1
        return slices, count, int(total / _BYTES_A_TOKEN)

    async def _read(self, run: Run, resident: Resident, stretch: Slice) -> str:
        room, zone = self.readers.slice_tokens(resident), self._residents.settings.current.steward.zone
        with self._residents.database.read() as session:
            rows = session.execute(
                sa.select(Message.__table__)
                .where(self._imported(resident), Message.id.between(*stretch))
                .order_by(Message.id)
            ).all()
        memory, findings = self._residents.roster.memory(resident), list[Finding]()
        async with memory.copy_in(self.readers.scratch) as worktree:
            bench = Workbench(worktree)

            async def keep_finding(caller: Caller, topic: str, text: str, description: Description = "") -> str:
                """Add what you found to the file for a topic, such as people/sister or garden."""
                parts = [
                    slug(part, "")
                    for part in topic.removeprefix("memory/").removeprefix(f"{PAST}/").removesuffix(".md").split("/")
                ]
                if not (name := "/".join([*filter(None, parts)][-2:])) or not text.strip():
                    raise Invalid("Give a topic, and what you found.")
                bench.add(path := f"{PAST}/{name}.md", text, description or topic)
                findings.append((path, text, description or topic))
                return "Kept."

            messages = "".join(line_of(row, zone, room) for row in rows)
            await self.readers.read(
                run,
                resident,
                f"<files>\n{bench.listing(room // 3, PAST)}\n</files>\n\n<messages>\n{messages}</messages>",
                [Tool(keep_finding)],
                strict=True,
            )
        await self._merge(resident, findings, stretch)
        return ""

    async def _merge(self, resident: Resident, findings: list[Finding], stretch: Slice) -> None:
        """Only what the reader added is added, so readers cannot conflict, and nothing is overwritten."""
        async with self._residents.roster.lock(resident.id):
            memory = self._residents.roster.memory(self._residents.roster.get(resident.id))
            with anyio.CancelScope(shield=True):
                async with memory.commit("Settling in", "Keep what was found in a stretch of their history"):
                    for finding in findings:
                        Workbench(memory).add(*finding)
                with self._residents.database.write() as session:
                    bookmark = bookmark_of(session, resident.id)
                    bookmark.settled = bookmark.settled | {str(stretch[0]): stretch[1]}
                    session.add(bookmark)
        self.files_changed(resident.id)
