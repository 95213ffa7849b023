"""What every model call used."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Database, Table
from hearth.house.settings import SettingsFile
from hearth.models.model import Model
from hearth.models.spending import add_spending


class Call(Table, kw_only=True):
    __tablename__ = "calls"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    time: Mapped[datetime]
    resident_id: Mapped[str | None] = mapped_column(sa.ForeignKey("residents.id", ondelete="SET NULL"), index=True)
    turn_id: Mapped[int | None] = mapped_column(index=True)
    purpose: Mapped[str]
    model: Mapped[str]
    answered_by: Mapped[str | None]
    input_tokens: Mapped[int]
    output_tokens: Mapped[int]
    estimated: Mapped[bool]
    finished: Mapped[bool]
    cut_short: Mapped[bool]


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cut_short: bool


class Meter:
    def __init__(self, database: Database, settings: SettingsFile) -> None:
        self._settings = settings
        self._database = database

    def add(self, call: Call, model: Model, payer_id: str | None, way_in: str) -> None:
        day = call.time.astimezone(self._settings.current.steward.zone).date()
        with self._database.write() as session:
            session.add(call)
            add_spending(session, (day, payer_id or "", model, way_in), (call.input_tokens, call.output_tokens))

    def of_turn(self, turn_id: int) -> Usage:
        with self._database.read() as session:
            calls = session.scalars(sa.select(Call).filter_by(turn_id=turn_id).order_by(Call.id)).all()
        used = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
        return Usage(*used, cut_short=bool(calls) and calls[-1].cut_short)
