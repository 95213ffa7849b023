"""Writing a letter, and burning one."""

import asyncio
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from hearth.house.changes import require_confirmation
from hearth.house.clock import midnight
from hearth.house.confined import Confined
from hearth.house.database import new_id
from hearth.house.errors import Invalid, Refused, TooLarge, TooOften
from hearth.house.text import brief, name_key, storable
from hearth.letters.delivery import Delivery
from hearth.letters.desk import Desk
from hearth.letters.letter import STEWARD, Letter
from hearth.letters.permissions import Party, Permissions
from hearth.memory.documents import LARGEST_FILE
from hearth.recall.question import typed_days
from hearth.residents.resident import Resident, Standing
from hearth.rooms.rules import room_path

LONGEST_LETTER, MOST_ATTACHMENTS, LETTERS_A_DAY = 100_000, 10, 50


class Draft(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    subject: str = ""
    reply_to: int | None = None
    attachments: list[str] = Field(default_factory=list)
    """Paths in the sender's rooms. The Steward has none, and uses the recipient's."""
    sealed_until: str = ""
    request_id: str | None = Field(None, max_length=300)


@dataclass
class Post:
    permissions: Permissions
    desk: Desk
    delivery: Delivery

    def __post_init__(self) -> None:
        self._residents = self.permissions.residents

    def addressee(self, sender: Party, name: str, reply_to: int | None = None) -> Party:
        """A resident is told only of those to whom they may write."""
        if reply_to:
            answered = self.desk.get(sender.id, reply_to)
            if name_key(answered.sender) == name_key(name):
                name = answered.sender_id  # they may have another name by now
        if name.strip().casefold() in ("me", "self", "myself", "future self", "my future self"):
            return sender
        open_to = self.permissions.open_to(sender)
        if not (found := self.permissions.party(name, open_to) if open_to else None):
            names = ", ".join(each.name for each in open_to) or "nobody"
            raise Refused(f"You cannot write to {name!r}. The Steward lets you write to {names}.")
        return found

    async def send(self, sender: Party, recipient: Party, draft: Draft, depth: int = 0) -> Letter:
        """Once this returns, the letter is on the disk, and will be delivered once."""
        request_id = draft.request_id and f"{sender.id}:{draft.request_id}"
        if same := self._by_request(request_id):
            return same
        now, text = self._residents.clock(), storable(draft.text).replace("\r\n", "\n").strip()
        self._require_sendable(sender, recipient, text, now)
        opens, answered = self._opening(draft.sealed_until, now), self._answered(sender, recipient, draft.reply_to)
        parcel, owner = new_id(), sender.resident or recipient.resident
        assert owner
        names = await asyncio.to_thread(self._wrap, owner, draft.attachments, parcel) if draft.attachments else []
        letter = Letter(
            sender_id=sender.id,
            sender=sender.name,
            recipient_id=recipient.id,
            recipient=recipient.name,
            subject=brief(draft.subject, 120) or (answered.subject if answered else brief(text.partition("\n")[0], 60)),
            text=text,
            thread=answered.thread if answered else 0,
            written=now,
            day=now.astimezone(self._residents.settings.current.steward.zone).date(),
            opens=opens,
            parcel=parcel,
            attachments=names,
            depth=depth,
            request_id=request_id,
        )
        if same := self._by_request(request_id):  # it was sent again while its attachments were being copied
            shutil.rmtree(self.delivery.parcels / parcel, ignore_errors=True)
            return same
        with self._residents.database.write() as session:
            session.add(letter)
            session.flush()
            letter.thread = letter.thread or letter.id
        await self.delivery.look()
        return self.desk.get(sender.id, letter.id)

    async def burn(self, resident: Resident, number: int, confirmation: str, by: str) -> None:
        """It goes from both mailboxes, for good."""
        require_confirmation(resident.name, confirmation)
        async with self._residents.roster.changing(resident) as resident:
            await self.delivery.destroy([self.desk.get(resident.id, number)])
            self._residents.changed(resident, by, f"Burned letter {number}")

    async def forget(self, resident: Resident) -> None:
        """For one who is removed. A letter to or from another resident stays theirs."""
        theirs, find = self.desk.of(resident.id, with_awaited=True), self._residents.roster.find
        await self.delivery.destroy([each for each in theirs if not (find(each.recipient_id) or find(each.sender_id))])
        self.permissions.forget(resident)

    async def file_again(self, resident: Resident) -> None:
        for letter in self.desk.of(resident.id):
            if letter.delivered:
                await self.delivery.file(letter, resident.id)

    def confidants(self, resident: Resident) -> list[str]:
        writers = (
            sa.select(Letter.sender_id)
            .distinct()
            .filter_by(recipient_id=resident.id)
            .where(Letter.delivered.is_not(None), Letter.sender_id != STEWARD)
        )
        with self._residents.database.read() as session:
            return [
                each for each in session.scalars(writers) if not self.permissions.between(each, resident.id).to_hosted
            ]

    def places_with(self, resident: Resident, has_some: Callable[[str], bool]) -> Iterator[str]:
        """Where else forgotten words may be. Delivered letters are files, and are found as those."""
        if sealed := self.desk.sealed(resident.id):
            named = [str(each.id) for each in sealed if has_some(each.text)]
            which = f": {', '.join(named)} has some of its words" if named else ""
            yield f"Letters that are still sealed{which}. They can be burned."

    def _by_request(self, request_id: str | None) -> Letter | None:
        with self._residents.database.read() as session:
            return session.scalar(sa.select(Letter).filter_by(request_id=request_id)) if request_id else None

    def _require_sendable(self, sender: Party, recipient: Party, text: str, now: datetime) -> None:
        for resident in filter(None, (sender.resident, recipient.resident)):
            if resident.standing is not Standing.LIVING:
                standing = "retired" if resident.standing is Standing.RETIRED else "only a test copy"
                raise Refused(f"{resident.name} is {standing}, so the letter was not sent.")
        if objection := self.permissions.objection(sender, recipient):
            raise Refused(f"{objection} The letter was not sent.")
        if not text:
            raise Invalid("The letter is empty.")
        if len(text) > LONGEST_LETTER:
            raise TooLarge(f"A letter can be at most {LONGEST_LETTER:,} characters. Send the rest as an attachment.")
        lately = sa.select(sa.func.count()).where(
            Letter.sender_id == sender.id, Letter.written > now - timedelta(days=1)
        )
        with self._residents.database.read() as session:
            if sender.id != STEWARD and (session.scalar(lately) or 0) >= LETTERS_A_DAY:
                raise TooOften(f"A resident can send {LETTERS_A_DAY} letters in a day. This one was not sent.")

    def _opening(self, sealed_until: str, now: datetime) -> datetime:
        if not sealed_until.strip():
            return now
        day = typed_days(sealed_until)[0]
        if (opens := midnight(day, self._residents.settings.current.steward.zone)) <= now:
            raise Invalid(f"{day} has already begun. Seal it until a later day, or not at all.")
        return opens

    def _answered(self, sender: Party, recipient: Party, number: int | None) -> Letter | None:
        """A letter to a third party begins a thread of its own."""
        if not number or not (letter := self.desk.get(sender.id, number)).is_legible_to(sender.id):
            return None
        return letter if {letter.sender_id, letter.recipient_id} == {sender.id, recipient.id} else None

    def _wrap(self, owner: Resident, paths: Sequence[str], parcel: str) -> list[str]:
        files = self._residents.roster.files(owner)
        entries = list({entry.path: entry for entry in (files.file(room_path(path)) for path in paths)}.values())
        if len(entries) > MOST_ATTACHMENTS or sum(each.size for each in entries) > LARGEST_FILE:
            raise TooLarge(f"A letter can have {MOST_ATTACHMENTS} attachments, of {LARGEST_FILE // 10**6} MB in all.")
        self.delivery.parcels.mkdir(exist_ok=True)
        names = [each.name for each in entries]
        names = [f"{place}-{name[-100:]}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
        for entry, name in zip(entries, names, strict=True):
            Confined(self.delivery.parcels).write(f"{parcel}/{name}", files.read(entry.path, LARGEST_FILE))
        return names
