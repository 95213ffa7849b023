"""The only routes that need no sign-in: liveness, the one-time link, signing in, and pairing a phone."""

from zoneinfo import available_timezones

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from hearth.access.door import SHORTEST_PASSPHRASE, SIGNED_IN_FOR
from hearth.access.steward import Preferences, set_preferences
from hearth.house.errors import Invalid
from hearth.root import Hearth
from hearth.web.context import House, cookie_name, is_steward
from hearth.web.pages import pages

router = APIRouter()


class SignIn(BaseModel):
    passphrase: str


class Pairing(BaseModel):
    code: str


class Welcome(SignIn):
    token: str
    again: str
    name: str
    time_zone: str


@router.get("/healthz")
async def liveness(hearth: House) -> Response:
    return PlainTextResponse("ok") if await hearth.mind.is_ready() else PlainTextResponse("not ready", 503)


@router.get("/welcome")
async def welcome_page(hearth: House, request: Request, token: str = "") -> Response:
    if is_steward(hearth, request):
        return RedirectResponse("/", 303)
    hearth.door.require_invitation(token)
    steward, zones = hearth.settings.current.steward, sorted(available_timezones())
    return pages(request).outside("welcome.html", token=token, steward=steward, zones=zones, least=SHORTEST_PASSPHRASE)


@router.post("/welcome")
async def welcome(hearth: House, request: Request, form: Welcome) -> Response:
    hearth.door.require_invitation(form.token)
    steward = Preferences(name=form.name, time_zone=form.time_zone)
    steward.checked()
    if form.passphrase != form.again:
        raise Invalid("The two passphrases differ. Type them again.")
    token = await hearth.door.accept_invitation(form.token, form.passphrase, request.headers.get("user-agent", ""))
    set_preferences(hearth.settings, hearth.keys, hearth.changes, steward, "The Steward")
    return let_in(hearth, request, token)


@router.get("/sign-in")
async def sign_in_page(hearth: House, request: Request) -> Response:
    if is_steward(hearth, request):
        return RedirectResponse("/", 303)
    return pages(request).outside("sign_in.html", unclaimed=bool(hearth.door.invitation))


@router.post("/sign-in")
async def sign_in(hearth: House, request: Request, form: SignIn) -> Response:
    return let_in(hearth, request, await hearth.door.sign_in(form.passphrase, request.headers.get("user-agent", "")))


@router.get("/pair")
async def pair_page(request: Request) -> Response:
    return pages(request).outside("pair.html")


@router.post("/pair")
async def pair(hearth: House, request: Request, form: Pairing) -> Response:
    token = hearth.phone_line.pair(form.code, request.headers.get("user-agent", ""))
    return let_in(hearth, request, token, "/?to=card")


@router.get("/certificate")
async def certificate(hearth: House) -> Response:
    """A phone must trust it before it can be paired."""
    return Response(hearth.phone_line.certificate()[0], media_type="application/x-x509-ca-cert")


def let_in(hearth: Hearth, request: Request, token: str, go: str = "/") -> Response:
    response = JSONResponse({"go": go})
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(cookie_name(hearth), token, int(SIGNED_IN_FOR.total_seconds()), httponly=True, secure=secure)
    return response
