"""A resident's wish to change an identity block. Only the Steward can grant it."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table
from hearth.house.errors import Conflict, Invalid, NotFound
from hearth.house.text import brief
from hearth.house.versions import unified_diff, version_of
from hearth.record.tables import Tiding
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident


class Proposal(Table, kw_only=True):
    """A newer one for the same block takes its place."""

    __tablename__ = "proposals"

    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    made: Mapped[datetime]
    text: Mapped[str]
    why: Mapped[str]
    based_on: Mapped[str]

    @property
    def version(self) -> str:
        return version_of(self.text)


@dataclass
class Proposals:
    residents: ResidentOperations

    def all(self) -> list[Proposal]:
        with self.residents.database.read() as session:
            return list(session.scalars(sa.select(Proposal)))

    def of(self, resident: Resident) -> list[Proposal]:
        return [each for each in self.all() if each.resident_id == resident.id]

    def diff(self, resident: Resident, proposal: Proposal) -> str:
        return unified_diff(self.residents.roster.memory(resident).block(proposal.label).text, proposal.text)

    def propose(self, resident: Resident, label: str, text: str, why: str) -> None:
        memory = self.residents.roster.memory(resident)
        before, after = memory.block(label).text, memory.revised(label, text).text
        if not after or after == before:
            raise Invalid("Give the whole new text of the block.")
        proposal = Proposal(
            resident_id=resident.id,
            label=label,
            made=self.residents.clock(),
            text=after,
            why=brief(why, 1000),
            based_on=version_of(before),
        )
        with self.residents.database.write() as session:
            session.merge(proposal)

    async def answer(self, resident: Resident, label: str, granted: bool, by: str, version: str | None = None) -> None:
        """`version` is that of the proposal which the Steward read, so that a newer one is not granted unread."""
        proposal = next((each for each in self.of(resident) if each.label == label), None)
        if not proposal or version not in (None, proposal.version):
            raise NotFound(
                f"{resident.name} has no such proposal for the {label} block. They may have made a newer one."
            )
        if granted and proposal.based_on != version_of(self.residents.roster.memory(resident).block(label).text):
            raise Conflict(
                f"The {label} block has changed since {resident.name} proposed that, so nothing was overwritten. "
                "Decline it, and edit the block or ask for a new proposal."
            )
        if granted:
            await self.residents.write_block(resident, label, proposal.text, by, proposal.based_on)
        with self.residents.database.write() as session:
            session.execute(sa.delete(Proposal).filter_by(resident_id=resident.id, label=label, text=proposal.text))
            answered = "made" if granted else "declined"
            words = f"The Steward has {answered} the change that you proposed to your {label} block."
            session.add(Tiding(resident_id=resident.id, text=words))
