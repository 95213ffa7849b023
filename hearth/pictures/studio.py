"""Pictures being made. Each is made beside the conversation, and what comes of it is told to Steward and resident."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Mapped, Session, mapped_column

from hearth.house.database import Table
from hearth.house.errors import Conflict, HearthError, Invalid, TooOften, explain
from hearth.house.progress import Step
from hearth.house.tasks import Tasks
from hearth.house.text import brief, storable
from hearth.pictures.gallery import Gallery
from hearth.pictures.maker import NotAsked, Shape
from hearth.pictures.makers import Makers
from hearth.record.record import Record, add_message
from hearth.record.tables import Message, Tiding, house_note
from hearth.residents.resident import Resident, Standing
from hearth.turns.watchers import Watchers

MOST_AT_ONCE = 4
_HOUSE_STOPPED = "The house stopped before it was done."


class Wish(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    prompt: str = Field(max_length=4000)
    shape: Shape = "square"
    maker: str = ""
    seed: int | None = Field(None, ge=0, lt=2**63)


class Commission(Table, kw_only=True):
    """Kept for a day after it ends, for the daily caps. It holds no words."""

    __tablename__ = "commissions"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str]
    conversation_id: Mapped[str]
    exchange: Mapped[int]
    maker: Mapped[str]
    day: Mapped[date]
    by_steward: Mapped[bool]
    ended: Mapped[bool] = mapped_column(default=False)


@dataclass
class Easel:
    commission: Commission
    step: Step = field(default_factory=lambda: Step("Starting"))
    outcome: str | HearthError | None = None
    """The picture's path, or why there is none."""


@dataclass
class Studio:
    makers: Makers
    gallery: Gallery
    record: Record
    watchers: Watchers
    on_ending: list[Callable[[Session, Message], None]] = field(default_factory=list)
    """Given the notice that says what came of it, within the transaction that stores it."""
    easels: dict[int, Easel] = field(default_factory=dict)
    tasks: Tasks = field(default_factory=Tasks)

    def __post_init__(self) -> None:
        self._residents = self.makers.residents

    def commission(self, resident: Resident, conversation_id: str, wish: Wish, exchange: int | None = None) -> Easel:
        """A resident asks from within an exchange. The Steward's wish opens one of its own."""
        now, steward = self._residents.clock(), self._residents.settings.current.steward
        name, day = self.makers.choose(wish.maker, resident if exchange else None), now.astimezone(steward.zone).date()
        self._require_possible(resident, wish, name, day)
        with self._residents.database.write() as session:
            session.execute(sa.delete(Commission).where(Commission.ended, Commission.day < day - timedelta(days=1)))
            place = exchange
            if not place:
                note = house_note(conversation_id, 0, f"{steward.name} asked for a picture.", now)
                add_message(session, note)
                place = note.exchange
            commission = Commission(
                resident_id=resident.id,
                conversation_id=conversation_id,
                exchange=place,
                maker=name,
                day=day,
                by_steward=not exchange,
            )
            session.add(commission)
        easel = self.easels[commission.id] = Easel(commission)
        self.tasks.start(commission.id, self._make(easel, resident, wish, resident.name if exchange else steward.name))
        self.watchers.mark(conversation_id, place)
        return easel

    async def cancel(self, resident: Resident, number: int | None = None) -> int:
        """One, or all of theirs. Returns how many."""
        chosen = [
            key
            for key, each in self.easels.items()
            if each.commission.resident_id == resident.id and number in (None, key)
        ]
        await asyncio.sleep(0)  # one that has not begun would never say that it ended
        for key in chosen:
            self.tasks.cancel(key)
        for key in chosen:
            await self.tasks.wait(key)
        return len(chosen)

    def open(self) -> None:
        with self._residents.database.read() as session:
            unfinished = session.scalars(sa.select(Commission).filter_by(ended=False)).all()
        for commission in unfinished:
            self._end(Easel(commission, outcome=HearthError(_HOUSE_STOPPED)))

    def _require_possible(self, resident: Resident, wish: Wish, name: str, day: date) -> None:
        if not wish.prompt:
            raise Invalid("Say what the picture should show.")
        if resident.standing is not Standing.LIVING:
            raise Conflict(f"Pictures are made only for someone who lives here, and {resident.name} does not.")
        if sum(each.commission.resident_id == resident.id for each in self.easels.values()) >= MOST_AT_ONCE:
            raise TooOften(f"{MOST_AT_ONCE} pictures are already being made. Wait for one to be done.")
        count = sa.select(sa.func.count()).where(Commission.maker == name, Commission.day == day)
        with self._residents.database.read() as session:
            today = session.scalar(count) or 0
        if today >= (cap := self.makers.all[name].daily_cap):
            raise TooOften(f"The picture maker {name} has reached its cap of {cap:,} a day, so it was not asked.")

    async def _make(self, easel: Easel, resident: Resident, wish: Wish, author: str) -> None:
        def progress(step: Step) -> None:
            easel.step = step
            self.watchers.mark(easel.commission.conversation_id, easel.commission.exchange)

        name = easel.commission.maker
        seed = secrets.randbelow(2**32) if wish.seed is None else wish.seed
        try:
            maker, prompt = self.makers.all[name], storable(wish.prompt)
            notes = {"Prompt": prompt, "Maker": f"{name} ({maker.model or 'own workflow'})", "Author": author}
            if self.makers.takes_a_seed(name):
                notes["Seed"] = str(seed)
            progress(Step("Painting"))
            content = await self.makers.make(name, prompt, wish.shape, seed, progress)
            try:
                easel.outcome = await self.gallery.keep(resident, content, notes)
            except Invalid:
                easel.outcome = HearthError(f"The picture maker {name} sent something that is not a picture.")
        except asyncio.CancelledError:
            easel.outcome = HearthError(_HOUSE_STOPPED if self.tasks.closing else "It was cancelled.")
        except Exception as error:  # noqa: BLE001 - the edge of a job
            easel.outcome = explain(error)
        del self.easels[easel.commission.id]
        self._end(easel)

    def _end(self, easel: Easel) -> None:
        commission, outcome = easel.commission, easel.outcome
        whose = "A picture that the Steward asked for" if commission.by_steward else "The picture that you asked for"
        if isinstance(outcome, str):
            words, attachments = f"Made with {commission.maker}.", [outcome]
            told = f"{whose} is ready, and has been shown: {outcome}"
        else:
            words, attachments = f"The picture was not made. {outcome}", []
            told = f"{whose} was not made. {brief(str(outcome), 500)}"
        note = house_note(commission.conversation_id, commission.exchange, words, self._residents.clock())
        note.attachments = attachments
        is_there = self._residents.roster.find(commission.resident_id)
        with self._residents.database.write() as session:
            session.execute(
                sa.update(Commission)
                .filter_by(id=commission.id)
                .values(ended=True, maker="" if isinstance(outcome, NotAsked) else commission.maker)
            )
            if is_there:
                add_message(session, note)
                session.add(Tiding(resident_id=commission.resident_id, text=told))
                for listener in self.on_ending:
                    listener(session, note)
        self.watchers.mark(commission.conversation_id, commission.exchange)
