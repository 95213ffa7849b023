"""The files in an export, whether it is one file, a folder or zips within zips. Nothing is unpacked by its name."""

import io
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO
from zoneinfo import ZoneInfo

from hearth.house.errors import Invalid, TooLarge

MOST_BYTES, MOST_FILES, DEEPEST_ZIP = 100 * 10**9, 500_000, 4
_MOST_SHRUNK, _HARMLESS_SIZE = 500, 100 * 10**6
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError)
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.git/|\._|\.DS_Store$|Thumbs\.db$)")
# Something that was once uploaded to a chat. It may be anything, even another export.
UPLOAD = re.compile(r"(?:^|/)file[-_][A-Za-z0-9]{16,}|/prod-mc-asset-server/")


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    modified: float
    opener: Callable[[], IO[bytes]]
    zipped_in: str = ""
    named: bool = False
    """The Steward gave this very file, and not a folder or zip that holds it."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as file:
                yield file
        except _DAMAGE:
            raise _broken_zip(self.zipped_in or self.name) from None

    def head(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def read(self, most_bytes: int) -> bytes:
        if self.size > most_bytes:
            raise TooLarge(f"{self.name} is larger than {most_bytes // 10**6} MB, the most for its kind. Split it.")
        return self.head(most_bytes)


@dataclass
class Members:
    """The members can be read until `stack` closes."""

    stack: ExitStack
    scratch: Path | None
    zone: ZoneInfo
    _bytes: int = field(default=0, init=False)
    _files: int = field(default=0, init=False)

    def of(self, path: Path) -> list[Member]:
        if path.is_dir():
            return [inner for member in self._walk(path) for inner in self._opened(member, 1)]
        if not path.is_file():
            raise Invalid(f"There is no file or folder at {path}. Check the path.")
        return list(self._opened(self._on_disk(path, path.name, named=True), 1))

    def _walk(self, folder: Path) -> list[Member]:
        files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
        ordinary = (file for file in files if stat.S_ISREG(file.lstat().st_mode))
        found = [self._on_disk(file, file.relative_to(folder.parent).as_posix()) for file in ordinary]
        return sorted((each for each in found if not _CLUTTER.search(each.name)), key=lambda each: each.name)

    def _on_disk(self, file: Path, name: str, named: bool = False) -> Member:
        status = file.stat()
        self._count(name.partition("/")[0], status.st_size, 1)
        return Member(name, status.st_size, status.st_mtime, lambda: file.open("rb"), named=named)

    def _opened(self, member: Member, depth: int) -> Iterator[Member]:
        may_be_zip = member.name.lower().endswith((".zip", ".charx")) and not UPLOAD.search(member.name)
        if not (member.named or may_be_zip) or member.head(4) not in (b"PK\3\4", b"PK\5\6"):
            yield member
            return
        if depth > DEEPEST_ZIP:
            raise TooLarge(f"{member.name} lies more than {DEEPEST_ZIP} zips deep. Unpack the outer ones first.")
        archive = self._archive(member)
        entries = [each for each in archive.infolist() if not each.is_dir() and not _CLUTTER.search(each.filename)]
        size = sum(each.file_size for each in entries)
        self._count(member.name, size, len(entries))
        if size > max(_HARMLESS_SIZE, _MOST_SHRUNK * member.size):
            raise TooLarge(f"{member.name} would swell more than {_MOST_SHRUNK} times, which no real export does.")
        if any(each.flag_bits & 1 or each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in entries):
            raise Invalid(f"{member.name} has a password or unusual compression. Unpack it, and give the folder.")
        for entry in sorted(entries, key=lambda each: each.filename):
            modified = member.modified
            with suppress(ValueError):
                modified = datetime(*entry.date_time, tzinfo=self.zone).timestamp()
            name = f"{member.name}/{entry.filename}".replace("\\", "/")
            inner = Member(name, entry.file_size, modified, partial(_unpack, archive, entry), member.name)
            yield from self._opened(inner, depth + 1)

    def _archive(self, member: Member) -> zipfile.ZipFile:
        if member.zipped_in:  # going back and forth within a compressed member would unpack it again each time
            file: IO[bytes] = self.stack.enter_context(tempfile.TemporaryFile(dir=self.scratch))  # noqa: SIM115
            with member.open() as packed:
                shutil.copyfileobj(packed, file, io.DEFAULT_BUFFER_SIZE * 128)
        else:
            file = self.stack.enter_context(member.opener())
        try:
            return self.stack.enter_context(zipfile.ZipFile(file))
        except (*_DAMAGE, NotImplementedError, OSError, ValueError):
            raise _broken_zip(member.name) from None

    def _count(self, name: str, size: int, files: int) -> None:
        self._bytes, self._files = self._bytes + size, self._files + files
        if self._bytes > MOST_BYTES or self._files > MOST_FILES:
            limit = f"{MOST_BYTES // 10**9} GB or {MOST_FILES:,} files"
            raise TooLarge(f"{name} is past the limit of {limit}, counting what zips hold. Give only the export.")


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(entry)
    except (OSError, ValueError, NotImplementedError):  # its directory points to nowhere
        raise zipfile.BadZipFile from None


def _broken_zip(name: str) -> Invalid:
    return Invalid(f"{name} is a zip that is cut short (truncated) or damaged. Download or copy it again.")
