"""Daily and monthly caps, for each resident and for the house. The gateway asks before every call."""

from dataclasses import dataclass
from datetime import date

from hearth.house.changes import read_back
from hearth.house.errors import TooOften
from hearth.house.settings import CapSettings
from hearth.models.gateway import Permit
from hearth.models.model import Model
from hearth.models.spending import spent_in_all
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident


class CapReached(TooOften):
    code = "cap_reached"


@dataclass
class Caps:
    residents: ResidentOperations

    @property
    def today(self) -> date:
        return self.residents.clock().astimezone(self.residents.settings.current.steward.zone).date()

    def of(self, resident: Resident | None) -> CapSettings:
        return CapSettings(**resident.caps) if resident else self.residents.settings.current.caps

    def guard(self, permit: Permit) -> None:
        if permit.purpose != "test":  # a few tokens, without which a capped house could not take a cheaper model
            self.require_allowance(self.residents.roster.find(permit.payer_id), permit.model)

    def require_allowance(self, resident: Resident | None, model: Model) -> None:
        currency = self.residents.settings.current.steward.currency
        for payer in dict.fromkeys((resident.id if resident else None, None)):
            whose = f"{resident.name}’s" if resident and payer else "The house’s"
            for name, cap in self.of(resident if payer else None).model_dump(exclude_none=True).items():
                period, _, measure = name.partition("_")
                if measure == "cost" and model.prices is None and not model.local:
                    raise CapReached(
                        f"{whose} {period} cap cannot be kept, because the model “{model.name}” has no price. "
                        "Set its price, or lift the cap."
                    )
                spent = spent_in_all(
                    self.residents.database, self.today.replace(day=1) if period == "monthly" else self.today, payer
                )
                free = measure == "cost" and not any(model.prices or ())
                if not free and (spent.priced if measure == "cost" else spent.tokens) >= cap:
                    amount = f"{currency}{cap:,.2f}" if measure == "cost" else f"{cap:,} tokens"
                    until = "next month" if period == "monthly" else "tomorrow"
                    raise CapReached(
                        f"{whose} {period} cap of {amount} is reached, so the model was not asked. "
                        f"Raise it under Spending, or wait until {until}."
                    )

    async def change(self, resident: Resident | None, given: CapSettings, by: str) -> CapSettings:
        """Only the caps that are given change."""
        changes = given.model_dump(exclude_unset=True)
        if resident:
            async with self.residents.roster.changing(resident) as resident:
                resident.caps = {name: cap for name, cap in (resident.caps | changes).items() if cap is not None}
                self.residents.save(resident, by)
            return self.of(resident)
        before = self.of(None).model_dump()
        self.residents.settings.change("caps", changes)
        read_back("The caps", before | changes, self.of(None).model_dump())
        self.residents.changes.note(by, "Changed the house’s caps", None, before, before | changes)
        return self.of(None)
