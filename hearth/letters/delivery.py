"""Delivering each letter once. Its files have fixed names, so after a crash they are only written again."""

import asyncio
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.house.checks import Finding
from hearth.house.confined import Confined
from hearth.house.errors import HearthError, explain
from hearth.house.text import clip_to_tokens
from hearth.letters.letter import STEWARD, Letter
from hearth.letters.permissions import Party, Permissions
from hearth.letters.push import Push
from hearth.record.tables import (
    BY_LETTER,
    THE_HOUSE,
    Conversation,
    ConversationKind,
    Message,
    Speaker,
    Tiding,
    of_resident,
)
from hearth.record.tool_copies import clear_tool_copies
from hearth.residents.footing import Occasion
from hearth.residents.furnishing import instructions_for
from hearth.residents.resident import Resident, Standing
from hearth.turns.halt import Halt
from hearth.turns.turns import Incoming, Turns

_BURNED = "[The Steward has since burned this letter.]"
LONGEST_CHAIN, WAKINGS_A_DAY = 4, 12


@dataclass
class Delivery:
    permissions: Permissions
    turns: Turns
    halt: Halt
    push: Push
    parcels: Path
    files_changed: Callable[[str], None]
    on_delivery: list[Callable[[Session, Letter], None]] = field(default_factory=list)
    """Called within the transaction that delivers it, and so exactly once."""
    held: dict[int, str] = field(default_factory=dict)
    """Why a letter that is due has not been delivered."""
    _rounds: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self._residents = self.permissions.residents
        self._database, self._roster = self._residents.database, self._residents.roster

    def occasion(self, _: Conversation) -> Occasion:
        return Occasion(instructions_for("letters"), tidings=False, without_tools=("use_hands",))

    async def look(self) -> None:
        due = sa.select(Letter).where(Letter.announced == sa.false(), Letter.opens <= self._residents.clock())
        async with self._rounds:
            with self._database.read() as session:
                letters = sorted(session.scalars(due), key=lambda each: each.id)
            self.held = {}
            for letter in letters:
                try:
                    if letter.delivered or await self._deliver(letter):
                        self._announce(letter)
                except (HearthError, OSError) as error:
                    self.held[letter.id] = str(explain(error))

    async def check(self) -> list[Finding]:
        remedy = "It is kept, and is delivered once that is mended."
        return [
            Finding(f"letter {number}", False, f"It is held up. {why}", remedy) for number, why in self.held.items()
        ]

    def depth_of(self, resident_id: str) -> int:
        """For a letter written in the turn that is running. One that a letter started carries its chain on."""
        turn = next((live.turn for live in self.turns.unfinished(resident_id)), None)
        return int((turn.request_id or "").rpartition(":")[2]) + 1 if turn and turn.way_in == BY_LETTER else 0

    async def destroy(self, letters: Sequence[Letter]) -> None:
        """The row goes last, so that a crash leaves a letter that can be burned again."""
        async with self._rounds:
            for letter in letters:
                for resident in filter(None, map(self._roster.find, {letter.sender_id, letter.recipient_id})):
                    files, place = self._roster.files(resident), letter.place(resident.id)
                    paths = [f"{place}.md", *(f"{place}/{each}" for each in letter.attachments)]
                    for path in filter(files.find, paths):
                        files.delete(path)
                    self.files_changed(resident.id)
                    self._blank_readings(resident, letter)
                shutil.rmtree(self.parcels / letter.parcel, ignore_errors=True)
                with self._database.write() as session:
                    session.execute(sa.delete(Tiding).filter_by(about=letter.reference))
                    session.execute(sa.delete(Letter).filter_by(id=letter.id))
            self._database.scrub()

    def _blank_readings(self, resident: Resident, letter: Letter) -> None:
        """What they saw on reading it is only a copy."""
        since, opening = Message.time >= letter.written, f"Letter {letter.id}, written"
        was_read = (Message.speaker == Speaker.TOOL) & Message.text.startswith(opening)
        readings = sa.select(Message).where(of_resident(resident.id), was_read | Message.preface.contains(opening))
        with self._database.write() as session:
            clear_tool_copies(session, resident.id, since, "mailbox", "list_letters")
            for reading in session.scalars(readings):
                if reading.speaker is Speaker.TOOL:
                    reading.text = _BURNED
                else:  # it was read to them. Nothing in a letter can close its quotation
                    reading.preface = re.sub(rf"{opening}.*?</letter>", _BURNED, reading.preface or "", flags=re.DOTALL)
        self.turns.replier.seats.distrust(resident.id)

    async def _deliver(self, letter: Letter) -> bool:
        recipient, sender = self._roster.find(letter.recipient_id), self._roster.find(letter.sender_id)
        if any(each.standing is Standing.ARRIVING for each in (sender, recipient) if each):
            return False
        if recipient and recipient.standing is Standing.RETIRED:  # it waits for them
            return False
        if sender and recipient and (objection := self.permissions.objection(Party.of(sender), Party.of(recipient))):
            raise HearthError(objection)
        for party in {letter.sender_id, letter.recipient_id}:
            await self.file(letter, party)
        tiding = recipient and self._tiding(letter, recipient)
        letter.delivered = self._residents.clock()
        with self._database.write() as session:
            session.merge(letter)
            if tiding:
                session.add(tiding)
            for listener in self.on_delivery:
                listener(session, letter)
        return True

    async def file(self, letter: Letter, party: str) -> None:
        def write(files: Confined) -> None:
            for name in letter.attachments:
                with Confined(self.parcels).open(f"{letter.parcel}/{name}") as content:
                    files.write(f"{letter.place(party)}/{name}", content)
            files.write(
                f"{letter.place(party)}.md", letter.as_file(self._residents.settings.current.steward.zone).encode()
            )

        if resident := self._roster.find(party):
            await asyncio.to_thread(write, self._roster.files(resident))
            self.files_changed(resident.id)

    def _tiding(self, letter: Letter, recipient: Resident) -> Tiding:
        """The house's own words hold nothing that the writer chose. One who has no tool to read with is read to."""
        footing = self._residents.footings.of(recipient)
        text = _has_come(letter)
        if not footing.has_tool("read_letter"):
            fits = len(clip_to_tokens(letter.text, footing.room // 4))
            whole = letter.as_read_by(recipient.id, self._residents.settings.current.steward.zone, 0, fits)
            text = f"A letter has come. {whole}"
            if fits < len(letter.text):
                text += " The rest does not fit in view."
            letter.read = True
        return Tiding(resident_id=recipient.id, text=text, about=letter.reference)

    def _announce(self, letter: Letter) -> None:
        if letter.recipient_id == STEWARD and not letter.read:
            if self.push.is_quiet():
                return
            self.push.tell()
        elif (recipient := self._roster.find(letter.recipient_id)) and self._may_wake(letter, recipient):
            self._wake(letter, recipient)
        with self._database.write() as session:
            session.execute(sa.update(Letter).filter_by(id=letter.id).values(announced=True))

    def _may_wake(self, letter: Letter, recipient: Resident) -> bool:
        leave = self.permissions.between(letter.sender_id, recipient.id)
        wanted = leave.wakes and recipient.standing is Standing.LIVING
        return wanted and not letter.read and letter.depth < LONGEST_CHAIN and not self.halt.is_on

    def _wake(self, letter: Letter, recipient: Resident) -> None:
        record, kind, now = self.turns.record, ConversationKind.LETTERS, self._residents.clock()
        talk = record.conversations.kept_for(recipient.id, kind, kind, "Letters", now)
        lately = record.latest_of(talk.id, Speaker.PERSON, WAKINGS_A_DAY)
        if sum(now - each.time < timedelta(days=1) for each in lately) < WAKINGS_A_DAY:
            request_id = f"{letter.reference}:{letter.depth}"
            incoming = Incoming(_has_come(letter), THE_HOUSE, BY_LETTER, request_id, background=True, within=[kind])
            self.turns.take(recipient, talk.id, incoming)


def _has_come(letter: Letter) -> str:
    return f"Letter {letter.id} has come, from {letter.writer_for(letter.recipient_id)}. Read it with read_letter."
