"""Models that the house downloads and serves itself."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path

import httpx

from hearth.house.errors import HearthError, Invalid, Unavailable
from hearth.house.progress import Progress, Step
from hearth.mind.types import Dialect
from hearth.models.failures import ModelUnreachable
from hearth.models.model import Model
from hearth.models.providers import BUILT_IN
from hearth.runtime.llama import LlamaServer
from hearth.runtime.programs import LLAMA, ensure_installed
from hearth.runtime.workers import run_worker

TRIAL_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_USUAL_WINDOW = 16384
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w./-]+)?")


@dataclass(frozen=True)
class Preset:
    name: str
    source: str
    title: str
    description: str = ""
    size: str = ""
    window: int = _USUAL_WINDOW
    uses_tools: bool = True


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "recommended",
            "unsloth/Qwen3.5-4B-GGUF:Q4_K_M",
            "Qwen3.5 4B",
            "A small model that holds a conversation and uses tools.",
            "About 3 GB to download. Best with 8 GB of memory or more.",
        ),
        Preset(
            "trial",
            TRIAL_REPOSITORY,
            "SmolLM2 135M (trial)",
            "Only good for trying the house: it rambles, makes things up and cannot use tools.",
            "270 MB to download.",
            window=8192,
            uses_tools=False,
        ),
    )
}


def describe_built_in(name: str, source: str, window: int | None) -> Model:
    """`source` is a preset, the path of a GGUF file, or a Hugging Face repository with an optional :QUANTISATION."""
    source = source.strip().removeprefix("https://").removeprefix("huggingface.co/").removeprefix("hf.co/")
    preset = PRESETS.get(source.casefold())
    if not preset and source.startswith(("/", "~")):
        path = Path(source).expanduser()
        _require_gguf(path)
        preset = Preset(name, str(path), path.stem)
    elif not preset and _REPOSITORY.fullmatch(source):
        preset = Preset(name, source, source.split("/", 1)[1])
    elif not preset:
        choices = f"{', '.join(PRESETS)}, a Hugging Face repository such as owner/name, or the full path of a GGUF file"
        raise Invalid(f"There is no built-in model {source!r}. Choose {choices}.")
    return Model(
        name=name,
        provider=BUILT_IN,
        dialect=Dialect.CHAT,
        url=preset.source,
        served_as=preset.title,
        local=True,
        window=window or preset.window,
        uses_tools=preset.uses_tools,
    )


def _require_gguf(path: Path) -> None:
    if not path.is_file():
        raise Invalid(f"There is no file at {path}.")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise Invalid(f"{path} is not a GGUF model file.")


class BuiltInModels:
    """Each model is loaded when it is first called, and then stays loaded."""

    def __init__(self, cache: Path, sockets: Path, logs: Path) -> None:
        self._cache, self._sockets, self._logs = cache, sockets, logs
        self._servers: dict[str, LlamaServer] = {}
        self._fetching = asyncio.Lock()

    async def fetch(self, model: Model, progress: Progress) -> None:
        """Download whatever is missing, and note on the model where its weights are."""
        if model.url.startswith("/"):
            _require_gguf(Path(model.url))
            model.weights = model.url
        elif not (model.weights and Path(model.weights).exists()):
            try:
                model.weights = await run_worker("hearth.models.download", [model.url, self._cache], progress)
            except Unavailable as error:
                others = [f"the built-in model “{each.name}”" for each in PRESETS.values() if each.source != model.url]
                choices = ", ".join([*others, "a GGUF file on this computer", "Ollama or another server"])
                raise Unavailable(f"{error} You can use {choices}, or a hosted provider instead.") from None
        await ensure_installed(LLAMA, self._cache, progress)
        progress(Step(f"Loading {model.served_as}"))

    async def client(self, model: Model) -> httpx.AsyncClient:
        try:
            async with self._fetching:
                if model.id not in self._servers:
                    await self.fetch(model, lambda _: None)  # the cache may have been emptied since it was added
                    self._servers[model.id] = LlamaServer(
                        LLAMA.prefix(self._cache) / "bin",
                        Path(model.weights or ""),
                        model.served_as,
                        model.window,
                        self._sockets / f"{model.id[:12]}.sock",
                        self._logs / "llama.log",
                    )
            server = self._servers[model.id]
            await server.child.wait_until_ready()
        except HearthError as error:
            await self.unload(model.id)
            raise ModelUnreachable(f"{model.as_subject} could not be loaded. {error}") from None
        return server.client

    def is_loaded(self, model: Model) -> bool:
        return model.id in self._servers and self._servers[model.id].child.ready

    async def unload(self, model_id: str) -> None:
        if server := self._servers.pop(model_id, None):
            await server.stop()

    async def close(self) -> None:
        for model_id in list(self._servers):
            await self.unload(model_id)
