"""A resident's pictures. The files are the truth, and a picture that was made here carries its own prompt."""

import asyncio
import hashlib
import heapq
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from hearth.house.confined import DEEPEST, Confined, Entry
from hearth.house.errors import NotFound
from hearth.house.images import LARGEST_PICTURE, is_picture, notes_in, read_picture, write_picture
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.rooms.rules import room_path

NOTES = ("Prompt", "Maker", "Seed", "Author")
_SHOWN_SIDE, _MADE_SIDE, _THUMBNAIL_SIDE = 2048, 4096, 400


@dataclass(frozen=True)
class _Folder:
    changed: int
    pictures: list[Entry]
    """The newest first."""
    folders: list[str]


@dataclass
class Gallery:
    residents: ResidentOperations
    thumbnails: Path
    _folders: dict[tuple[str, str], _Folder] = field(default_factory=dict)
    _pruned: dict[str, list[int]] = field(default_factory=dict)
    _decoding: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))

    async def keep(self, resident: Resident, content: bytes, notes: Mapping[str, str] | None = None) -> str:
        """Returns its path. A picture that was made here comes with `notes`."""
        day = self.residents.clock().astimezone(self.residents.settings.current.steward.zone)
        files = self.residents.roster.files(resident)

        def write() -> Entry:
            picture = read_picture(content, _MADE_SIDE if notes else _SHOWN_SIDE)
            ending = "png" if notes or picture.mode == "RGBA" else "jpg"
            written = write_picture(picture, ending, notes)
            path = f"gallery/{day:%Y-%m}/{day:%Y-%m-%d}-{hashlib.sha256(written).hexdigest()[:10]}.{ending}"
            files.write(path, written)
            return files.file(path)

        async with self._decoding:
            entry = await asyncio.to_thread(write)
        await self.thumbnail(resident, entry.path)
        return entry.path

    def picture(self, resident: Resident, path: str) -> Entry:
        entry = self.residents.roster.files(resident).file(room_path(path))
        if not entry.path.startswith("gallery/") or not is_picture(entry.name):
            raise NotFound(f"{entry.path} is not a picture in the gallery.")
        return entry

    def content(self, resident: Resident, path: str) -> bytes:
        return self.residents.roster.files(resident).read(self.picture(resident, path).path, LARGEST_PICTURE)

    def notes(self, resident: Resident, path: str) -> dict[str, str]:
        found = notes_in(self.content(resident, path))
        return {name.lower(): found[name] for name in NOTES if name in found}

    async def newest(self, resident: Resident, limit: int | None, skip: int = 0) -> tuple[list[Entry], int]:
        """Also returns how many there are."""
        folders = await asyncio.to_thread(lambda: [each.pictures for each in self._walk(resident, "gallery")])
        merged = heapq.merge(*folders, key=lambda entry: -entry.modified_ns)
        return list(islice(merged, skip, skip + limit if limit else None)), sum(map(len, folders))

    async def thumbnail(self, resident: Resident, path: str) -> bytes:
        name, kept = _thumbnail_name(self.picture(resident, path)), self.thumbnails / resident.id

        def make() -> None:
            kept.mkdir(parents=True, exist_ok=True)
            small = write_picture(read_picture(self.content(resident, path), _THUMBNAIL_SIDE), "webp")
            Confined(kept).write(name, small, durable=False)

        if not (kept / name).exists():
            async with self._decoding:
                await asyncio.to_thread(make)
        return (kept / name).read_bytes()

    async def prune(self, resident: Resident) -> bool:
        """A thumbnail does not outlive its picture."""

        def sweep() -> None:
            made = list((self.thumbnails / resident.id).glob("*.webp"))
            folders = list(self._walk(resident, "gallery"))
            wanted = {_thumbnail_name(entry) for folder in folders for entry in folder.pictures}
            for file in (file for file in made if file.name not in wanted):
                file.unlink(missing_ok=True)

        appearance = await asyncio.to_thread(lambda: [each.changed for each in self._walk(resident, "gallery")])
        if appearance != self._pruned.get(resident.id):
            await asyncio.to_thread(sweep)
            self._pruned[resident.id] = appearance
        return False

    async def forget(self, resident: Resident) -> None:
        self._folders = {key: folder for key, folder in self._folders.items() if key[0] != resident.id}
        await asyncio.to_thread(shutil.rmtree, self.thumbnails / resident.id, ignore_errors=True)

    def _walk(self, resident: Resident, path: str) -> Iterator[_Folder]:
        """A folder is listed again only when it has changed, and new pictures go into one for each month."""
        files = self.residents.roster.files(resident)
        if not (entry := files.find(path)):
            return
        if not (folder := self._folders.get((resident.id, path))) or folder.changed != entry.modified_ns:
            entries = files.entries(path)
            pictures = sorted(
                (each for each in entries if not each.is_folder and is_picture(each.name)),
                key=lambda each: -each.modified_ns,
            )
            inner = [each.path for each in entries if each.is_folder and each.path.count("/") + 1 < DEEPEST]
            folder = self._folders[resident.id, path] = _Folder(entry.modified_ns, pictures, inner)
        yield folder
        for each in folder.folders:
            yield from self._walk(resident, each)


def _thumbnail_name(entry: Entry) -> str:
    return f"{hashlib.sha256(repr(entry).encode()).hexdigest()[:24]}.webp"
