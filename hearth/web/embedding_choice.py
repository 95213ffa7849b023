"""Choosing the embedding model, from the console or by command."""

from pydantic import BaseModel, Field

from hearth.house.jobs import Job
from hearth.house.progress import Progress
from hearth.house.settings import EmbeddingSettings
from hearth.root import Hearth


class EmbeddingChoice(BaseModel):
    model: str = ""
    servers: str = ""
    """Addresses in order of preference, separated by spaces, commas or lines."""
    key: str | None = Field(None, repr=False, pattern=r"^\s*[!-~]*\s*$")
    allow_hosted: bool = False


def choose_embeddings(hearth: Hearth, choice: EmbeddingChoice, by: str) -> Job:
    async def choose(progress: Progress) -> str:
        chosen = EmbeddingSettings(
            model=choice.model.strip(),
            servers=tuple(choice.servers.replace(",", " ").split()),
            allow_hosted=choice.allow_hosted,
        )
        await hearth.recall.embeddings.choose(chosen, choice.key and choice.key.strip(), by, progress)
        hearth.recall.nudge_everyone()
        return f"Recall now uses {hearth.recall.embeddings.embedder.identity}. Any indexing goes on in the background."

    return hearth.jobs.start("Choosing the embedding model", choose)
