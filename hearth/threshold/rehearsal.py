"""Checking a move-in, and talking with a test copy of the newcomer."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from hearth.exports.found import Kind
from hearth.house.changes import digest_of
from hearth.house.checks import Finding
from hearth.house.clock import counted
from hearth.house.errors import Conflict, HearthError, Invalid
from hearth.house.files import require_space
from hearth.house.progress import Progress, Step
from hearth.record.tables import DIALOGUE, IMPORTED, Message, Speaker, Tiding
from hearth.residents.operations import Adjustment
from hearth.residents.resident import Resident, Standing
from hearth.threshold.arrival import Arrival, Stage
from hearth.threshold.arrivals import Arrivals
from hearth.threshold.files import STAGED
from hearth.threshold.fitting import Fitting, fit, require_something_chosen
from hearth.threshold.settling import Settling
from hearth.turns.copies import Copies

_TRIAL_MESSAGE = "Hello again. Before anything else: how are you, and where had we got to?"
# The record, the library, the index and a restore point each hold the text once.
_COPIES_ON_DISK = 5


@dataclass
class Rehearsals:
    arrivals: Arrivals
    settling: Settling
    copies: Copies
    _made_from: dict[str, str] = field(default_factory=dict)
    _first_ids: dict[str, int] = field(default_factory=dict)

    async def fitting(self, arrival: Arrival) -> Fitting:
        return await asyncio.to_thread(fit, arrival, self.arrivals.staged(arrival), self.arrivals.residents)

    async def check(self, arrival: Arrival) -> list[Finding]:
        """What would stop the crossing, and what the Steward should know before it."""
        checks = {"history": self._check_history, "name": self._check_name, "disk": self._check_disk}
        if not arrival.plan.add:
            checks["model"] = self._check_fit
        findings = []
        for part, check in checks.items():
            try:
                findings.append(Finding(part, True, await check(arrival)))
            except HearthError as error:
                findings.append(Finding(part, False, str(error)))
        return findings

    async def require_sound(self, arrival: Arrival) -> None:
        if problems := [finding.detail for finding in await self.check(arrival) if not finding.ok]:
            raise Conflict(" ".join(problems))

    def copy_of(self, arrival: Arrival) -> Resident | None:
        return self.arrivals.residents.roster.find(arrival.copy_id)

    def transcript(self, arrival: Arrival) -> list[Message]:
        """What has been said in the rehearsal."""
        if not (copy := self.copy_of(arrival)):
            return []
        record = self.settling.record
        said = record.in_view(record.conversations.main(copy.id).id, self._first_ids.get(copy.id, 0), None)
        return [each for each in said if each.speaker in DIALOGUE and each.way_in != IMPORTED]

    async def begin(self, arrival: Arrival, afresh: bool, by: str, progress: Progress) -> Resident:
        """The test copy, as the plan now describes it. New blocks or a new temperature keep its conversation."""
        async with self.arrivals.working(arrival, Stage.PLANNING) as arrival:
            if arrival.plan.add:
                raise Invalid("Adding history changes nothing in view, so there is nothing to rehearse.")
            await self.require_sound(arrival)
            fitting, copy = await self.fitting(arrival), self.copy_of(arrival)
            if afresh or not copy or not await self._is_current(copy, arrival, fitting):
                return await self._make(arrival, fitting, by, progress, briefly=False)
            residents = self.arrivals.residents
            for block in fitting.blocks:
                if block.read_only:
                    await residents.write_block(copy, block.label, block.text, by)
            return await residents.adjust(copy, Adjustment(temperature=arrival.plan.temperature), by)

    async def require_a_reply(self, arrival: Arrival, fitting: Fitting, by: str, progress: Progress) -> None:
        """Rehearse unattended, unless the Steward has heard this very plan answer. The copy is then cleared away."""
        copy = self.copy_of(arrival)
        heard = any(each.speaker is Speaker.RESIDENT for each in self.transcript(arrival))
        try:
            if not (copy and heard and await self._is_current(copy, arrival, fitting)):
                copy = await self._make(arrival, fitting, by, lambda _: None, briefly=True)
                progress(Step("Rehearsing with a test copy"))
                await self.copies.ask(copy, _TRIAL_MESSAGE)
        except HearthError as error:
            raise Conflict(f"The rehearsal failed. {str(error).removesuffix(' Your message is kept.')}") from None
        finally:
            await asyncio.shield(self.clear(arrival))

    async def clear(self, arrival: Arrival) -> None:
        await self.copies.discard(self.copy_of(arrival))

    async def _make(self, arrival: Arrival, fitting: Fitting, by: str, progress: Progress, briefly: bool) -> Resident:
        await self.clear(arrival)
        residents, record = self.arrivals.residents, self.settling.record
        copy = residents.imagine(arrival.plan.name, arrival.plan.model, arrival.plan.colour)
        copy.standing, copy.temperature, arrival.copy_id = Standing.TEST_COPY, arrival.plan.temperature, copy.id
        self.arrivals.save(arrival)
        await residents.make(copy, fitting.blocks, by)
        async with residents.roster.lock(copy.id):
            await self.settling.settle(arrival, copy, fitting, by, progress, briefly)
        with residents.database.write() as session:
            session.add(Tiding(resident_id=copy.id, text=fitting.note))
        last = record.last_said(record.conversations.main(copy.id).id)
        self._first_ids[copy.id] = last.exchange if last else 0
        if not briefly:
            self._made_from[copy.id] = await asyncio.to_thread(self._basis, arrival, fitting)
            residents.changed(copy, by, "Made a test copy")
        return copy

    async def _is_current(self, copy: Resident, arrival: Arrival, fitting: Fitting) -> bool:
        return self._made_from.get(copy.id) == await asyncio.to_thread(self._basis, arrival, fitting)

    def _basis(self, arrival: Arrival, fitting: Fitting) -> str:
        """Everything that can be changed only by making another copy."""
        staged, plan = self.arrivals.staged(arrival), arrival.plan
        parts: list[Any] = [plan.name, plan.model, [block.limit for block in fitting.blocks], len(fitting.recent)]
        parts += [plan.recent_from, [chat["number"] for chat in staged.chosen_chats()]]
        return digest_of(map(str, [*parts, [row["number"] for row in staged.keepsakes()]]))

    async def _check_history(self, arrival: Arrival) -> str:
        staged = self.arrivals.staged(arrival)
        require_something_chosen(arrival, staged)
        if not (chosen := staged.overview()["chosen"])["messages"]:
            return "There is no conversation in it, so only who they are will move in."
        memories = sum(1 for _ in staged.keepsakes([kind for kind in Kind if kind is not Kind.FILE]))
        said = f"{counted(chosen['messages'], 'message')} in {counted(chosen['conversations'], 'conversation')}"
        if memories:
            said += f", and {memories:,} of their memories and notes"
        if chosen["undated"]:
            return f"{said}. {counted(chosen['undated'], 'conversation')} had no dates, and took the file’s."
        return f"{said}."

    async def _check_name(self, arrival: Arrival) -> str:
        plan, residents = arrival.plan, self.arrivals.residents
        if not plan.name:
            raise Invalid("Give them a name first.")
        if not plan.add:
            residents.require_unused(plan.name)
            return f"Nobody else here is called {plan.name}."
        residents.roster.named(plan.name, residents.roster.all())
        if arrival.whole:
            raise Invalid("A restore point cannot be added to a resident. Give them a name of their own.")
        before = "What you left out before stays out, unless you go back and choose it."
        return f"It will be added to {plan.name}’s past, and nothing is taken twice. {before}"

    async def _check_disk(self, arrival: Arrival) -> str:
        read = self.arrivals.folder(arrival).read
        chosen = self.arrivals.staged(arrival).overview()["chosen"]["messages"]
        share = chosen / max(1, arrival.summary["person_messages"] + arrival.summary["companion_messages"])
        size = (read / STAGED).stat().st_size * _COPIES_ON_DISK + 2 * sum(f.stat().st_size for f in read.glob("*/*"))
        megabytes = int(size * share) // 10**6 + 20
        require_space(read, megabytes, "for this history")
        return f"There is room for the {megabytes:,} MB or so that it will take."

    async def _check_fit(self, arrival: Arrival) -> str:
        fitting = await self.fitting(arrival)
        model = fitting.footing.model
        place = "runs on your own hardware" if model.local else "is hosted, so its provider will see what is in view"
        if arrival.whole:
            return f"{model.name} {place}. Their live window comes with them, shortened if it does not fit."
        in_view = f"The latest {counted(len(fitting.recent), 'message')} will be in view, with room to spare."
        return f"{model.name} {place}. {in_view if fitting.recent else 'No earlier message will be in view.'}"
