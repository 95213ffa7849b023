"""The robot's own tools, over MCP. It also has a camera and can be flashed, so only two are ever called."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from hearth.house.errors import Unavailable

HEAD, LIGHTS = "self.robot.set_head_angles", "self.robot.set_led_color"
_PATIENCE, _MOST_PAGES = 5, 20
Json = dict[str, Any]


@dataclass
class Body:
    send: Callable[[Json], Awaitable[None]]
    abilities: set[str] = field(default_factory=set)
    _waiting: dict[int, asyncio.Future[Json]] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=lambda: count(1))

    async def learn(self) -> None:
        await self._ask(
            "initialize",
            {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "hearth", "version": "1"}},
        )
        cursor = ""
        for _ in range(_MOST_PAGES):
            page = await self._ask("tools/list", {"cursor": cursor})
            self.abilities |= {HEAD, LIGHTS} & {each["name"] for each in page["tools"]}
            if not (cursor := page.get("nextCursor", "")):
                return

    async def use(self, name: str, **arguments: int) -> None:
        if name not in self.abilities:
            raise Unavailable("This robot cannot do that.")
        if (await self._ask("tools/call", {"name": name, "arguments": arguments})).get("isError"):
            raise Unavailable("The robot could not do that.")

    def hear(self, payload: Json) -> None:
        if (waiting := self._waiting.get(payload.get("id", 0))) and not waiting.done():
            waiting.set_result(payload)

    async def _ask(self, method: str, parameters: Json) -> Json:
        number = next(self._numbers)
        self._waiting[number] = answer = asyncio.get_running_loop().create_future()
        try:
            await self.send(
                {"type": "mcp", "payload": {"jsonrpc": "2.0", "id": number, "method": method, "params": parameters}}
            )
            async with asyncio.timeout(_PATIENCE):
                result = (await answer).get("result")
            if not isinstance(result, dict):
                raise Unavailable("The robot could not do that.")
            return result
        except TimeoutError:
            raise Unavailable("The robot did not answer.") from None
        finally:
            del self._waiting[number]
