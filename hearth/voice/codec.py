"""Sound files to and from plain samples. Only the assistants import this."""

import io
from typing import Any

import av
import numpy as np

from hearth.house.errors import Invalid, TooLarge

LONGEST_SECONDS = 3600
# Anything else, such as a playlist, could make the decoder open other files.
_READ = {"format_whitelist": "wav,matroska,webm,mov,mp4,ogg,mp3,flac,aac", "protocol_whitelist": "none"}
_WRITTEN = {
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "aac": ("adts", "aac"),
    "flac": ("flac", "flac"),
    "wav": ("wav", "pcm_s16le"),
    "pcm": ("s16le", "pcm_s16le"),
}


def decode(content: bytes, rate: int) -> bytes:
    """As one channel of sixteen-bit samples."""
    resampler, samples = av.AudioResampler("s16", "mono", rate), io.BytesIO()
    try:
        with av.open(io.BytesIO(content), "r", options=_READ, metadata_errors="ignore") as container:
            for frame in container.decode(audio=0):
                samples.writelines(each.to_ndarray().tobytes() for each in resampler.resample(frame))
                if samples.tell() > LONGEST_SECONDS * rate * 2:
                    raise TooLarge("A recording can be at most an hour long. Split it.")
    except (av.FFmpegError, IndexError, ValueError, EOFError):
        if not samples.tell():  # otherwise it only ends raggedly, as a browser's recording can
            raise Invalid("That is not a recording that can be read. Use WAV, WebM, MP4, Ogg, MP3 or FLAC.") from None
    return samples.getvalue() + b"".join(each.to_ndarray().tobytes() for each in resampler.resample(None))


def encode(clips: list[tuple[int, bytes]], form: str, rate: int) -> bytes:
    """Each clip comes with its own rate."""
    container_name, codec = _WRITTEN[form]
    with av.open(file := io.BytesIO(), "w", format=container_name) as container:
        stream: Any = container.add_stream(codec, rate=rate, layout="mono")
        for clip_rate, samples in (clip for clip in clips if clip[1]):
            frame = av.AudioFrame.from_ndarray(np.frombuffer(samples, np.int16)[None], "s16", "mono")
            frame.sample_rate, resampler = clip_rate, av.AudioResampler("s16", "mono", rate)
            for each in (*resampler.resample(frame), *resampler.resample(None)):
                each.pts = None
                container.mux(stream.encode(each))
        container.mux(stream.encode(None))
    return file.getvalue()
