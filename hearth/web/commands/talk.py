"""Talking, conversations and the record."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body
from starlette.responses import Response, StreamingResponse

from hearth.rooms.export import Format, export
from hearth.turns.events import Ended, Notice, Reply
from hearth.turns.turns import Incoming
from hearth.web.commands.common import Json, by_command, lines
from hearth.web.context import House, Named, Talk, Text, steward_name
from hearth.web.failures import error_body

router = APIRouter()


@router.post("/say")
async def say(
    hearth: House,
    resident: Named,
    conversation: Talk,
    text: Text,
    request_id: str | None = None,
    pictures: Annotated[tuple[str, ...], Body()] = (),
) -> Response:
    incoming = Incoming(
        text, steward_name(hearth), "command line", request_id and f"command:{request_id}", attachments=pictures
    )
    turn = hearth.turns.take(resident, conversation.id, incoming)
    events = hearth.turns.follow(turn)

    async def told() -> AsyncIterator[Json]:
        yield {"exchange": turn.exchange}
        async for event in events:
            match event:
                case Reply(words):
                    yield {"reply": words}
                case Notice(words):
                    yield {"notice": words}
                case Ended(state, reply, model, problem):
                    yield error_body(problem) if problem else {"ended": {"state": state, "text": reply, "model": model}}

    return lines(told())


@router.post("/stop")
async def stop(hearth: House, resident: Named, exchange: int | None = None) -> int:
    return hearth.turns.stop(resident, exchange)


@router.post("/leave-out")
async def leave_out(hearth: House, resident: Named, conversation: Talk, exchange: int | None = None) -> int:
    return await hearth.repair.leave_out(resident, conversation.id, exchange, by_command(hearth))


@router.get("/history")
async def history(hearth: House, resident: Named) -> Response:
    return await whole_history(hearth, resident, Format.JSON_LINES)


@router.get("/export")
async def whole_history(hearth: House, resident: Named, form: Format) -> Response:
    return StreamingResponse(export(hearth.record, resident, form, hearth.settings.current.steward.zone))


@router.get("/conversations")
async def list_conversations(hearth: House, resident: Named) -> list[Json]:
    zone = hearth.settings.current.steward.zone
    return [
        {"id": each.id, "title": each.title, "kind": each.kind, "last": last.astimezone(zone)}
        for each, last in hearth.record.conversations.by_recency(resident.id)
    ]


@router.post("/conversations")
async def begin_conversation(hearth: House, resident: Named, title: Text) -> Json:
    conversation = hearth.record.conversations.begin(resident.id, title, hearth.clock())
    return {"id": conversation.id, "title": conversation.title}


@router.put("/conversations")
async def retitle(hearth: House, conversation: Talk, title: Text) -> None:
    hearth.record.conversations.retitle(conversation, title)


@router.post("/conversations/move")
async def move(hearth: House, resident: Named, conversation: Talk, to: str, confirm: str) -> int:
    return await hearth.moving.move(resident, conversation, hearth.roster.named(to), confirm, by_command(hearth))
