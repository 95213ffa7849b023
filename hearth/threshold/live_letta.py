"""An agent on a running Letta server, as a source."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from hearth.house.progress import Progress
from hearth.mind.remote import fetch_agent
from hearth.models.providers import require_safe_for_key


class LiveLetta(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    url: str
    agent: str = Field(min_length=1)
    key: str | None = Field(None, repr=False, pattern=r"^[ -~]*$")

    async def fetch(self, folder: Path, progress: Progress) -> Path:
        require_safe_for_key(self.url, self.key)
        folder.mkdir(exist_ok=True)
        await fetch_agent(self.url, self.key, self.agent, folder / "letta-agent.json", progress)
        return folder / "letta-agent.json"
