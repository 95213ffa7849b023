"""Telegram and the desk robot in the console."""

from fastapi import APIRouter, Request, Response

from hearth.telegram.line import AccountChange, NewBot
from hearth.web.context import Answer, House, Text, steward_name
from hearth.web.pages import pages

router = APIRouter(prefix="/house")


@router.get("/telegram")
async def telegram_page(hearth: House, request: Request) -> Response:
    return pages(request).inside(
        "house/telegram.html", bot=hearth.telegram.username, accounts=hearth.telegram.accounts()
    )


@router.post("/telegram")
async def connect(hearth: House, new: NewBot) -> Answer:
    return {"go": "/house/telegram", "said": await hearth.telegram.connect(new, steward_name(hearth))}


@router.post("/telegram/off")
async def disconnect(hearth: House) -> Answer:
    await hearth.telegram.disconnect(steward_name(hearth))
    return {"go": "/house/telegram"}


@router.post("/telegram/pair")
async def invite(hearth: House, request: Request, resident: Text) -> Answer:
    code, link = hearth.telegram.invite(hearth.roster.named(resident))
    shown = pages(request).fragment("house/telegram_pairing.html", code=code, link=link, bot=hearth.telegram.username)
    return {"replace": shown}


@router.post("/telegram/account")
async def change_account(hearth: House, change: AccountChange) -> Answer:
    hearth.telegram.change(change, steward_name(hearth))
    return {"said": "Saved."}


@router.post("/telegram/unpair")
async def unpair(hearth: House, account: Text) -> Answer:
    hearth.telegram.unpair(account, steward_name(hearth))
    return {"go": "/house/telegram"}


@router.get("/robot")
async def robot_page(hearth: House, request: Request) -> Response:
    return pages(request).inside(
        "house/robot.html", address=hearth.robot_line.address, robots=hearth.robots.all(), awake=hearth.robots.awake
    )


@router.post("/robot")
async def set_address(hearth: House, request: Request, address: Text) -> Answer:
    if link := await hearth.robot_line.set_address(address, steward_name(hearth)):
        return {"replace": pages(request).fragment("house/robot_link.html", link=link)}
    return {"go": "/house/robot"}


@router.post("/robot/assign")
async def assign(hearth: House, robot: Text, resident: Text) -> Answer:
    hearth.robots.assign(robot, hearth.roster.named(resident, hearth.roster.all()), steward_name(hearth))
    return {"go": "/house/robot", "said": f"The robot is now {resident}’s."}


@router.post("/robot/revoke")
async def revoke(hearth: House, robot: Text) -> Answer:
    hearth.robots.revoke(robot, steward_name(hearth))
    return {"go": "/house/robot"}
