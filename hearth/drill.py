"""The worker that wakes a restored home with its own Postgres and Letta, and reads every resident's mind back.

The house is built but never opened: it has no port, schedule, chore or turn, and so nothing that could contact anyone.
"""

import asyncio
import socket
from pathlib import Path

from hearth.house.clock import system_clock
from hearth.house.errors import HearthError
from hearth.house.occupancy import occupy
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.house.settings import open_settings
from hearth.residents.resident import Standing
from hearth.root import Hearth
from hearth.runtime.workers import serve_worker


def wake(progress: Progress, root: str, cache: str) -> None:
    # The gateway's port is held, and nothing listens on it.
    with occupy(home := Home(Path(root))) as sockets, socket.socket() as gateway:
        gateway.bind(("127.0.0.1", 0))
        settings = open_settings(home)
        settings.change("mind", {"url": None})  # the living house's agents are there, under the same house id
        gateway_url = f"http://127.0.0.1:{gateway.getsockname()[1]}"
        asyncio.run(_read_back(Hearth(home, settings, Path(cache), sockets, gateway_url, 0, system_clock), progress))


async def _read_back(hearth: Hearth, progress: Progress) -> None:
    try:
        await hearth.mind.open(lambda _: progress(Step("Waking a scratch house")))
        for resident in hearth.roster.all(Standing.LIVING, Standing.RETIRED):
            progress(Step(f"Reading {resident.name} back"))
            try:
                await hearth.roster.memory(resident).repository.git("fsck", "--no-dangling")
                await hearth.seats.read_back(
                    hearth.footings.of(resident), hearth.record.conversations.main(resident.id).id
                )
            except HearthError as error:
                raise HearthError(f"{resident.name} did not wake from it. {error}") from None
    finally:
        await hearth.close()


if __name__ == "__main__":
    serve_worker(wake)
