"""Returning a resident to a restore point."""

import asyncio
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from hearth.house.changes import read_back, require_confirmation
from hearth.house.clock import day_in_words
from hearth.house.errors import HearthError, Invalid, NotFound, Refused
from hearth.house.files import checksum_of, read_text, write_atomically
from hearth.memory.memory import Memory
from hearth.residents.operations import Adjustment
from hearth.residents.resident import FEATURES, Resident
from hearth.restore_points.file import BUNDLE, MEMORY, Manifest, verify
from hearth.restore_points.mark import Mark, put_windows_back, read_mark
from hearth.restore_points.passport_part import identity_in
from hearth.restore_points.points import RestorePoints


class _Destination(BaseModel):
    """While this is on the disk the return is unfinished, and the next start will finish it."""

    manifest: Manifest
    mark: Mark


@dataclass
class Returning:
    points: RestorePoints

    def __post_init__(self) -> None:
        self._residents, self._roster = self.points.residents, self.points.residents.roster

    async def return_to(self, resident: Resident, file: Path, confirmation: str, by: str) -> str:
        require_confirmation(resident.name, confirmation)
        manifest = await asyncio.to_thread(verify, file, or_a_mark=True)
        if manifest.resident_id != resident.id:
            raise Invalid(f"That restore point is of someone else, called {manifest.resident}. Nothing was changed.")
        destination = _Destination(manifest=manifest, mark=read_mark(file, self.points.record))
        async with self._roster.changing(resident) as resident:
            self._residents.require_no_messages_waiting(resident)
            self._require_allowed(resident, self._with_settings(resident, manifest), manifest)
            if BUNDLE in manifest.sha256:
                await self._fetch_history(resident, file)
            await self.points.require_history(resident, destination.mark)
            await self.points.take_under_lock(resident, "Before returning to a restore point", sparing=file)
            write_atomically(self._unfinished(resident), destination.model_dump_json())
            point = await self._carry_out(resident, destination, by)
        return f"{resident.name} is back at {point}. Later messages stay in the record. A new point was taken first."

    def unfinished(self) -> list[Resident]:
        return [each for each in self._roster.all() if self._unfinished(each).exists()]

    async def finish(self, resident: Resident) -> None:
        async with self._roster.lock(resident.id):
            destination = _Destination.model_validate_json(read_text(self._unfinished(resident)))
            await self._carry_out(resident, destination, "The house")

    def _require_allowed(self, resident: Resident, restored: Resident, manifest: Manifest) -> None:
        self._residents.passports.authorise(restored, blocks=identity_in(manifest))
        try:
            if self._residents.footings.is_hosted(restored):
                self._residents.require_no_confidences(resident)
        except Refused as error:
            raise error.adding("The restore point uses a hosted model, so change to that first.") from None

    def _unfinished(self, resident: Resident) -> Path:
        return self.points.folder(resident) / "returning"

    async def _fetch_history(self, resident: Resident, file: Path) -> None:
        with tempfile.TemporaryDirectory(dir=self.points.home.scratch) as scratch, zipfile.ZipFile(file) as archive:
            bundle = Path(await asyncio.to_thread(archive.extract, BUNDLE, scratch))
            await self._roster.memory(resident).repository.fetch_bundle(bundle)

    async def _carry_out(self, resident: Resident, destination: _Destination, by: str) -> str:
        residents, manifest = self._residents, destination.manifest
        taken = manifest.taken.astimezone(residents.settings.current.steward.zone)
        point = f"the restore point of {day_in_words(taken)}, {taken:%H:%M}"
        try:
            restored = self._with_settings(resident, manifest)
            with residents.passports.changing(restored, by, blocks=identity_in(manifest)):
                await self._put_memory_back(restored, destination, by, f"Return to {point}")
        except HearthError:
            self._unfinished(resident).unlink()
            raise
        notice = f"{resident.name} was returned to {point}. What was said after it is kept, but is out of view."
        waiting = {turn.exchange for turn in residents.queue.unfinished(resident.id)}
        put_windows_back(destination.mark, residents.database, resident.id, waiting, notice, residents.clock())
        self.points.seats.distrust(resident.id)
        residents.save(restored, by)
        self._unfinished(resident).unlink()
        residents.changed(restored, by, f"Returned {resident.name} to {point}")
        return point

    def _with_settings(self, resident: Resident, manifest: Manifest) -> Resident:
        settings, restored = dict(manifest.settings), self._roster.get(resident.id)
        on = [each for each in settings.pop("features") if each in restored.features]  # it never switches a power on
        restored.portrait, restored.voice = settings.pop("portrait", None), settings.pop("voice", None)
        known = self._residents.footings.toolbox.all
        restored.tools = {name: each for name, each in settings.pop("tools", {}).items() if name in known}
        settings["summary_model"] = settings["summary_model"] or ""
        adjustment = Adjustment(**settings, on=on, off=[each for each in FEATURES if each not in on])
        try:
            self._residents.apply(adjustment, restored)
        except NotFound as error:
            remedy = "The restore point uses it: add a model of that name first. Nothing was changed."
            raise error.adding(remedy) from None
        return restored

    async def _put_memory_back(self, resident: Resident, destination: _Destination, by: str, why: str) -> None:
        memory, commit = self._roster.memory(resident), destination.mark.memory
        held = destination.manifest.sha256.items()
        wanted = {name.removeprefix(MEMORY): checksum for name, checksum in held if name.startswith(MEMORY)}
        async with memory.commit(by, why):
            try:
                await memory.repository.check_out(commit)
                read_back("Memory", [], await memory.repository.differences_from(commit))
                read_back("Memory", wanted, await asyncio.to_thread(_checksums, memory, list(wanted)))
                self._residents.footings.of(resident).require_room()
            except HearthError as error:
                await memory.repository.discard_uncommitted()
                raise error.adding("Nothing was changed.") from None


def _checksums(memory: Memory, paths: list[str]) -> dict[str, str]:
    checksums = {}
    for path in paths:
        with memory.files.open(path) as content:
            checksums[path] = checksum_of(content)
    return checksums
