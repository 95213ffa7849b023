"""An agent on a running Letta server, as a source."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from hearth.house.errors import Invalid
from hearth.house.progress import Progress
from hearth.mind.remote import fetch_agent
from hearth.models.providers import is_local


class LiveLetta(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    url: str
    agent: str = Field(min_length=1)
    key: str | None = Field(None, repr=False, pattern=r"^[ -~]*$")

    async def fetch(self, folder: Path, progress: Progress) -> Path:
        if not self.url.startswith(("http://", "https://", "unix:/")) or "@" in self.url:
            raise Invalid("Give the server's address, such as http://127.0.0.1:8283, with no password in it.")
        if self.key and self.url.startswith("http:") and not is_local(self.url):
            raise Invalid("That address is not encrypted, so the key would cross the internet in the open. Use https.")
        folder.mkdir(exist_ok=True)
        await fetch_agent(self.url, self.key, self.agent, folder / "letta-agent.json", progress)
        return folder / "letta-agent.json"
