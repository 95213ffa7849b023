"""A resident's Hands in the console: a run as it happens, and past ones."""

from fastapi import APIRouter, Request, Response

from hearth.house.settings import HandsSettings
from hearth.web.context import Answer, House, Named, Number, PageNumber, Text, steward_name
from hearth.web.pages import address_of, pages

router = APIRouter()

_RUNS = 20


@router.get("/residents/{name}/hands")
async def hands_page(hearth: House, request: Request, resident: Named, page: PageNumber = 0) -> Response:
    runs = hearth.hands.runs(resident, _RUNS + 1, page * _RUNS)
    values = {"runs": runs[:_RUNS], "more": len(runs) > _RUNS, "page": page, "limits": hearth.settings.current.hands}
    return pages(request).inside("resident/hands.html", resident=resident, **values)


@router.get("/residents/{name}/hands/{number}")
async def run_page(hearth: House, request: Request, resident: Named, number: Number) -> Response:
    return pages(request).inside("resident/hands_run.html", resident=resident, run=hearth.hands.get(resident, number))


@router.post("/residents/{name}/hands")
async def start(hearth: House, resident: Named, task: Text) -> Answer:
    run = hearth.hands.start(resident, task, steward_name(hearth))
    return {"go": f"{address_of(resident, 'residents')}/hands/{run.id}"}


@router.post("/residents/{name}/hands/stop")
async def stop(hearth: House, resident: Named) -> Answer:
    return {"said": "Stopping." if hearth.hands.stop(resident.id) else "It has already ended."}


@router.post("/house/hands")
async def set_limits(hearth: House, limits: HandsSettings) -> Answer:
    hearth.hands.set_limits(limits, steward_name(hearth))
    return {"said": "Saved, for the next run."}
