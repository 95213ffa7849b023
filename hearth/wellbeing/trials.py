"""Trying another model beside a resident's own, on two test copies."""

import asyncio
from dataclasses import dataclass

import sqlalchemy as sa

from hearth.house.errors import Conflict, HearthError
from hearth.house.progress import Progress, Step
from hearth.memory.memory import LIBRARY
from hearth.record.record import Record, reserve_ids
from hearth.record.tables import Message, Speaker, Window
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.turns.copies import Copies


@dataclass
class Trials:
    residents: ResidentOperations
    record: Record
    copies: Copies

    def of(self, resident: Resident) -> list[Resident]:
        """The copy with their own model, then the one with the other. Empty if no trial is under way."""
        return [each for each in self.residents.roster.all(Standing.TEST_COPY) if each.copy_of == resident.id]

    async def begin(
        self, resident: Resident, model_name: str, by: str, progress: Progress, share_others: bool
    ) -> list[Resident]:
        if not (other := self.residents.catalog.named(model_name)).local and not share_others:
            self.residents.require_no_confidences(resident)
        await self.copies.discard_those_of(resident)
        progress(Step("Making two test copies"))
        async with self.residents.roster.changing(resident) as resident:
            try:
                return [await self._copy(resident, each, by) for each in (resident.model_id, other.id)]
            except BaseException:
                await asyncio.shield(self.copies.discard_those_of(resident))
                raise

    async def ask_both(self, resident: Resident, text: str) -> list[str | HearthError]:
        async def ask(copy: Resident) -> str | HearthError:
            try:
                return await self.copies.ask(copy, text)
            except HearthError as error:
                return error

        if not (copies := self.of(resident)):
            raise Conflict("The trial is over. Begin another.")
        return list(await asyncio.gather(*map(ask, copies)))

    async def _copy(self, resident: Resident, model_id: str, by: str) -> Resident:
        """With their Memory and live window, and no outside tools. It recalls from the real one's past."""
        roster = self.residents.roster
        copy = self.residents.imagine(resident.name, self.residents.catalog.get(model_id).name, resident.colour)
        for name in ("temperature", "effort", "reply_tokens"):
            setattr(copy, name, getattr(resident, name))
        copy.tools = {tool: on for tool, on in resident.tools.items() if not on}
        copy.standing, copy.copy_of = Standing.TEST_COPY, resident.id
        await self.residents.make(copy, roster.memory(resident).blocks(), by)
        await asyncio.to_thread(self._copy_memory, resident, copy)
        self._copy_window(resident, copy)
        return copy

    def _copy_memory(self, resident: Resident, copy: Resident) -> None:
        theirs, its = (self.residents.roster.memory(each).files for each in (resident, copy))
        for entry in theirs.walk(skip=lambda path: path == LIBRARY):
            with theirs.open(entry.path) as content:
                its.write(entry.path, content, durable=False)

    def _copy_window(self, resident: Resident, copy: Resident) -> None:
        theirs, its = (self.record.conversations.main(each.id).id for each in (resident, copy))
        window, _ = self.record.window(theirs)
        summary = self.record.messages([window.summary_id] if window.summary_id else []).values()
        messages, names = [*summary, *self.record.in_view(theirs, window.after, None)], Message.__table__.c.keys()
        with self.residents.database.write() as session:
            first, exchanges = reserve_ids(session, len(messages) + 1), dict[int, int]()
            rows = [
                {name: getattr(each, name) for name in names}
                | {"id": number, "conversation_id": its, "turn_id": None, "origin_id": None, "replaces": None}
                | {
                    "exchange": first
                    if each.speaker is Speaker.SUMMARY
                    else exchanges.setdefault(each.exchange, number)
                }
                for number, each in enumerate(messages, first + 1)
            ]
            if rows:
                session.execute(sa.insert(Message), rows)
            if window.after:
                counts = {"messages_gone": window.messages_gone, "messages_kept": window.messages_kept}
                session.add(
                    Window(
                        conversation_id=its,
                        after=first,
                        summary_id=first + 1 if summary else None,
                        summarised=first,
                        **counts,
                    )
                )
