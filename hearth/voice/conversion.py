"""The worker that fetches one of OpenAI's Whisper models and converts it for faster-whisper, without torch."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from hearth.house.progress import Progress, Step
from hearth.models.download import download
from hearth.runtime.workers import serve_worker

_KEPT = ("tokenizer.json", "preprocessor_config.json")
_FILES = ("config.json", "generation_config.json", *_KEPT, "model.safetensors")
_TIME_STEP = 0.02


class _Weights:
    def __init__(self, file: Path) -> None:
        self.all = {name.removeprefix("model."): values for name, values in load_file(file).items()}

    def __call__(self, name: str) -> Any:
        return self.all[name].astype(np.float32)

    def dense(self, spec: Any, *names: str) -> None:
        """Several are fused into one. Whisper's keys have no bias."""
        spec.weight = np.concatenate([self(f"{name}.weight") for name in names])
        biases = (self.all.get(f"{name}.bias", np.zeros(len(self.all[f"{name}.weight"]))) for name in names)
        spec.bias = np.concatenate(list(biases)).astype(np.float32)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self(f"{name}.weight"), self(f"{name}.bias")

    def attention(self, spec: Any, name: str, groups: tuple[tuple[str, ...], ...]) -> None:
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, groups, strict=True):
            self.dense(linear, *(f"{name}.{part}_proj" for part in group))

    def stack(self, spec: Any, name: str) -> None:
        spec.position_encodings.encodings = self(f"{name}.embed_positions.weight")
        self.norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            at = f"{name}.layers.{number}"
            self.attention(layer.self_attention, f"{at}.self_attn", (("q", "k", "v"), ("out",)))
            if name == "decoder":
                self.attention(layer.attention, f"{at}.encoder_attn", (("q",), ("k", "v"), ("out",)))
            self.norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            self.dense(layer.ffn.linear_0, f"{at}.fc1")
            self.dense(layer.ffn.linear_1, f"{at}.fc2")


def fetch(progress: Progress, repository: str, cache: str, target: str) -> str:
    source = download(progress, repository, cache, *_FILES)
    progress(Step("Preparing the model that hears"))
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        (draft := Path(scratch, "model")).mkdir()
        _convert(source).save(str(draft))
        for name in _KEPT:
            shutil.copy(source / name, draft)
        if not Path(target).exists():  # another home may have got there first
            draft.rename(target)
    shutil.rmtree(source, ignore_errors=True)
    return target


def _convert(source: Path) -> Any:
    shape, generation = (json.loads((source / name).read_text()) for name in _FILES[:2])
    sizes = (shape[f"{side}_{size}"] for side in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    spec, weights = WhisperSpec(*sizes), _Weights(source / "model.safetensors")
    weights.stack(spec.encoder, "encoder")
    weights.stack(spec.decoder, "decoder")
    weights.dense(spec.encoder.conv1, "encoder.conv1")
    weights.dense(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights("decoder.embed_tokens.weight")

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    times = [f"<|{step * _TIME_STEP:.2f}|>" for step in range(shape["vocab_size"] - len(ids))]
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__) + times)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="int8")
    return spec


if __name__ == "__main__":
    serve_worker(fetch)
