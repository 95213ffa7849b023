"""Taking restore points, and returning to one."""

import asyncio
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from hearth.house.changes import read_back, require_confirmation
from hearth.house.clock import Clock, day_in_words
from hearth.house.confined import Entry
from hearth.house.database import Database
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound
from hearth.house.files import checksum_of
from hearth.house.paths import Home
from hearth.memory.memory import LIBRARY, Memory
from hearth.mind.agent_file import standalone_agent_file
from hearth.models.providers import BUILT_IN, PROVIDERS
from hearth.record.record import Record
from hearth.residents.operations import Adjustment, ResidentOperations
from hearth.residents.resident import FEATURES, Resident
from hearth.restore_points.file import Label, Manifest, read_label, verify, write_point
from hearth.restore_points.passport_part import identity_in, sealed_with
from hearth.restore_points.record_part import WindowsAsTheyWere, record_members
from hearth.turns.seats import Seats

ENDING = ".hearth"
AUTOMATIC_KEPT = 10
_RETURNING = "returning"
_PIECE = 2**20
_THE_STEWARDS_OWN = ("name", "retired", "caps", "memory_remote")


@dataclass(frozen=True)
class Point:
    file: Path
    label: Label
    size: int


class Luggage(Protocol):
    """Something of a resident's that a feature keeps outside their rooms and record."""

    def pack(self, resident: Resident) -> Iterator[tuple[str, Iterator[bytes]]]: ...

    async def unpack(self, file: Path, former_id: str, resident: Resident) -> None: ...


@dataclass
class RestorePoints:
    home: Home
    database: Database
    record: Record
    residents: ResidentOperations
    seats: Seats
    clock: Clock
    luggage: list[Luggage] = field(default_factory=list)

    def of(self, resident: Resident) -> list[Point]:
        """The newest first."""
        labelled = ((file, read_label(file)) for file in self._folder(resident).glob(f"*{ENDING}"))
        points = [Point(file, label, file.stat().st_size) for file, label in labelled if label]
        return sorted(points, key=lambda point: point.label.taken, reverse=True)

    def named(self, resident: Resident, name: str) -> Path:
        for point in self.of(resident):
            if point.file.name == name:
                return point.file
        raise NotFound(f"{resident.name} has no restore point called {name!r}.")

    async def take(self, resident: Resident, by: str, out: Path | None = None) -> Path:
        if out and out.exists():
            raise Conflict(f"There is already something at {out}. Choose another name.")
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
        now, memory = self.clock(), self.residents.roster.memory(resident)
        label = Label(resident_id=resident.id, resident=resident.name, taken=now, reason=reason, automatic=automatic)
        self._folder(resident).mkdir(parents=True, exist_ok=True)
        file = out or self._folder(resident) / f"{resident.folder}-{now:%Y%m%d-%H%M%S-%f}{ENDING}"
        settings = {
            name: value for name, value in self.residents.settings_of(resident).items() if name not in _THE_STEWARDS_OWN
        }
        await memory.keep_hand_edits()
        with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch:
            bundle, draft = Path(scratch, "memory.bundle"), Path(scratch, "draft")
            await memory.repository.bundle(bundle)
            described = await self._describe(resident)
            passports, members = self.residents.passports, self._members(resident, bundle, described)
            passport_for = partial(sealed_with, passports.of(resident), passports.signer)
            await asyncio.to_thread(write_point, draft, label, settings, members, passport_for)
            await asyncio.to_thread(_move_into_place, draft, file)
        for old in [point for point in self.of(resident) if point.label.automatic][AUTOMATIC_KEPT:]:
            if old.file != sparing:
                old.file.unlink()
        return file

    async def return_to(self, resident: Resident, file: Path, confirmation: str, by: str) -> str:
        require_confirmation(resident.name, confirmation)
        manifest = await asyncio.to_thread(verify, file)
        if manifest.resident_id != resident.id:
            raise Invalid(f"That restore point is of someone else, called {manifest.resident}. Nothing was changed.")
        await asyncio.to_thread(WindowsAsTheyWere, file, self.record)
        async with self.residents.roster.changing(resident) as resident:
            self.residents.require_no_messages_waiting(resident)
            self.residents.passports.authorise(self._with_settings(resident, manifest), blocks=identity_in(manifest))
            await self.take_under_lock(resident, "Before returning to a restore point", sparing=file)
            # While this copy exists the return is unfinished, and the next start will finish it.
            with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch:
                copy = await asyncio.to_thread(shutil.copyfile, file, Path(scratch, "copy"))
                await asyncio.to_thread(_move_into_place, copy, self._folder(resident) / _RETURNING)
            point = await self._carry_out_return(resident, manifest, by)
        return f"{resident.name} is back at {point}. Later messages stay in the record. A new point was taken first."

    def unfinished_returns(self) -> list[Resident]:
        return [each for each in self.residents.roster.all() if (self._folder(each) / _RETURNING).exists()]

    async def finish_return(self, resident: Resident) -> None:
        async with self.residents.roster.lock(resident.id):
            manifest = await asyncio.to_thread(verify, self._folder(resident) / _RETURNING)
            await self._carry_out_return(resident, manifest, "The house")

    async def _carry_out_return(self, resident: Resident, manifest: Manifest, by: str) -> str:
        file = self._folder(resident) / _RETURNING
        taken = manifest.taken.astimezone(self.residents.settings.current.steward.zone)
        point = f"the restore point of {day_in_words(taken)}, {taken:%H:%M}"
        try:
            restored = self._with_settings(resident, manifest)
            with self.residents.passports.changing(restored, by, blocks=identity_in(manifest)):
                await self._put_memory_back(restored, file, manifest, by, f"Return to {point}")
        except HearthError:
            file.unlink()
            raise
        windows = await asyncio.to_thread(WindowsAsTheyWere, file, self.record)
        notice = f"{resident.name} was returned to {point}. What was said after it is kept, but is out of view."
        waiting = {turn.exchange for turn in self.residents.queue.unfinished(resident.id)}
        windows.put_back(self.database, resident.id, waiting, notice, self.clock())
        self.residents.save(restored, by)
        file.unlink()
        self.residents.changed(restored, by, f"Returned {resident.name} to {point}")
        return point

    async def delete(self, resident: Resident, name: str, confirmation: str, by: str) -> None:
        require_confirmation(resident.name, confirmation)
        async with self.residents.roster.changing(resident):
            self.named(resident, name).unlink()
        self.residents.changes.note(by, f"Deleted a restore point of {resident.name}", resident.id, {"file": name})

    async def remove_all(self, resident: Resident) -> None:
        await asyncio.to_thread(shutil.rmtree, self._folder(resident), ignore_errors=True)

    def _folder(self, resident: Resident) -> Path:
        return self.home.restore_points / resident.folder

    def _with_settings(self, resident: Resident, manifest: Manifest) -> Resident:
        settings, restored = dict(manifest.settings), self.residents.roster.get(resident.id)
        on, restored.portrait, tools = (
            settings.pop("features"),
            settings.pop("portrait", None),
            settings.pop("tools", {}),
        )
        on = [each for each in on if each in restored.features]  # going back never switches a power on
        restored.voice = settings.pop("voice", None)
        restored.tools = {name: each for name, each in tools.items() if name in self.residents.footings.toolbox.all}
        settings["summary_model"] = settings["summary_model"] or ""
        try:
            self.residents.apply(
                Adjustment(**settings, on=on, off=[each for each in FEATURES if each not in on]), restored
            )
        except NotFound as error:
            raise error.adding(
                "The restore point uses it: add a model of that name first. Nothing was changed."
            ) from None
        return restored

    async def _put_memory_back(self, resident: Resident, file: Path, manifest: Manifest, by: str, why: str) -> None:
        memory = self.residents.roster.memory(resident)
        with tempfile.TemporaryDirectory(dir=self.home.scratch) as scratch, zipfile.ZipFile(file) as archive:
            bundle = Path(await asyncio.to_thread(archive.extract, "memory.bundle", scratch))
            async with memory.commit(by, why):
                try:
                    await memory.repository.check_out_bundle(bundle)
                    wanted = {name: sum_ for name, sum_ in manifest.sha256.items() if name.startswith("rooms/memory/")}
                    read_back("Memory", wanted, await asyncio.to_thread(_checksums, memory, await memory.tracked()))
                    self.residents.footings.of(resident).require_room()
                except HearthError as error:
                    await memory.repository.discard_uncommitted()
                    raise error.adding("Nothing was changed.") from None

    async def _describe(self, resident: Resident) -> dict[str, object]:
        try:
            footing = self.residents.footings.of(resident)
        except Invalid:  # Memory is broken, which is just when a point is needed before going back to another
            return {}
        model, main = footing.model, self.record.conversations.main(resident.id)
        last = self.record.last_said(main.id)
        plan, unanswered, _ = await self.seats.plan(footing, *self.record.window(main.id), last.exchange if last else 0)
        url = PROVIDERS["llama.cpp"].url or "" if model.provider == BUILT_IN else model.url
        return {
            "resident.af": standalone_agent_file(plan, resident.name, unanswered, model.served_as, url, model.window),
            "tools.json": [vars(tool) for tool in footing.tools],
        }

    def _members(
        self, resident: Resident, bundle: Path, described: dict[str, object]
    ) -> Iterator[tuple[str, Iterator[bytes]]]:
        for name, content in described.items():
            yield name, iter([json.dumps(content, indent=1).encode()])
        yield from record_members(self.database, self.record, resident.id)
        for each in self.luggage:
            yield from each.pack(resident)
        with bundle.open("rb") as file:
            yield "memory.bundle", iter(partial(file.read, _PIECE), b"")
        files = self.residents.roster.files(resident)
        for entry in files.walk(skip=lambda path: path == f"memory/{LIBRARY}"):
            with files.open(entry.path) as content:
                yield f"rooms/{entry.path}", iter(partial(content.read, _PIECE), b"")


def _checksums(memory: Memory, entries: list[Entry]) -> dict[str, str]:
    checksums = {}
    for entry in entries:
        with memory.files.open(entry.path) as content:
            checksums[f"rooms/memory/{entry.path}"] = checksum_of(content)
    return checksums


def _move_into_place(draft: Path, file: Path) -> None:
    """It gets its name only once it is whole on the disk, and has been read back."""
    beside = file.with_name(f".{file.name}.draft")
    try:
        shutil.move(draft, beside)
        with beside.open("rb") as written:
            os.fsync(written.fileno())
        verify(beside)
        beside.replace(file)
    finally:
        beside.unlink(missing_ok=True)
