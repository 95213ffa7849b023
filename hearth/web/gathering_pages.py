"""Sitting with several residents. The page is the Lounge's, with a round where it has an exchange."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response, WebSocket
from markupsafe import Markup
from starlette.requests import HTTPConnection

from hearth.gatherings.gathering import Gathering, Invitation
from hearth.gatherings.transcript import read_rounds
from hearth.root import Hearth
from hearth.web.context import Answer, House, steward_name
from hearth.web.live import Page, send_live
from hearth.web.lounge import Place, Sending
from hearth.web.pages import pages

router, hosting = APIRouter(), APIRouter()

_ROUNDS = 12


async def _gathering(hearth: House, gathering: str) -> Gathering:
    return hearth.gatherings.named(gathering)


Gathered = Annotated[Gathering, Depends(_gathering)]


@router.get("/gatherings")
async def gatherings_page(hearth: House, request: Request) -> Response:
    listed = [(each, hearth.gatherings.members(each)) for each in hearth.gatherings.all()]
    hosted = [each.name for each in hearth.roster.all() if hearth.footings.is_hosted(each)]
    return pages(request).inside("gatherings/list.html", gatherings=listed, hosted=hosted)


@hosting.post("/gatherings")
async def begin(hearth: House, invitation: Invitation) -> Answer:
    return {"go": f"/gatherings/{hearth.gatherings.begin(invitation, steward_name(hearth)).id}"}


@hosting.post("/gatherings/{gathering}/hosted")
async def agree(hearth: House, gathered: Gathered) -> Answer:
    hearth.gatherings.agree_to_hosted(gathered, steward_name(hearth))
    return {"go": f"/gatherings/{gathered.id}"}


@router.get("/gatherings/{gathering}")
async def gathering_page(hearth: House, request: Request, gathered: Gathered) -> Response:
    members = [each.resident for each in hearth.gatherings.members(gathered)]
    unagreed = not gathered.hosted_agreed and hearth.gatherings.needs_agreement(members)
    values = {"gathering": gathered, "members": members, "unagreed": unagreed}
    return pages(request).inside("gatherings/gathering.html", page=await _rounds(hearth, request, gathered), **values)


@router.get("/gatherings/{gathering}/earlier")
async def earlier(hearth: House, request: Request, gathered: Gathered, before: Place = None) -> Page:
    return await _rounds(hearth, request, gathered, before)


@router.post("/gatherings/{gathering}/messages")
async def send(hearth: House, gathered: Gathered, sending: Sending) -> dict[str, int]:
    return {"exchange": hearth.rounds.say(gathered, sending.text or "", "lounge", sending.request_id)}


@router.post("/gatherings/{gathering}/stop")
async def stop(hearth: House, gathered: Gathered) -> Answer:
    hearth.rounds.stop(gathered)
    return {}


@router.websocket("/gatherings/{gathering}/live")
async def live(hearth: House, socket: WebSocket, gathered: Gathered) -> None:
    async def latest(_: list[int]) -> list[Markup]:
        return list((await _rounds(hearth, socket, gathered, count=3))["exchanges"])

    await send_live(
        hearth, socket, (gathered.id, *gathered.conversation_ids), partial(_rounds, hearth, socket, gathered), latest
    )


async def _rounds(
    hearth: Hearth, connection: HTTPConnection, gathering: Gathering, before: int | None = None, count: int = _ROUNDS
) -> Page:
    rounds, render = read_rounds(hearth.rounds, gathering, count + 1, before), pages(connection).fragment
    return {
        "exchanges": [Markup(render("gatherings/round.html", round=each)) for each in rounds[-count:]],
        "more": len(rounds) > count,
    }
