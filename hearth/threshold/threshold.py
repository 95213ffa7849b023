"""The five steps in one place, and all of them at once for a move-in that nobody attends."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from pydantic import BaseModel, ConfigDict

from hearth.exports.found import Answers
from hearth.house.changes import require_confirmation
from hearth.house.checks import Finding
from hearth.house.errors import Conflict, HearthError, Invalid
from hearth.house.jobs import Job, Jobs
from hearth.house.progress import Progress
from hearth.house.text import name_key
from hearth.models.gateway import Gateway
from hearth.residents.resident import Resident, Standing
from hearth.threshold.arrival import Arrival, Plan, Stage
from hearth.threshold.crossing import Crossing
from hearth.threshold.drafting import draft_by_model
from hearth.threshold.live_letta import LiveLetta
from hearth.threshold.staged import Selection


class Sources(BaseModel):
    model_config = ConfigDict(extra="forbid")
    paths: list[str] = []
    letta: LiveLetta | None = None
    answers: Answers = Answers()


class Unattended(Sources):
    selection: Selection = Selection()
    plan: Plan
    confirm: str


@dataclass
class Threshold:
    crossing: Crossing
    gateway: Gateway
    jobs: Jobs
    _jobs: dict[str, Job] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.arrivals, self.rehearsals = self.crossing.arrivals, self.crossing.rehearsals

    def start(self, arrival: Arrival, title: str, work: Callable[[Progress], Awaitable[str]]) -> Job:
        self._jobs[arrival.id] = self.jobs.start(title, work)
        return self._jobs[arrival.id]

    def job_of(self, arrival: Arrival) -> Job | None:
        return job if (job := self._jobs.get(arrival.id)) and not job.ended.is_set() else None

    def take_up_crossings(self) -> None:
        """Those that were under way when the house last stopped. They were confirmed then."""
        for arrival in self.arrivals.all():
            if arrival.stage is Stage.CROSSING and not arrival.problem:
                self.start(arrival, "Crossing", partial(self.crossing.cross, arrival, "", "The house"))
            elif arrival.stage is Stage.CROSSED:
                self.arrivals.folder(arrival).clear_reading()

    async def check(self) -> list[Finding]:
        return [
            Finding(f"{each.plan.name}’s move-in", False, each.problem, f"Run `hearth threshold finish {each.id}`.")
            for each in self.arrivals.all()
            if each.stage is Stage.CROSSING and each.problem and not self.job_of(each)
        ]

    async def draft(self, arrival: Arrival, model: str, progress: Progress) -> str:
        return await draft_by_model(self.arrivals, self.gateway, arrival, model, progress)

    async def open(self, sources: Sources, name: str, progress: Progress) -> Arrival:
        """The first step, for a caller who cannot be asked a question. What cannot be read leaves nothing behind."""
        if sources.letta and sources.paths:
            raise Invalid("Give files or a Letta server, and add the other afterwards.")
        if sources.letta:
            arrival = await self.arrivals.fetch(sources.letta, progress)
        else:
            arrival = await self.arrivals.begin(sources.paths, name)
        try:
            arrival = await self.arrivals.read(arrival, sources.answers, name, progress)
            if question := arrival.question:
                raise Invalid(question["whole"])
        except HearthError:
            if not self.arrivals.folder(arrival).originals() or sources.letta:
                self.arrivals.drop(arrival)
            raise
        return arrival

    async def cross_unattended(self, request: Unattended, by: str, progress: Progress) -> str:
        plan, roster = request.plan, self.arrivals.residents.roster
        require_confirmation(plan.name, request.confirm)
        for begun in self.arrivals.all():
            if begun.stage is Stage.CROSSING and name_key(begun.plan.name) == name_key(plan.name):
                await self.crossing.cross(begun, "", by, progress)
        self.arrivals.require_sound(plan)
        resident = roster.called(plan.name)
        if not resident and not plan.model:
            raise Invalid("Say which model they will think with, using --model.")
        arrival = await self.open(request, plan.name, progress)
        arrival = await self.arrivals.decide(arrival, Plan(name=plan.name, add=False))
        narrowed = request.selection != Selection()
        if resident and resident.standing is Standing.LIVING and not arrival.whole:
            if not (plan.add or await self._is_familiar(arrival, resident)):
                raise Conflict(
                    f"{resident.name} already lives here, and has none of these conversations. "
                    "If they are theirs, add --add. If this is someone else, choose another name."
                )
            arrival = await self.arrivals.decide(arrival, Plan(add=True))
        if narrowed or (arrival.summary["conversations"] and not (arrival.whole or arrival.plan.add)):
            await self.arrivals.choose(arrival, request.selection, "only")
        if resident and arrival.plan.add and not plan.add:
            landing = await asyncio.to_thread(self.crossing.settling.landing, arrival, resident)
            if not await asyncio.to_thread(landing.has_news):
                self.arrivals.drop(arrival)
                return f"Nothing was added: {resident.name} has every one of these messages that was not left out."
        arrival = await self.arrivals.decide(arrival, Plan(**plan.model_dump(exclude_unset=True)))
        return await self.crossing.cross(arrival, request.confirm, by, progress)

    async def _is_familiar(self, arrival: Arrival, resident: Resident) -> bool:
        """Whether the resident already has some of these conversations, so that this is a later export of theirs."""
        known = {each.source_id for each in self.crossing.record.conversations.of(resident.id)}
        chats = await asyncio.to_thread(self.arrivals.staged(arrival).chats, Selection())
        return any(chat["id"] in known for chat in chats)
