"""Calls, dictation, reading aloud and the voice card. A paired phone reaches all of these."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field, ValidationError

from hearth.house.errors import HearthError, NotFound, explain
from hearth.house.progress import Progress
from hearth.record.tables import LATEST
from hearth.root import Hearth
from hearth.turns.events import Reply
from hearth.voice.call import Call
from hearth.voice.sayable import as_reply, clauses_in
from hearth.web.context import SIGNED_OUT, House, Named, Talk, device_of, steward_name
from hearth.web.failures import error_body
from hearth.web.icons import icon_of
from hearth.web.pages import address_of, pages

router = APIRouter()
_SIGN_IN_CHECKED_EVERY = 1.0


class Signal(BaseModel):
    """What a caller sends besides sound."""

    type: Literal["played", "press", "release", "mode", "hang-up"]
    reply: int = 0
    seconds: float = Field(0, ge=0, le=10**6)
    hands_free: bool = True


@router.post("/voice/{name}/ready")
async def get_ready(hearth: House, resident: Named, to: Literal["call", "hear", "speak"]) -> dict[str, str]:
    async def prepare(progress: Progress) -> str:
        if to == "call":
            await hearth.calls.prepare(resident, progress)
        elif to == "hear":
            await hearth.hearing.prepare(progress)
        else:
            await hearth.speaking.prepare(resident.voice, progress)
        return ""

    return {"job": hearth.jobs.start("Getting ready for voice", prepare).id}


@router.put("/voice/dictation")
async def dictate(hearth: House, request: Request) -> dict[str, str]:
    return {"text": (await hearth.hearing.transcribe(await request.body()))["text"]}


@router.get("/voice/{name}/aloud")
async def read_aloud(
    hearth: House, resident: Named, conversation: Talk, exchange: Annotated[int, Query(gt=0, lt=LATEST)]
) -> Response:
    found = hearth.record.exchange(conversation.id, exchange)
    replies = [*filter(None, (as_reply(each) for each in (found.messages if found else ()) if not each.replaced))]
    return speech_lines(hearth, resident.voice, replies)


def speech_lines(hearth: Hearth, voice: str | None, replies: list[Reply]) -> Response:
    """A clip to a line, so that the first is heard while the rest are made."""
    if not (clauses := [clause for reply in replies for clause in clauses_in(reply)]):
        raise NotFound("There is nothing there that can be said aloud.")

    async def lines() -> AsyncIterator[str]:
        try:
            for clause in clauses:
                yield json.dumps((await hearth.speaking.say(voice, clause)).as_json()) + "\n"
        except HearthError as error:
            yield json.dumps(error_body(error)) + "\n"

    return StreamingResponse(lines(), media_type="application/jsonl")


@router.websocket("/voice/{name}/call")
async def call(
    hearth: House,
    socket: WebSocket,
    resident: Named,
    conversation: Talk,
    call: Annotated[str, Query(max_length=100)],
    after: int = 0,
) -> None:
    await socket.accept()
    try:
        with hearth.calls.connect(resident, conversation.id, call, steward_name(hearth)) as (line, resumed):
            await socket.send_json({"type": "connected", "resumed": resumed})
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_send, line, socket, after if resumed else 0)
                tasks.start_soon(_keep_watch, hearth, socket, tasks.cancel_scope)
                if await _receive(line, socket):
                    hearth.calls.hang_up(conversation.id, call)
                tasks.cancel_scope.cancel()
    except HearthError as error:
        await socket.send_json({"type": "trouble", "text": str(explain(error))})


async def _send(line: Call, socket: WebSocket, after: int) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        async for message in line.messages(after):
            await socket.send_json(message)


async def _keep_watch(hearth: Hearth, socket: WebSocket, scope: anyio.CancelScope) -> None:
    """Its heartbeat also lets the caller tell a dead connection from a quiet one."""
    with suppress(WebSocketDisconnect, RuntimeError):
        while device_of(hearth, socket):
            await socket.send_json({"type": "alive"})
            await anyio.sleep(_SIGN_IN_CHECKED_EVERY)
        await socket.close(SIGNED_OUT)
        scope.cancel()


async def _receive(line: Call, socket: WebSocket) -> bool:
    """Returns whether the caller hung up, as opposed to being cut off."""
    while (message := await socket.receive())["type"] != "websocket.disconnect":
        if message.get("bytes") is not None:
            line.hear(message["bytes"])
            continue
        with suppress(ValidationError):
            match signal := Signal.model_validate_json(message["text"]):
                case Signal(type="played"):
                    line.note_played(signal.reply, signal.seconds)
                case Signal(type="mode"):
                    line.hands_free = signal.hands_free
                case Signal(type="press"):
                    line.hold()
                case Signal(type="release"):
                    line.release()
                case _:
                    return True
    return False


@router.get("/card/{name}")
async def card(hearth: House, request: Request, resident: Named) -> Response:
    return pages(request).outside(
        "card.html", resident=resident, conversation=hearth.record.conversations.main(resident.id)
    )


@router.get("/card/{name}/manifest")
async def manifest(resident: Named) -> Response:
    here = address_of(resident, "card")
    icons = [{"src": f"{here}/icon?size={size}", "sizes": f"{size}x{size}", "type": "image/png"} for size in (192, 512)]
    described = {"id": f"/card/{resident.id}", "name": resident.name, "start_url": here, "scope": "/", "icons": icons}
    look = {"display": "standalone", "background_color": "#1c1815", "theme_color": "#1c1815"}
    return JSONResponse(described | look, media_type="application/manifest+json")


@router.get("/card/{name}/icon")
async def icon(hearth: House, resident: Named, size: Annotated[int, Query(ge=16, le=512)] = 180) -> Response:
    picture = await anyio.to_thread.run_sync(icon_of, resident, hearth.roster.files(resident), size)
    return Response(picture, media_type="image/png")
