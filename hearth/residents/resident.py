"""A resident as the house keeps them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table, new_id
from hearth.models.model import Effort, Tuning

COLOURS = ("ember", "moss", "lake", "plum", "honey", "rose", "teal", "slate")
FEATURES = ("hands", "sessions", "living-days", "sleeptime")


class Standing(StrEnum):
    LIVING = "living"
    RETIRED = "retired"
    ARRIVING = "arriving"
    """Still crossing the Threshold. Nobody can reach them, but their name is taken."""
    TEST_COPY = "test-copy"
    """Reached only by id, and cleared away after use or at the next start."""


class Resident(Table, kw_only=True):
    __tablename__ = "residents"
    id: Mapped[str] = mapped_column(primary_key=True, default_factory=new_id)
    name: Mapped[str]
    folder: Mapped[str] = mapped_column(unique=True)
    model_id: Mapped[str] = mapped_column(sa.ForeignKey("models.id", ondelete="RESTRICT"))
    colour: Mapped[str]
    arrived: Mapped[datetime]
    temperature: Mapped[float | None] = mapped_column(default=None)
    effort: Mapped[Effort | None] = mapped_column(default=None)
    reply_tokens: Mapped[int | None] = mapped_column(default=None)
    summary_model_id: Mapped[str | None] = mapped_column(sa.ForeignKey("models.id", ondelete="RESTRICT"), default=None)
    """None for their own model."""
    memory_remote: Mapped[str | None] = mapped_column(default=None)
    features: Mapped[list[str]] = mapped_column(default_factory=list)
    """The ones that are on."""
    standing: Mapped[Standing] = mapped_column(default=Standing.LIVING, server_default=Standing.LIVING)

    tools: Mapped[dict[str, Any]] = mapped_column(default_factory=dict, server_default="{}")
    """Whether each is on, for those that differ from their default."""
    caps: Mapped[dict[str, Any]] = mapped_column(default_factory=dict, server_default="{}")
    portrait: Mapped[str | None] = mapped_column(default=None)
    """A path in their rooms."""
    voice: Mapped[str | None] = mapped_column(default=None)
    copy_of: Mapped[str | None] = mapped_column(default=None)

    @property
    def own_id(self) -> str:
        """Whose past they recall, and whose spending theirs is. For a test copy of a resident, that resident's."""
        return self.copy_of or self.id

    @property
    def handle(self) -> str:
        """What stands for them in an address."""
        return self.id if self.standing is Standing.TEST_COPY else self.name

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.temperature, self.effort, self.reply_tokens)
