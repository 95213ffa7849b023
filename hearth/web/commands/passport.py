"""Passports."""

from dataclasses import asdict

from fastapi import APIRouter

from hearth.passport.judging import judge
from hearth.passport.signing import fingerprint
from hearth.passport.story import life_story
from hearth.web.commands.common import Json, by_command
from hearth.web.context import House, Named
from hearth.web.passport_pages import Locking

router = APIRouter()


@router.get("/passport")
async def show(hearth: House, resident: Named) -> Json:
    passport, zone = hearth.passports.as_it_stands(resident), hearth.settings.current.steward.zone
    return {
        "passport": passport,
        "story": [asdict(each) | {"time": each.time.astimezone(zone)} for each in life_story(passport)],
        "problems": judge(passport).problems,
        "fingerprint": fingerprint(hearth.passports.signer.public),
    }


@router.put("/passport/lock")
async def lock(hearth: House, resident: Named, form: Locking) -> str:
    return await hearth.passports.set_lock(resident, form.kind, form.lock, by_command(hearth))
