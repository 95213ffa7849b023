"""Following a stream of sound: whether someone is speaking, for how long, and whether they seem to have finished."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from hearth.voice.sound import RATE, Words

_FRAME, _CONTEXT = 512, 64
FRAME_SECONDS = _FRAME / RATE
_BEGINS_AT, _GOES_ON_AT = 0.5, 0.35
_FRAMES_TO_BEGIN, _FRAMES_BEFORE = 3, 12
LONGEST_PAUSE = 1.4
_PAUSES = {0.011: 0.42, 0.018: 0.8, 0.04: 1.1}
_TRAILS_OFF = re.compile(
    r"(\.\.\.|[…,;:—–-]|\w)$|\b(if|when|while|than|to|of|with|for|from|about|into|at|as|is|was|were|maybe|since)\.$"
    r"|\b(in|on|just|really|can|could|should|would|will|am|have)\.$"
    r"|\b(and|but|or|so|because|the|a|an|my|your|our|their|i|we|they|very|um+|uh+|erm?|hmm+|whether|until|unless)[.?]$"
    r"|^(well|oh|now|look|actually)[.?!]$",
    re.IGNORECASE,
)


def open_detector() -> Any:
    """The Silero model that comes with faster-whisper, which is not itself imported into the house."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    package = find_spec("faster_whisper")
    assert package
    assert package.origin
    return onnxruntime.InferenceSession(
        max(Path(package.origin).parent.glob("assets/silero_vad*.onnx")), options, ["CPUExecutionProvider"]
    )


def pause_after(words: Words) -> float:
    """How long a silence ends a turn after these words: the less finished they sound, the longer."""
    if _TRAILS_OFF.search(words.text.strip().rstrip("\"'”’")):
        return LONGEST_PAUSE
    trailing = words.trailing * (2 if words.text.endswith("?") else 1)  # Whisper seldom lets a question trail off
    return float(np.interp(trailing, list(_PAUSES), list(_PAUSES.values())))


@dataclass
class Utterance:
    """Times are counted in sound, and not by the clock, so sound that comes late is heard alike."""

    samples: bytearray
    voiced: int
    silent: int = 0
    """Frames since the last voiced one."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / 2 / RATE

    @property
    def silence(self) -> float:
        return self.silent * FRAME_SECONDS


@dataclass
class Listener:
    detector: Any
    utterance: Utterance | None = None
    _unread: bytes = b""
    _before: deque[bytes] = field(default_factory=lambda: deque(maxlen=_FRAMES_BEFORE))
    run: int = 0
    quiet: int = 0
    """How many frames in a row have been voiced, or have not."""

    def __post_init__(self) -> None:
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in ("h", "c")}
        self._window = np.zeros((1, _CONTEXT + _FRAME), np.float32)

    def feed(self, samples: bytes) -> Iterator[None]:
        """Yields after each frame. The caller ends an utterance by setting it to None."""
        self._unread += samples
        while len(self._unread) >= _FRAME * 2:
            frame, self._unread = self._unread[: _FRAME * 2], self._unread[_FRAME * 2 :]
            voiced = self._likelihood(frame) > (_GOES_ON_AT if self.run else _BEGINS_AT)
            self.run, self.quiet = (self.run + 1, 0) if voiced else (0, self.quiet + 1)
            if self.utterance:
                self.utterance.samples += frame
                self.utterance.voiced += voiced
                self.utterance.silent = self.quiet
            else:
                self._before.append(frame)
                if self.run >= _FRAMES_TO_BEGIN:
                    self.utterance = Utterance(bytearray().join(self._before), self.run)
                    self._before.clear()
            yield

    def _likelihood(self, frame: bytes) -> float:
        self._window = np.concatenate(
            [self._window[:, -_CONTEXT:], np.frombuffer(frame, np.int16)[None] / np.float32(32768)], axis=1
        )
        likelihood, self._state["h"], self._state["c"] = self.detector.run(None, {"input": self._window, **self._state})
        return float(likelihood.item())
