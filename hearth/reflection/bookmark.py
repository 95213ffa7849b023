"""How far each resident's record has been read."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from hearth.house.database import Table


class Bookmark(Table, kw_only=True):
    __tablename__ = "bookmarks"

    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), primary_key=True)
    reflected: Mapped[int | None] = mapped_column(default=None)
    """The last message that sleeptime has read."""
    settled: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    """The first and last message of each imported stretch that has been read."""


def bookmark_of(session: Session, resident_id: str) -> Bookmark:
    return session.get(Bookmark, resident_id) or Bookmark(resident_id=resident_id)
