"""What the Threshold's pages do."""

from datetime import UTC
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import Receive, Scope, Send

from hearth.exports.dates import read_time
from hearth.exports.found import Answers
from hearth.house.changes import require_confirmation
from hearth.house.progress import Progress
from hearth.root import Hearth
from hearth.threshold.arrival import Arrival, Plan, Stage
from hearth.threshold.files import LARGEST_UPLOAD
from hearth.threshold.live_letta import LiveLetta
from hearth.threshold.staged import How, Selection
from hearth.threshold.threshold import Sources
from hearth.web.context import Answer, Arriving, House, steward_name
from hearth.web.forms import Confirmation

router = APIRouter(prefix="/threshold")


class Paths(BaseModel):
    paths: str | None = None
    """One to a line. None if files will be uploaded."""


class Reply(BaseModel):
    person: str = ""
    companion: str = ""
    dates: Literal["", "dmy", "mdy"] = ""
    partial: bool = False


class Choice(BaseModel):
    selection: Selection
    how: How


class MemoryChoice(BaseModel):
    numbers: list[int] | None
    chosen: bool


class Drafting(Plan):
    drafter: str


def _reading(hearth: Hearth, arrival: Arrival, answers: Answers) -> Answer:
    async def work(progress: Progress) -> str:
        await hearth.arrivals.read(arrival, answers, "", progress)
        return ""

    if not hearth.threshold.job_of(arrival):
        hearth.threshold.start(arrival, "Reading the history", work)
    return {"go": f"/threshold/{arrival.id}"}


@router.post("")
async def begin(hearth: House, form: Paths) -> Answer:
    if form.paths is None:
        return {"id": (await hearth.arrivals.begin()).id}
    return _reading(hearth, await hearth.arrivals.begin(form.paths.splitlines()), Answers())


@router.post("/letta")
async def fetch(hearth: House, letta: LiveLetta) -> Answer:
    async def work(progress: Progress) -> str:
        return (await hearth.threshold.open(Sources(letta=letta), "", progress)).id

    return {"job": hearth.jobs.start("Fetching an agent", work).id, "go": "/threshold/{outcome}"}


@router.put("/{arrival_id}/files")
async def upload(
    hearth: House, request: Request, arrival: Arriving, name: str, modified: float | None = None
) -> Answer:
    async def receive(scope: Scope, receiving: Receive, _: Send) -> None:
        await hearth.arrivals.receive(arrival, name, read_time(modified, UTC), Request(scope, receiving).stream())

    async def send_nothing(_: object) -> None:
        return

    # A limit set further in replaces the house's usual one.
    await RequestBodyLimitMiddleware(receive, LARGEST_UPLOAD)(request.scope, request.receive, send_nothing)
    return {}


@router.post("/{arrival_id}/read")
async def read(hearth: House, arrival: Arriving, reply: Reply) -> Answer:
    person, companion = ((label,) if label else () for label in (reply.person, reply.companion))
    return _reading(hearth, arrival, Answers(person, companion, reply.dates, reply.partial))


@router.post("/{arrival_id}/choose")
async def choose(hearth: House, arrival: Arriving, choice: Choice) -> Answer:
    return {"matched": await hearth.arrivals.choose(arrival, choice.selection, choice.how)}


@router.post("/{arrival_id}/memories")
async def choose_memories(hearth: House, arrival: Arriving, choice: MemoryChoice) -> Answer:
    await hearth.arrivals.choose_memories(arrival, choice.numbers, choice.chosen)
    return {}


@router.post("/{arrival_id}/plan")
async def plan(hearth: House, arrival: Arriving, changes: Plan, then: int = 4) -> Answer:
    arrival = await hearth.arrivals.decide(arrival, changes)
    if changes.name and not arrival.plan.add:
        hearth.residents.require_unused(arrival.plan.name)
    return {"go": f"/threshold/{arrival.id}?step={then}"}


@router.post("/{arrival_id}/draft")
async def draft(hearth: House, arrival: Arriving, form: Drafting) -> Answer:
    arrival = await hearth.arrivals.decide(arrival, Plan(**form.model_dump(exclude_unset=True, exclude={"drafter"})))
    job = hearth.threshold.start(arrival, "Drafting", partial(hearth.threshold.draft, arrival, form.drafter))
    return {"job": job.id, "go": f"/threshold/{arrival.id}?step=2"}


@router.post("/{arrival_id}/rehearsal")
async def rehearse(hearth: House, arrival: Arriving, changes: Plan, afresh: bool = False) -> Answer:
    async def work(progress: Progress) -> str:
        await hearth.threshold.rehearsals.begin(arrival, afresh, steward_name(hearth), progress)
        return ""

    await hearth.arrivals.decide(arrival, changes)
    job = hearth.threshold.start(arrival, "Making a test copy", work)
    return {"job": job.id, "go": f"/threshold/{arrival.id}/rehearsal"}


@router.post("/{arrival_id}/cross")
async def cross(hearth: House, arrival: Arriving, form: Confirmation) -> Answer:
    if arrival.stage is Stage.PLANNING:  # said here as well, so that a slip is shown beside the field
        require_confirmation(arrival.plan.name, form.confirm)
    work = partial(hearth.threshold.crossing.cross, arrival, form.confirm, steward_name(hearth))
    hearth.threshold.start(arrival, "Crossing", work)
    return {"go": f"/threshold/{arrival.id}?step=5"}


@router.post("/{arrival_id}/again")
async def again(hearth: House, arrival: Arriving) -> Answer:
    """For another companion in the same export."""
    originals = [*map(str, hearth.arrivals.folder(arrival).originals())]
    return _reading(hearth, await hearth.arrivals.begin(originals), Answers(**arrival.answers))


@router.post("/{arrival_id}/discard")
async def discard(hearth: House, arrival: Arriving, form: Confirmation) -> Answer:
    await hearth.threshold.crossing.discard(arrival, form.confirm, steward_name(hearth))
    return {"go": "/threshold", "said": "The house’s copy of that export is deleted."}
