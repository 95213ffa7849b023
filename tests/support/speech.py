"""Real speech from Piper, and a caller who talks to a call as a browser would."""

import base64
import io
import json
import threading
import time
import uuid
import wave
from contextlib import ExitStack, suppress
from functools import cache

import numpy as np
from piper import PiperVoice, SynthesisConfig
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from hearth.house.paths import find_cache
from hearth.models.download import download
from hearth.voice import codec
from hearth.voice.sound import RATE
from tests.support.house import until

FRAME = 1024


@cache
def piper_file(voice):
    region, name, quality = voice.split("-")
    path = f"en/{region}/{name}/{quality}/{voice}.onnx"
    file = find_cache() / "models/rhasspy--piper-voices" / path
    if not file.exists():
        download(lambda _: None, "rhasspy/piper-voices", str(find_cache()), f"{path}.json", path)
    return file


@cache
def _piper(voice):
    return PiperVoice.load(piper_file(voice))


def as_wav(samples, rate=RATE):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(samples)
    return file.getvalue()


@cache
def speech(text, voice="en_US-ljspeech-medium", variation=0.0):
    """From its first sound to its last, and always the same unless there is `variation`."""
    chunks = list(_piper(voice).synthesize(text, SynthesisConfig(noise_scale=variation, noise_w_scale=variation)))
    wav = as_wav(b"".join(chunk.audio_int16_bytes for chunk in chunks), chunks[0].sample_rate)
    samples = np.frombuffer(codec.decode(wav, RATE), np.int16)
    loud = np.flatnonzero(np.abs(samples.astype(int)) > 400)
    return samples[loud[0] : loud[-1]].tobytes()


def silence(seconds):
    return bytes(int(seconds * RATE) * 2)


def noise(seconds, loudness=3000, seed=0):
    return np.random.default_rng(seed).normal(0, loudness, int(seconds * RATE)).astype(np.int16).tobytes()


class Caller:
    def __init__(self, house, name, cookies=None):
        self._address = f"ws://127.0.0.1:{house.port}/voice/{name}/call?call={uuid.uuid4().hex}"
        self._headers = {"Cookie": "; ".join(map("=".join, (cookies or house.cookies).items()))}
        self.received, self._stack = [], ExitStack()
        with house.steward() as steward:
            job = steward.post(f"/voice/{name}/ready?to=call").json()["job"]
            until(lambda: steward.get(f"/jobs/{job}").raise_for_status().json()["outcome"] is not None, 900)
        self.connect()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ConnectionClosed):
            self.signal("hang-up")
        self.drop()

    def connect(self):
        after = max((each.get("number", 0) for each in self.received), default=0)
        self.socket = self._stack.enter_context(
            connect(f"{self._address}&after={after}", additional_headers=self._headers, proxy=None, max_size=None)
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def drop(self):
        self._stack.close()
        self._reader.join()

    def signal(self, kind, **values):
        self.socket.send(json.dumps({"type": kind, **values}))

    def send(self, *sounds):
        """All at once. The house counts time in sound, so it makes no difference to what is heard."""
        samples = b"".join(sounds)
        for start in range(0, len(samples), FRAME):
            self.socket.send(samples[start : start + FRAME])

    def of(self, kind):
        return [each for each in self.received if each["type"] == kind]

    def spoken(self):
        return [each["text"] for each in self.of("speech")]

    def play(self, clips):
        seconds = sum(len(base64.b64decode(each["samples"])) / 2 / each["rate"] for each in clips)
        self.signal("played", reply=clips[0]["reply"], seconds=seconds)

    def _read(self):
        with suppress(ConnectionClosed):
            for message in self.socket:
                self.received.append({**json.loads(message), "at": time.perf_counter()})
