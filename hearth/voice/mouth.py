"""The assistant that runs Piper, and reads and writes sound files for other voices."""

import json
from contextlib import nullcontext
from pathlib import Path

import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

from hearth.runtime.assistants import serve_calls
from hearth.voice import codec

_VOICES_HELD = 3


class Mouth:
    decode, encode = staticmethod(codec.decode), staticmethod(codec.encode)

    def __init__(self) -> None:
        self._voices: dict[str, PiperVoice] = {}

    def speak(self, file: str, text: str, speed: float) -> tuple[int, bytes]:
        voice = self._voices.pop(file, None) or _load(file)
        self._voices = dict([*self._voices.items(), (file, voice)][-_VOICES_HELD:])
        pace = SynthesisConfig(length_scale=voice.config.length_scale / speed)
        return voice.config.sample_rate, b"".join(chunk.audio_int16_bytes for chunk in voice.synthesize(text, pace))


def _load(file: str) -> PiperVoice:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # or it takes the cores that Whisper needs
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    return PiperVoice(session=session, config=PiperConfig.from_dict(json.loads(Path(f"{file}.json").read_text())))


if __name__ == "__main__":
    serve_calls(lambda _: nullcontext(Mouth()))
