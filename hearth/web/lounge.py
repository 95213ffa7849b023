"""The Lounge: talking with a resident in the browser."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Query, Request, WebSocket, WebSocketDisconnect
from markupsafe import Markup
from pydantic import BaseModel, Field
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response

from hearth.record.record import Exchange
from hearth.record.tables import STEWARDS_OWN, Conversation
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.turns.turns import Incoming
from hearth.turns.watchers import Watcher
from hearth.web.alone_pages import asking
from hearth.web.context import SIGNED_OUT, House, Named, Talk, device_of, steward_name
from hearth.web.exchange_view import view_exchange
from hearth.web.pages import address_of, pages

router = APIRouter()

PAGE = 25
_LEAST_PAUSE = 0.015


Page = dict[str, Any]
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


async def send_live(
    hearth: Hearth,
    socket: WebSocket,
    conversation_ids: tuple[str, ...],
    newest: Callable[[], Awaitable[Page]],
    again: Callable[[list[int]], Awaitable[list[Markup]]],
) -> None:
    async def send_changes(watcher: Watcher) -> None:
        with suppress(WebSocketDisconnect):
            await socket.send_json(await newest())
            while changed := await watcher.changes():
                began = time.monotonic()
                if not device_of(hearth, socket):
                    await socket.close(SIGNED_OUT)
                    return
                await socket.send_json({"exchanges": await again(changed)})
                # A long reply takes longer to render, so it is sent less often and never crowds out other work.
                await asyncio.sleep(max(_LEAST_PAUSE, min(1.0, 4 * (time.monotonic() - began))))

    await socket.accept()
    with hearth.turns.watchers.watch(*conversation_ids) as watcher:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(send_changes, watcher)
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
            tasks.cancel_scope.cancel()
