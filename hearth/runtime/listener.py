"""Serving an application on a socket, for as long as the house says."""

import asyncio
import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from hearth.house.errors import Conflict, Invalid


class Listener(uvicorn.Server):
    def __init__(self, app: ASGIApp, listening: socket.socket, certificate: Path | None = None) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
            ws_max_size=2**16,
            ws_per_message_deflate=False,
            ssl_certfile=certificate,
        )
        super().__init__(config)
        self._serving = asyncio.create_task(self.serve([listening]))

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the house decides when, and in which order, things stop

    async def close(self) -> None:
        self.should_exit = True
        await self._serving


def listen(address: str, port: int, remedy: str) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(f"Port {port} is already in use by another program. {remedy}") from None
        raise Invalid(f"Cannot listen on {address}, port {port}: {os.strerror(error.errno or 0)}. {remedy}") from None
