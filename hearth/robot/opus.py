"""Bare Opus packets of 60 ms, as the robot sends and takes them."""

from contextlib import suppress
from typing import Any

import av
import numpy as np

PACKET_SECONDS, SPEAKING_RATE = 0.06, 24000


class Decoder:
    def __init__(self, rate: int) -> None:
        self._codec: Any = av.CodecContext.create("libopus", "r")
        self._codec.layout = "mono"
        self._resampler = av.AudioResampler("s16", "mono", rate)

    def samples(self, packet: bytes) -> bytes:
        """A damaged packet is a moment of nothing."""
        with suppress(av.FFmpegError):
            frames = self._codec.decode(av.Packet(packet)) if packet else ()
            return b"".join(each.to_ndarray().tobytes() for frame in frames for each in self._resampler.resample(frame))
        return b""


def encode(samples: bytes, rate: int, wanted_rate: int = SPEAKING_RATE) -> list[bytes]:
    if not samples:
        return []
    codec: Any = av.CodecContext.create("libopus", "w")
    codec.sample_rate, codec.layout, codec.format, codec.bit_rate = wanted_rate, "mono", "s16", 32000
    codec.options = {"frame_duration": str(round(PACKET_SECONDS * 1000)), "application": "voip"}
    frame = av.AudioFrame.from_ndarray(np.frombuffer(samples, np.int16)[None], "s16", "mono")
    frame.sample_rate = rate
    return [bytes(packet) for packet in (*codec.encode(frame), *codec.encode(None))]
