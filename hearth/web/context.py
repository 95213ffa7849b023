"""What routes ask for: the house, the resident in the address, and proof of who is calling."""

from typing import Annotated

from fastapi import Body, Depends, Header, Path, Query
from starlette.requests import HTTPConnection

from hearth.access.door import Device
from hearth.house.errors import Conflict, NotSignedIn, Refused
from hearth.record.tables import LATEST, Conversation
from hearth.residents.resident import Resident, Standing
from hearth.root import Hearth
from hearth.threshold.arrival import Arrival

Answer = dict[str, object]
Text = Annotated[str, Body(embed=True)]
PageNumber = Annotated[int, Query(ge=0, le=10**6)]
Number = Annotated[int, Path(gt=0, lt=LATEST)]
SIGNED_OUT = 4401
"""The code with which a WebSocket is closed when its device is revoked."""

# Every dependency is a coroutine, so that it runs on the event loop and not in a thread.


async def _house(connection: HTTPConnection) -> Hearth:
    hearth: Hearth = connection.app.state.hearth
    return hearth


House = Annotated[Hearth, Depends(_house)]


async def _named(hearth: House, name: str, hearth_resident: Annotated[str, Header()] = "") -> Resident:
    """A page says whose it is, since a name can pass to someone else while the page stays open."""
    resident = hearth.roster.named(name)
    if hearth_resident not in ("", resident.id) and resident.standing is not Standing.TEST_COPY:
        raise Conflict(f"{resident.name} is now the name of someone else, so nothing was done. Reload the page.")
    return resident


Named = Annotated[Resident, Depends(_named)]


async def _talk(hearth: House, resident: Named, conversation: str | None = None) -> Conversation:
    return hearth.record.conversations.find(resident.id, conversation)


Talk = Annotated[Conversation, Depends(_talk)]


async def _arriving(hearth: House, arrival_id: str) -> Arrival:
    return hearth.arrivals.get(arrival_id)


Arriving = Annotated[Arrival, Depends(_arriving)]


def cookie_name(hearth: Hearth) -> str:
    """Cookies ignore ports, so two houses on one computer need different names."""
    return f"hearth-{hearth.database.house_id[:8]}"


def device_of(hearth: Hearth, connection: HTTPConnection) -> Device | None:
    return hearth.door.device(connection.cookies.get(cookie_name(hearth)))


def is_steward(hearth: Hearth, connection: HTTPConnection) -> bool:
    return bool((device := device_of(hearth, connection)) and not device.phone)


async def require_device(hearth: House, connection: HTTPConnection) -> None:
    if not (device := device_of(hearth, connection)):
        raise NotSignedIn("You are signed out. Reload the page to sign in again.")
    connection.state.on_a_phone = device.phone


async def require_steward(hearth: House, connection: HTTPConnection) -> None:
    await require_device(hearth, connection)
    if connection.state.on_a_phone:
        raise Refused(
            "A paired phone reaches the Lounge and the voice cards. For the rest, sign in with the passphrase."
        )


def steward_name(hearth: Hearth) -> str:
    return hearth.settings.current.steward.name
