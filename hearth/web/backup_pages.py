"""The console's pages for backups. There is no button that restores one."""

from functools import partial

from fastapi import APIRouter, Request, Response

from hearth.backup.off_site import NewOffSite
from hearth.backup.schedule import Timing
from hearth.web.context import Answer, House, Text, steward_name
from hearth.web.pages import pages

router = APIRouter(prefix="/house/backups")


@router.get("")
async def backups_page(hearth: House, request: Request) -> Response:
    values = {"backups": hearth.backups, "settings": hearth.settings.current.backups}
    return pages(request).inside("house/backups.html", findings=await hearth.backups.check(), **values)


@router.get("/sheet")
async def sheet_page(hearth: House, request: Request) -> Response:
    off_site = hearth.backups.off_site
    return pages(request).inside("house/sheet.html", sheet=off_site.sheet(), confirmed=off_site.in_use)


@router.post("/run")
async def run(hearth: House) -> Answer:
    return {"job": hearth.jobs.start("Backing up", hearth.backups.run).id, "go": "/house/backups"}


@router.post("/drill")
async def drill(hearth: House) -> Answer:
    return {"job": hearth.jobs.start("Proving the backups", hearth.backups.drill).id, "go": "/house/backups"}


@router.post("/place")
async def move(hearth: House, place: Text) -> Answer:
    work = partial(hearth.backups.move, place, steward_name(hearth))
    return {"job": hearth.jobs.start("Backing up", work).id, "go": "/house/backups"}


@router.post("/schedule")
async def set_timing(hearth: House, timing: Timing) -> Answer:
    return {"said": hearth.backup_schedule.change(timing, steward_name(hearth))}


@router.post("/off-site")
async def add_off_site(hearth: House, new: NewOffSite) -> Answer:
    work = partial(hearth.backups.add_off_site, new, steward_name(hearth))
    return {"job": hearth.jobs.start("Setting up the off-site copy", work).id, "go": "/house/backups/sheet"}


@router.post("/off-site/confirm")
async def confirm(hearth: House, passphrase: Text) -> Answer:
    hearth.backups.confirm_off_site(passphrase, steward_name(hearth))
    return await run(hearth)


@router.post("/off-site/remove")
async def remove_off_site(hearth: House, confirm: Text) -> Answer:
    return {"said": hearth.backups.off_site.remove(confirm, steward_name(hearth)), "go": "/house/backups"}
