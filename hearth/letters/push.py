"""Telling a phone, by Web Push, that a letter has come. Neither its words nor its writer's name are sent."""

import asyncio
import base64
import logging
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Mapped, mapped_column

from hearth.access.door import Device, Door
from hearth.house.clock import span_holding
from hearth.house.database import Table
from hearth.house.errors import Invalid
from hearth.house.tasks import Tasks
from hearth.house.validation import Hour
from hearth.residents.operations import ResidentOperations

log = logging.getLogger(__name__)

_KEPT_SECONDS = 86400
# Push services ask for a contact, and Apple's refuses localhost. This one says nothing about the house.
_CONTACT = "mailto:hearth@example.com"


class Subscription(Table, kw_only=True):
    __tablename__ = "push_subscriptions"

    device: Mapped[str] = mapped_column(sa.ForeignKey("devices.digest", ondelete="CASCADE"), primary_key=True)
    info: Mapped[dict[str, Any]]


class _Keys(BaseModel):
    p256dh: str = Field(pattern=r"^[\w=-]{86,88}$")
    auth: str = Field(pattern=r"^[\w=-]{22,24}$")


class Subscribing(BaseModel):
    endpoint: str = Field(max_length=2000)
    keys: _Keys


class QuietHours(BaseModel):
    model_config = ConfigDict(extra="forbid")

    quiet_from: Hour | None = None
    quiet_until: Hour | None = None


@dataclass
class Push:
    residents: ResidentOperations
    door: Door
    tasks: Tasks = field(default_factory=Tasks)

    def public_key(self) -> str:
        secrets = self.residents.secrets
        if not secrets.current.push.key:
            number = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
            secrets.change("push", {"key": base64.urlsafe_b64encode(number.to_bytes(32)).decode()})
        private = ec.derive_private_key(
            int.from_bytes(base64.urlsafe_b64decode(secrets.current.push.key)), ec.SECP256R1()
        )
        point = private.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return base64.urlsafe_b64encode(point).decode().rstrip("=")

    def is_subscribed(self, device: Device) -> bool:
        with self.residents.database.read() as session:
            return bool(session.get(Subscription, device.digest))

    def subscribe(self, device: Device, given: Subscribing | None) -> None:
        """With nothing given, the device is told no more."""
        if given and not given.endpoint.startswith("https://") and urlsplit(given.endpoint).hostname != "127.0.0.1":
            raise Invalid("A push service’s address begins with https://.")
        self.public_key()
        with self.residents.database.write() as session:
            session.execute(sa.delete(Subscription).filter_by(device=device.digest))
            if given:
                session.add(Subscription(device=device.digest, info=given.model_dump()))

    def set_quiet_hours(self, hours: QuietHours, by: str) -> str:
        settings = self.residents.settings
        if wanted := hours.model_dump(exclude_none=True):
            before = settings.current.letters.model_dump()
            settings.change("letters", wanted)
            self.residents.changes.note(by, "Changed the quiet hours", None, before, before | wanted)
        start, end = settings.current.letters.quiet_from, settings.current.letters.quiet_until
        if start == end:
            return "There are no quiet hours."
        return f"No phone is told of a letter from {start:02}:00 until {end:02}:00."

    def is_quiet(self) -> bool:
        settings = self.residents.settings.current
        start, end = settings.letters.quiet_from, settings.letters.quiet_until
        return start != end and bool(span_holding(self.residents.clock(), settings.steward.zone, start, end))

    def tell(self) -> None:
        signed_in = Subscription.device.in_([device.digest for device in self.door.devices()])
        with self.residents.database.read() as session:
            for subscription in session.scalars(sa.select(Subscription).where(signed_in)):
                self.tasks.start(subscription.device, self._tell(subscription))

    async def _tell(self, subscription: Subscription) -> None:
        if await asyncio.to_thread(_send, subscription.info, self.residents.secrets.current.push.key) in (404, 410):
            with self.residents.database.write() as session:
                session.execute(sa.delete(Subscription).filter_by(device=subscription.device))


def _send(info: dict[str, Any], key: str) -> int | None:
    """Returns the status of a refusal."""
    from pywebpush import WebPushException, webpush

    try:
        webpush(info, "letter", key, {"sub": _CONTACT}, timeout=20, ttl=_KEPT_SECONDS)
    except (WebPushException, OSError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        log.warning("A phone could not be told of a letter (%s).", status or type(error).__name__)
        return status
    return None
