"""Every change to a resident: checked, applied, read back and logged."""

import asyncio
import re
import shutil
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hearth.house.changes import ChangeLog, read_back, require_confirmation
from hearth.house.clock import Clock
from hearth.house.database import Database, new_id
from hearth.house.errors import Conflict, Invalid, Refused
from hearth.house.paths import TEST_COPY_FOLDER
from hearth.house.progress import Progress
from hearth.house.settings import SecretsFile, SettingsFile
from hearth.house.text import name_key, slug, tidy_name
from hearth.house.validation import as_typed
from hearth.house.versions import require_version
from hearth.memory.blocks import IDENTITY_FILES, block_file
from hearth.mind.types import Block
from hearth.models.catalog import Catalog
from hearth.models.model import Effort
from hearth.passport.shape import Role, State
from hearth.record.queue import TurnQueue
from hearth.record.tables import Conversation, ConversationKind
from hearth.residents.footing import Footings
from hearth.residents.furnishing import first_blocks, furnish
from hearth.residents.passports import Passports
from hearth.residents.resident import COLOURS, FEATURES, Resident, Standing
from hearth.residents.roster import Roster

Temperature = Annotated[Annotated[float, Field(ge=0, le=2)] | None, BeforeValidator(as_typed)]


class Adjustment(BaseModel):
    """Only the fields that are given change."""

    model_config = ConfigDict(extra="forbid")
    model: str | None = None
    temperature: Temperature = None
    effort: Annotated[Effort | None, BeforeValidator(as_typed)] = None
    reply_tokens: Annotated[Annotated[int, Field(ge=16, le=10**6)] | None, BeforeValidator(as_typed)] = None
    summary_model: str | None = None
    """Empty or "default" for their own model."""
    share_others: bool = False
    """A hosted model may be sent what local residents have told them."""
    colour: str | None = None
    tools: dict[str, bool] = Field(default_factory=dict)
    on: list[str] = Field(default_factory=list)
    off: list[str] = Field(default_factory=list)


def resident_name(typed: str) -> str:
    if "/" in (name := tidy_name(typed, "A resident")):
        raise Invalid("A resident’s name cannot contain a slash, because it appears in addresses.")
    return name


@dataclass
class ResidentOperations:
    database: Database
    roster: Roster
    catalog: Catalog
    footings: Footings
    queue: TurnQueue
    settings: SettingsFile
    secrets: SecretsFile
    changes: ChangeLog
    clock: Clock
    after_change: list[Callable[[Resident], object]] = field(default_factory=list)
    before_model_change: list[Callable[[Resident, Resident], Awaitable[object]]] = field(default_factory=list)
    before_switching_on: dict[str, Callable[[Progress], Awaitable[object]]] = field(default_factory=dict)
    confidants: list[Callable[[Resident], Iterable[str]]] = field(default_factory=list)
    """Each gives the ids of those whose words a resident holds, with no leave to pass them to a hosted model."""
    after_removal: list[Callable[[Resident], Awaitable[object]]] = field(default_factory=list)
    _arriving: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.passports = Passports(self.database, self.roster, self.secrets, self.settings_of, self.clock)

    async def add(self, name: str, model: str, blocks: dict[str, str], by: str, colour: str | None = None) -> Resident:
        self.require_unused(resident_name(name))
        resident = self.imagine(name, model, colour)
        await self.make(resident, first_blocks(resident.name, self.settings.current.steward.name, blocks), by)
        self.passports.issue(resident, "steward", by, "Began here.")
        self.changed(resident, by, f"{resident.name} moved in")
        return resident

    def imagine(self, name: str, model: str, colour: str | None = None) -> Resident:
        """Someone who is not stored yet, and has no rooms."""
        return Resident(
            name=resident_name(name),
            folder=new_id(),
            model_id=self.catalog.named(model).id,
            colour=_known(colour, COLOURS, "colour") if colour else COLOURS[len(self.roster.all()) % len(COLOURS)],
            arrived=self.clock(),
        )

    async def make(self, resident: Resident, blocks: tuple[Block, ...], by: str) -> None:
        async with self._arriving:
            self.footings.of(resident, blocks).require_room()
            if resident.standing is Standing.TEST_COPY:
                resident.folder = f"{TEST_COPY_FOLDER}{resident.id}"
            else:
                self.require_unused(resident.name)
                resident.folder = slug(name_key(resident.name), "resident")
            if self.roster.rooms(resident).exists() or resident.folder in (
                e.folder for e in self.roster.all(*Standing)
            ):
                resident.folder += f"-{new_id()[:6]}"
            try:
                await furnish(self.roster.rooms(resident), blocks, by)
                self._enrol(resident)
            except BaseException:
                shutil.rmtree(self.roster.rooms(resident), ignore_errors=True)
                raise
        read_back(resident.name, resident, self.roster.get(resident.id))

    def require_unused(self, name: str) -> None:
        if other := self.roster.called(name):
            where = {Standing.RETIRED: "is retired here", Standing.ARRIVING: "is crossing the Threshold"}
            raise Conflict(
                f"Someone called {name} {where.get(other.standing, 'already lives here')}. Choose another name."
            )

    async def adjust(
        self, resident: Resident, adjustment: Adjustment, by: str, progress: Progress = lambda _: None
    ) -> Resident:
        for feature in {_known(each, FEATURES, "feature") for each in adjustment.on} & self.before_switching_on.keys():
            await self.before_switching_on[feature](progress)
        async with self.roster.changing(resident) as resident:
            self.apply(adjustment, resident)
            self.footings.of(resident).require_room()
            self.passports.authorise(resident)
            unchanged = self.roster.get(resident.id)
            if self.footings.is_hosted(resident) and not adjustment.share_others:
                self.require_no_confidences(unchanged)
            what = None
            if resident.model_id != unchanged.model_id:
                what = f"Changed {resident.name}’s model to {self.catalog.get(resident.model_id).name}"
                for listener in self.before_model_change:
                    await listener(unchanged, resident)
            self.save(resident, by, what)
        return resident

    def confiders(self, resident: Resident) -> list[str]:
        """The local residents whose words a move to a hosted model would take along."""
        if self.footings.is_hosted(resident):
            return []
        others = map(self.roster.find, {each for find in self.confidants for each in find(resident)} - {resident.id})
        local = (each for each in others if not (each and self.footings.is_hosted(each)))
        return sorted({each.name if each else "someone who has left" for each in local})

    def require_no_confidences(self, resident: Resident) -> None:
        if names := self.confiders(resident):
            raise Refused(
                f"{resident.name} remembers letters or talk from {', '.join(names)}, on your own hardware, "
                "and a hosted model would be sent those too. "
                "Nothing was changed. To agree, tick the box under Model, or add --share-others."
            )

    def save(self, resident: Resident, by: str, what: str | None = None, role: Role = "steward") -> None:
        """Store settings that the caller has checked, under the lock that it holds."""
        before = self.settings_of(self.roster.get(resident.id))
        with self.passports.changing(resident, by, role), self.database.write() as session:
            session.merge(resident)
        read_back(f"{resident.name}’s settings", resident, self.roster.get(resident.id))
        if (after := self.settings_of(resident)) != before:
            self.changed(resident, by, what or f"Changed {resident.name}’s settings", before, after)

    async def write_block(self, resident: Resident, label: str, text: str, by: str, version: str | None = None) -> None:
        """The Steward's edit. `version` is that of the text which was edited, so that a newer one is not lost."""
        async with self.roster.changing(resident) as resident:
            require_version(f"The {label} block", self.roster.memory(resident).block(label).text, version)
            await self._write_block(resident, label, text, by, "steward")

    async def write_own_block(self, resident: Resident, label: str, text: str, why: str = "") -> None:
        """The resident's edit, from a tool, under the lock that their turn holds."""
        if self.roster.memory(resident).block(label).read_only:
            raise Refused(f"Only the Steward can change the {label} block.")
        await self._write_block(resident, label, text, resident.name, "resident", why)

    async def remove(self, resident: Resident, confirmation: str, by: str) -> None:
        require_confirmation(resident.name, confirmation)
        async with self.roster.changing(resident) as resident:
            self.require_no_messages_waiting(resident)
            await self.erase(resident)
            self.changes.note(by, f"Removed {resident.name}")

    def require_no_messages_waiting(self, resident: Resident) -> None:
        if self.queue.unfinished(resident.id):
            raise Conflict(
                f"{resident.name} has messages waiting, or is having time alone, so nothing was changed. "
                "Wait, or stop that in the Lounge or under Time alone."
            )

    async def erase(self, resident: Resident) -> None:
        """The caller holds their lock, and has made sure that this is wanted."""
        with self.database.write() as session:
            session.execute(sa.delete(Resident).filter_by(id=resident.id))
        for listener in self.after_removal:
            await listener(resident)
        if (rooms := self.roster.rooms(resident)).exists():
            await asyncio.to_thread(shutil.rmtree, rooms)
        self.roster.forget(resident)
        self.database.scrub()
        read_back(f"The removal of {resident.name}", None, self.roster.find(resident.id))

    async def _write_block(self, resident: Resident, label: str, text: str, by: str, role: Role, why: str = "") -> None:
        memory = self.roster.memory(resident)
        before, block = memory.block(label), memory.revised(label, text)
        if block == before:
            return
        if len(block.text) > len(before.text):
            trial = tuple(block if each.label == label else each for each in memory.blocks())
            self.footings.of(resident, trial).require_room()
        proposed: State = {label: sha256(block_file(block).encode()).hexdigest()} if label in IDENTITY_FILES else {}
        with self.passports.changing(resident, by, role, proposed):
            async with memory.commit(by, f"Rewrite the {label} block", why):
                memory.write(block)
        self.changed(
            resident, by, f"Rewrote {resident.name}’s {label} block", {label: before.text}, {label: block.text}
        )

    def _enrol(self, resident: Resident) -> None:
        with self.database.write() as session:
            session.add(resident)
            session.flush()
            kind, title = ConversationKind.MAIN, "Main conversation"
            session.add(Conversation(resident_id=resident.id, kind=kind, title=title, started=resident.arrived))

    def apply(self, adjustment: Adjustment, resident: Resident) -> None:
        if adjustment.model:
            resident.model_id = self.catalog.named(adjustment.model).id
        if adjustment.summary_model is not None:
            own = as_typed(adjustment.summary_model) is None
            resident.summary_model_id = None if own else self.catalog.named(adjustment.summary_model).id
        if adjustment.colour:
            resident.colour = _known(adjustment.colour, COLOURS, "colour")
        for name in adjustment.model_fields_set & {"temperature", "effort", "reply_tokens"}:
            setattr(resident, name, getattr(adjustment, name))
        if adjustment.tools:
            resident.tools = self.footings.toolbox.switched(resident.tools, adjustment.tools)
        on, off = ({_known(each, FEATURES, "feature") for each in names} for names in (adjustment.on, adjustment.off))
        if on & off:
            raise Invalid(f"{', '.join(sorted(on & off))} cannot be switched both on and off.")
        resident.features = sorted({*resident.features, *on} - off)

    def settings_of(self, resident: Resident) -> dict[str, Any]:
        names = (
            "temperature",
            "effort",
            "reply_tokens",
            "colour",
            "portrait",
            "voice",
            "features",
            "tools",
            "caps",
            "memory_remote",
        )
        return {
            "name": resident.name,
            "retired": resident.standing is Standing.RETIRED,
            "model": self.catalog.get(resident.model_id).name,
            "summary_model": resident.summary_model_id and self.catalog.get(resident.summary_model_id).name,
            **{name: getattr(resident, name) for name in names},
        }

    def changed(
        self,
        resident: Resident,
        by: str,
        what: str,
        before: dict[str, Any] | None = None,
        after: dict[str, Any] | None = None,
    ) -> None:
        self.changes.note(by, what, resident.id, before, after)
        for listener in self.after_change:
            listener(resident)


def _known(typed: str, choices: tuple[str, ...], what: str) -> str:
    choice = re.sub(r"[ _]", "-", name_key(typed))
    if choice not in choices:
        raise Invalid(f"There is no {what} called {typed!r}. Choose from {', '.join(choices)}.")
    return choice
