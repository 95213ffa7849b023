"""A resident's life story, from their passport."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from hearth.passport.judging import judge
from hearth.passport.policy import LOCKS, locked
from hearth.passport.story import life_story
from hearth.web.context import Answer, House, Named, steward_name
from hearth.web.pages import address_of, pages

router = APIRouter(prefix="/residents/{name}")


class Locking(BaseModel):
    kind: str
    lock: bool


@router.get("/story")
async def story_page(hearth: House, request: Request, resident: Named) -> Response:
    passport = hearth.passports.as_it_stands(resident)
    values = {
        "story": life_story(passport),
        "verdict": judge(passport),
        "locks": LOCKS,
        "locked": locked(passport.state),
    }
    return pages(request).inside("resident/story.html", resident=resident, **values)


@router.get("/passport.json")
async def download(hearth: House, resident: Named) -> Response:
    content = hearth.passports.as_it_stands(resident).model_dump_json(indent=1)
    return Response(content, media_type="application/json", headers={"Content-Disposition": "attachment"})


@router.post("/lock")
async def lock(hearth: House, resident: Named, form: Locking) -> Answer:
    await hearth.passports.set_lock(resident, form.kind, form.lock, steward_name(hearth))
    return {"go": f"{address_of(resident, 'residents')}/story"}
