"""Keeping each resident's passport: a change to who they are is checked first, and signed afterwards."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.clock import Clock
from hearth.house.database import Database, Table
from hearth.house.errors import HearthError, Invalid, Refused
from hearth.house.settings import SecretsFile
from hearth.memory.blocks import IDENTITY_FILES
from hearth.memory.documents import LARGEST_FILE
from hearth.passport.completion import STATEMENT, completed, context_of
from hearth.passport.policy import LOCKS, POLICY, allowed_kinds, governed, locked, objection
from hearth.passport.shape import Context, Descriptor, Entry, Intent, Outcome, Passport, Role, State, hash_of
from hearth.passport.signing import Signer
from hearth.residents.resident import Resident, Standing
from hearth.residents.roster import Roster


class StoredPassport(Table, kw_only=True):
    __tablename__ = "passports"
    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), primary_key=True)
    document: Mapped[dict[str, Any]]


@dataclass
class Passports:
    """Nothing here awaits, so a check and its entry are never parted by another's."""

    database: Database
    roster: Roster
    secrets: SecretsFile
    settings_of: Callable[[Resident], dict[str, Any]]
    clock: Clock

    @cached_property
    def signer(self) -> Signer:
        if not self.secrets.current.passport.signing_key:
            self.secrets.change("passport", {"signing_key": secrets.token_hex(32)})
        return Signer(self.secrets.current.passport.signing_key)

    def of(self, resident: Resident) -> Passport:
        """Anything that was changed behind the house's back is entered first, as just that."""
        resident = self.roster.get(resident.id)
        if not (passport := self._stored(resident)):
            return self.issue(resident, "house", "The house", "Lived here already, and was given a passport.")
        if passport.entries[-1].signer != self.signer.public:
            self._append(resident, passport, {}, "house", "The house", "The house lost its key, and made a new one.")
        if changes := self._unrecorded(resident, passport):
            self._append(resident, passport, changes, "disk", "Found so on the disk")
        return passport

    def as_it_stands(self, resident: Resident) -> Passport:
        """For showing. While their lock is held a change may be half made, and is not to be entered."""
        return (self.roster.lock(resident.id).locked() and self._stored(resident)) or self.of(resident)

    def issue(
        self, resident: Resident, role: Role, by: str, origin: str, brought: Passport | None = None, fault: str = ""
    ) -> Passport:
        """A passport that they brought goes on, unless it has a fault. Anyone else starts from a partial one."""
        intent, context = Intent(subject=resident.id, statement=STATEMENT), Context(keeper=None, standing="living")
        passport = completed(brought if brought and not fault else Passport(intent=intent, context=context))
        assert passport.memory
        passport.memory.holdings = {}
        if brought or fault:
            about = fault or "Their passport, and everything that came with it, on arrival."
            outcome = Outcome(
                outcome="rejected" if fault else "validated", about=about, sha256=hash_of(brought) if brought else None
            )
            passport.memory.trace.append(outcome)
        self._append(resident, passport, self._unrecorded(resident, passport), role, by, origin)
        return passport

    def authorise(self, resident: Resident, role: Role = "steward", blocks: State | None = None) -> State:
        """`resident` has the settings that are proposed, and `blocks` the hashes. Returns what would change."""
        if resident.standing is Standing.TEST_COPY:
            return {}
        passport = self.of(resident)
        changes = _differences(passport.state, governed(self.settings_of(resident)) | (blocks or {}))
        if reason := objection(POLICY, passport.state, changes, role):
            assert passport.memory
            if passport.memory.trace[-1].about != reason:
                passport.memory.trace.append(Outcome(outcome="refused", about=reason, sha256=None))
                self._store(resident, passport)
            remedy = ""
            if reason.endswith("locked"):
                remedy = " Unlock it under Life story, or with `hearth passport unlock`."
            raise Refused(f"{resident.name}’s passport does not allow that: {reason}. Nothing was changed.{remedy}")
        return changes

    @contextmanager
    def changing(
        self, resident: Resident, by: str, role: Role = "steward", blocks: State | None = None
    ) -> Iterator[None]:
        """The caller holds their lock, and makes the change inside."""
        allowed = self.authorise(resident, role, blocks)
        try:
            yield
        finally:
            if allowed and (passport := self._stored(resident)):
                found = self._unrecorded(self.roster.get(resident.id), passport)
                if changes := {name: value for name, value in found.items() if name in allowed}:
                    self._append(resident, passport, changes, role, by)

    async def set_lock(self, resident: Resident, kind: str, lock: bool, by: str) -> str:
        if (kind := kind.strip().lower()) not in LOCKS:
            raise Invalid(f"What can be locked is {', '.join(LOCKS)}.")
        async with self.roster.changing(resident) as resident:
            now = locked((passport := self.of(resident)).state)
            if lock != (kind in now):
                self._append(resident, passport, {"locked": sorted({*now} ^ {kind})}, "steward", by)
        return f"{resident.name}’s {kind}: {'locked' if lock else 'unlocked'}."

    def _unrecorded(self, resident: Resident, passport: Passport) -> State:
        state = governed(self.settings_of(resident))
        for label, path in IDENTITY_FILES.items():
            with suppress(HearthError, OSError):  # a missing block is trouble for the health check, and no new self
                state[label] = hashlib.sha256(self.roster.files(resident).read(path, LARGEST_FILE)).hexdigest()
        return _differences(passport.state, state)

    def _append(
        self, resident: Resident, passport: Passport, changes: State, role: Role, by: str, arrival: str | None = None
    ) -> None:
        assert passport.intent
        assert passport.lineage
        assert passport.memory
        previous = hash_of(passport.entries[-1] if passport.entries else passport.intent)
        time = f"{self.clock().astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        fields = {"previous": previous, "policy": hash_of(POLICY), "time": time, "arrival": arrival}
        entry = Entry(**self.signer.signed(**fields, role=role, by=by, changes=changes))
        passport.lineage.entries.append(entry)
        passport.memory.trace.append(Outcome(outcome="changed", about=", ".join(changes), sha256=hash_of(entry)))
        passport.context = context_of(passport)
        passport.mutation_descriptor = Descriptor(allowed=allowed_kinds(passport.state))
        self._store(resident, passport)

    def _store(self, resident: Resident, passport: Passport) -> None:
        self.signer.seal(passport)
        with self.database.write() as session:
            session.merge(StoredPassport(resident_id=resident.id, document=passport.model_dump()))

    def _stored(self, resident: Resident) -> Passport | None:
        with self.database.read() as session:
            row = session.get(StoredPassport, resident.id)
        return Passport.model_validate(row.document) if row else None


def _differences(before: State, after: State) -> State:
    return {name: value for name, value in after.items() if name not in before or before[name] != value}
