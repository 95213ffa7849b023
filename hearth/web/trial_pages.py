"""Trying another model beside a resident's own, on two test copies."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from hearth.house.errors import Conflict
from hearth.house.progress import Progress
from hearth.web.context import Answer, House, Named, steward_name
from hearth.web.pages import address_of, pages

router = APIRouter(prefix="/residents/{name}/trial")


class Candidate(BaseModel):
    share_others: bool = False
    model: str | None = None


class Words(BaseModel):
    text: str


@router.get("")
async def trial_page(hearth: House, request: Request, resident: Named) -> Response:
    if len(copies := hearth.trials.of(resident)) != 2:
        return RedirectResponse(f"{address_of(resident, 'residents')}/model", 303)
    talks = (hearth.record.exchanges(hearth.record.conversations.main(copy.id).id, 50) for copy in copies)
    rounds = list(zip(*([each.messages for each in talk if each.turn] for talk in talks), strict=False))
    models = [hearth.models.get(copy.model_id) for copy in copies]
    return pages(request).inside("resident/trial.html", resident=resident, models=models, rounds=rounds)


@router.post("")
async def begin(hearth: House, resident: Named, form: Candidate) -> Answer:
    if not (model := form.model):
        raise Conflict("Choose another model to try.")

    async def work(progress: Progress) -> str:
        await hearth.trials.begin(resident, model, steward_name(hearth), progress, form.share_others)
        return ""

    return {"job": hearth.jobs.start("Beginning a trial", work).id, "go": f"{address_of(resident, 'residents')}/trial"}


@router.post("/say")
async def say(hearth: House, resident: Named, form: Words) -> Answer:
    async def work(_: Progress) -> str:
        replies = await hearth.trials.ask_both(resident, form.text)
        if all(isinstance(each, Exception) for each in replies):
            raise Conflict(str(replies[0]))
        return ""

    return {"job": hearth.jobs.start("Both are answering", work).id, "go": f"{address_of(resident, 'residents')}/trial"}


@router.post("/end")
async def end(hearth: House, resident: Named) -> Answer:
    await hearth.copies.discard_those_of(resident)
    return {"go": f"{address_of(resident, 'residents')}/model", "said": "The trial is over, and its copies are gone."}
