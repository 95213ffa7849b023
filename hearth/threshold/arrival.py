"""One move-in as the house keeps it, from the first reading to the crossing."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Mapped, mapped_column

from hearth.exports.found import SOURCES
from hearth.house.database import Table, new_id
from hearth.residents.operations import Temperature

LONGEST_BLOCK = 100_000


class Stage(StrEnum):
    GATHERING = "gathering"
    """Nothing has been read yet."""
    PLANNING = "planning"
    CROSSING = "crossing"
    """Confirmed. The plan is fixed, and whatever is left of the work can be taken up again."""
    CROSSED = "crossed"


class Plan(BaseModel):
    """What the Steward has decided. When it is changed, only the fields that are given change."""

    model_config = ConfigDict(extra="forbid")
    name: str = ""
    add: bool = False
    """The history goes to the resident who already has this name."""
    model: str = ""
    colour: str = ""
    temperature: Temperature = None
    persona: str = Field("", max_length=LONGEST_BLOCK)
    human: str = Field("", max_length=LONGEST_BLOCK)
    """An empty block is drafted from the export."""
    recent: int = Field(200, ge=0, le=100_000)
    """The most messages that stay in view."""
    recent_from: str = ""
    """The id of the conversation that they come from. Empty takes the newest of all that are chosen."""


class Refusal(Table, kw_only=True):
    """Something in an export that the Steward said was not this resident's. It is only an id."""

    __tablename__ = "refusals"
    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"), primary_key=True)
    source_id: Mapped[str] = mapped_column(primary_key=True)


class Arrival(Table, kw_only=True):
    __tablename__ = "arrivals"
    id: Mapped[str] = mapped_column(primary_key=True, default_factory=lambda: new_id()[:10])
    began: Mapped[datetime]
    stage: Mapped[Stage] = mapped_column(default=Stage.GATHERING)
    paths: Mapped[list[str]] = mapped_column(default_factory=list)
    """What the Steward named on this computer. Uploads have none."""
    fingerprint: Mapped[str | None] = mapped_column(default=None)
    answers: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    question: Mapped[dict[str, Any] | None] = mapped_column(default=None)
    summary: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    planned: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    problem: Mapped[str | None] = mapped_column(default=None)
    copy_id: Mapped[str | None] = mapped_column(default=None)
    resident_id: Mapped[str | None] = mapped_column(default=None)
    after: Mapped[int] = mapped_column(default=0)
    """The newest message in the house when the crossing began."""
    landed: Mapped[bool] = mapped_column(default=False)
    verified: Mapped[dict[str, Any] | None] = mapped_column(default=None)

    @property
    def plan(self) -> Plan:
        return Plan(**self.planned)

    @property
    def whole(self) -> bool:
        """A restore point brings its own record, rooms and windows, and nothing is picked from it."""
        return self.summary.get("format") == "restore-point"

    @property
    def origin(self) -> str:
        return " and ".join(SOURCES[name] for name in self.summary.get("formats", ()))
