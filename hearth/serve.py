"""Running the house in the foreground until it is told to stop."""

import asyncio
import gc
import logging
import logging.handlers
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import uvloop
from starlette.types import ASGIApp

from hearth.backup.local import LocalBackups
from hearth.backup.upgrade import back_up_before_upgrade
from hearth.house.clock import Clock, system_clock
from hearth.house.occupancy import occupy
from hearth.house.paths import COMMAND_SOCKET, Home, find_cache
from hearth.house.progress import Progress
from hearth.house.pulse import USUAL_SECONDS, Pulse
from hearth.house.settings import open_settings
from hearth.models.relay import Relay
from hearth.root import Hearth
from hearth.runtime.listener import Listener, listen
from hearth.web.commands import build_command_app
from hearth.web.site import build_site

Announce = Callable[[str, str | None], None]
"""Told the Lounge's address once the house is ready, and the one-time link if there is no passphrase yet."""


def serve(
    home: Home,
    port: int | None,
    progress: Progress,
    announce: Announce,
    clock: Clock = system_clock,
    pulse_seconds: float = USUAL_SECONDS,
) -> None:
    os.umask(0o077)
    # Each query gives up the interpreter's lock, and would wait 5 ms to have it back from a busy indexer.
    sys.setswitchinterval(0.0003)
    with occupy(home) as sockets:
        handler = logging.handlers.RotatingFileHandler(home.logs / "house.log", maxBytes=2**20, backupCount=1)
        logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        logging.getLogger("hearth").setLevel(logging.INFO)
        logging.raiseExceptions = False  # with the disk full, the log is the least of it
        uvloop.run(_run(home, sockets, port, progress, announce, clock, pulse_seconds))


async def _run(
    home: Home,
    sockets: Path,
    port: int | None,
    progress: Progress,
    announce: Announce,
    clock: Clock,
    pulse_seconds: float,
) -> None:
    settings = open_settings(home)
    mind = settings.current.mind
    site_socket = listen("127.0.0.1", port or settings.current.house.port, "Choose another with --port.")
    gateway_address = str(mind.gateway_address)
    gateway_socket = listen(gateway_address, mind.gateway_port, "Change [mind] in hearth.toml.")
    gateway_url = mind.gateway_url or f"http://{gateway_address}:{gateway_socket.getsockname()[1]}"
    command_socket = socket.create_server(str(sockets / COMMAND_SOCKET), family=socket.AF_UNIX)
    address = f"http://127.0.0.1:{site_socket.getsockname()[1]}"

    await back_up_before_upgrade(LocalBackups(home, settings, find_cache(), clock), progress)

    stopping = asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop_signal is not signal.SIGHUP or signal.getsignal(stop_signal) is not signal.SIG_IGN:  # respect nohup
            asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)

    hearth = Hearth(home, settings, find_cache(), sockets, gateway_url.rstrip("/"), site_socket.getsockname()[1], clock)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(hearth.close)
        listeners = [
            Listener(site := build_site(hearth), site_socket),
            Listener(build_command_app(hearth, address), command_socket),
            Listener(Relay(hearth.gateway), gateway_socket),
        ]
        stack.push_async_callback(lambda: asyncio.gather(*(listener.close() for listener in listeners)))
        hearth.phone_line.opener = line = _PhoneListener(site)
        stack.push_async_callback(line, None)
        stack.push_async_callback(hearth.stop_work)
        stack.callback((pulse := Pulse(pulse_seconds)).stop)
        gc.freeze()
        gc.enable()
        opening, stopped = asyncio.create_task(hearth.open(progress, pulse)), asyncio.create_task(stopping.wait())
        await asyncio.wait([opening, stopped], return_when=asyncio.FIRST_COMPLETED)
        opening.cancel()
        with suppress(asyncio.CancelledError):
            await opening
            gc.freeze()  # what exists now lives as long as the house, so collections need not walk it
            invitation = hearth.door.invitation
            announce(address, invitation and f"{address}/welcome?token={invitation}")
        await stopped


class _PhoneListener:
    def __init__(self, site: ASGIApp) -> None:
        self._site = site
        self._listener: Listener | None = None

    async def __call__(self, place: tuple[str, int, Path] | None) -> None:
        if listener := self._listener:
            self._listener = None
            await listener.close()
        if place:
            self._listener = Listener(self._site, listen(*place[:2], "Check that it is this computer's."), place[2])
