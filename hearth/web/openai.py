"""The OpenAI-compatible endpoint, in which each resident is a model."""

import json
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from hearth.access.keys import ApiKey
from hearth.clients.callers import Hints
from hearth.clients.chores import answer_to_chore
from hearth.clients.request import ChatRequest
from hearth.house.database import new_id
from hearth.house.errors import HearthError
from hearth.models.meter import Usage
from hearth.record.tables import TurnState
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.turns.events import Ended, Reply
from hearth.web.context import House
from hearth.web.failures import error_body

router = APIRouter(prefix="/v1")

Line = Annotated[str | None, Header(max_length=200)]


async def require_key(hearth: House, authorization: Annotated[str, Header()] = "") -> ApiKey:
    scheme, _, token = authorization.partition(" ")
    return hearth.keys.find(token.strip() if scheme.lower() == "bearer" else "")


Key = Annotated[ApiKey, Depends(require_key)]


def reachable(hearth: Hearth, key: ApiKey) -> list[Resident]:
    return [resident for resident in hearth.roster.all() if key.reaches(resident)]


def _as_model(resident: Resident) -> dict[str, object]:
    return {"id": resident.name, "object": "model", "created": int(resident.arrived.timestamp()), "owned_by": "hearth"}


@router.get("/models")
async def list_residents(hearth: House, key: Key) -> dict[str, object]:
    return {"object": "list", "data": [*map(_as_model, reachable(hearth, key))]}


@router.get("/models/{name}")
async def show_resident(hearth: House, key: Key, name: str) -> dict[str, object]:
    return _as_model(hearth.roster.named(name, among=reachable(hearth, key)))


@router.post("/chat/completions")
async def complete(
    hearth: House,
    key: Key,
    request: ChatRequest,
    connection: Request,
    idempotency_key: Line = None,
    x_hearth_task: Line = None,
    x_hearth_message: Line = None,
    x_stainless_retry_count: Annotated[int | None, Header()] = None,
) -> Response:
    resident = hearth.roster.named(request.model, among=reachable(hearth, key))
    if (answer := answer_to_chore(request, x_hearth_task)) is not None:
        chore = _Completion(hearth, request, resident, new_id(), lambda: Usage(0, 0, False))
        return await chore.respond(_at_once(answer))
    # An older Open WebUI sends the placeholder itself.
    message_id = x_hearth_message if x_hearth_message and not x_hearth_message.startswith("{{") else ""
    hints = Hints(idempotency_key, message_id, x_stainless_retry_count, connection.is_disconnected)
    turn = await hearth.callers.turn_for(key, resident, request, hints)

    async def events() -> AsyncIterator[Reply | Ended]:
        async for event in hearth.turns.follow(turn):
            if isinstance(event, Ended) and not await connection.is_disconnected():
                hearth.callers.answered(turn)
            if isinstance(event, Ended) and event.problem and key.visitor:
                yield Ended(event.state, event.reply, None, _for_a_visitor(resident, event.problem))
            elif isinstance(event, Reply | Ended):
                yield event

    completion = _Completion(hearth, request, resident, str(turn.id), lambda: hearth.meter.of_turn(turn.id))
    return await completion.respond(events())


async def _at_once(answer: str) -> AsyncIterator[Reply | Ended]:
    yield Reply(answer)
    yield Ended(TurnState.DONE, answer, None, None)


def _for_a_visitor(resident: Resident, problem: HearthError) -> HearthError:
    """The cause names models, addresses and spending, which are the Steward's business."""
    plain = HearthError(f"{resident.name} cannot answer just now. Your message is kept.")
    plain.status = problem.status
    return plain


class _Completion:
    def __init__(
        self, hearth: Hearth, request: ChatRequest, resident: Resident, number: str, usage: Callable[[], Usage]
    ) -> None:
        self._request, self._usage = request, usage
        self._head = {"id": f"chatcmpl-{number}", "created": int(hearth.clock().timestamp()), "model": resident.name}

    async def respond(self, events: AsyncIterator[Reply | Ended]) -> Response:
        # Nothing is sent before the first word, so that a turn which fails outright gets a real error status.
        event = await anext(events)
        while not self._request.stream and not isinstance(event, Ended):
            event = await anext(events)
        if isinstance(event, Ended) and event.problem:
            raise event.problem
        if isinstance(event, Ended) and not self._request.stream:
            return JSONResponse(self._whole(event))
        return StreamingResponse(self._stream(event, events), media_type="text/event-stream")

    def _whole(self, ended: Ended) -> dict[str, Any]:
        finish_reason, usage = self._outcome()
        choice = {"index": 0, "message": {"role": "assistant", "content": ended.reply}, "finish_reason": finish_reason}
        return {**self._head, "object": "chat.completion", "choices": [choice], "usage": usage}

    async def _stream(self, event: Reply | Ended, later: AsyncIterator[Reply | Ended]) -> AsyncIterator[str]:
        yield self._delta({"role": "assistant", "content": ""})
        while isinstance(event, Reply):
            yield self._delta({"content": event.text})
            event = await anext(later)
        if event.problem:
            yield f"data: {json.dumps(error_body(event.problem))}\n\n"
        else:
            finish_reason, usage = self._outcome()
            yield self._delta({}, finish_reason)
            if (options := self._request.stream_options) and options.include_usage:
                yield self._chunk(choices=[], usage=usage)
        yield "data: [DONE]\n\n"

    def _outcome(self) -> tuple[str, dict[str, int]]:
        used = self._usage()
        usage = {"prompt_tokens": used.input_tokens, "completion_tokens": used.output_tokens}
        return "length" if used.cut_short else "stop", {**usage, "total_tokens": sum(usage.values())}

    def _delta(self, delta: dict[str, str], finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: object) -> str:
        return f"data: {json.dumps({**self._head, 'object': 'chat.completion.chunk', **fields})}\n\n"
