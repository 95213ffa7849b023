"""A letter as the house keeps it. The files in the mailboxes are copies, so nobody can forge one by writing a file."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.clock import day_in_words
from hearth.house.database import Table
from hearth.house.text import quoted, slug
from hearth.memory.documents import Document
from hearth.rooms.rules import RECEIVED, SENT

STEWARD = "steward"
"""Stands for the Steward wherever a resident's id would."""


class Letter(Table, kw_only=True):
    __tablename__ = "letters"
    __table_args__ = (
        sa.Index("ix_letters_waiting", "opens", sqlite_where=sa.text("announced = 0")),
        sa.Index("ix_letters_to", "recipient_id", "read"),
        sa.Index("ix_letters_from", "sender_id", "written"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    sender_id: Mapped[str]
    sender: Mapped[str]
    recipient_id: Mapped[str]
    recipient: Mapped[str]
    subject: Mapped[str]
    thread: Mapped[int] = mapped_column(index=True)
    """The number of the letter that began it."""
    written: Mapped[datetime]
    day: Mapped[date]
    """On which it was written, by the Steward's clock."""
    opens: Mapped[datetime]
    parcel: Mapped[str]
    """The folder in post/ that holds its attachments as they were when it was written."""
    attachments: Mapped[list[str]]
    depth: Mapped[int]
    """How many letters in a row have led to it with no person between."""
    request_id: Mapped[str | None] = mapped_column(unique=True)
    delivered: Mapped[datetime | None] = mapped_column(default=None)
    announced: Mapped[bool] = mapped_column(default=False)
    """Whether the turn or the push that it may call for has been seen to."""
    read: Mapped[bool] = mapped_column(default=False)
    text: Mapped[str]

    @property
    def reference(self) -> str:
        return f"letter:{self.id}"

    @property
    def was_sealed(self) -> bool:
        return self.opens > self.written

    def is_legible_to(self, party: str) -> bool:
        """Until it is delivered, only its writer can read it, and not even they if it is to themselves."""
        return bool(self.delivered) or self.sender_id == party != self.recipient_id

    def place(self, party: str) -> str:
        """Where it lies in a resident's rooms, less the ending. Its attachments are in a folder of this name."""
        if party == self.recipient_id:
            folder, other = RECEIVED, f"from-{slug(self.sender, 'someone')}"
        else:
            folder, other = SENT, f"to-{slug(self.recipient, 'someone')}"
        return f"{folder}/{self.day:%Y/%Y-%m-%d}-{self.id}-{other}"

    def as_file(self, zone: ZoneInfo) -> str:
        fields: dict[str, object] = {
            "description": f"A letter from {self.sender} to {self.recipient}: {self.subject}",
            "from": self.sender,
            "to": self.recipient,
            "date": self.written.astimezone(zone).isoformat(timespec="seconds"),
            "subject": self.subject,
            "number": self.id,
            "thread": self.thread,
        }
        if self.was_sealed:
            fields["sealed_until"] = f"{self.opens.astimezone(zone):%Y-%m-%d}"
        if self.attachments:
            fields["attachments"] = self.attachments
        return Document(fields, self.text).as_file()

    def writer_for(self, party: str) -> str:
        if self.sender_id == party:
            return "yourself"
        return f"{self.sender}, {'the Steward' if self.sender_id == STEWARD else 'another resident'}"

    def as_read_by(self, party: str, zone: ZoneInfo, start: int = 0, characters: int | None = None) -> str:
        enclosed = "".join(f"\nEnclosed: {self.place(party)}/{name}" for name in self.attachments)
        words = f"Subject: {self.subject}\n\n{self.text[start:][:characters]}{enclosed}"
        day = day_in_words(self.written.astimezone(zone))
        about = f"Letter {self.id}, written on {day} by {self.writer_for(party)}. The words are its writer’s own."
        return f"{about}\n{quoted('letter', self.sender, words)}"
