"""The small embedding model that runs inside the house."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from hearth.house.errors import Unavailable
from hearth.house.progress import Progress
from hearth.recall.vectors import Floats
from hearth.runtime.workers import run_worker

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_WINDOW = 512


class BuiltInEmbedder:
    identity = REPOSITORY
    batch = 16

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._folder = cache / "models" / REPOSITORY.replace("/", "--")
        self._loaded: asyncio.Task[_Model] | None = None

    @property
    def downloaded(self) -> bool:
        return all((self._folder / name).exists() for name in _FILES)

    async def download(self, progress: Progress) -> None:
        if not self.downloaded:
            await run_worker("hearth.models.download", [REPOSITORY, self._cache, *_FILES], progress)

    async def embed(self, texts: Sequence[str], as_query: bool = False) -> Floats:
        if not self._loaded:
            if not self.downloaded:
                raise Unavailable("The built-in embedding model has not been downloaded.")
            self._loaded = asyncio.create_task(asyncio.to_thread(_Model, self._folder))
        return await asyncio.to_thread((await asyncio.shield(self._loaded)).embed, texts)

    def trouble(self) -> list[str]:
        return []

    async def aclose(self) -> None:
        self._loaded = None


class _Model:
    def __init__(self, folder: Path) -> None:
        import onnxruntime  # only now, since a house that uses an embedding server never needs its memory

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(folder / _FILES[1], options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(folder / _FILES[0]))
        self._tokenizer.enable_truncation(_WINDOW)
        self._tokenizer.no_padding()

    def embed(self, texts: Sequence[str]) -> Floats:
        """One at a time: padding would waste work, and this model's rounding would depend on the rest of the batch."""
        vectors = []
        for text in texts:
            ids = np.array([self._tokenizer.encode(text).ids])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._session.run(None, inputs)[0][0].mean(axis=0)
            vectors.append(mean / np.linalg.norm(mean))
        return np.array(vectors, np.float32)
