"""Telegram and the desk robot."""

from fastapi import APIRouter

from hearth.root import Hearth
from hearth.telegram.line import AccountChange, NewBot
from hearth.web.commands.common import Json, by_command
from hearth.web.context import House, Named, Text

router = APIRouter()


def _name(hearth: Hearth, resident_id: str | None) -> str | None:
    return resident.name if (resident := hearth.roster.find(resident_id)) else None


@router.put("/telegram")
async def connect(hearth: House, new: NewBot) -> str:
    return await hearth.telegram.connect(new, by_command(hearth))


@router.delete("/telegram")
async def disconnect(hearth: House) -> None:
    await hearth.telegram.disconnect(by_command(hearth))


@router.post("/telegram/pair")
async def invite(hearth: House, resident: Named) -> Json:
    code, link = hearth.telegram.invite(resident)
    return {"code": code, "link": link}


@router.get("/telegram/accounts")
async def list_accounts(hearth: House) -> list[Json]:
    return [
        {"id": each.id, "name": each.name, "resident": _name(hearth, each.resident_id), "letters": each.letters}
        for each in hearth.telegram.accounts()
    ]


@router.patch("/telegram/accounts")
async def change_account(hearth: House, change: AccountChange) -> None:
    hearth.telegram.change(change, by_command(hearth))


@router.delete("/telegram/accounts")
async def unpair(hearth: House, account: str) -> None:
    hearth.telegram.unpair(account, by_command(hearth))


@router.put("/robots/line")
async def set_address(hearth: House, address: Text) -> str | None:
    return await hearth.robot_line.set_address(address, by_command(hearth))


@router.get("/robots")
async def list_robots(hearth: House) -> list[Json]:
    return [
        {"id": each.id, "resident": _name(hearth, each.resident_id), "awake": each.id in hearth.robots.awake}
        for each in hearth.robots.all()
    ]


@router.put("/robots")
async def assign(hearth: House, robot: str, name: str) -> None:
    hearth.robots.assign(robot, hearth.roster.named(name, hearth.roster.all()), by_command(hearth))


@router.delete("/robots")
async def revoke(hearth: House, robot: str) -> None:
    hearth.robots.revoke(robot, by_command(hearth))
