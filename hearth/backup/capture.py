"""The worker that lays out the home as it was at one instant, while the house runs on.

It mirrors the files, begins to read the database, and looks at the files again. If none has changed, the two agree.
"""

import os
import re
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from hearth.backup.contents import FILES, GUIDE, MANIFEST, ROWS, survey
from hearth.backup.rows import write_schema
from hearth.house.errors import DiskFull, Invalid, Unavailable
from hearth.house.paths import Home, shipped
from hearth.house.progress import Progress
from hearth.runtime.workers import serve_worker

_TRIES = 100
_LEFT_OUT = ("mind", "index", "scratch", "logs", "run", "house.lock", "backups", "backups.json")
_HALF_WRITTEN = re.compile(r"\.draft-\w{8}|.*/\.draft-[0-9a-f]{16}")
Looks = dict[str, tuple[int, ...]]


def capture(_: Progress, root: str, folder: str, place: str) -> str:
    """Returns the house's id."""
    home, mirror = Home(Path(root)), Path(folder) / FILES
    mirror.mkdir(parents=True)
    (rows := Path(folder) / ROWS).mkdir()
    mirrored: Looks = {}
    try:
        with closing(sqlite3.connect(f"{home.database.as_uri()}?mode=rw", 30, uri=True)) as database:
            for _try in range(_TRIES):
                database.execute("BEGIN")
                database.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # which fixes what it will see
                if (looks := dict(_look(home.root, "", Path(place).resolve()))) == mirrored:
                    break
                database.rollback()
                mirrored = _mirror(home.root, mirror, mirrored, looks)
            else:
                raise Unavailable("Files in the home never stopped changing, so no consistent backup could be taken.")
            write_schema(database, rows)
            contents = survey(database, mirror, rows)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise DiskFull from None
        raise Invalid(f"{home.database} cannot be read ({error}), so it was not backed up.") from None
    (Path(folder) / MANIFEST).write_text(contents.model_dump_json(indent=1))
    shutil.copyfile(shipped("backups") / GUIDE, Path(folder) / GUIDE)
    return contents.house


def _look(root: Path, folder: str, place: Path) -> Iterator[tuple[str, tuple[int, ...]]]:
    """A folder comes before what is in it."""
    try:
        entries = list(os.scandir(root / folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        path = f"{folder}/{entry.name}".lstrip("/")
        if _is_left_out(path):
            continue
        try:
            status = entry.stat(follow_symlinks=_may_lie_elsewhere(path))
        except FileNotFoundError:
            if _may_lie_elsewhere(path) and entry.is_symlink():
                raise Unavailable(f"{entry.path} leads nowhere, so the backup would not be whole.") from None
            continue
        if stat.S_ISDIR(status.st_mode) and Path(entry.path).resolve() != place:
            yield path, (stat.S_IFDIR,)
            yield from _look(root, path, place)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, (stat.S_IFMT(status.st_mode), status.st_ino, status.st_size, status.st_mtime_ns)


def _is_left_out(path: str) -> bool:
    parts = path.split("/")
    is_library = parts[0] == "rooms" and parts[2:] == ["memory", "library"]
    return path in _LEFT_OUT or path.startswith("hearth.db") or is_library or bool(_HALF_WRITTEN.fullmatch(path))


def _may_lie_elsewhere(path: str) -> bool:
    """The Steward may have linked these to another disk. Any link deeper down is kept as a link."""
    return path.count("/") < 2


def _mirror(root: Path, mirror: Path, before: Looks, after: Looks) -> Looks:
    """Returns what the mirror now holds."""
    for path in reversed([path for path in before if before[path] != after.get(path)]):
        (Path.rmdir if before[path][0] == stat.S_IFDIR else Path.unlink)(mirror / path)
    held = {}
    for path, look in after.items():
        try:
            if before.get(path) != look:
                _take(root / path, mirror / path, path, look[0])
            held[path] = look
        except FileNotFoundError:  # it has just gone, as the next look will show
            (mirror / path).unlink(missing_ok=True)
    return held


def _take(source: Path, target: Path, path: str, kind: int) -> None:
    if kind == stat.S_IFDIR:
        return target.mkdir(0o700)
    # A hard link costs nothing, and the house never changes a file in place. An editor may, so Memory is copied.
    if not _may_lie_elsewhere(path) and ("/memory/" not in path or "/.git/objects/" in path):
        with suppress(OSError):  # it is on another disk
            return os.link(source, target, follow_symlinks=False)
    shutil.copy2(source, target, follow_symlinks=_may_lie_elsewhere(path))
    return None


if __name__ == "__main__":
    serve_worker(capture)
