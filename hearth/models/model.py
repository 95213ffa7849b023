"""A model that the Steward has added, and how a resident wants it to answer."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table, new_id
from hearth.mind.types import Dialect

SMALLEST_WINDOW = 2048
_USUAL_REPLY_TOKENS = 16384


class Effort(StrEnum):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


@dataclass(frozen=True)
class Tuning:
    """None leaves a choice to the model."""

    temperature: float | None = None
    effort: Effort | None = None
    reply_tokens: int | None = None


class Model(Table, kw_only=True):
    __tablename__ = "models"
    id: Mapped[str] = mapped_column(primary_key=True, default_factory=new_id)
    name: Mapped[str]
    provider: Mapped[str]
    dialect: Mapped[Dialect]
    url: Mapped[str]
    """For a built-in model, where its weights come from."""
    served_as: Mapped[str]
    """The server's own name for it."""
    local: Mapped[bool]
    window: Mapped[int]
    longest_reply: Mapped[int | None] = mapped_column(default=None)
    uses_tools: Mapped[bool] = mapped_column(default=True)
    adaptive_thinking: Mapped[bool] = mapped_column(default=False)
    weights: Mapped[str | None] = mapped_column(default=None)

    thinks_unmarked: Mapped[bool | None] = mapped_column(default=None)
    """Whether its template opens the thinking tag, so that its thoughts look like a reply. None until known."""
    input_price: Mapped[float | None] = mapped_column(default=None)
    output_price: Mapped[float | None] = mapped_column(default=None)

    @property
    def as_subject(self) -> str:
        """To begin a sentence with. Until a model is chosen, this stands for its server."""
        return f"The model “{self.name}”" if self.served_as else self.name

    @property
    def prices(self) -> tuple[float, float] | None:
        """For a million tokens in, and out. None if the Steward has not set them."""
        return None if self.input_price is None or self.output_price is None else (self.input_price, self.output_price)

    def cost_of(self, used: tuple[int, int]) -> float:
        """Of so many tokens in and out. Nothing if there are no prices."""
        return sum(price * tokens for price, tokens in zip(self.prices or (0, 0), used, strict=True)) / 10**6

    def reply_tokens(self, tuning: Tuning) -> int:
        wanted = tuning.reply_tokens or min(_USUAL_REPLY_TOKENS, self.window // 4)
        return min(wanted, self.window // 2, self.longest_reply or wanted)
