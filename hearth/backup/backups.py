"""Making and proving both copies, one piece of work at a time, and saying how they stand."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from hearth.backup.ledger import Attempts, Copy, Ledger
from hearth.backup.local import LocalBackups
from hearth.backup.off_site import NewOffSite, OffSite
from hearth.backup.restic import Repository
from hearth.backup.restoring import in_words, restore
from hearth.house.changes import read_back
from hearth.house.checks import Finding
from hearth.house.clock import span_in_words
from hearth.house.errors import HearthError, NotFound, Unavailable, explain
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.runtime.workers import run_worker

_OVERDUE, _LONGEST_WORK = timedelta(hours=36), timedelta(hours=12)
Outcome = TypeVar("Outcome")


class _NoneYet(NotFound):
    """No backup has been made, so none has failed."""


class Backups:
    def __init__(self, local: LocalBackups, off_site: OffSite, house: str) -> None:
        self.local, self.off_site, self._house = local, off_site, house
        self._clock, self._home = local.clock, local.home
        self._ledger = Ledger.read(self._home.backup_ledger, self._clock())
        self._working = asyncio.Lock()
        self._follow_places()

    @property
    def copies(self) -> dict[str, Copy]:
        copies = {"local": self._ledger.local}
        if self.off_site.in_use:
            copies["off-site"] = self._ledger.off_site
        return copies

    @property
    def busy(self) -> bool:
        return self._working.locked()

    async def run(self, progress: Progress) -> str:
        async with self._at_work():
            said = await self._back_up(progress)
            if self.off_site.in_use:
                try:
                    await self._copy_off_site(progress)
                except HearthError as error:
                    raise error.adding("The local backup was made.") from None
                said += f" It is also at {self.off_site.location}."
        return said

    async def catch_up_off_site(self, progress: Progress) -> str:
        async with self._at_work():
            await self._copy_off_site(progress)
        return f"The newest backup is now also at {self.off_site.location}."

    async def drill(self, progress: Progress) -> str:
        """One copy's failure does not spare the other its drill."""
        outcomes, failed = [], False
        async with self._at_work():
            for name, copy in self.copies.items():
                try:
                    outcomes.append(f"The {name} backup restores: {await self._drill(name, copy, progress)}")
                except HearthError as error:
                    verdict = "" if isinstance(error, _NoneYet) else f"The {name} backup failed its drill. "
                    outcomes.append(f"{verdict}{error}")
                    failed = True
        if failed:
            raise Unavailable(" ".join(outcomes))
        return " ".join(outcomes)

    async def move(self, typed: str, by: str, progress: Progress) -> str:
        folder = self.local.folder_meant(typed)
        async with self._at_work():
            before = self.local.folder
            self.local.furnish(folder)
            self.local.settings.change("backups", {"place": None if folder == self._home.backups else str(folder)})
            read_back("The place for backups", folder, self.local.folder)
            self.off_site.changes.note(by, "Moved the backups", None, {"place": str(before)}, {"place": str(folder)})
            self._follow_places()
            said = await self._back_up(progress)
        if before != folder and before.exists():
            said += f" Earlier backups stay at {before} until you delete them."
        return said

    async def add_off_site(self, new: NewOffSite, by: str, progress: Progress) -> str:
        async with self._at_work():
            self.off_site.require_addable(new)
            await self._back_up(progress)
            await _bounded(self.off_site.add(new, by, progress), timedelta(minutes=2))
        return "It can be reached. Nothing is copied there until you confirm that the recovery sheet is kept elsewhere."

    def confirm_off_site(self, passphrase: str, by: str) -> None:
        self.off_site.confirm(passphrase, by)
        self._follow_places()

    def only_on_this_disk(self) -> bool:
        places = [Path(each.place) for each in self.copies.values() if each.backup.succeeded]
        with suppress(OSError):  # a disk that is not there is not this one
            return all(each.is_absolute() and each.stat().st_dev == self._home.root.stat().st_dev for each in places)
        return False

    def troubles(self) -> list[Finding]:
        """Quick enough for every page."""
        found, nightly = [], self.local.settings.current.backups.nightly
        for name, copy in self.copies.items():
            part, age = f"{name} backup", self._clock() - (copy.backup.succeeded or copy.since)
            if copy.backup.trouble:
                found.append(Finding(part, False, f"The last {part} failed. {copy.backup.trouble}"))
            elif nightly and age > _OVERDUE:
                found.append(Finding(part, False, f"The {part} is overdue: none for {span_in_words(age)}."))
            elif copy.drill.trouble:
                remedy = "Back up and drill again. If an off-site copy is damaged, set one up in a new place."
                found.append(Finding(part, False, f"The {part} failed its drill. {copy.drill.trouble}", remedy))
        return found

    async def check(self) -> list[Finding]:
        found = {each.part: each for each in self.troubles()}
        for name, copy in self.copies.items():
            detail = f"Made: {self._how_long_ago(copy.backup)}. Proven: {self._how_long_ago(copy.drill)}."
            if not self.local.settings.current.backups.nightly:
                detail += " Nightly backups are off."
            if name == "local" and copy.backup.succeeded and self.only_on_this_disk():
                detail += " The only copy is on the same disk as the home."
            found.setdefault(f"{name} backup", Finding(f"{name} backup", True, detail))
        for folder in await asyncio.to_thread(lambda: self.local.set_aside):
            detail = "The local backups were found damaged or gone, so they were begun afresh. The disk may be failing."
            found["older backups"] = Finding(
                "older backups", False, detail, f"Delete {folder} once you do not need it."
            )
        if self.off_site.location and not self.off_site.in_use:
            detail = "Nothing is copied off-site until you confirm that the recovery sheet is kept elsewhere."
            found["off-site backup"] = Finding("off-site backup", False, detail, "See Backups in the console.")
        return list(found.values())

    def _how_long_ago(self, attempts: Attempts) -> str:
        return f"{span_in_words(self._clock() - attempts.succeeded)} ago" if attempts.succeeded else "not yet"

    def _follow_places(self) -> None:
        off_site = self.off_site.location if self.off_site.in_use else None
        self._ledger.follow(str(self.local.folder), off_site, self._clock())

    @asynccontextmanager
    async def _at_work(self) -> AsyncIterator[None]:
        async with self._working:
            self._follow_places()  # one may have been changed by hand, in hearth.toml
            yield

    async def _back_up(self, progress: Progress) -> str:
        copy = self.copies["local"]
        with self._noting(copy.backup):
            copy.snapshot, copy.added_bytes = await _bounded(self.local.take(bool(copy.snapshot), progress))
        return f"Backed up to {copy.place}, and read back. It added {copy.added_bytes / 10**6:,.2f} MB."

    async def _copy_off_site(self, progress: Progress) -> None:
        copy, snapshot = self.copies["off-site"], self.copies["local"].snapshot

        async def send() -> None:
            if not snapshot:
                raise NotFound("There is no local backup to copy yet. Run `hearth backup run`.")
            async with self.off_site.opened(progress) as there, self.local.opened(progress) as here:
                progress(Step("Copying it off-site"))
                await there.copy_from(here, snapshot)
                await there.check(every_byte=False)
            self.off_site.leave_guide()

        with self._noting(copy.backup):
            await _bounded(send())
            copy.snapshot = snapshot
        copy.backup.succeeded = self.copies["local"].backup.succeeded  # the copy is no newer than what it is of
        self._ledger.write(self._home.backup_ledger)

    async def _drill(self, name: str, copy: Copy, progress: Progress) -> str:
        scratch = Home(self._home.scratch / "drill")
        async with (self.local if name == "local" else self.off_site).opened(progress) as repository:
            if not copy.snapshot and not await repository.exists():
                raise _NoneYet(f"There is no {name} backup to prove yet. Back up first.")
            try:
                with self._noting(copy.drill):
                    said = await _bounded(self._prove(repository, scratch, name, copy, progress))
            finally:
                await asyncio.to_thread(shutil.rmtree, scratch.root, ignore_errors=True)
            if name != "local":
                try:
                    await _bounded(repository.thin_out(self._house))
                except HearthError as error:  # as on a server that only appends
                    said += f" Its old backups were not thinned out. {error}"
        return said

    async def _prove(self, repository: Repository, scratch: Home, name: str, copy: Copy, progress: Progress) -> str:
        progress(Step(f"Reading every byte of the {name} backups"))
        await repository.check()
        ours = [each for each in await repository.snapshots() if each.house == self._house]
        if not ours or copy.snapshot not in (None, *(each.original for each in ours)):
            raise NotFound("The newest backup is no longer there.")
        contents = await restore(repository, ours[0], scratch, progress)
        assert contents
        await run_worker("hearth.drill", [scratch.root, self.local.cache], progress)
        return f"{everyone} came back whole." if (everyone := in_words(contents)) else "nobody lives here yet."

    @contextmanager
    def _noting(self, attempts: Attempts) -> Iterator[None]:
        began = self._clock()
        try:
            yield
        except Exception as error:
            explained = explain(error)
            attempts.tried, attempts.trouble = began, str(explained)
            raise explained from error
        else:
            attempts.tried, attempts.succeeded, attempts.trouble = began, began, None
        finally:
            self._ledger.write(self._home.backup_ledger)


async def _bounded(work: Awaitable[Outcome], longest: timedelta = _LONGEST_WORK) -> Outcome:
    """A server that never answers must not hold up every later backup."""
    try:
        async with asyncio.timeout(longest.total_seconds()):
            return await work
    except TimeoutError:
        raise Unavailable(f"It had not finished after {span_in_words(longest)}.") from None
