"""The log of changes, and the checks that every change shares."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.clock import Clock
from hearth.house.database import Database, Table
from hearth.house.errors import HearthError, Invalid
from hearth.house.text import name_key


class Change(Table, kw_only=True):
    __tablename__ = "changes"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    time: Mapped[datetime]
    by: Mapped[str]
    what: Mapped[str]
    resident_id: Mapped[str | None] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), index=True)
    before: Mapped[dict[str, Any] | None]
    after: Mapped[dict[str, Any] | None]

    @property
    def differences(self) -> list[tuple[str, Any, Any]]:
        before, after = self.before or {}, self.after or {}
        return [
            (name, before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)
        ]


class ChangeLog:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def note(
        self,
        by: str,
        what: str,
        resident_id: str | None = None,
        before: dict[str, Any] | None = None,
        after: dict[str, Any] | None = None,
    ) -> None:
        change = Change(time=self._clock(), by=by, what=what, resident_id=resident_id, before=before, after=after)
        with self._database.write() as session:
            session.add(change)

    def latest(self, limit: int, skip: int = 0, resident_id: str | None = None) -> list[Change]:
        query = sa.select(Change).filter_by(**{"resident_id": resident_id} if resident_id else {})
        with self._database.read() as session:
            return list(session.scalars(query.order_by(Change.id.desc()).limit(limit).offset(skip)))


def read_back(what: str, wanted: object, found: object) -> None:
    if wanted != found:
        raise HearthError(f"{what} did not read back as it was written. Run `hearth check`, then try again.")


def digest_of(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        digest.update(text.encode() + b"\0")
    return digest.hexdigest()


def require_confirmation(name: str, typed: str) -> None:
    if name_key(typed) != name_key(name):
        raise Invalid(f"This needs the name {name} typed to confirm it. Nothing was changed.")
