"""Files under one folder, reached so that no path and no link can lead out of it."""

import errno
import io
import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from hearth.house.errors import Conflict, Invalid, NotFound, Refused, TooLarge

DEEPEST = 12
_LONGEST_NAME = 200
_UNREACHABLE = re.compile(r"^[.\s]|\s$|[\x00-\x1f\x7f-\x9f\ud800-\udfff\\]")
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Entry(NamedTuple):
    path: str
    is_folder: bool
    size: int
    modified_ns: int

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def tidy_path(path: str) -> str:
    """A relative path with single slashes. Hidden names are refused, which also keeps git's own files out of reach."""
    parts = [part.strip() for part in path.replace("\\", "/").split("/") if part.strip() not in ("", ".")]
    if any(part.startswith(".") for part in parts):
        raise Refused("No part of a path may begin with a dot.")
    if not all(map(_is_plain, parts)):
        raise Invalid(f"A name must be printable, and at most {_LONGEST_NAME} bytes long.")
    if len(parts) > DEEPEST:
        raise Invalid(f"A path can be at most {DEEPEST} levels deep.")
    return "/".join(parts)


def _is_plain(name: str) -> bool:
    return not _UNREACHABLE.search(name) and len(name.encode()) <= _LONGEST_NAME


class Confined:
    """Each step of a path is opened from the one before without following links, so nothing can be swapped in."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def names(self, folder: str) -> list[tuple[str, bool]]:
        """The name of each ordinary file and folder, and whether it is a folder. Quicker than `entries`."""
        with self._folder(tidy_path(folder)) as descriptor, os.scandir(descriptor) as found:
            return sorted((each.name, each.is_dir(follow_symlinks=False)) for each in found if _is_ordinary(each))

    def entries(self, folder: str, skip: Callable[[str], bool] = lambda _: False) -> list[Entry]:
        folder = tidy_path(folder)
        entries, prefix = [], folder and f"{folder}/"
        with self._folder(folder) as descriptor, os.scandir(descriptor) as found:
            for each in found:
                if not skip(path := prefix + each.name) and _is_ordinary(each):
                    with suppress(FileNotFoundError):
                        entries.append(_entry(path, each.stat(follow_symlinks=False)))
        return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.casefold()))

    def walk(self, folder: str = "", skip: Callable[[str], bool] = lambda _: False) -> Iterator[Entry]:
        """Every file at or below a folder, except what `skip` names."""
        try:
            entries = self.entries(folder, skip)
        except NotFound:
            return
        for entry in entries:
            if not entry.is_folder:
                yield entry
            elif entry.path.count("/") + 1 < DEEPEST:
                yield from self.walk(entry.path, skip)

    def find(self, path: str) -> Entry | None:
        path = tidy_path(path)
        parent, _, name = path.rpartition("/")
        try:
            with self._folder(parent) as descriptor:
                status = os.stat(name or ".", dir_fd=descriptor, follow_symlinks=False)
        except (NotFound, FileNotFoundError):
            return None
        if not stat.S_ISDIR(status.st_mode) and not stat.S_ISREG(status.st_mode):
            raise Refused(f"{path} is a link or a special file, and those are never opened.")
        return _entry(path, status)

    def file(self, path: str) -> Entry:
        if not (entry := self.find(path)):
            raise NotFound(f"There is no file at {tidy_path(path)}.")
        if entry.is_folder:
            raise Invalid(f"{entry.path or 'That'} is a folder, and this needs a file.")
        return entry

    def open(self, path: str) -> BinaryIO:
        parent, _, name = self.file(path).path.rpartition("/")
        with self._folder(parent) as folder:
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):  # it was swapped a moment ago
            os.close(descriptor)
            raise Refused(f"{path} is a special file, and those are never opened.")
        return os.fdopen(descriptor, "rb")

    def read(self, path: str, most_bytes: int) -> bytes:
        with self.open(path) as file:
            size = os.fstat(file.fileno()).st_size
            if size > most_bytes:
                raise TooLarge(f"{path} is larger than {most_bytes // 10**6} MB, the most that can be read.")
            return file.read(size)

    def write(self, path: str, content: bytes | IO[bytes], durable: bool = True) -> None:
        """All or nothing. Makes the folders on the way."""
        if (existing := self.find(path)) and existing.is_folder:
            raise Invalid(f"{existing.path or 'That'} is a folder.")
        parent, _, name = tidy_path(path).rpartition("/")
        draft = f".draft-{secrets.token_hex(8)}"
        with self._folder(parent, make=True) as folder:
            try:
                with os.fdopen(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
                ) as file:
                    shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
                    file.flush()
                    if durable:
                        os.fsync(file.fileno())
                os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def make_folder(self, path: str) -> None:
        with self._folder(tidy_path(path), make=True):
            pass

    def move(self, source: str, target: str) -> None:
        old_parent, _, old_name = self.file(source).path.rpartition("/")
        if existing := self.find(target):
            raise Conflict(f"There is already something at {existing.path}. Give the whole new path of the file.")
        new_parent, _, new_name = tidy_path(target).rpartition("/")
        with self._folder(old_parent) as old, self._folder(new_parent, make=True) as new:
            os.rename(old_name, new_name, src_dir_fd=old, dst_dir_fd=new)
        self._prune(old_parent)

    def delete(self, path: str) -> None:
        parent, _, name = self.file(path).path.rpartition("/")
        with self._folder(parent) as folder:
            os.unlink(name, dir_fd=folder)
        self._prune(parent)

    def _prune(self, folder: str) -> None:
        """Remove folders that have become empty, except those at the top."""
        with suppress(OSError):
            while "/" in folder:
                folder, _, name = folder.rpartition("/")
                with self._folder(folder) as descriptor:
                    os.rmdir(name, dir_fd=descriptor)

    @contextmanager
    def _folder(self, path: str, make: bool = False) -> Iterator[int]:
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for part in filter(None, path.split("/")):
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(part, 0o700, dir_fd=descriptor)
                outer, descriptor = descriptor, _step(descriptor, part, path)
                os.close(outer)
            yield descriptor
        finally:
            os.close(descriptor)


def _step(descriptor: int, name: str, path: str) -> int:
    try:
        return os.open(name, _FOLDER, dir_fd=descriptor)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            raise NotFound(f"There is no folder at {path}.") from None
        raise


def _is_ordinary(found: os.DirEntry[str]) -> bool:
    return (found.is_file(follow_symlinks=False) or found.is_dir(follow_symlinks=False)) and _is_plain(found.name)


def _entry(path: str, status: os.stat_result) -> Entry:
    return Entry(path, stat.S_ISDIR(status.st_mode), status.st_size, status.st_mtime_ns)
