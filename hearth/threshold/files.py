"""An arrival's folder: the original export, which is never changed, and what has been read from it."""

import hashlib
import os
import shutil
import stat
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import anyio

from hearth.house.confined import tidy_path
from hearth.house.errors import Invalid
from hearth.house.files import require_space
from hearth.house.paths import Home

REQUEST, STAGED, PICTURES, OUTCOME = "request.json", "history.db", "pictures", "outcome.json"
LARGEST_UPLOAD = 100 * 10**9
_SPARE_MB = 100


class ArrivalFolder:
    def __init__(self, home: Home, arrival_id: str) -> None:
        self._home = home
        self.root = home.arrivals / arrival_id
        self.original, self.read = self.root / "original", self.root / "read"

    def originals(self) -> list[Path]:
        return sorted(self.original.glob("*"))

    async def receive(self, name: str, modified: float | None, pieces: AsyncIterator[bytes]) -> None:
        """An upload gets its name only once it is whole. `name` may have folders in it."""
        parts = [part.strip(". ") for part in name.replace("\\", "/").split("/")]
        if not (path := tidy_path("/".join(filter(None, parts)))):
            raise Invalid("The file needs a name.")
        self.original.mkdir(parents=True, exist_ok=True)
        draft = self.root / f"upload-{os.urandom(8).hex()}"
        try:
            async with await anyio.open_file(draft, "wb") as file:
                async for piece in pieces:
                    await file.write(piece)
            (self.original / path).parent.mkdir(parents=True, exist_ok=True)
            os.utime(draft, (modified, modified) if modified else None)
            await anyio.to_thread.run_sync(_seal, draft)
            draft.rename(_unused(self.original / path))
        finally:
            draft.unlink(missing_ok=True)

    def keep(self, paths: Sequence[Path]) -> None:
        """Copy what the Steward has named. All of it is there afterwards, or none."""
        draft = self.root / "copying"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        foreign = [file for path in paths if not path.is_relative_to(self._home.arrivals) for file in _files(path)]
        size = sum(file.stat().st_size for file in foreign)
        require_space(self.root, size // 10**6 + _SPARE_MB, "to keep the original export")
        for path in paths:
            target = _unused(draft / (path.name.lstrip(".") or "export"))
            for file in _files(path):
                (copy := target / file.relative_to(path)).parent.mkdir(parents=True, exist_ok=True)
                if file.is_relative_to(self._home.arrivals):  # a second companion from the same export
                    copy.hardlink_to(file)
                else:
                    _seal(Path(shutil.copy2(file, copy)))
        draft.rename(self.original)

    def clear_reading(self) -> None:
        shutil.rmtree(self.read, ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)


def checked_paths(typed: Sequence[str], home: Home) -> list[Path]:
    paths = [Path(each.strip().strip("\"'")).expanduser() for each in typed if each.strip()]
    if not paths or any("\0" in str(path) or not path.is_absolute() for path in paths):
        raise Invalid("Give the full path of each file or folder, such as ~/Downloads/export.zip.")
    paths = list(dict.fromkeys(path.resolve() for path in paths))
    for path in paths:
        if not path.exists():
            raise Invalid(f"There is no file or folder at {path}. Check the path.")
        if home.root.is_relative_to(path):
            raise Invalid(f"{path} holds the house itself. Give only the export.")
    return paths


def fingerprint(paths: Sequence[Path]) -> str:
    """The same for as long as nothing at these paths changes."""
    seen = (
        (file, status.st_size, status.st_mtime_ns)
        for path in paths
        for file in _files(path)
        for status in [file.stat()]
    )
    return hashlib.sha256(ascii(sorted(seen)).encode()).hexdigest()


def _files(path: Path) -> list[Path]:
    inside = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    return [path] if path.is_file() else [file for file in inside if stat.S_ISREG(file.lstat().st_mode)]


def _unused(path: Path) -> Path:
    number, free = 1, path
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


def _seal(file: Path) -> None:
    file.chmod(0o400)
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
