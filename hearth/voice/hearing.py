"""Turning speech into text."""

import asyncio
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from hearth.house.changes import ChangeLog, read_back
from hearth.house.errors import Invalid
from hearth.house.progress import Progress, Step
from hearth.house.settings import SettingsFile
from hearth.runtime.assistants import Assistant
from hearth.runtime.workers import run_worker
from hearth.voice.sound import IDLE_SECONDS, RATE, Words

MODELS = ("tiny", "base", "small", "medium", "large-v3-turbo", "large-v3")
_PATIENCE, _PATIENCE_WITH_A_FILE = 180, 7200


class HearingChoice(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    model: str | None = None
    language: str | None = None


class Hearing:
    def __init__(self, settings: SettingsFile, changes: ChangeLog, cache: Path) -> None:
        self._settings, self._changes, self._cache = settings, changes, cache
        # One ear for calls and one for files, so that a long recording never holds up a conversation.
        self._ears: dict[tuple[str, bool], Assistant] = {}
        self._fetching = asyncio.Lock()

    async def prepare(self, progress: Progress) -> None:
        ear = await self._ear(self._settings.current.hearing.model, progress)
        if not ear.running:
            progress(Step("Loading the model that hears"))
            await ear.call("hear", b"", self._settings.current.hearing.language)

    async def hear(self, samples: bytes) -> Words:
        settings = self._settings.current.hearing
        words: Words = await (await self._ear(settings.model)).call("hear", samples, settings.language)
        return words

    async def transcribe(self, recording: bytes, language: str | None = None, prompt: str = "") -> dict[str, Any]:
        settings = self._settings.current.hearing
        ear = await self._ear(settings.model, for_files=True)
        return dict(await ear.call("transcribe", recording, _code(language or settings.language), prompt))

    async def choose(self, choice: HearingChoice, by: str, progress: Progress) -> str:
        """It is kept only once the model has loaded and knows the language."""
        before = self._settings.current.hearing.model_dump()
        model = choice.model or before["model"]
        after = {
            "model": model if model.startswith("/") else model.lower(),
            "language": _code(choice.language or before["language"]),
        }
        await (await self._ear(after["model"], progress)).call("hear", bytes(RATE), after["language"])
        self._settings.change("hearing", after)
        read_back("The settings for hearing", after, self._settings.current.hearing.model_dump())
        self._changes.note(by, "Changed how the house hears", None, before, after)
        for key in [key for key in self._ears if key[0] != after["model"]]:
            await self._ears.pop(key).stop()
        return f"The house hears with Whisper {after['model']}, and the language is {after['language']}."

    async def close(self) -> None:
        await asyncio.gather(*(ear.stop() for ear in self._ears.values()))

    async def _ear(self, model: str, progress: Progress = lambda _: None, for_files: bool = False) -> Assistant:
        folder = Path(model) if model.startswith("/") else self._cache / "models" / f"whisper-{model}"
        if not (folder / "model.bin").exists():
            if model.removesuffix(".en") not in MODELS:
                raise Invalid(
                    f"Choose one of {', '.join(MODELS)}, or the full path of a faster-whisper model's folder."
                )
            async with self._fetching:
                if not folder.exists():
                    await run_worker(
                        "hearth.voice.conversion", [f"openai/whisper-{model}", self._cache, folder], progress
                    )
        patience = _PATIENCE_WITH_A_FILE if for_files else _PATIENCE
        return self._ears.setdefault(
            (model, for_files), Assistant("Whisper", "hearth.voice.ear", str(folder), IDLE_SECONDS, patience)
        )


def _code(language: str) -> str:
    """en-GB and EN are both en."""
    return language.strip().lower().replace("_", "-").partition("-")[0]
