"""One run of a resident's Hands, as the house keeps it."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table
from hearth.house.text import brief
from hearth.memory.documents import Document

_NAMED_IN_A_NOTE = 40


class Ending(StrEnum):
    DONE = "done"
    STOPPED = "stopped"
    OVER_A_LIMIT = "over-a-limit"
    FAILED = "failed"


class HandsRun(Table, kw_only=True):
    __tablename__ = "hands_runs"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), index=True)
    by: Mapped[str]
    started: Mapped[datetime]
    ended: Mapped[datetime | None] = mapped_column(default=None)
    """Set once its note is in Memory."""
    ending: Mapped[Ending | None] = mapped_column(default=None)
    outcome: Mapped[str] = mapped_column(default="")
    """In the house's words."""
    requests: Mapped[int] = mapped_column(default=0)
    tokens: Mapped[int] = mapped_column(default=0)
    task: Mapped[str]
    said: Mapped[str] = mapped_column(default="")
    """Its own last words."""
    remarks: Mapped[list[str]] = mapped_column(default_factory=list)
    changes: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    """Paths that were added, changed and deleted, and how many of each."""
    details: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    """`steps` for the newest runs, and until the run has ended, the files as they were `before` it."""

    @property
    def note_path(self) -> str:
        return f"memory/notes/{self.started:%Y-%m-%d}-hands-{self.id}.md"

    @property
    def steps(self) -> list[dict[str, Any]]:
        return list(self.details.get("steps", ()))

    def as_note(self) -> str:
        files = [
            f"- {how.capitalize()}: {brief(path, 200)}" for how, each in self.changes.items() for path in each["paths"]
        ]
        count = sum(each["count"] for each in self.changes.values())
        listing = files[:_NAMED_IN_A_NOTE]
        if count > _NAMED_IN_A_NOTE:
            listing.append(f"- And {count - _NAMED_IN_A_NOTE:,} more.")
        parts = {
            f"The task, from {self.by}": self.task,
            "The outcome": "\n\n".join([self.outcome, *self.remarks]),
            "What your Hands said": "\n".join(f"> {line}" for line in self.said.splitlines()),
            "Files changed": "\n".join(listing) or "None.",
        }
        fields = {"description": f"Hands: {brief(self.task, 100)}", "date": self.started.isoformat(timespec="seconds")}
        return Document(fields, "\n\n".join(f"## {title}\n\n{text}" for title, text in parts.items() if text)).as_file()
