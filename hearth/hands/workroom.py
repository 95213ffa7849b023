"""The rooms that a cage can write to: measured while it runs, and made safe for the rest of the house afterwards."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hearth.house.text import storable
from hearth.rooms.rules import in_the_post
from hearth.runtime.commands import BARE_ENVIRONMENT, Command

WRITABLE = ("workroom", "mailbox")
MOST_FILES, _DEEPEST, _LONGEST_PATH = 100_000, 40, 2000
_LARGEST_HOLE = 10**6
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass
class Survey:
    files: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each one's size, and when it was changed."""
    size: int = 0
    count: int = 0
    unsafe: dict[str, str] = field(default_factory=dict)
    """What no reader should meet, and why."""
    hidden: bool = False
    """Some of it could not be measured."""

    def is_over(self, megabytes: int) -> bool:
        return self.size > megabytes * 10**6 or self.count > MOST_FILES

    def changes_since(self, before: dict[str, tuple[int, int]]) -> dict[str, list[str]]:
        return {
            "added": sorted(storable(each) for each in self.files.keys() - before.keys()),
            "changed": sorted(
                storable(each) for each in self.files.keys() & before.keys() if self.files[each] != tuple(before[each])
            ),
            "deleted": sorted(storable(each) for each in before.keys() - self.files.keys()),
        }


def survey(rooms: Path) -> Survey:
    """Follows no link. A sparse file counts for as much as it claims to hold."""
    found = Survey()
    for room in WRITABLE:
        for path, status in _walk(str(rooms / room), None, room, found):
            found.count += 1
            found.size += max(status.st_size, status.st_blocks * 512)
            if stat.S_ISDIR(status.st_mode):
                continue
            found.files[path] = (status.st_size, status.st_mtime_ns)
            if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
                found.unsafe[path] = "not an ordinary file"
            elif status.st_size - status.st_blocks * 512 > _LARGEST_HOLE and _is_mostly_holes(rooms / path, status):
                found.unsafe[path] = "a sparse file"
    return found


def too_full(megabytes: int) -> str:
    return f"the workroom and mailbox held more than {megabytes:,} MB or {MOST_FILES:,} files"


async def make_safe(rooms: Path, unsafe: list[str]) -> None:
    """Coreutils do this at any depth, and follow no link."""
    chmod = Command(["chmod", "-R", "u+rwX,go-rwx,ug-s", "--", *WRITABLE], BARE_ENVIRONMENT, rooms)
    await chmod.run("reach the workroom")
    if unsafe:
        names = b"\0".join(map(os.fsencode, unsafe))
        await Command(["xargs", "-0", "rm", "-rf", "--"], BARE_ENVIRONMENT, rooms).run("clear the workroom", names)


def _walk(name: str, parent: int | None, path: str, found: Survey) -> Iterator[tuple[str, os.stat_result]]:
    if path.count("/") > _DEEPEST or len(os.fsencode(path)) > _LONGEST_PATH:
        found.unsafe[path], found.hidden = "nested too deeply", True
        return
    try:
        folder = os.open(name, _FOLDER, dir_fd=parent)
    except OSError as error:
        found.hidden |= isinstance(error, PermissionError)
        return
    try:
        for inner in os.listdir(folder):  # noqa: PTH208 - it is a descriptor
            if found.count > 2 * MOST_FILES:
                return
            if path == "mailbox" and in_the_post(f"{path}/{inner}") and inner.islower():
                continue
            try:
                status = os.stat(inner, dir_fd=folder, follow_symlinks=False)
            except OSError as error:
                found.hidden |= isinstance(error, PermissionError)
                continue
            yield f"{path}/{inner}", status
            if stat.S_ISDIR(status.st_mode):
                yield from _walk(inner, folder, f"{path}/{inner}", found)
    finally:
        os.close(folder)


def _is_mostly_holes(file: Path, status: os.stat_result) -> bool:
    """Asked of the file itself, since on a disk that compresses, few blocks prove nothing."""
    data = end = 0
    with suppress(OSError), os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as opened:
        while data < status.st_size // 10:  # the seek fails once there is no more data
            start = opened.seek(end, os.SEEK_DATA)
            end = opened.seek(start, os.SEEK_HOLE)
            data += end - start
    return data < status.st_size // 10
