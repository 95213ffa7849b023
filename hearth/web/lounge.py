"""The Lounge: talking with a resident in the browser."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, WebSocket
from markupsafe import Markup
from pydantic import BaseModel, Field
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response

from hearth.record.record import Exchange
from hearth.record.tables import STEWARDS_OWN, Conversation
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.turns.turns import Incoming
from hearth.web.alone_pages import asking
from hearth.web.context import House, Named, Talk, steward_name
from hearth.web.exchange_view import view_exchange
from hearth.web.live import Page, send_live
from hearth.web.pages import address_of, pages

router = APIRouter()

PAGE = 25


Place = Annotated[int | None, Query(gt=0, lt=2**62)]


class Sending(BaseModel):
    text: str | None = None
    request_id: str = Field(pattern=r"^[\w-]{1,100}$")
    redo: int | None = Field(None, gt=0, lt=2**62)
    pictures: list[str] = []


class WhichExchange(BaseModel):
    exchange: int | None = Field(None, gt=0, lt=2**62)


@router.get("/")
async def front_door(hearth: House, to: Literal["lounge", "card", "letters"] = "lounge") -> Response:
    """Leads to whoever was last talked with, or to the next step of setting up."""

    def last_talked(resident: Resident) -> int:
        last = hearth.record.last_said(hearth.record.conversations.main(resident.id).id)
        return last.id if last else 0

    if residents := hearth.roster.all():
        written = hearth.post.desk.waiting_for_steward() if to == "letters" else {}
        residents = [each for each in residents if each.id in written] or residents
        return RedirectResponse(address_of(max(residents, key=last_talked), to), 303)
    return RedirectResponse("/new-resident" if hearth.models.all() else "/models", 303)


@router.get("/lounge/{name}")
async def lounge(hearth: House, request: Request, resident: Named, conversation: Talk, at: Place = None) -> Response:
    return pages(request).inside("lounge.html", **await lounge_values(hearth, request, resident, conversation, at))


async def lounge_values(
    hearth: Hearth, request: Request, resident: Resident, conversation: Conversation, at: int | None
) -> Page:
    """With `at`, the page opens at that exchange instead of the newest."""
    shown = _Shown(hearth, request, resident, conversation.id)
    return {
        "page": await shown.earlier(at, PAGE // 3 if at else PAGE),
        "later": await shown.later(at - 1) if at else {"exchanges": [], "more": False},
        "resident": resident,
        "conversation": conversation,
        "continued": hearth.record.continuation_of(conversation.id),
        "model": hearth.models.get(resident.model_id),
        "at": at,
        "asking": asking(hearth).get(resident.id),
        "read_only": conversation.kind not in STEWARDS_OWN,
        "backup_troubles": hearth.backups.troubles(),
    }


@router.get("/lounge/{name}/earlier")
async def earlier(hearth: House, request: Request, resident: Named, conversation: Talk, before: Place = None) -> Page:
    return await _Shown(hearth, request, resident, conversation.id).earlier(before)


@router.get("/lounge/{name}/later")
async def later(hearth: House, request: Request, resident: Named, conversation: Talk, after: Place = None) -> Page:
    return await _Shown(hearth, request, resident, conversation.id).later(after or 0)


@router.post("/lounge/{name}/messages")
async def send(hearth: House, resident: Named, conversation: Talk, sending: Sending) -> dict[str, int]:
    incoming = Incoming(
        sending.text, steward_name(hearth), "lounge", f"lounge:{sending.request_id}", attachments=sending.pictures
    )
    return {"exchange": hearth.turns.take(resident, conversation.id, incoming, sending.redo).exchange}


@router.post("/lounge/{name}/stop")
async def stop(hearth: House, resident: Named, which: WhichExchange) -> dict[str, int]:
    return {"stopped": hearth.turns.stop(resident, which.exchange)}


@router.post("/lounge/{name}/leave-out")
async def leave_out(hearth: House, resident: Named, conversation: Talk, which: WhichExchange) -> dict[str, int]:
    return {"left_out": await hearth.repair.leave_out(resident, conversation.id, which.exchange, steward_name(hearth))}


@router.websocket("/lounge/{name}/live")
async def live(hearth: House, socket: WebSocket, resident: Named, conversation: Talk) -> None:
    """Sends the newest page, then each exchange again whenever it changes."""
    shown = _Shown(hearth, socket, resident, conversation.id)

    async def again(changed: list[int]) -> list[Markup]:
        return await shown.render([*filter(None, (hearth.record.exchange(conversation.id, each) for each in changed))])

    await send_live(hearth, socket, (conversation.id,), shown.earlier, again)


@dataclass
class _Shown:
    """Exchanges of one conversation, as HTML."""

    hearth: Hearth
    connection: HTTPConnection
    resident: Resident
    conversation_id: str

    async def earlier(self, before: int | None = None, count: int = PAGE) -> Page:
        exchanges = self.hearth.record.exchanges(self.conversation_id, count + 1, before)
        return {"exchanges": await self.render(exchanges[-count:]), "more": len(exchanges) > count}

    async def later(self, after: int) -> Page:
        exchanges = self.hearth.record.exchanges_after(self.conversation_id, PAGE + 1, after)
        return {"exchanges": await self.render(exchanges[:PAGE]), "more": len(exchanges) > PAGE}

    async def render(self, exchanges: list[Exchange]) -> list[Markup]:
        # Views are made before anything is awaited, so that they agree with the turns that are running.
        views = [view_exchange(self.hearth.turns, self.resident, exchange) for exchange in exchanges]
        asked = [view.opening.id for view in views if view.opening]
        recalled = await self.hearth.reminder.mementos(self.resident.id, asked)
        easels = [
            each
            for each in self.hearth.studio.easels.values()
            if each.commission.conversation_id == self.conversation_id
        ]
        render = partial(
            pages(self.connection).fragment, "exchange.html", resident=self.resident, recalled=recalled, easels=easels
        )
        return [Markup(render(exchange=view)) for view in views]
