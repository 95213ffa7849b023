"""The passport in a restore point, which vouches for everything else in it."""

import zipfile
from dataclasses import replace
from pathlib import Path

from hearth.house.errors import Invalid
from hearth.memory.blocks import IDENTITY_FILES
from hearth.passport.judging import LARGEST, Verdict, judge, read_passport
from hearth.passport.policy import governed
from hearth.passport.shape import Passport, State, hash_of
from hearth.passport.signing import Signer
from hearth.restore_points.file import PASSPORT, Manifest, verify


def sealed_with(passport: Passport, signer: Signer, manifest: Manifest) -> bytes:
    assert passport.memory
    passport.memory.holdings = _holdings(manifest)
    signer.seal(passport)
    return passport.model_dump_json(indent=1).encode()


def identity_in(manifest: Manifest) -> State:
    members = {label: f"rooms/{path}" for label, path in IDENTITY_FILES.items()}
    return {label: manifest.sha256[member] for label, member in members.items() if member in manifest.sha256}


def judge_point(file: Path, manifest: Manifest) -> tuple[Passport, Verdict]:
    """The manifest has been verified against the file."""
    if PASSPORT not in manifest.sha256:
        raise Invalid(f"{file.name} has no passport in it.")
    with zipfile.ZipFile(file) as archive, archive.open(PASSPORT) as member:
        passport = read_passport(member.read(LARGEST + 1), PASSPORT)
    verdict, held = judge(passport), _holdings(manifest)
    if verdict.missing or not verdict.steps or not passport.memory:
        return passport, replace(verdict, problems=[*verdict.problems, "A restore point’s passport must be whole."])
    vouched, state = passport.memory.holdings, passport.state
    altered = [part for part in sorted(held | vouched) if held.get(part) != vouched.get(part)]
    found = governed({**manifest.settings, "name": manifest.resident}) | identity_in(manifest)
    problems = [f"The restore point’s {part} is not what the passport vouches for." for part in altered]
    problems += [f"Their {name} is not what the lineage ends with." for name in found if found[name] != state.get(name)]
    return passport, replace(verdict, problems=verdict.problems + problems)


def judge_file(file: Path) -> tuple[Passport, Verdict, bool]:
    """A passport or a restore point, and whether it is the latter."""
    with file.open("rb") as content:
        start = content.read(LARGEST + 1)
    if start.startswith(b"PK"):
        return *judge_point(file, verify(file)), True
    passport = read_passport(start, file.name)
    return passport, judge(passport), False


def _holdings(manifest: Manifest) -> dict[str, str]:
    parts: dict[str, dict[str, str]] = {}
    for name, checksum in manifest.sha256.items():
        if name != PASSPORT:
            part = name.split("/")[1] if name.startswith("rooms/") else name.split("/")[0]
            parts.setdefault(part, {})[name] = checksum
    label = manifest.model_dump(mode="json", exclude={"sha256"})
    return {part: hash_of(checksums) for part, checksums in parts.items()} | {"manifest.json": hash_of(label)}
