"""Gatherings, and who sits in each. Every member keeps all of it in a conversation of their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table, new_id
from hearth.house.errors import Conflict, Invalid, NotFound, Refused
from hearth.house.text import name_key, tidy_name
from hearth.record.tables import Conversation, ConversationKind
from hearth.residents.footing import Occasion
from hearth.residents.furnishing import fill_in, instructions_for
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing

MOST_MEMBERS = 8


class Gathering(Table, kw_only=True):
    __tablename__ = "gatherings"

    id: Mapped[str] = mapped_column(primary_key=True, default_factory=new_id)
    title: Mapped[str]
    started: Mapped[datetime]
    conversation_ids: Mapped[list[str]]
    """One for each member, in the order in which they sit."""
    hosted_agreed: Mapped[bool]
    """The Steward has agreed that a local resident's words here may reach a hosted model."""


class Invitation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str
    residents: list[str]
    hosted: bool = False


@dataclass(frozen=True)
class Member:
    resident: Resident
    conversation_id: str


@dataclass
class Gatherings:
    residents: ResidentOperations

    def all(self) -> list[Gathering]:
        with self.residents.database.read() as session:
            return list(session.scalars(sa.select(Gathering).order_by(Gathering.started.desc())))

    def named(self, title_or_id: str) -> Gathering:
        for gathering in self.all():
            if name_key(title_or_id) in (gathering.id, name_key(gathering.title)):
                return gathering
        raise NotFound(f"There is no gathering called {title_or_id!r}. See `hearth gathering list`.")

    def members(self, gathering: Gathering) -> list[Member]:
        """Retired ones included."""
        query = (
            sa.select(Resident, Conversation.id)
            .join(Conversation)
            .where(Conversation.id.in_(gathering.conversation_ids))
        )
        with self.residents.database.read() as session:
            found = [Member(*row) for row in session.execute(query)]
        return sorted(found, key=lambda member: gathering.conversation_ids.index(member.conversation_id))

    def present(self, gathering: Gathering) -> list[Member]:
        present = [each for each in self.members(gathering) if each.resident.standing is Standing.LIVING]
        self._require_agreement([each.resident for each in present], gathering.hosted_agreed)
        return present

    def needs_agreement(self, residents: list[Resident]) -> bool:
        return len({self.residents.footings.is_hosted(each) for each in residents}) > 1

    def begin(self, invitation: Invitation, by: str) -> Gathering:
        title, roster = tidy_name(invitation.title, "A gathering"), self.residents.roster
        named = [roster.named(name, roster.all()) for name in invitation.residents]
        invited = list({each.id: each for each in named}.values())
        if not 2 <= len(invited) <= MOST_MEMBERS:
            raise Invalid(f"A gathering has from 2 to {MOST_MEMBERS} residents.")
        if any(name_key(each.title) == name_key(title) for each in self.all()):
            raise Conflict(f"There is already a gathering called {title}.")
        self._require_agreement(invited, invitation.hosted)
        now, key, kind = self.residents.clock(), new_id(), ConversationKind.GATHERING
        talks = [
            Conversation(resident_id=each.id, kind=kind, title=title, started=now, source_id=key) for each in invited
        ]
        # Agreeing to nothing must not cover a later change of model.
        agreed = invitation.hosted and self.needs_agreement(invited)
        gathering = Gathering(
            id=key, title=title, started=now, conversation_ids=[each.id for each in talks], hosted_agreed=agreed
        )
        with self.residents.database.write() as session:
            session.add_all([*talks, gathering])
        self.residents.changes.note(
            by, f"Began the gathering {title}", after={"residents": [each.name for each in invited], "hosted": agreed}
        )
        return gathering

    def confidants(self, resident: Resident) -> Iterator[str]:
        for gathering in self.all():
            if not gathering.hosted_agreed:
                ids = [each.resident.id for each in self.members(gathering)]
                if resident.id in ids:
                    yield from ids

    def agree_to_hosted(self, gathering: Gathering, by: str) -> None:
        if not self.needs_agreement([each.resident for each in self.members(gathering)]):
            return
        with self.residents.database.write() as session:
            session.execute(sa.update(Gathering).filter_by(id=gathering.id).values(hosted_agreed=True))
        self.residents.changes.note(by, f"Let hosted models hear everyone in the gathering {gathering.title}")

    def occasion(self, conversation: Conversation) -> Occasion:
        with self.residents.database.read() as session:
            gathering = session.get(Gathering, conversation.source_id)
        members = self.members(gathering) if gathering else []
        names = [each.resident.name for each in members if each.conversation_id != conversation.id]
        words = fill_in(instructions_for("gathering"), "", self.residents.settings.current.steward.name)
        return Occasion(words.replace("{others}", ", ".join(names) or "none"))

    async def forget_empty(self, _: Resident) -> None:
        for gathering in (each for each in self.all() if not self.members(each)):
            with self.residents.database.write() as session:
                session.execute(sa.delete(Gathering).filter_by(id=gathering.id))

    def _require_agreement(self, residents: list[Resident], agreed: bool) -> None:
        if not agreed and self.needs_agreement(residents):
            hosted = ", ".join(each.name for each in residents if self.residents.footings.is_hosted(each))
            raise Refused(
                f"The hosted model of {hosted} would be sent what the others say, and those are on your own hardware. "
                "Agree to that on the gathering’s page, or with --hosted."
            )
