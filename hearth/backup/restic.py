"""The only code that speaks to restic."""

import asyncio
import json
import math
import os
import re
import shutil
import tempfile
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from hearth.house.errors import Damaged, DiskFull, HearthError, NotFound, Refused, Unavailable
from hearth.house.progress import Progress
from hearth.runtime.commands import Command, failure
from hearth.runtime.programs import RESTIC, ensure_installed

_INCOMPLETE, _NO_REPOSITORY, _LOCKED, _WRONG_PASSPHRASE = 3, 10, 11, 12
_KEPT = ("--keep-within=2d", "--keep-daily=7", "--keep-weekly=5", "--keep-monthly=12")
_SIGNS_OF_DAMAGE = (
    "damaged",
    "ciphertext verification failed",
    "invalid data returned",
    "not found in repository",
    "repository contains errors",
)
_FULL = re.compile("no space left on device|disk quota exceeded", re.IGNORECASE)
_SAID_BY_SSH = re.compile(r"^subprocess ssh: (.*\S)", re.MULTILINE)
_RETRYING = re.compile(r"^.* retrying after [^:]*: ")


@dataclass(frozen=True)
class Snapshot:
    id: str
    time: datetime
    house: str
    megabytes: int
    original: str
    """Its id in the local repository, if it was copied from there."""


@dataclass(frozen=True)
class Place:
    location: str
    passphrase: str = field(default="", repr=False)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass
class Repository:
    place: Place
    program: Path
    scratch: str

    async def exists(self) -> bool:
        with suppress(NotFound):
            return bool(await self._run("cat", "config", "--no-lock"))
        return False

    async def create(self, like: "Repository | None" = None) -> None:
        """Only repositories that cut files alike can share what is unchanged."""
        await self._run("init", *(("--copy-chunker-params", *like._as_source()) if like else ()))

    async def back_up(self, folder: Path, house: str) -> tuple[str, int]:
        """Returns the snapshot's id, and how many bytes it added. Every file is read, whatever its date says."""
        options = ("--tag", house, "--group-by=tags", "--host=hearth", "--force", "--no-scan", "--quiet")
        summary = _objects(await self._run("backup", *options, ".", folder=folder))[-1]
        return summary["snapshot_id"], summary["data_added_packed"]

    async def copy_from(self, source: "Repository", snapshot: str) -> None:
        await self._run("copy", *source._as_source(), snapshot)

    async def check(self, every_byte: bool = True) -> None:
        await self._run("check", *(["--read-data"] if every_byte else []))

    async def thin_out(self, house: str) -> None:
        """Call it only after a check of every byte, so that what stays is known to be good."""
        await self._run("forget", "--tag", house, "--group-by=tags", *_KEPT, "--prune", "--quiet")

    async def sweep(self) -> None:
        """Give back the space of a backup that was never finished. It rewrites nothing, so it needs none."""
        await self._run("prune", "--max-repack-size=0", "--quiet")

    async def mend_index(self) -> None:
        await self._run("repair", "index", "--quiet")

    async def snapshots(self, passing_over_damage: bool = False) -> list[Snapshot]:
        """The newest first. restic passes over one that it cannot read, and an older one would seem the newest."""
        status, output, errors = await self._try(("snapshots", "--no-lock", "--host=hearth"))
        if status or ("failed to load snapshot" in errors and not passing_over_damage):
            raise self._explain(status, errors, "snapshots")
        found = [
            Snapshot(
                each["id"],
                datetime.fromisoformat(each["time"]),
                each["tags"][0],
                _megabytes(each),
                each.get("original", each["id"]),
            )
            for each in json.loads(output)
            if each.get("tags")
        ]
        return sorted(found, key=lambda each: each.time, reverse=True)

    async def restore(self, snapshot: str, folder: Path) -> None:
        await self._run("restore", snapshot, "--no-lock", "--verify", "--sparse", "--quiet", "--target", str(folder))

    def _as_source(self) -> tuple[str, ...]:
        return ("--from-repo", self.place.location, "--from-insecure-no-password")

    async def _run(self, *arguments: str, folder: Path | None = None) -> str:
        status, output, errors = await self._try(arguments, folder)
        if status == _LOCKED:  # most likely by a restic that died with the house
            await self._try(("unlock",))
            status, output, errors = await self._try((*arguments, "--retry-lock=5m"), folder)
        if status == _INCOMPLETE and arguments[0] == "backup":
            await self._try(("forget", _objects(output)[-1]["snapshot_id"]))
        if status:
            raise self._explain(status, errors, arguments[0])
        return output

    async def _try(self, arguments: tuple[str, ...], folder: Path | None = None) -> tuple[int, str, str]:
        # The Steward's environment has their ssh agent, proxy and certificates.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RESTIC_")}
        environment |= {name: value for name, value in os.environ.items() if name == "RESTIC_CACERT"}
        environment |= {"RESTIC_REPOSITORY": self.place.location, "RESTIC_PASSWORD": self.place.passphrase}
        environment |= {"RESTIC_CACHE_DIR": self.scratch, "TMPDIR": self.scratch, **self.place.variables}
        environment["GOMAXPROCS"] = str(max(1, (os.cpu_count() or 1) // 2))  # the rest is for whoever is talking
        options = ["--json", "--option=sftp.args=-oBatchMode=yes -oConnectTimeout=20 -oServerAliveInterval=60"]
        if not self.place.passphrase:
            options.append("--insecure-no-password")
        command = Command([self.program, *options, *arguments], environment, folder)
        process = await command.spawn(PIPE, PIPE)
        try:
            assert process.stdout
            output, errors = await asyncio.gather(process.stdout.read(), _complaints(process))
            await process.wait()
        finally:
            await command.end(process)
        return process.returncode or 0, output.decode(errors="replace"), errors

    def _explain(self, status: int, errors: str, action: str) -> HearthError:
        where = self.place.location
        said = [each.get("message") or each.get("error", {}).get("message", "") for each in _objects(errors)]
        plain = [_RETRYING.sub("", line) for line in errors.splitlines() if not line.startswith("{")]
        words = "\n".join([*plain[:1], *said[:1], *said[1:][-1:]]).replace("Fatal: ", "")
        if _FULL.search(errors):
            return DiskFull(f"The disk is full, at {where} or under the home.")
        if "unable to start the sftp session" in errors:
            remedy = "The server must be on, and `ssh` must get in with no question and no password: try it yourself."
            return Unavailable(" ".join([f"Could not sign in at {where}.", *_SAID_BY_SSH.findall(errors)[-1:], remedy]))
        if status == _NO_REPOSITORY or "bucket does not exist" in errors:
            return NotFound(f"There are no backups at {where}.")
        if status == _WRONG_PASSPHRASE and self.place.passphrase:
            return Refused(f"That passphrase does not open the backups at {where}.")
        if status in (0, _WRONG_PASSPHRASE) or any(sign in errors for sign in _SIGNS_OF_DAMAGE):
            return Damaged(str(failure(f"The backups at {where} are damaged", words)))
        if status == _INCOMPLETE:
            return Unavailable(str(failure("Some files could not be read, so the backup does not count", words)))
        return failure(f"Could not use the backups at {where} ({action})", words)


@asynccontextmanager
async def opened(place: Place, cache: Path, scratch: Path | None, progress: Progress) -> AsyncIterator[Repository]:
    """restic's cache lasts only this long, so it can never hide damage that has happened since."""
    program = await ensure_installed(RESTIC, cache, progress) / "restic"
    folder = tempfile.mkdtemp(dir=scratch)
    try:
        yield Repository(place, program, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


async def _complaints(process: asyncio.subprocess.Process) -> str:
    """restic can hang on a full disk, and tries a server that is down for a quarter of an hour. Both are cut short."""
    assert process.stderr
    lines = []
    async for line in process.stderr:
        lines.append(line.decode(errors="replace"))
        if _FULL.search(lines[-1]) or (len(lines) > 2 and lines[-1].startswith("Stat(<config/>) returned error")):
            with suppress(ProcessLookupError):
                process.kill()
    return "".join(lines)


def _objects(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def _megabytes(snapshot: dict[str, Any]) -> int:
    return math.ceil(int(snapshot.get("summary", {}).get("total_bytes_processed", 0)) / 10**6)
