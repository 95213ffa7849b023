"""API keys, each reaching every resident or only some."""

from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Mapped, mapped_column

from hearth.access.tokens import digest, new_token
from hearth.house.changes import ChangeLog
from hearth.house.clock import Clock
from hearth.house.database import Database, Table
from hearth.house.errors import Conflict, Invalid, NotFound, NotSignedIn
from hearth.house.settings import SettingsFile
from hearth.house.text import name_key, tidy_name
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster

GRANTS = {
    "human": "The block about you",
    "files": "Pinned files, the list of files, and their state and focus",
    "recall": "Recall of your conversations with them, and of their notes, letters and files",
    "tools": "Tools. Those that read their rooms only with all four",
}


class NewKey(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: str
    residents: list[str] = []
    visitor: str = ""
    grants: list[str] = []


class ApiKey(Table, kw_only=True):
    __tablename__ = "api_keys"
    digest: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str]
    resident_ids: Mapped[list[str] | None]
    """None for everyone, those who arrive later included."""
    made: Mapped[datetime]
    visitor: Mapped[str | None] = mapped_column(default=None)
    """Whose it is, if not the Steward's."""
    grants: Mapped[list[str]] = mapped_column(default_factory=list, server_default="[]")

    def reaches(self, resident: Resident) -> bool:
        return self.resident_ids is None or resident.id in self.resident_ids


class Keys:
    def __init__(
        self, database: Database, roster: Roster, settings: SettingsFile, changes: ChangeLog, clock: Clock
    ) -> None:
        self._roster = roster
        self._settings = settings
        self._database = database
        self._changes = changes
        self._clock = clock

    def all(self) -> list[ApiKey]:
        with self._database.read() as session:
            return list(session.scalars(sa.select(ApiKey).order_by(ApiKey.made)))

    def is_a_visitor(self, name: str) -> bool:
        return any(name_key(key.visitor) == name_key(name) for key in self.all() if key.visitor)

    def add(self, new: NewKey, by: str) -> str:
        """Returns the key, which cannot be shown again."""
        label = tidy_name(new.label, "A key")
        residents = [self._roster.named(name) for name in new.residents]
        visitor = tidy_name(new.visitor, "A visitor") if new.visitor else None
        grants = sorted({name_key(each) for each in new.grants})
        if grants and (not visitor or not set(grants) <= GRANTS.keys()):
            raise Invalid(f"Only a visitor’s key has grants, and they are {', '.join(GRANTS)}.")
        if visitor and name_key(visitor) == name_key(self._settings.current.steward.name):
            raise Conflict("A visitor cannot have your own name, or they could be taken for you. Choose another.")
        if visitor and self.is_a_visitor(visitor):
            raise Conflict(f"{visitor} already has a key. Remove it first; their conversation stays.")
        if any(name_key(key.label) == name_key(label) for key in self.all()):
            raise Conflict(f"There is already a key called {label}. Choose another label, or remove that one first.")
        token = f"hearth-{new_token()}"
        ids = [resident.id for resident in residents] or None
        key = ApiKey(
            digest=digest(token), label=label, resident_ids=ids, made=self._clock(), visitor=visitor, grants=grants
        )
        with self._database.write() as session:
            session.add(key)
        terms: dict[str, object] = {"residents": [each.name for each in residents] or "all"}
        if visitor:
            terms |= {"visitor": visitor, "grants": grants}
        self._changes.note(by, f"Made the key {label}", after=terms)
        return token

    def remove(self, label: str, by: str) -> None:
        key = next((key for key in self.all() if name_key(key.label) == name_key(label)), None)
        if not key:
            raise NotFound(f"There is no key called {label!r}. See `hearth key list`.")
        with self._database.write() as session:
            session.delete(key)
        self._changes.note(by, f"Removed the key {key.label}")

    def find(self, token: str) -> ApiKey:
        with self._database.read() as session:
            if key := session.get(ApiKey, digest(token)):
                return key
        raise NotSignedIn("This needs an API key as a bearer token. Make one with `hearth key add LABEL`.")
