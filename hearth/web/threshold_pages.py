"""The Threshold's pages: one for each of the five steps, and the rehearsal."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from hearth.house.errors import HearthError, Invalid
from hearth.residents.resident import COLOURS
from hearth.root import Hearth
from hearth.threshold.arrival import Arrival, Stage
from hearth.threshold.crossing import outcome_in_words
from hearth.threshold.fitting import drafts
from hearth.threshold.report import as_markdown
from hearth.threshold.staged import Selection
from hearth.web.context import Arriving, House
from hearth.web.downloads import as_download
from hearth.web.lounge import lounge_values
from hearth.web.pages import pages

router = APIRouter(prefix="/threshold")
_SHOWN, _MEMORIES_SHOWN, _LATEST_CHATS = 40, 500, 30
_STEPS = ("history", "home", "model", "check", "cross")
Values = dict[str, Any]


@router.get("")
async def doorway(hearth: House, request: Request) -> Response:
    return pages(request).inside("threshold/doorway.html", arrivals=hearth.arrivals.all())


@router.get("/{arrival_id}")
async def step_page(
    hearth: House, request: Request, arrival: Arriving, step: Annotated[int, Query(ge=1, le=5)] = 1
) -> Response:
    job, values = hearth.threshold.job_of(arrival), {"arrival": arrival, "plan": arrival.plan, "step": step}
    if arrival.stage is Stage.CROSSED:
        done = {"outcome": outcome_in_words(arrival), "newcomer": hearth.roster.find(arrival.resident_id)}
        return pages(request).inside(
            "threshold/crossed.html", **values | done, original=hearth.arrivals.folder(arrival).original
        )
    if job or arrival.stage is not Stage.PLANNING:
        values |= {"step": {Stage.GATHERING: 1, Stage.CROSSING: 5}.get(arrival.stage, step), "job": job}
        return pages(request).inside(
            "threshold/waiting.html", **values, files=hearth.arrivals.folder(arrival).originals()
        )
    if arrival.plan.add and step == 3:
        return RedirectResponse("?step=4", 303)
    shown = await (_history(hearth, request, arrival) if step == 1 else _planning(hearth, arrival, step))
    return pages(request).inside(f"threshold/{_STEPS[step - 1]}.html", **values | shown)


async def _history(hearth: Hearth, request: Request, arrival: Arrival) -> Values:
    asked, staged = request.query_params, hearth.arrivals.staged(arrival)
    lists = {name: [value] for name in ("words", "projects", "gpts") if (value := asked.get(name, "").strip())}
    selection = Selection(**lists, since=asked.get("since", ""), until=asked.get("until", ""))
    number = asked.get("page", "")[:6]
    page = int(number) if number.isdecimal() else 0
    problem, chats = None, []
    try:
        chats = await asyncio.to_thread(staged.chats, selection, _SHOWN, page * _SHOWN)
    except Invalid as error:
        problem = error
    memories = await asyncio.to_thread(
        lambda: [{**row, "text": row["text"][:400]} for row in staged.keepsakes(only_chosen=False)]
    )
    return await asyncio.to_thread(staged.overview) | {
        "selection": selection,
        "chats": chats,
        "page": page,
        "more": bool(chats) and chats[0]["matching"] > (page + 1) * _SHOWN,
        "problem": problem,
        "memories": memories[:_MEMORIES_SHOWN],
        "all_memories": len(memories),
    }


async def _planning(hearth: Hearth, arrival: Arrival, step: int) -> Values:
    staged, rehearsals, fitting = hearth.arrivals.staged(arrival), hearth.threshold.rehearsals, None
    try:
        fitting = await rehearsals.fitting(arrival)
    except HearthError:  # the checks say why
        blocks = drafts(arrival, staged)
    else:
        blocks = {block.label: block.text for block in fitting.blocks}
    return {
        "blocks": blocks,
        "fitting": fitting,
        "models": hearth.models.all(),
        "colours": COLOURS,
        "latest": staged.chosen_chats(_LATEST_CHATS),
        "checks": await rehearsals.check(arrival) if step > 3 else [],
        "copy": rehearsals.copy_of(arrival),
    }


@router.get("/{arrival_id}/rehearsal")
async def rehearsal_page(hearth: House, request: Request, arrival: Arriving) -> Response:
    if arrival.stage is not Stage.PLANNING or not (copy := hearth.threshold.rehearsals.copy_of(arrival)):
        return RedirectResponse(f"/threshold/{arrival.id}?step=4", 303)
    lounge = await lounge_values(hearth, request, copy, hearth.record.conversations.main(copy.id), None)
    values = await _planning(hearth, arrival, 3)
    return pages(request).inside("threshold/rehearsal.html", arrival=arrival, plan=arrival.plan, **lounge, **values)


@router.get("/{arrival_id}/report")
async def report(hearth: House, arrival: Arriving) -> Response:
    return Response(await as_markdown(hearth.threshold, arrival), headers=as_download("arrival-report.md"))
