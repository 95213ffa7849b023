"""Sound as the house passes it about: one channel of sixteen-bit samples."""

import base64
from dataclasses import dataclass

RATE = 16000
"""Of what is heard."""
IDLE_SECONDS = 900
"""After this long unused, a voice model gives its memory back."""


@dataclass(frozen=True)
class Words:
    text: str
    trailing: float = 0
    """How likely Whisper found it that they trail off, where it chose to end them."""


@dataclass(frozen=True)
class Clip:
    rate: int
    samples: bytes
    notice: str | None = None
    """Why it is not in the voice that was chosen."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / 2 / self.rate

    def as_json(self) -> dict[str, object]:
        return {"rate": self.rate, "samples": base64.b64encode(self.samples).decode(), "notice": self.notice}
