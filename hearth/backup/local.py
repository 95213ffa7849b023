"""The local backup: a restic repository with no passphrase, in a folder that only its owner can open."""

import asyncio
import shutil
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from hearth.backup.contents import GUIDE
from hearth.backup.restic import Place, Repository, opened
from hearth.backup.restoring import repository_in
from hearth.house.clock import Clock
from hearth.house.errors import Damaged, DiskFull, HearthError, Invalid, Unavailable
from hearth.house.files import require_space, write_atomically
from hearth.house.paths import Home, shipped
from hearth.house.progress import Progress, Step
from hearth.house.settings import SettingsFile
from hearth.house.stillness import Stillness
from hearth.runtime.workers import run_worker

_SET_ASIDE = "damaged-"


def holds_files(folder: Path) -> bool:
    return any(each.name != "lost+found" for each in folder.glob("*"))


@dataclass
class LocalBackups:
    home: Home
    settings: SettingsFile
    cache: Path
    clock: Clock
    stillness: Stillness = field(default_factory=Stillness)

    @property
    def folder(self) -> Path:
        return Path(self.settings.current.backups.place or self.home.backups)

    @property
    def set_aside(self) -> list[Path]:
        return sorted(self.folder.glob(f"{_SET_ASIDE}*"))

    def opened(self, progress: Progress) -> AbstractAsyncContextManager[Repository]:
        return opened(Place(str(repository_in(self.folder))), self.cache, self.home.scratch, progress)

    def folder_meant(self, typed: str) -> Path:
        """Empty is the usual place."""
        folder = Path(typed.strip() or self.home.backups).expanduser()
        if not folder.is_absolute():
            raise Invalid("Give the full path of a folder.")
        return folder if folder == self.home.backups else folder.resolve()

    def _require_usable(self, folder: Path) -> None:
        if folder != self.home.backups and (
            folder.is_relative_to(self.home.root) or self.home.root.is_relative_to(folder)
        ):
            raise Invalid("Choose a folder of its own, outside the home.")
        off_site = self.settings.current.backups.off_site
        if (folder / "keys").is_dir() or (off_site and folder.is_relative_to(off_site)):
            raise Invalid(
                "That is an encrypted copy’s folder, and local backups, which hold the keys, are not encrypted."
            )
        if holds_files(folder) and not (folder / GUIDE).exists() and folder != self.home.backups:
            raise Invalid(f"{folder} holds other files. Choose an empty or new folder, such as {folder / 'hearth'}.")

    def furnish(self, folder: Path) -> None:
        self._require_usable(folder)
        folder.mkdir(0o700, exist_ok=True)
        folder.chmod(0o700)
        if folder.stat().st_mode & 0o077:
            raise Invalid(f"That disk cannot keep {folder} private. Use it for the off-site copy, which is encrypted.")
        write_atomically(folder / GUIDE, (shipped("backups") / GUIDE).read_text())

    async def take(self, used_before: bool, progress: Progress) -> tuple[str, int]:
        """Returns the snapshot's id and the bytes that it added, once every byte has been read back."""
        if used_before and self.settings.current.backups.place and not any(self.folder.glob("*")):
            raise Unavailable(f"The backups at {self.folder} are not there. Is its disk plugged in?")
        self.furnish(self.folder)
        require_space(self.folder, 100, "for a backup")
        captured, aside = self.home.scratch / "backup", self.folder / f"{_SET_ASIDE}{self.clock():%Y%m%d-%H%M%S}"
        if used_before and not any(repository_in(self.folder).glob("*")):
            aside.mkdir(exist_ok=True)  # so that the loss is reported
        try:
            if self.stillness.is_disturbed:
                progress(Step("Waiting for someone’s Hands to finish"))
            async with self.opened(progress) as repository, self.stillness.kept():
                progress(Step("Gathering the home"))
                house = await run_worker("hearth.backup.capture", [self.home.root, captured, self.folder], progress)
                try:
                    return await self._store(repository, captured, house, progress)
                except Damaged:
                    # A new backup would lean on the damaged data. Nothing is deleted, since most of it is good.
                    repository_in(self.folder).rename(aside)
                    return await self._store(repository, captured, house, progress)
        finally:
            await asyncio.to_thread(shutil.rmtree, captured, ignore_errors=True)

    async def _store(self, repository: Repository, captured: Path, house: str, progress: Progress) -> tuple[str, int]:
        progress(Step("Storing what is new"))
        if not (repository_in(self.folder) / "config").exists():
            if any(repository_in(self.folder).glob("keys/*")):
                raise Damaged("The repository has lost its configuration.")
            await repository.create()
        try:
            stored = await repository.back_up(captured, house)
        except DiskFull:
            # Half-written files go first, since restic needs a little room for its lock.
            for draft in repository_in(self.folder).glob("data/*/*-tmp-*"):
                draft.unlink()
            with suppress(HearthError):
                await repository.sweep()
            raise
        progress(Step("Reading it back"))
        await repository.check()
        await repository.thin_out(house)
        return stored
