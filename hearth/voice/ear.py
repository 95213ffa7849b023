"""The assistant that runs Whisper."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio

from hearth.house.errors import Invalid
from hearth.runtime.assistants import serve_calls
from hearth.voice import codec
from hearth.voice.sound import RATE, Words

# Whisper was trained on windows of 30 seconds. Half of that is three times as quick; much less, and it loops.
_SHORT_WINDOW, _WHOLE_WINDOW, _MARGIN = 15, 30, 2
_TOKENS_A_SECOND = 8
_REPETITIVE, _NO_SPEECH, _UNSURE = 2.4, 0.6, -1.0


class Ear:
    def __init__(self, folder: str, device: str) -> None:
        threads = min(8, len(os.sched_getaffinity(0)))
        self._whisper = WhisperModel(folder, device, compute_type="auto", cpu_threads=threads)
        self.hear(bytes(RATE), "en")

    def hear(self, samples: bytes, language: str) -> Words:
        """One utterance, as quickly as can be. Empty if it has no words."""
        self._require_known(language)
        sound = _floats(samples)
        if (seconds := len(sound) / RATE) + _MARGIN <= _WHOLE_WINDOW:
            window = max(_SHORT_WINDOW, int(seconds) + _MARGIN)
            if words := self._in_one_window(sound, window, language):
                return words
        return Words(self._transcribe(sound, language, "")["text"])

    def transcribe(self, recording: bytes, language: str, prompt: str) -> dict[str, Any]:
        self._require_known(language)
        return self._transcribe(_floats(codec.decode(recording, RATE)), language, prompt)

    def _require_known(self, language: str) -> None:
        if language not in ("auto", *self._whisper.supported_languages):
            raise Invalid(
                f"This Whisper model does not know the language {language!r}. Give a code such as en, or auto."
            )

    def _transcribe(self, sound: Any, language: str, prompt: str) -> dict[str, Any]:
        options = {"language": None if language == "auto" else language, "initial_prompt": prompt or None}
        found, about = self._whisper.transcribe(sound, vad_filter=True, condition_on_previous_text=False, **options)
        segments = [
            {"id": at, "start": each.start, "end": each.end, "text": each.text} for at, each in enumerate(found)
        ]
        text = "".join(each["text"] for each in segments).strip()
        return {"text": text, "language": about.language, "duration": about.duration, "segments": segments}

    def _in_one_window(self, sound: Any, seconds: int, language: str) -> Words | None:
        """None if the model lost its way, and the usual slower method is needed."""
        whisper = self._whisper
        padded = np.pad(sound, (0, seconds * RATE - len(sound)))
        encoded = whisper.encode(whisper.feature_extractor(padded)[:, : seconds * 100])
        if language == "auto":
            language = whisper.model.detect_language(encoded)[0][0][0][2:-2] if whisper.model.is_multilingual else "en"
        tokenizer = Tokenizer(whisper.hf_tokenizer, whisper.model.is_multilingual, "transcribe", language)
        prompt, most = [*tokenizer.sot_sequence, tokenizer.no_timestamps], 24 + _TOKENS_A_SECOND * len(sound) // RATE
        # The decoder writes at most half of its stated length.
        options = {"beam_size": 1, "max_length": 2 * most, "suppress_tokens": [-1, *tokenizer.non_speech_tokens]}
        (result,) = whisper.model.generate(
            encoded, [prompt], return_scores=True, return_no_speech_prob=True, return_logits_vocab=True, **options
        )
        text = tokenizer.decode(result.sequences_ids[0]).strip()
        if result.no_speech_prob > _NO_SPEECH and result.scores[0] < _UNSURE:
            return Words("")
        lost = len(result.sequences_ids[0]) >= most - len(prompt) or get_compression_ratio(text) > _REPETITIVE
        if lost:
            return None
        if not any(map(str.isalnum, text)):
            return Words("")
        last = result.logits[0][len(result.sequences_ids[0]) - 1].to_device(ctranslate2.Device.cpu)
        logits = np.array(last.to(ctranslate2.DataType.float32)).ravel()
        odds = np.exp(logits - logits.max())
        return Words(text, float(odds[tokenizer.encode("...")[0]] / odds.sum()))


def _floats(samples: bytes) -> Any:
    return np.frombuffer(samples, np.int16).astype(np.float32) / 32768


@contextmanager
def _opened(folder: str) -> Iterator[Ear]:
    try:
        ear = Ear(folder, "cuda" if ctranslate2.get_cuda_device_count() else "cpu")
    except RuntimeError:  # a graphics card whose libraries are not installed
        ear = Ear(folder, "cpu")
    yield ear


if __name__ == "__main__":
    serve_calls(_opened)
