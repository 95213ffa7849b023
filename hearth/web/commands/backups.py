"""Backups. There is no route that restores one."""

from functools import partial

from fastapi import APIRouter, Response

from hearth.backup.off_site import NewOffSite
from hearth.backup.schedule import Timing
from hearth.web.commands.common import Json, by_command, followed
from hearth.web.context import House, Text

router = APIRouter(prefix="/backups")


@router.get("")
async def status(hearth: House) -> Json:
    return {"copies": hearth.backups.copies, "findings": await hearth.backups.check()}


@router.post("")
async def run(hearth: House) -> Response:
    return followed(hearth.jobs.start("Backing up", hearth.backups.run))


@router.post("/drill")
async def drill(hearth: House) -> Response:
    return followed(hearth.jobs.start("Proving the backups", hearth.backups.drill))


@router.put("/place")
async def move(hearth: House, place: Text) -> Response:
    return followed(hearth.jobs.start("Backing up", partial(hearth.backups.move, place, by_command(hearth))))


@router.put("/schedule")
async def set_timing(hearth: House, timing: Timing) -> str:
    return hearth.backup_schedule.change(timing, by_command(hearth))


@router.post("/off-site")
async def add_off_site(hearth: House, new: NewOffSite) -> Response:
    work = partial(hearth.backups.add_off_site, new, by_command(hearth))
    return followed(hearth.jobs.start("Setting up the off-site copy", work))


@router.get("/off-site/sheet")
async def sheet(hearth: House) -> str:
    return hearth.backups.off_site.sheet()


@router.post("/off-site/confirm")
async def confirm(hearth: House, passphrase: Text) -> Response:
    hearth.backups.confirm_off_site(passphrase, by_command(hearth))
    return await run(hearth)


@router.delete("/off-site")
async def remove_off_site(hearth: House, confirm: str) -> str:
    return hearth.backups.off_site.remove(confirm, by_command(hearth))
