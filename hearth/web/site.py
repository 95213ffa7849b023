"""Everything on the house's port. Routes need a sign-in unless they are listed here as public."""

from fastapi import Depends
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hearth.house.errors import HearthError, Invalid, NotSignedIn
from hearth.house.paths import shipped
from hearth.root import Hearth
from hearth.web import (
    access_pages,
    alone_pages,
    api,
    audio_api,
    backup_pages,
    care_pages,
    entrance,
    finding,
    gathering_pages,
    hands_pages,
    house_pages,
    letter_pages,
    lounge,
    model_pages,
    openai,
    passport_pages,
    phone_pages,
    picture_pages,
    resident_pages,
    room_pages,
    threshold_actions,
    threshold_pages,
    trial_pages,
    voice,
    voice_pages,
    way_in_pages,
)
from hearth.web.context import require_device, require_steward
from hearth.web.failures import as_json, new_app
from hearth.web.guard import Guard
from hearth.web.pages import Pages, pages

PUBLIC = (entrance.router,)
FOR_KEYS = (openai.router, api.router, audio_api.router)
FOR_PHONES_TOO = (
    lounge.router,
    voice.router,
    room_pages.pictures,
    house_pages.jobs,
    letter_pages.router,
    picture_pages.router,
    gathering_pages.router,
)
FOR_THE_STEWARD = (
    letter_pages.rules,
    picture_pages.makers,
    gathering_pages.hosting,
    hands_pages.router,
    alone_pages.router,
    way_in_pages.router,
    voice_pages.router,
    phone_pages.router,
    finding.router,
    room_pages.router,
    resident_pages.router,
    model_pages.router,
    house_pages.router,
    access_pages.router,
    care_pages.router,
    passport_pages.router,
    backup_pages.router,
    trial_pages.router,
    threshold_actions.router,
    threshold_pages.router,
)


def build_site(hearth: Hearth) -> ASGIApp:
    app = new_app(hearth, _respond)
    app.state.pages = Pages(hearth)
    for router in PUBLIC:
        app.include_router(router)
    for router in FOR_KEYS:
        app.include_router(router, dependencies=[Depends(openai.require_key)])
    for router in FOR_PHONES_TOO:
        app.include_router(router, dependencies=[Depends(require_device)])
    for router in FOR_THE_STEWARD:
        app.include_router(router, dependencies=[Depends(require_steward)])
    app.mount("/static", StaticFiles(directory=shipped("static")))
    return Guard(app, hearth.settings)


def _respond(connection: HTTPConnection, error: HearthError) -> Response:
    wants_a_page = "method" in connection.scope and "text/html" in connection.headers.get("accept", "")
    if not wants_a_page or connection.url.path.startswith(("/v1/", "/api/")):
        return as_json(connection, error)
    if isinstance(error, NotSignedIn):
        return RedirectResponse("/sign-in", 303)
    if "form-urlencoded" in connection.headers.get("content-type", ""):  # the script would have sent JSON
        error = Invalid("The page’s scripts are blocked, or did not load. Go back, reload, and send it again.")
    return pages(connection).outside("trouble.html", error.status, error=error)
