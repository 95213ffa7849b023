"""Beginning a move-in, reading its export, and keeping what the Steward decides about it."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hearth.exports.found import Answers
from hearth.house.database import Database
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound, Unavailable, explain
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.house.text import name_key, storable
from hearth.record.tables import Conversation
from hearth.residents.operations import ResidentOperations, resident_name
from hearth.residents.resident import Resident
from hearth.runtime.workers import run_worker
from hearth.threshold.arrival import Arrival, Plan, Refusal, Stage
from hearth.threshold.files import OUTCOME, REQUEST, ArrivalFolder, checked_paths, fingerprint
from hearth.threshold.live_letta import LiveLetta
from hearth.threshold.staged import How, Selection, Staged

_NOT_NOW = {
    Stage.GATHERING: "Its export has not been read yet.",
    Stage.PLANNING: "Its export has already been read.",
    Stage.CROSSING: "Its crossing has begun, so its plan is fixed. Finish it, or discard it.",
    Stage.CROSSED: "It has already crossed.",
}


@dataclass
class Arrivals:
    home: Home
    database: Database
    residents: ResidentOperations
    _locks: defaultdict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    def all(self) -> list[Arrival]:
        """The newest first."""
        with self.database.read() as session:
            return list(session.scalars(sa.select(Arrival).order_by(Arrival.began.desc())))

    def get(self, arrival_id: str) -> Arrival:
        with self.database.read() as session:
            if arrival := session.get(Arrival, storable(arrival_id).strip().lower()):
                return arrival
        raise NotFound(f"There is no move-in {arrival_id!r}. See `hearth threshold list`.")

    def folder(self, arrival: Arrival) -> ArrivalFolder:
        return ArrivalFolder(self.home, arrival.id)

    def staged(self, arrival: Arrival) -> Staged:
        if arrival.stage not in (Stage.PLANNING, Stage.CROSSING):
            raise Conflict(_NOT_NOW[arrival.stage])
        return Staged(self.folder(arrival).read, self.residents.settings.current.steward.zone)

    async def begin(self, typed_paths: Sequence[str] | None = None, name: str = "") -> Arrival:
        """With no paths, files are uploaded to it. The same files, for the same name, go on with the same move-in."""
        arrival = Arrival(began=self.residents.clock())
        if typed_paths is not None:
            paths = checked_paths(typed_paths, self.home)
            arrival.paths = [*map(str, paths)]
            arrival.fingerprint = await asyncio.to_thread(fingerprint, paths)
            for other in (each for each in self.all() if each.fingerprint == arrival.fingerprint):
                same_name = name and other.stage is Stage.PLANNING and name_key(other.plan.name) == name_key(name)
                if same_name or other.stage is Stage.GATHERING:
                    return other
                arrival.paths = [*map(str, self.folder(other).originals())] or arrival.paths  # kept once on the disk
        self.save(arrival)
        self.folder(arrival).root.mkdir(parents=True)
        return arrival

    async def fetch(self, letta: LiveLetta, progress: Progress) -> Arrival:
        arrival = await self.begin()
        try:
            await letta.fetch(self.folder(arrival).original, progress)
        except BaseException:
            self.drop(arrival)
            raise
        return arrival

    async def receive(self, arrival: Arrival, name: str, modified: float | None, pieces: AsyncIterator[bytes]) -> None:
        async with self.working(arrival, Stage.GATHERING) as arrival:
            if arrival.paths:
                raise Conflict("This move-in reads from a path. Begin another for uploads.")
            await self.folder(arrival).receive(name, modified, pieces)

    async def read(self, arrival: Arrival, answers: Answers, name: str, progress: Progress) -> Arrival:
        """If the export leaves something open, the result has a `question` and is still unread."""
        async with self.working(arrival, Stage.GATHERING, Stage.PLANNING) as arrival:
            if arrival.stage is Stage.PLANNING and answers == Answers():
                return arrival
            folder = self.folder(arrival)
            given = {about: answer for about, answer in asdict(answers).items() if answer}
            arrival.answers = asdict(Answers()) | arrival.answers | given
            arrival.stage, arrival.question = Stage.GATHERING, None
            self.save(arrival)
            if not (paths := folder.originals() or [Path(each) for each in arrival.paths]):
                raise Invalid("No file has been given yet.")
            outcome = await self._stage(folder, paths, arrival.answers, name, progress)
            if question := outcome.get("question"):
                arrival.question = question
                folder.clear_reading()
            else:
                if not folder.originals():
                    progress(Step("Keeping the original"))
                    await asyncio.to_thread(folder.keep, paths)
                arrival.stage, arrival.summary = Stage.PLANNING, outcome["summary"]
                arrival.planned = self._first_plan(arrival).model_dump()
            self.save(arrival)
        return arrival

    async def choose(self, arrival: Arrival, selection: Selection, how: How) -> int:
        async with self.working(arrival, Stage.PLANNING, noting=False) as arrival:
            if arrival.whole:
                raise Invalid("A restore point arrives whole. Move or forget a conversation afterwards.")
            return await asyncio.to_thread(self.staged(arrival).choose, selection, how)

    async def choose_memories(self, arrival: Arrival, numbers: Sequence[int] | None, chosen: bool) -> None:
        async with self.working(arrival, Stage.PLANNING, noting=False) as arrival:
            await asyncio.to_thread(self.staged(arrival).choose_keepsakes, numbers, chosen)

    async def decide(self, arrival: Arrival, changes: Plan) -> Arrival:
        async with self.working(arrival, Stage.PLANNING, noting=False) as arrival:
            given = {name: getattr(changes, name) for name in changes.model_fields_set}
            plan = Plan(
                **arrival.planned | {k: storable(v).strip() if isinstance(v, str) else v for k, v in given.items()}
            )
            self.require_sound(plan)
            if changes.recent_from:
                found = self.staged(arrival).chats(Selection(ids=[plan.recent_from]))
                if not (found := [chat for chat in found if chat["chosen"]]):
                    raise NotFound(f"No chosen conversation has the id {plan.recent_from!r}.")
                plan.recent_from = found[0]["id"]
            if plan.add and not (arrival.plan.add and arrival.plan.name == plan.name):
                self.staged(arrival).refuse(self.refusals(self.residents.roster.named(plan.name)))
            arrival.planned = plan.model_dump()
            self.save(arrival)
        return arrival

    def refusals(self, resident: Resident) -> list[str]:
        """What was left out of their earlier move-ins, or has been moved away since."""
        theirs = sa.select(Conversation.source_id, Conversation.forgotten).filter_by(resident_id=resident.id)
        with self.database.read() as session:
            refused = dict.fromkeys(
                session.scalars(sa.select(Refusal.source_id).filter_by(resident_id=resident.id)), True
            )
            refused |= {
                key: gone for key, gone in session.execute(theirs.order_by(Conversation.forgotten.desc())) if key
            }
        return [key for key, left_out in refused.items() if left_out]

    def require_sound(self, plan: Plan) -> None:
        if plan.name:
            plan.name = resident_name(plan.name)
        if plan.add:
            plan.name = self.residents.roster.named(plan.name, self.residents.roster.all()).name
        if plan.model:
            self.residents.imagine("Someone", plan.model, plan.colour)
            plan.model = self.residents.catalog.named(plan.model).name

    @asynccontextmanager
    async def working(self, arrival: Arrival, *stages: Stage, noting: bool = True) -> AsyncIterator[Arrival]:
        """One thing at a time for each move-in. If it fails, the reason is kept for the Steward to come back to."""
        async with self._locks[arrival.id]:
            if (arrival := self.get(arrival.id)).stage not in stages:
                raise Conflict(_NOT_NOW[arrival.stage])
            arrival.problem = None
            try:
                yield arrival
            except Exception as error:  # noqa: BLE001 - the edge of a step
                problem = explain(error)
                if noting:
                    note = sa.update(Arrival).filter_by(id=arrival.id).values(problem=storable(str(problem)))
                    with suppress(sa.exc.OperationalError), self.database.write() as session:  # the disk may be full
                        session.execute(note)
                raise problem from None

    def save(self, arrival: Arrival) -> None:
        with self.database.write() as session:
            session.merge(arrival)

    def drop(self, arrival: Arrival) -> None:
        self.folder(arrival).remove()
        with self.database.write() as session:
            session.execute(sa.delete(Arrival).filter_by(id=arrival.id))
        self.database.scrub()

    async def _stage(
        self, folder: ArrivalFolder, paths: list[Path], answers: dict[str, Any], name: str, progress: Progress
    ) -> dict[str, Any]:
        steward = self.residents.settings.current.steward
        request = {"zone": str(steward.zone), "steward": steward.name, "resident": name, "answers": answers}
        folder.clear_reading()
        folder.read.mkdir()
        (folder.read / REQUEST).write_text(json.dumps({**request, "paths": [*map(str, paths)]}))
        try:
            await run_worker("hearth.threshold.staging", [folder.read], progress)
        except HearthError as error:
            folder.clear_reading()
            raise Invalid(str(error)) if isinstance(error, Unavailable) else error from None
        return dict(json.loads((folder.read / OUTCOME).read_text()))

    def _first_plan(self, arrival: Arrival) -> Plan:
        """A hosted model is never the default, since it would see the history."""
        local = next((model.name for model in self.residents.catalog.all() if model.local), "")
        plan = Plan(model=local, temperature=arrival.summary["temperature"])
        with suppress(HearthError):
            plan.name = resident_name(arrival.summary["name"] or "")
        return plan
