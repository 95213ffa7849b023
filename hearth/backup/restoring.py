"""Filling an empty home from a backup. A drill does it in just the same way."""

import shutil
from pathlib import Path

from hearth.backup.contents import FILES, Contents
from hearth.backup.restic import Repository, Snapshot
from hearth.house.clock import counted
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound
from hearth.house.files import require_space
from hearth.house.occupancy import lock_on
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.runtime.workers import run_worker

_MAY_BE_THERE = {"backups", "lost+found", "house.lock"}


def require_empty(home: Home) -> None:
    names = {each.name for each in home.root.iterdir()} if home.root.exists() else set()
    if not home.restored.exists() and names - _MAY_BE_THERE - {home.restoring.name}:
        what = "is a living home" if home.database.exists() else "is not empty"
        raise Conflict(f"{home.root} {what}, so nothing was restored. Move it aside, or choose another --home.")


def choose(snapshots: list[Snapshot], wanted: str | None) -> Snapshot:
    matching = [each for each in snapshots if each.id.startswith((wanted or "").strip().lower())]
    if not matching:
        raise NotFound(f"There is no backup {wanted} there. See --list." if wanted else "There is no backup there yet.")
    if len({each.house for each in matching}) > 1:
        raise Invalid("Several houses keep backups there. Choose one from --list, with --backup ID.")
    return matching[0]


async def restore(repository: Repository, snapshot: Snapshot, home: Home, progress: Progress) -> Contents | None:
    """Nothing takes its place until all is verified. Returns None if it only had an earlier restore to finish."""
    require_empty(home)
    home.root.mkdir(parents=True, exist_ok=True)
    home.root.chmod(0o700)
    contents = None
    with lock_on(home):
        if not home.restored.exists():
            contents = await _fetch(repository, snapshot, home, progress)
        shutil.rmtree(home.restoring, ignore_errors=True)
        for each in list(home.restored.iterdir()):
            each.rename(home.root / each.name)
        home.restored.rmdir()
    return contents


async def _fetch(repository: Repository, snapshot: Snapshot, home: Home, progress: Progress) -> Contents:
    shutil.rmtree(home.restoring, ignore_errors=True)
    try:
        require_space(home.root, snapshot.megabytes + 100, "to restore the backup")
        progress(Step("Fetching the backup"))
        await repository.restore(snapshot.id, home.restoring)
        progress(Step("Comparing it with what was backed up"))
        manifest = await run_worker("hearth.backup.unpacking", [home.restoring], progress)
        (home.restoring / FILES).rename(home.restored)
    except HearthError as error:
        raise error.adding("Nothing was restored.") from None
    finally:
        shutil.rmtree(home.restoring, ignore_errors=True)
    return Contents.model_validate_json(manifest)


def in_words(contents: Contents) -> str:
    residents = (each for each in contents.residents.values() if not each.test_copy)
    return ", ".join(f"{each.name} ({counted(each.messages, 'message')})" for each in residents)


def repository_in(folder: Path) -> Path:
    return folder / "repository"
