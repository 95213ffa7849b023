"""Restoring with no house, from what the Steward types."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hearth.backup.contents import GUIDE
from hearth.backup.off_site import as_meant, signed_in_from_environment, tidy_location
from hearth.backup.restic import Place, Repository, opened
from hearth.backup.restoring import choose, in_words, repository_in, require_empty, restore
from hearth.house.clock import day_in_words
from hearth.house.errors import Damaged, NotFound
from hearth.house.paths import Home, find_cache
from hearth.house.progress import Progress


async def list_backups(source: str, passphrase: Callable[[], str], progress: Progress) -> list[dict[str, Any]]:
    async with _reached(source, passphrase, progress) as repository:
        return [
            {
                "megabytes": each.megabytes,
                "id": each.id[:8],
                "house": each.house[:8],
                "time": each.time.astimezone().isoformat(),
            }
            for each in await repository.snapshots(passing_over_damage=True)
        ]


async def restore_by_hand(
    source: str, wanted: str | None, mend: bool, home: Home, passphrase: Callable[[], str], progress: Progress
) -> str:
    require_empty(home)
    async with _reached(source, passphrase, progress) as repository:
        if mend:
            await repository.mend_index()
        try:
            snapshot = choose(await repository.snapshots(passing_over_damage=bool(wanted)), wanted)
            contents = await restore(repository, snapshot, home, progress)
        except Damaged as error:
            raise error.adding(
                "Try --mend, the other copy, or an earlier backup from --list with --backup ID."
            ) from None
    if not contents:
        return f"A restore into {home.root} had been cut short, and is now finished. Start the house with `hearth up`."
    taken = snapshot.time.astimezone()
    return (
        f"{home.root} is as it was on {day_in_words(taken)} at {taken:%H:%M}, and every hash agrees. "
        f"{in_words(contents) or 'Nobody lived there yet'}. Start the house with `hearth up`."
    )


@asynccontextmanager
async def _reached(source: str, passphrase: Callable[[], str], progress: Progress) -> AsyncIterator[Repository]:
    location = _location_of(source)
    place = Place(location, "", signed_in_from_environment(location))
    async with opened(place, find_cache(), None, progress) as repository:
        if location.startswith("/") and not (Path(location) / "config").exists():
            raise Damaged(f"The backups at {location} are damaged: their config file is missing.")
        if not await _needs_no_passphrase(repository):
            repository.place = replace(place, passphrase=as_meant(passphrase()))
        yield repository


def _location_of(source: str) -> str:
    """A server, or a folder: that of the local backups, a whole home, or a repository itself."""
    folder = Path(source).expanduser().resolve()
    if ":" in source and not folder.exists() and not source.startswith("/"):
        return tidy_location(source)
    for candidate in (repository_in(folder), repository_in(Home(folder).backups), folder):
        if (candidate / "keys").is_dir():
            return str(candidate)
    raise NotFound(f"There are no backups at {folder}.")


async def _needs_no_passphrase(repository: Repository) -> bool:
    if not (folder := Path(repository.place.location)).is_absolute():
        return False
    if (folder.parent / GUIDE).exists():  # it lies among a house's local backups
        return True
    with suppress(Damaged):  # which is also how an encrypted one answers to no passphrase
        return await repository.exists()
    return False
