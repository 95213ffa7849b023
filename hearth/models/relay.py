"""The gateway as the mind sees it: an HTTP server that looks like any provider, and takes a token for a key."""

import json
from collections.abc import Callable
from contextlib import aclosing

import anyio
from httpx_sse import ServerSentEvent
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from hearth.house.errors import explain
from hearth.models.gateway import Gateway, Permit
from hearth.models.protocols.base import Json

_STREAM_HEADERS = [(b"content-type", b"text/event-stream")]


class Relay:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        headers = request.headers
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        permit = self._gateway.permit_for(headers.get("x-api-key") or headers.get("x-goog-api-key") or bearer)
        if not permit or request.method != "POST":
            await _refusal(401)(scope, receive, send)
        else:
            await relay(self._gateway, permit, json.loads, scope, receive, send)


async def relay(
    gateway: Gateway, permit: Permit, read: Callable[[bytes], Json], scope: Scope, receive: Receive, send: Send
) -> None:
    """Pass one request through the gateway. What goes wrong is left on the permit for its holder."""
    begun = False
    with anyio.CancelScope() as call:
        permit.in_flight.append(call)
        try:
            async with aclosing(gateway.call(permit, read(await Request(scope, receive).body()))) as events:
                async for event in events:
                    if not begun:
                        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
                        begun = True
                    await send({"type": "http.response.body", "body": _encode(event), "more_body": True})
        except ClientDisconnect:
            pass
        except Exception as error:  # noqa: BLE001 - the edge of a request
            permit.failure = explain(error)
    if begun:
        await send({"type": "http.response.body", "body": b""})
    else:
        await _refusal(400)(scope, receive, send)


def _encode(event: ServerSentEvent) -> bytes:
    name = f"event: {event.event}\n" if event.event != "message" else ""
    data = event.data.replace("\n", " ")  # between JSON tokens, since inside strings it is escaped
    return f"{name}data: {data}\n\n".encode()


def _refusal(status: int) -> JSONResponse:
    # Deliberately bland: if Letta recognised the cause, it would retry or compact behind the house's back.
    error = {"type": "invalid_request_error", "code": status, "message": "The gateway did not make this call."}
    return JSONResponse({"type": "error", "error": error}, status, {"x-should-retry": "false"})
