"""Setting up the encrypted copy off the machine, and its recovery sheet."""

import os
import re
import secrets
import shlex
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from hearth.backup.contents import GUIDE
from hearth.backup.local import LocalBackups, holds_files
from hearth.backup.restic import Place, Repository, opened
from hearth.house.changes import ChangeLog, read_back, require_confirmation
from hearth.house.errors import Conflict, Invalid, NotFound, Refused
from hearth.house.files import write_atomically
from hearth.house.paths import shipped
from hearth.house.progress import Progress, Step
from hearth.house.settings import SecretsFile
from hearth.models.providers import require_safe_for_key

REMOVAL_WORD = "remove"
SIGN_IN = {
    "s3": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    "rest": ("RESTIC_REST_USERNAME", "RESTIC_REST_PASSWORD"),
}
_LETTERS, _GROUPS, _SHORTEST = "23456789abcdefghjkmnpqrstuvwxyz", 6, 12


class NewOffSite(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    location: str
    user: str = ""
    secret: str = Field("", repr=False)
    passphrase: str = Field("", repr=False)
    """Empty has the house make one."""


def tidy_location(typed: str) -> str:
    typed = typed.strip()
    kind, colon, rest = typed.partition(":")
    if colon and kind.lower() in ("sftp", *SIGN_IN) and re.fullmatch(r"[^-\x00-\x1f][^\x00-\x1f]*", rest):
        return f"{kind.lower()}:{rest}"
    if typed.startswith(("/", "~/")):
        return str(Path(typed).expanduser().resolve())
    raise Invalid("Give a full path, sftp:user@host:/path, s3:https://host/bucket or rest:https://host/.")


def as_meant(passphrase: str) -> str:
    """One that the house made is the same in capitals, or with spaces for its dashes."""
    groups = re.fullmatch(r"[\s-]*".join([f"([{_LETTERS}]{{5}})"] * _GROUPS), passphrase.strip().lower())
    return "-".join(groups.groups()) if groups else passphrase.strip()


@dataclass
class OffSite:
    local: LocalBackups
    secrets: SecretsFile
    changes: ChangeLog

    @property
    def location(self) -> str | None:
        return self.local.settings.current.backups.off_site

    @property
    def in_use(self) -> bool:
        return bool(self.location) and self.local.settings.current.backups.off_site_confirmed

    def opened(self, progress: Progress) -> AbstractAsyncContextManager[Repository]:
        return opened(self._place(), self.local.cache, self.local.home.scratch, progress)

    async def add(self, new: NewOffSite, by: str, progress: Progress) -> None:
        """There is a local repository already. Nothing is copied until `confirm`."""
        made = "-".join("".join(secrets.choice(_LETTERS) for _ in range(5)) for _ in range(_GROUPS))
        location, passphrase = self.require_addable(new), as_meant(new.passphrase) or made
        place = Place(location, passphrase, _variables(location, new.user, new.secret))
        progress(Step("Reaching it"))
        async with (
            opened(place, self.local.cache, self.local.home.scratch, progress) as repository,
            self.local.opened(progress) as local,
        ):
            try:
                is_there = await repository.exists()
            except Refused:
                if new.passphrase:
                    raise
                raise Conflict("There are backups there already. Give their passphrase.") from None
            # Kept first, so that no repository is ever made whose passphrase nobody has.
            self.secrets.change("off_site", {"passphrase": passphrase, "user": new.user, "secret": new.secret})
            if not is_there:
                await repository.create(like=local)
        self.local.settings.change("backups", {"off_site": location, "off_site_confirmed": False})
        read_back("The off-site copy’s settings", place, self._place())
        self.changes.note(by, "Set up an off-site copy", after={"location": location})

    def require_addable(self, new: NewOffSite) -> str:
        if self.location:
            raise Conflict(f"There is an off-site copy at {self.location} already. Remove that one first.")
        location = tidy_location(new.location)
        kind, _, address = location.partition(":")
        if kind == "rest" or (kind == "s3" and "://" in address):
            require_safe_for_key(address, new.secret)
        if (new.user or new.secret) and kind not in SIGN_IN:
            raise Invalid("Only S3 and REST servers take a user and a secret. SFTP signs in with your ssh key.")
        if kind == "s3" and not (new.user and new.secret):
            raise Invalid("S3 needs an access key and its secret, so that the recovery sheet has them.")
        if 0 < len(new.passphrase) < _SHORTEST:
            raise Invalid(f"A passphrase needs at least {_SHORTEST} characters. Leave it out to have one made.")
        if location.startswith("/"):
            folder = Path(location)
            if any(folder.is_relative_to(each) for each in (self.local.home.root, self.local.folder)):
                raise Invalid("An off-site copy cannot lie in the home, or among the local backups.")
            if holds_files(folder) and not (folder / "config").exists():
                raise Invalid(f"{folder} holds other files. Choose an empty or new folder.")
        return location

    def confirm(self, typed: str, by: str) -> None:
        if not secrets.compare_digest(as_meant(typed).encode(), self._place().passphrase.encode()):
            raise Invalid("That is not the passphrase on the recovery sheet.")
        self.local.settings.change("backups", {"off_site_confirmed": True})
        self.changes.note(by, "Confirmed that the recovery sheet is kept elsewhere")

    def remove(self, confirmation: str, by: str) -> str:
        location = self._place().location
        require_confirmation(REMOVAL_WORD, confirmation)
        self.local.settings.change("backups", {"off_site": None, "off_site_confirmed": None})
        self.secrets.change("off_site", dict.fromkeys(("passphrase", "user", "secret")))
        self.changes.note(by, "Stopped the off-site copy", before={"location": location})
        return f"Nothing more is copied to {location}. What is there stays, and only the recovery sheet opens it."

    def leave_guide(self) -> None:
        """A server takes only restic's own files, and there the guide is inside each backup."""
        if (location := self._place().location).startswith("/"):
            write_atomically(Path(location) / GUIDE, (shipped("backups") / GUIDE).read_text())

    def sheet(self) -> str:
        place = self._place()
        exports = [f"export {name}={shlex.quote(value)}" for name, value in place.variables.items()]
        ssh = "\nThat computer must be able to sign in to the server with ssh and no password; give it a new key.\n"
        template = (shipped("backups") / "recovery-sheet.txt").read_text()
        return template.format(
            location=place.location,
            passphrase=place.passphrase,
            commands="\n    ".join([*exports, f"hearth restore --from {shlex.quote(place.location)}"]),
            remarks=ssh if place.location.startswith("sftp:") else "",
        )

    def _place(self) -> Place:
        if not self.location:
            raise NotFound("There is no off-site copy. Set one up with `hearth backup off-site add`.")
        if not (kept := self.secrets.current.off_site).passphrase:
            raise Invalid("The off-site passphrase is missing from secrets.toml. Remove the copy and add it again.")
        return Place(self.location, kept.passphrase, _variables(self.location, kept.user, kept.secret))


def signed_in_from_environment(location: str) -> dict[str, str]:
    if location.startswith("s3:") and not all(map(os.environ.get, SIGN_IN["s3"])):
        raise Invalid(f"Set {' and '.join(SIGN_IN['s3'])} first, as on the recovery sheet.")
    return {name: os.environ[name] for name in SIGN_IN.get(location.partition(":")[0], ()) if name in os.environ}


def _variables(location: str, user: str, secret: str) -> dict[str, str]:
    names = SIGN_IN.get(location.partition(":")[0], ())
    return {name: value for name, value in zip(names, (user, secret), strict=False) if value}
