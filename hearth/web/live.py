"""Keeping an open page of talk up to date, over its WebSocket."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from fastapi import WebSocket, WebSocketDisconnect
from markupsafe import Markup

from hearth.root import Hearth
from hearth.turns.watchers import Watcher
from hearth.web.context import SIGNED_OUT, device_of

_LEAST_PAUSE = 0.015


Page = dict[str, Any]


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
