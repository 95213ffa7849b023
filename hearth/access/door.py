"""The Steward's passphrase, the one-time link that sets it, and the devices that are signed in."""

import asyncio
import unicodedata
from datetime import datetime, timedelta

import argon2
import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.access.tokens import digest, new_token
from hearth.house.changes import ChangeLog, read_back
from hearth.house.clock import Clock, counted
from hearth.house.database import Database, Table
from hearth.house.errors import Invalid, NotFound, NotSignedIn, Refused, TooOften
from hearth.house.settings import SecretsFile

SHORTEST_PASSPHRASE, LONGEST_PASSPHRASE = 8, 1024
SIGNED_IN_FOR = timedelta(days=90)
_FREE_GUESSES = 5
_LONGEST_WAIT = 900
_BROWSERS = (("Edg/", "Edge"), ("Firefox", "Firefox"), ("FxiOS", "Firefox"), ("Chrom", "Chrome"), ("Safari", "Safari"))
_SYSTEMS = [(name, name) for name in ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")]


class Device(Table, kw_only=True):
    __tablename__ = "devices"
    digest: Mapped[str] = mapped_column(primary_key=True)
    description: Mapped[str]
    signed_in: Mapped[datetime]
    phone: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    """Paired by a code. It reaches the Lounge and the voice cards, and not the console."""

    @property
    def id(self) -> str:
        return self.digest[:8]

    @property
    def name(self) -> str:
        """What the browser called itself, in a few words. Each list has the more particular first."""
        found = (
            next((words for mark, words in marks if mark in self.description), "") for marks in (_BROWSERS, _SYSTEMS)
        )
        return " on ".join(filter(None, found)) or self.description[:40] or "A device"


class Door:
    def __init__(self, database: Database, secrets: SecretsFile, changes: ChangeLog, clock: Clock) -> None:
        self._database = database
        self._secrets = secrets
        self._changes = changes
        self._clock = clock
        self._hasher = argon2.PasswordHasher()
        self._one_at_a_time = asyncio.Lock()
        self._wrong_guesses = 0
        self._locked_until = clock()
        self.invitation = None if secrets.current.steward.passphrase_hash else new_token()
        """While there is no passphrase: the token of the one-time link that sets it."""

    def require_invitation(self, token: str) -> None:
        if not self.invitation or digest(token) != digest(self.invitation):
            raise Refused("This link has been used or has lapsed. For a new one, run `hearth passphrase reset`.")

    async def accept_invitation(self, token: str, passphrase: str, device: str) -> str:
        """Set the passphrase and sign the device in. Returns its token."""
        async with self._one_at_a_time:
            self.require_invitation(token)
            _require_fitting(passphrase)
            hashed = await asyncio.to_thread(self._hasher.hash, _normalised(passphrase))
            self._secrets.change("steward", {"passphrase_hash": hashed})
            self.invitation, self._wrong_guesses, self._locked_until = None, 0, self._clock()
        self._changes.note("The Steward", "Set the passphrase")
        return self.admit(device)

    def reset(self, by: str) -> str:
        """Forget the passphrase and sign every device out. Returns the token of a new one-time link."""
        with self._database.write() as session:
            session.execute(sa.delete(Device))
        self._secrets.change("steward", {"passphrase_hash": None})
        self.invitation = new_token()
        self._changes.note(by, "Reset the passphrase")
        return self.invitation

    async def sign_in(self, passphrase: str, device: str) -> str:
        # Guesses are counted for the whole house, since a caller's address proves nothing.
        async with self._one_at_a_time:
            if (wait := (self._locked_until - self._clock()).total_seconds()) > 0:
                raise TooOften(f"Too many wrong passphrases. Try again in {counted(int(wait) + 1, 'second')}.")
            if not (hashed := self._secrets.current.steward.passphrase_hash):
                raise NotSignedIn("No passphrase is set yet. Open the link that `hearth up` printed.")
            try:
                await asyncio.to_thread(self._hasher.verify, hashed, _normalised(passphrase))
            except argon2.exceptions.VerifyMismatchError:
                self._wrong_guesses += 1
                if (excess := self._wrong_guesses - _FREE_GUESSES) >= 0:
                    self._locked_until = self._clock() + timedelta(seconds=min(15 * 2**excess, _LONGEST_WAIT))
                raise NotSignedIn("That is not the passphrase.") from None
            self._wrong_guesses = 0
        return self.admit(device)

    def device(self, token: str | None) -> Device | None:
        with self._database.read() as session:
            device = session.get(Device, digest(token)) if token else None
        return device if device and self._clock() - device.signed_in < SIGNED_IN_FOR else None

    async def change_passphrase(self, current: str, new: str, device: str) -> str:
        """Every other device is signed out. Returns this one's new token."""
        _require_fitting(new)
        self.sign_out(await self.sign_in(current, device))
        return await self.accept_invitation(self.reset("The Steward"), new, device)

    def devices(self) -> list[Device]:
        query = sa.select(Device).where(Device.signed_in > self._clock() - SIGNED_IN_FOR)
        with self._database.read() as session:
            return list(session.scalars(query.order_by(Device.signed_in.desc())))

    def revoke(self, device_id: str, by: str) -> None:
        if not (device := next((each for each in self.devices() if each.id == device_id.strip().lower()), None)):
            raise NotFound(f"No device {device_id!r} is signed in. See `hearth device list`.")
        with self._database.write() as session:
            session.delete(device)
        read_back("The signing out", False, device in self.devices())
        self._changes.note(by, f"Signed out {device.name}")

    def sign_out(self, token: str) -> None:
        with self._database.write() as session:
            session.execute(sa.delete(Device).filter_by(digest=digest(token)))

    def admit(self, description: str, phone: bool = False) -> str:
        token = new_token()
        with self._database.write() as session:
            session.execute(sa.delete(Device).where(Device.signed_in < self._clock() - SIGNED_IN_FOR))
            session.add(
                Device(digest=digest(token), description=description[:200], signed_in=self._clock(), phone=phone)
            )
        return token


def _require_fitting(passphrase: str) -> None:
    if not SHORTEST_PASSPHRASE <= len(passphrase) <= LONGEST_PASSPHRASE:
        raise Invalid(f"A passphrase needs between {SHORTEST_PASSPHRASE} and {LONGEST_PASSPHRASE} characters.")


def _normalised(passphrase: str) -> bytes:
    """Keyboards differ in how they compose the same accented letter."""
    return unicodedata.normalize("NFKC", passphrase).encode(errors="replace")
