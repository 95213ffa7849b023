"""Who can come in: signed-in devices, API keys and the passphrase."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from hearth.access.keys import GRANTS, NewKey
from hearth.access.tokens import digest
from hearth.house.errors import Invalid
from hearth.web.context import Answer, House, cookie_name, steward_name
from hearth.web.entrance import let_in
from hearth.web.pages import pages

router = APIRouter()


class NewPassphrase(BaseModel):
    current: str
    passphrase: str
    again: str


@router.get("/house/access")
async def access_page(hearth: House, request: Request) -> Response:
    values = {"devices": hearth.door.devices(), "keys": hearth.keys.all(), "grants": GRANTS}
    return pages(request).inside("house/access.html", this_one=digest(request.cookies[cookie_name(hearth)]), **values)


@router.post("/house/devices/revoke")
async def revoke_device(hearth: House, device: str) -> Answer:
    hearth.door.revoke(device, steward_name(hearth))
    return {"go": "/house/access", "said": "That device is signed out."}


@router.post("/house/keys")
async def add_key(hearth: House, request: Request, form: NewKey) -> Answer:
    key = hearth.keys.add(form, steward_name(hearth))
    return {"replace": pages(request).fragment("house/new_key.html", key=key)}


@router.post("/house/keys/revoke")
async def revoke_key(hearth: House, label: str) -> Answer:
    hearth.keys.remove(label, steward_name(hearth))
    return {"go": "/house/access", "said": f"The key {label} no longer works."}


@router.post("/house/passphrase")
async def change_passphrase(hearth: House, request: Request, form: NewPassphrase) -> Response:
    if form.passphrase != form.again:
        raise Invalid("The two passphrases differ. Type them again.")
    token = await hearth.door.change_passphrase(form.current, form.passphrase, request.headers.get("user-agent", ""))
    return let_in(hearth, request, token, "/house/access")


@router.post("/sign-out")
async def sign_out(hearth: House, request: Request) -> Response:
    hearth.door.sign_out(request.cookies[cookie_name(hearth)])
    response = JSONResponse({"go": "/sign-in"}, headers={"Clear-Site-Data": '"storage"'})
    response.delete_cookie(cookie_name(hearth))
    return response
