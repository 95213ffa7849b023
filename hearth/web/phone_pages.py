"""The console's page for reaching the house from a phone."""

import segno
from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from pydantic import BaseModel

from hearth.web.context import Answer, House, steward_name
from hearth.web.pages import pages

router = APIRouter()


class Address(BaseModel):
    address: str = ""


@router.get("/house/phone")
async def phone_page(hearth: House, request: Request) -> Response:
    line = hearth.phone_line
    return pages(request).inside("house/phone.html", line=line, fingerprint=line.fingerprint, port=hearth.port)


@router.post("/house/phone")
async def set_line(hearth: House, form: Address) -> Answer:
    await hearth.phone_line.set_address(form.address, steward_name(hearth))
    return {"go": "/house/phone"}


@router.post("/house/phone/pair")
async def invite(hearth: House, request: Request) -> Answer:
    code, link = hearth.phone_line.invite()
    picture = segno.make(link).svg_inline(
        omitsize=True, light="#fff", svgclass="qr", lineclass=None, title="The code to scan"
    )
    return {"replace": pages(request).fragment("house/pairing.html", code=code, link=link, picture=Markup(picture))}
