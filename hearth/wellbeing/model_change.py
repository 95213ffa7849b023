"""Changing a resident's model."""

from dataclasses import dataclass

from hearth.house.errors import HearthError
from hearth.models.examination import try_out
from hearth.models.gateway import Gateway
from hearth.record.record import Record
from hearth.record.tables import ConversationKind
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.restore_points.points import RestorePoints
from hearth.turns.copies import Copies
from hearth.turns.replier import Replier


@dataclass
class ModelChange:
    residents: ResidentOperations
    record: Record
    gateway: Gateway
    replier: Replier
    restore_points: RestorePoints
    copies: Copies

    async def prepare(self, unchanged: Resident, proposed: Resident) -> None:
        """Runs under the resident's lock, before the change is stored. If it fails, the change is not made."""
        model, old = (self.residents.catalog.get(each.model_id) for each in (proposed, unchanged))
        try:
            await try_out(self.gateway, model, None)
            await self.restore_points.take_under_lock(unchanged, "Before a change of model")
            for conversation in self.record.conversations.of(proposed.id):
                if conversation.kind in (ConversationKind.MAIN, ConversationKind.SIDE):
                    await self.replier.fit(proposed, conversation.id)
        except HearthError as error:
            raise error.adding(f"{unchanged.name} keeps the model “{old.name}”.") from None
        await self.copies.discard_those_of(unchanged)
