"""When each copy was last made and proven. It is a file of its own, since a backup must not need the database."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from hearth.house.files import write_atomically


class Attempts(BaseModel):
    tried: datetime | None = None
    succeeded: datetime | None = None
    trouble: str | None = None


class Copy(BaseModel):
    place: str = ""
    since: datetime
    snapshot: str | None = None
    added_bytes: int = 0
    backup: Attempts = Attempts()
    drill: Attempts = Attempts()


class Ledger(BaseModel):
    local: Copy
    off_site: Copy

    @classmethod
    def read(cls, file: Path, now: datetime) -> "Ledger":
        with suppress(FileNotFoundError, ValueError):  # it only says when things were done, and they can be done again
            return cls.model_validate_json(file.read_bytes())
        (ledger := cls(local=Copy(since=now), off_site=Copy(since=now))).write(file)
        return ledger

    def follow(self, local: str, off_site: str | None, now: datetime) -> None:
        """What was done in another place says nothing about this one."""
        if self.local.place != local:
            # A home has wanted a local backup from its first day, even before it had a place for one.
            self.local = Copy(place=local, since=now if self.local.place else self.local.since)
        if off_site and self.off_site.place != off_site:
            self.off_site = Copy(place=off_site, since=now)

    def write(self, file: Path) -> None:
        with suppress(OSError):  # a full disk is just what the house must still be able to report
            write_atomically(file, self.model_dump_json(indent=1))
