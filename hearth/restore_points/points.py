"""Taking and keeping restore points. Each begins as a mark, which is quick, and can be filled out to a whole file."""

import asyncio
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Protocol

from hearth.house.changes import require_confirmation
from hearth.house.confined import Confined, Entry
from hearth.house.errors import Conflict, Invalid, NotFound
from hearth.house.paths import Home
from hearth.memory.overview import PINNED
from hearth.mind.agent_file import standalone_agent_file
from hearth.models.providers import BUILT_IN, PROVIDERS
from hearth.passport.shape import Passport
from hearth.record.record import Record
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.restore_points.file import (
    BUNDLE,
    FORMAT,
    MARK,
    MARK_FORMAT,
    MEMORY,
    PASSPORT,
    Label,
    Manifest,
    Member,
    read_label,
    verify,
    write_point,
)
from hearth.restore_points.mark import Mark, mark_now, read_mark
from hearth.restore_points.passport_part import sealed_with
from hearth.restore_points.record_part import record_members
from hearth.turns.seats import Seats

WHOLE, MARKED = ".hearth", ".mark"
AUTOMATIC_KEPT = 10
_PIECE = 2**20
_THE_STEWARDS_OWN = ("name", "retired", "caps", "memory_remote")


@dataclass(frozen=True)
class Point:
    file: Path
    label: Label
    size: int

    @property
    def is_whole(self) -> bool:
        return self.file.suffix == WHOLE


class Luggage(Protocol):
    """Something of a resident's that a feature keeps outside their rooms and record."""

    def pack(self, resident: Resident) -> Iterator[Member]: ...

    async def unpack(self, file: Path, former_id: str, resident: Resident) -> None: ...


@dataclass
class RestorePoints:
    home: Home
    record: Record
    residents: ResidentOperations
    seats: Seats
    luggage: list[Luggage] = field(default_factory=list)
    _labels: dict[str, dict[Entry, Label | None]] = field(default_factory=dict)
    """Kept because opening a zip reads the name of everything in it."""

    def folder(self, resident: Resident) -> Path:
        return self.home.restore_points / resident.folder

    def of(self, resident: Resident) -> list[Point]:
        """The newest first."""
        folder, known = self.folder(resident), self._labels.get(resident.id, {})
        files = Confined(folder).entries("") if folder.exists() else []
        labels = self._labels[resident.id] = {
            each: known.get(each) or read_label(folder / each.path)
            for each in files
            if each.path.endswith((WHOLE, MARKED))
        }
        points = [Point(folder / each.path, label, each.size) for each, label in labels.items() if label]
        return sorted(points, key=lambda point: point.label.taken, reverse=True)

    def named(self, resident: Resident, name: str) -> Point:
        for point in self.of(resident):
            if point.file.name == name:
                return point
        raise NotFound(f"{resident.name} has no restore point called {name!r}.")

    async def take(self, resident: Resident, by: str, out: Path | None = None) -> Path:
        _require_unused(out)
        async with self.residents.roster.changing(resident) as resident:
            file = await self.take_under_lock(resident, f"Taken by {by}", automatic=False, out=out)
        self.residents.changes.note(by, f"Took a restore point of {resident.name}", resident.id)
        return file

    async def take_under_lock(
        self,
        resident: Resident,
        reason: str,
        automatic: bool = True,
        out: Path | None = None,
        sparing: Path | None = None,
    ) -> Path:
        """An automatic one stays a mark, so that no change waits for the whole history to be copied."""
        now, folder = self.residents.clock(), self.folder(resident)
        label = Label(resident_id=resident.id, resident=resident.name, taken=now, reason=reason, automatic=automatic)
        folder.mkdir(parents=True, exist_ok=True)
        file = out or folder / f"{resident.folder}-{now:%Y%m%d-%H%M%S-%f}{MARKED if automatic else WHOLE}"
        with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch:
            draft = await self._write_mark(resident, label, Path(scratch))
            if not automatic:
                draft = await self._fill_out(resident, draft, Path(scratch))
            await asyncio.to_thread(_move_into_place, draft, file)
        for old in [point for point in self.of(resident) if point.label.automatic][AUTOMATIC_KEPT:]:
            if old.file != sparing:
                old.file.unlink()
        return file

    @asynccontextmanager
    async def whole(self, resident: Resident, name: str) -> AsyncIterator[Path]:
        """One of the home's points, as a file that can go elsewhere."""
        if (point := self.named(resident, name)).is_whole:
            yield point.file
            return
        with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch:
            async with self.residents.roster.changing(resident) as resident:
                file = await self._fill_out(resident, point.file, Path(scratch))
            yield file

    async def save(self, resident: Resident, name: str, out: Path) -> None:
        _require_unused(out)
        async with self.whole(resident, name) as file:
            await asyncio.to_thread(_move_into_place, file, out, keeping=True)

    async def require_history(self, resident: Resident, mark: Mark) -> None:
        try:
            await self.residents.roster.memory(resident).repository.find(mark.memory)
        except NotFound:
            raise Invalid(
                "Memory’s git history no longer reaches back to that restore point. Use a whole one, or a backup."
            ) from None

    async def delete(self, resident: Resident, name: str, confirmation: str, by: str) -> None:
        require_confirmation(resident.name, confirmation)
        async with self.residents.roster.changing(resident):
            self.named(resident, name).file.unlink()
        self.residents.changes.note(by, f"Deleted a restore point of {resident.name}", resident.id, {"file": name})

    async def remove_all(self, resident: Resident) -> None:
        self._labels.pop(resident.id, None)
        await asyncio.to_thread(shutil.rmtree, self.folder(resident), ignore_errors=True)

    async def _write_mark(self, resident: Resident, label: Label, scratch: Path) -> Path:
        memory = self.residents.roster.memory(resident)
        await memory.keep_hand_edits()
        mark = mark_now(self.residents.database, self.record, resident.id, await memory.repository.head())
        settings = self.residents.settings_of(resident)
        settings = {name: value for name, value in settings.items() if name not in _THE_STEWARDS_OWN}
        described = await self._describe(resident) | {MARK: mark.model_dump(mode="json")}
        members = chain(
            ((name, [json.dumps(content).encode()]) for name, content in described.items()),
            _files(memory.files, memory.files.walk(PINNED), MEMORY),
        )
        manifest = Manifest(**dict(label), format=MARK_FORMAT, settings=settings)
        return await self._write(scratch / "mark", manifest, members, self.residents.passports.of(resident))

    async def _fill_out(self, resident: Resident, file: Path, scratch: Path) -> Path:
        """With the record and Memory as they were at the mark, and the other rooms and the letters as they are."""
        manifest, mark = verify(file, or_a_mark=True), read_mark(file, self.record)
        await self.require_history(resident, mark)
        with zipfile.ZipFile(file) as archive:
            marked = {name: archive.read(name) for name in manifest.sha256 if not name.startswith(MEMORY)}
        passport, rooms = Passport.model_validate_json(marked.pop(PASSPORT)), self.residents.roster.files(resident)
        async with self.residents.roster.memory(resident).copy_in(scratch, mark.memory) as memory:
            await memory.repository.bundle(scratch / BUNDLE)
            members = chain(
                ((name, [content]) for name, content in marked.items()),
                record_members(self.residents.database, resident.id, mark),
                *(each.pack(resident) for each in self.luggage),
                _files(Confined(scratch), [Confined(scratch).file(BUNDLE)], ""),
                _files(memory.files, memory.files.walk(), MEMORY),
                _files(rooms, rooms.walk(skip=lambda path: path == "memory"), "rooms/"),
            )
            return await self._write(
                scratch / "whole", manifest.model_copy(update={"format": FORMAT}), members, passport
            )

    async def _write(self, file: Path, manifest: Manifest, members: Iterable[Member], passport: Passport) -> Path:
        sealed = partial(sealed_with, passport, self.residents.passports.signer)
        await asyncio.to_thread(write_point, file, manifest, members, sealed)
        return file

    async def _describe(self, resident: Resident) -> dict[str, object]:
        try:
            footing = self.residents.footings.of(resident)
        except Invalid:  # Memory is broken, which is just when a point is needed before going back to another
            return {}
        model, main = footing.model, self.record.conversations.main(resident.id)
        last = self.record.last_said(main.id)
        plan, unanswered, *_ = await self.seats.plan(
            footing, *self.record.window(main.id), last.exchange if last else 0
        )
        url = PROVIDERS["llama.cpp"].url or "" if model.provider == BUILT_IN else model.url
        return {
            "resident.af": standalone_agent_file(plan, resident.name, unanswered, model.served_as, url, model.window),
            "tools.json": [vars(tool) for tool in footing.tools],
        }


def _files(files: Confined, entries: Iterable[Entry], prefix: str) -> Iterator[Member]:
    for entry in entries:
        with suppress(NotFound), files.open(entry.path) as content:  # Hands may have just deleted it
            yield prefix + entry.path, iter(partial(content.read, _PIECE), b"")


def _require_unused(out: Path | None) -> None:
    if out and out.exists():
        raise Conflict(f"There is already something at {out}. Choose another name.")


def _move_into_place(draft: Path, file: Path, keeping: bool = False) -> None:
    """It gets its name only once it is whole on the disk, and has been read back."""
    beside = file.with_name(f".{file.name}.draft")
    try:
        (shutil.copyfile if keeping else shutil.move)(draft, beside)
        with beside.open("rb") as written:
            os.fsync(written.fileno())
        verify(beside, or_a_mark=True)
        beside.replace(file)
    finally:
        beside.unlink(missing_ok=True)
