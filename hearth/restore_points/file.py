"""The restore point file: a zip whose manifest has a checksum for every other member."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from hearth.house.errors import Invalid
from hearth.house.files import checksum_of

FORMAT, VERSION = "hearth-restore-point", 1
MARK_FORMAT = "hearth-restore-mark"
PASSPORT, MARK, BUNDLE, MEMORY = "passport.json", "record/mark.json", "memory.bundle", "rooms/memory/"
Member = tuple[str, Iterable[bytes]]
_COMPRESSED_ALREADY = (".jpg", ".jpeg", ".png", ".webp", ".bundle")
_LARGEST_MANIFEST = 64 * 2**20
_LARGEST_CONTENT = 200 * 2**30
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, UnicodeDecodeError)


class Label(BaseModel):
    """What a restore point is of. It is also the zip's comment, so that listing points reads little."""

    resident_id: str
    resident: str
    taken: datetime
    reason: str
    automatic: bool


class Manifest(Label):
    format: str = FORMAT
    version: int = VERSION
    settings: dict[str, Any]
    sha256: dict[str, str] = {}


def write_point(
    file: Path, manifest: Manifest, members: Iterable[Member], passport_for: Callable[[Manifest], bytes]
) -> None:
    checksums = {}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members:
            checksum = hashlib.sha256()
            stored = zipfile.ZipInfo(name) if name.endswith(_COMPRESSED_ALREADY) else None
            with archive.open(stored or name, "w", force_zip64=True) as member:
                for piece in pieces:
                    checksum.update(piece)
                    member.write(piece)
            checksums[name] = checksum.hexdigest()
        manifest = manifest.model_copy(update={"sha256": checksums})
        archive.writestr(PASSPORT, passport := passport_for(manifest))
        manifest.sha256[PASSPORT] = hashlib.sha256(passport).hexdigest()
        archive.writestr("manifest.json", manifest.model_dump_json(indent=2))
        archive.comment = manifest.model_dump_json(include=set(Label.model_fields)).encode()


def read_label(file: Path) -> Label | None:
    try:
        with zipfile.ZipFile(file) as archive:
            return Label.model_validate_json(archive.comment)
    except (*_DAMAGE, ValidationError):
        return None


def verify(file: Path, or_a_mark: bool = False) -> Manifest:
    """Reads every byte."""
    if not file.is_file():
        raise Invalid(f"There is no file at {file}.")
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = _manifest(archive, file)
            if manifest.format == MARK_FORMAT and not or_a_mark:
                raise Invalid(
                    f"{file.name} only marks a moment in its own home. Get the whole restore point there, with "
                    "Download under Care or with `hearth restore-point save`."
                )
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_CONTENT:
                raise Invalid(f"{file.name} unpacks to more than {_LARGEST_CONTENT // 2**30} GB.")
            present = [name for name in archive.namelist() if name != "manifest.json" and not name.endswith("/")]
            if odd := set(present) ^ manifest.sha256.keys():
                raise Invalid(f"{file.name} is damaged: {min(odd)} is missing or was added.")
            for name, expected in manifest.sha256.items():
                with archive.open(name) as member:
                    if checksum_of(member) != expected:
                        raise Invalid(f"{file.name} is damaged: {name} does not match its checksum.")
    except (*_DAMAGE, OSError) as error:
        raise Invalid(f"{file.name} is damaged, or is not a restore point ({error}).") from None
    return manifest


def read_lines(file: Path, name: str) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(file) as archive, archive.open(name) as member:
        yield from map(json.loads, member)


def _manifest(archive: zipfile.ZipFile, file: Path) -> Manifest:
    try:
        with archive.open("manifest.json") as member:
            fields = json.loads(member.read(_LARGEST_MANIFEST))
        if fields["format"] in (FORMAT, MARK_FORMAT):
            if fields["version"] > VERSION:
                raise Invalid(f"{file.name} was written by a newer Hearth. Upgrade this one.")
            return Manifest.model_validate(fields)
    except (KeyError, TypeError, ValueError):
        pass
    raise Invalid(f"{file.name} is not a restore point: it has no manifest that can be read.")
