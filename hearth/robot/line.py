"""The robots' own listener on the local network. It serves their settings and their socket, and nothing else."""

import asyncio
import hmac
import ipaddress
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from hearth.access.phone_line import is_public, require_private
from hearth.house.checks import Finding
from hearth.house.database import new_id
from hearth.house.errors import HearthError, Invalid
from hearth.house.jobs import Jobs
from hearth.record.tables import BY_ROBOT
from hearth.robot.robots import Awake, Robots
from hearth.runtime.listener import Listener, listen
from hearth.voice.calls import Calls

USUAL_PORT = 8422


@dataclass
class RobotLine:
    robots: Robots
    calls: Calls
    jobs: Jobs
    _listener: Listener | None = None
    _trouble: HearthError | None = None

    def __post_init__(self) -> None:
        self._residents = self.robots.residents

    @property
    def address(self) -> str | None:
        return self._residents.settings.current.robot.address

    async def set_address(self, typed: str, by: str) -> str | None:
        """Returns what to type into a robot. It holds a new secret, and is not shown again. Empty closes the line."""
        address = _as_address(typed) if typed.strip() else None
        try:
            await self._listen(address)
        except HearthError:
            await self.open()
            raise
        secret = secrets.token_hex(10) if address else None
        self._residents.secrets.change("robot", {"secret": secret})
        self._residents.settings.change("robot", {"address": address})
        self._residents.changes.note(
            by, "Opened the robots’ line" if address else "Closed the robots’ line", after={"address": address}
        )
        return address and f"http://{address}/{secret}/"

    async def open(self) -> None:
        """A line that cannot be opened, as when the network is not up yet, does not stop the house."""
        try:
            await self._listen(self.address if self._residents.secrets.current.robot.secret else None)
        except HearthError as error:
            self._trouble = error

    async def close(self) -> None:
        await self._listen(None)

    async def look(self) -> None:
        if self._trouble:
            await self.open()

    async def check(self) -> list[Finding]:
        if not self.address:
            return []
        return [Finding("robots’ line", not self._trouble, str(self._trouble or f"It is open at {self.address}."))]

    async def _listen(self, address: str | None) -> None:
        for awake in self.robots.awake.values():
            awake.scope.cancel()
        if listener := self._listener:
            self._listener = None
            await listener.close()
        if address:
            parts = urlsplit(f"//{address}")
            routes = [
                Route("/{secret}{slash:path}", self._configure, methods=["GET", "POST"]),
                WebSocketRoute("/talk", self._talk),
            ]
            remedy = "Give an address of this computer and a free port, as ADDRESS:PORT."
            socket = listen(parts.hostname or "", parts.port or USUAL_PORT, remedy)
            self._listener = Listener(Starlette(routes=routes), socket)
        self._trouble = None

    async def _configure(self, request: Request) -> Response:
        given = request.path_params["secret"].encode(errors="replace")
        secret = self._residents.secrets.current.robot.secret
        if not _may_be_a_robot(request) or not hmac.compare_digest(given, secret.encode()):
            return PlainTextResponse("Not Found", 404)
        try:
            token = self.robots.knock(request.headers.get("device-id", ""), request.headers.get("client-id", ""))
        except HearthError as error:
            return PlainTextResponse(str(error), error.status)
        now = self._residents.clock().astimezone(self._residents.settings.current.steward.zone)
        minutes = int(offset.total_seconds() // 60) if (offset := now.utcoffset()) else 0
        time = {"timestamp": int(now.timestamp() * 1000), "timezone_offset": minutes}
        return JSONResponse(
            {"websocket": {"url": f"ws://{self.address}/talk", "token": token, "version": 1}, "server_time": time}
        )

    async def _talk(self, socket: WebSocket) -> None:
        with suppress(HearthError):
            if _may_be_a_robot(socket):
                await self._wake(socket, socket.headers.get("authorization", "").removeprefix("Bearer "))
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.close()

    async def _wake(self, socket: WebSocket, token: str) -> None:
        self.robots.admit(token)  # before loading anything, and again afterwards, in case it has been revoked
        module = await asyncio.to_thread(import_module, "hearth.robot.waking")  # its codec is large, and seldom needed
        robot, resident = self.robots.admit(token)
        if earlier := self.robots.awake.get(robot.id):
            earlier.scope.cancel()
        self.robots.awake[robot.id] = awake = Awake(resident.id)
        main, call_id = self.calls.turns.record.conversations.main(resident.id).id, new_id()
        self.jobs.start("Getting ready for voice", partial(self.calls.prepare, resident))
        steward = self._residents.settings.current.steward.name
        try:
            with awake.scope, self.calls.connect(resident, main, call_id, steward) as (call, _):
                call.way_in = BY_ROBOT
                waking = module.Waking(socket, call)
                awake.body = waking.body
                await socket.accept()
                await waking.run()
        finally:
            self.calls.hang_up(main, call_id)
            if self.robots.awake.get(robot.id) is awake:
                del self.robots.awake[robot.id]


def _may_be_a_robot(connection: HTTPConnection) -> bool:
    """A page in a browser names its origin, and a robot does not."""
    return "origin" not in connection.headers and not is_public(connection.client.host if connection.client else "")


def _as_address(typed: str) -> str:
    try:
        parts = urlsplit(f"//{typed.strip().split('://')[-1]}")
        number, port = ipaddress.IPv4Address(parts.hostname or ""), parts.port or USUAL_PORT
    except ValueError:
        raise Invalid("Give this computer’s address on your Wi-Fi network, such as 192.168.1.20.") from None
    require_private(number)
    return f"{number}:{port}"
