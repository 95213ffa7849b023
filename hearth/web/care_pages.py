"""The console's pages for restore points, forgetting, retiring and removing."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse

from hearth.house.progress import Progress
from hearth.restore_points.points import WHOLE
from hearth.web.context import Answer, House, Named, Talk, steward_name
from hearth.web.forms import Confirmation
from hearth.web.pages import address_of, pages
from hearth.wellbeing.forgetting import Which

router = APIRouter(prefix="/residents/{name}")
_MOST_SHOWN = 200


class Chosen(Confirmation):
    messages: list[int]


@router.get("/care")
async def care_page(hearth: House, request: Request, resident: Named) -> Response:
    return pages(request).inside("resident/care.html", resident=resident, points=hearth.restore_points.of(resident))


@router.post("/restore-points")
async def take_point(hearth: House, resident: Named) -> Answer:
    async def work(_: Progress) -> str:
        await hearth.restore_points.take(resident, steward_name(hearth))
        return "A restore point is taken. It is listed below."

    return {**_back(resident, ""), "job": hearth.jobs.start("Taking a restore point", work).id}


async def _whole_point(hearth: House, resident: Named, point: str) -> AsyncIterator[Path]:
    async with hearth.restore_points.whole(resident, point) as file:
        yield file


@router.get("/restore-points/{point}")
async def download_point(point: str, file: Annotated[Path, Depends(_whole_point)]) -> Response:
    return FileResponse(file, filename=Path(point).with_suffix(WHOLE).name)


@router.post("/restore-points/{point}/return")
async def return_to_point(hearth: House, resident: Named, point: str, form: Confirmation) -> Answer:
    async def work(_: Progress) -> str:
        file = hearth.restore_points.named(resident, point).file
        return await hearth.returning.return_to(resident, file, form.confirm, steward_name(hearth))

    return {**_back(resident, ""), "job": hearth.jobs.start("Returning to a restore point", work).id}


@router.post("/restore-points/{point}/delete")
async def delete_point(hearth: House, resident: Named, point: str, form: Confirmation) -> Answer:
    await hearth.restore_points.delete(resident, point, form.confirm, steward_name(hearth))
    return _back(resident, "That restore point is deleted.")


@router.post("/clear")
async def clear_window(hearth: House, resident: Named, conversation: Talk) -> Answer:
    await hearth.care.clear_window(resident, conversation, steward_name(hearth))
    return _back(resident, "The live window is clear. A restore point was taken first.")


@router.post("/rebuild")
async def rebuild(hearth: House, resident: Named) -> Answer:
    await hearth.repair.rebuild(resident, steward_name(hearth))
    return {"said": "Their mind is rebuilt."}


@router.post("/retired")
async def set_retired(hearth: House, resident: Named, retired: bool) -> Answer:
    await hearth.care.set_retired(resident, retired, steward_name(hearth))
    return _back(resident, f"{resident.name} is retired." if retired else f"{resident.name} is back.")


@router.get("/forget")
async def forget_page(
    hearth: House, request: Request, resident: Named, words: str = "", exchange: int | None = None
) -> Response:
    asked = bool(words.strip() or exchange)
    found = (
        await hearth.forgetting.find(resident, Which(words=words, exchange=exchange and abs(exchange) % 2**62))
        if asked
        else []
    )
    values = {"words": words, "asked": asked, "messages": found[:_MOST_SHOWN], "total": len(found)}
    places = await hearth.forgetting.traces.of(resident, found[:_MOST_SHOWN])
    return pages(request).inside("resident/forget.html", resident=resident, places=places, **values)


@router.post("/forget")
async def forget(hearth: House, request: Request, resident: Named, form: Chosen) -> Answer:
    places = await hearth.forgetting.forget(resident, form.messages, form.confirm, steward_name(hearth))
    return {"replace": pages(request).fragment("resident/forgotten.html", resident=resident, places=places)}


@router.get("/remove")
async def remove_page(hearth: House, request: Request, resident: Named) -> Response:
    values = {
        "messages": hearth.record.count(resident.id),
        "points": hearth.restore_points.of(resident),
        "arrivals": [each for each in hearth.arrivals.all() if each.resident_id == resident.id],
    }
    return pages(request).inside("resident/remove.html", resident=resident, **values)


@router.post("/remove")
async def remove(hearth: House, resident: Named, form: Confirmation) -> Answer:
    await hearth.residents.remove(resident, form.confirm, steward_name(hearth))
    return {"go": "/house", "said": f"{resident.name} has been removed."}


def _back(resident: Named, said: str) -> Answer:
    return {"go": f"{address_of(resident, 'residents')}/care", "said": said}
