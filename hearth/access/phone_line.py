"""How a phone reaches the house: through `tailscale serve`, or on a private address with the house's certificate."""

import ipaddress
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hearth.access.door import Door
from hearth.access.pairing import OneTimeCode
from hearth.house.changes import ChangeLog, read_back
from hearth.house.checks import Finding
from hearth.house.clock import Clock
from hearth.house.errors import HearthError, Invalid, Refused
from hearth.house.settings import SettingsFile

_USUAL_PORT = 8443
Opener = Callable[[tuple[str, int, Path] | None], Awaitable[None]]
"""Listens with TLS on an address and port with a certificate, instead of wherever it did before."""


def is_public(address: str) -> bool:
    try:
        found = ipaddress.ip_address(address.strip().strip("[]"))
    except ValueError:
        return False
    return (getattr(found, "ipv4_mapped", None) or found).is_global


@dataclass
class PhoneLine:
    settings: SettingsFile
    door: Door
    changes: ChangeLog
    clock: Clock
    folder: Path
    opener: Opener | None = None
    _trouble: HearthError | None = None

    def __post_init__(self) -> None:
        self._code = OneTimeCode(self.clock)

    @property
    def address(self) -> str | None:
        return self.settings.current.phone.address

    @property
    def has_own_certificate(self) -> bool:
        return bool(self.address and _own_place(self.address))

    @property
    def fingerprint(self) -> str | None:
        return self.certificate()[1] if self.has_own_certificate else None

    def certificate(self) -> tuple[bytes, str]:
        from hearth.access.certificates import public_authority

        if not self.has_own_certificate:
            raise Invalid("The house has a certificate only while its phone line is on an address of this computer.")
        return public_authority(self.folder, self.clock())

    async def open(self) -> None:
        """A line that cannot be opened, as when WireGuard is not up yet, does not stop the house."""
        try:
            await self._listen(self.address)
        except HearthError as error:
            self._trouble = error

    async def check(self) -> list[Finding]:
        if self._trouble:
            await self.open()
        if not self.address:
            return []
        detail = str(self._trouble or f"Phones reach the house at {self.address}.")
        return [Finding("phone line", not self._trouble, detail)]

    async def set_address(self, typed: str, by: str) -> None:
        """A name is that of a proxy such as `tailscale serve`; a number is listened on. Empty closes the line."""
        before, address = self.address, _as_address(typed) if typed.strip() else None
        try:
            await self._listen(address)
        except HearthError:
            await self.open()
            raise
        self.settings.change("phone", {"address": address})
        read_back("The phone line", address, self.address)
        self.changes.note(by, "Changed the phone line", None, {"address": before}, {"address": address})

    def invite(self) -> tuple[str, str]:
        """A code, and the link that has it. It works once, and replaces any earlier one."""
        if not self.address:
            raise Invalid("Say first how phones reach the house, with `hearth phone line ADDRESS`.")
        code = self._code.issue()
        return code, f"{self.address}/pair#{code}"

    def pair(self, typed: str, device: str) -> str:
        """Returns the phone's token."""
        self._code.redeem(typed)
        self.changes.note("The Steward", "Paired a phone")
        return self.door.admit(device, phone=True)

    async def _listen(self, address: str | None) -> None:
        place = _own_place(address) if address else None
        if self.opener and place:
            from hearth.access.certificates import issue_for  # only now, since most houses never need its memory

            await self.opener((*place, issue_for(place[0], self.folder, self.clock())))
        elif self.opener:
            await self.opener(None)
        self._trouble = None


def require_private(number: ipaddress.IPv4Address | ipaddress.IPv6Address) -> None:
    if number.is_global or number.is_unspecified or number.is_multicast:
        raise Refused(f"{number} could be reached from the internet. Give this computer's LAN or WireGuard address.")


def _own_place(address: str) -> tuple[str, int] | None:
    parts = urlsplit(address)
    try:
        number = ipaddress.ip_address(parts.hostname or "")
    except ValueError:
        return None
    require_private(number)
    return str(number), parts.port or _USUAL_PORT


def _as_address(typed: str) -> str:
    try:
        parts = urlsplit(f"https://{typed.strip().lower().split('://')[-1]}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not host.replace("-", "").replace(".", "").replace(":", "").isalnum():
        raise Invalid(
            "Give the name that Tailscale shows, such as desk.tail1234.ts.net, or an address such as 192.168.1.20."
        )
    address = f"https://{f'[{host}]' if ':' in host else host}"
    port = port or (_USUAL_PORT if _own_place(address) else None)
    return f"{address}:{port}" if port else address
