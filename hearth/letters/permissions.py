"""Who may write to whom, and whose letters start a turn."""

from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.changes import read_back
from hearth.house.database import Table
from hearth.house.errors import Invalid, Refused
from hearth.house.text import name_key
from hearth.letters.letter import STEWARD
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident


class Correspondence(Table, kw_only=True):
    __tablename__ = "correspondences"

    sender_id: Mapped[str] = mapped_column(primary_key=True)
    recipient_id: Mapped[str] = mapped_column(primary_key=True)
    allowed: Mapped[bool]
    wakes: Mapped[bool] = mapped_column(default=False)
    to_hosted: Mapped[bool] = mapped_column(default=False)
    """The Steward has agreed that a local resident's letters may reach a hosted model."""


class Leave(BaseModel):
    """Only what is given changes."""

    model_config = ConfigDict(extra="forbid")

    sender: str
    recipient: str
    allowed: bool | None = None
    wakes: bool | None = None
    to_hosted: bool | None = None


@dataclass(frozen=True)
class Party:
    id: str
    name: str
    resident: Resident | None = None

    @classmethod
    def of(cls, resident: Resident) -> "Party":
        return cls(resident.id, resident.name, resident)


@dataclass
class Permissions:
    residents: ResidentOperations

    @property
    def steward(self) -> Party:
        return Party(STEWARD, self.residents.settings.current.steward.name)

    def everyone(self) -> list[Party]:
        return [self.steward, *map(Party.of, self.residents.roster.all())]

    def party(self, name: str, among: list[Party] | None = None) -> Party | None:
        key = name_key(name)
        found = [
            each
            for each in among or self.everyone()
            if key == name_key(each.name) or key.removeprefix("the ") == each.id
        ]
        if len(found) > 1 and key not in (ids := [each.id for each in found]):
            raise Invalid(
                f"The Steward and a resident are both called {name}. Say “steward”, or for the resident, {ids[-1]}."
            )
        return next(iter(found), None)

    def between(self, sender_id: str, recipient_id: str) -> Correspondence:
        with self.residents.database.read() as session:
            stored = session.get(Correspondence, (sender_id, recipient_id))
        usual = STEWARD in (sender_id, recipient_id) or sender_id == recipient_id
        return stored or Correspondence(sender_id=sender_id, recipient_id=recipient_id, allowed=usual)

    def open_to(self, sender: Party) -> list[Party]:
        return [each for each in self.everyone() if self.between(sender.id, each.id).allowed]

    def leaves_the_house(self, sender: Party, recipient: Party) -> bool:
        is_hosted = self.residents.footings.is_hosted
        return bool(
            sender.resident and recipient.resident and is_hosted(recipient.resident) and not is_hosted(sender.resident)
        )

    def objection(self, sender: Party, recipient: Party) -> str | None:
        if not (leave := self.between(sender.id, recipient.id)).allowed:
            return f"The Steward has not allowed letters from {sender.name} to {recipient.name}."
        if self.leaves_the_house(sender, recipient) and not leave.to_hosted:
            return (
                f"{recipient.name} thinks with a hosted model and {sender.name} does not, "
                "and the Steward has not agreed to its provider seeing these letters."
            )
        return None

    def parties_of(self, leave: Leave) -> tuple[Party, Party]:
        sender, recipient = self.party(leave.sender), self.party(leave.recipient)
        if not sender or not recipient:
            raise Invalid(f"Nobody called {leave.recipient if sender else leave.sender!r} lives here.")
        return sender, recipient

    def change(self, leave: Leave, by: str) -> Correspondence:
        sender, recipient = self.parties_of(leave)
        if leave.wakes and not recipient.resident:
            raise Invalid("Only a letter to a resident can start a turn.")
        if leave.allowed is False and not sender.resident:
            raise Refused("The Steward may always write.")
        wanted = leave.model_dump(exclude={"sender", "recipient"}, exclude_none=True)
        stored = self.between(sender.id, recipient.id)
        before = {name: getattr(stored, name) for name in wanted}
        for name, value in wanted.items():
            setattr(stored, name, value)
        with self.residents.database.write() as session:
            session.merge(stored)
        read_back("The permission", stored, self.between(sender.id, recipient.id))
        self.residents.changes.note(
            by, f"Changed the rule for letters from {sender.name} to {recipient.name}", None, before, wanted
        )
        return stored

    def forget(self, resident: Resident) -> None:
        theirs = (Correspondence.sender_id == resident.id) | (Correspondence.recipient_id == resident.id)
        with self.residents.database.write() as session:
            session.execute(sa.delete(Correspondence).where(theirs))
