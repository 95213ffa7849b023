"""Sending speech to the robot as fast as it plays. It drops whatever comes too early."""

import asyncio
import base64
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from hearth.robot import opus
from hearth.robot.faces import face_for

_PACKETS_AHEAD, _AFTER_STARTING, _TICK = 5, 0.1, 0.02
Json = dict[str, Any]


@dataclass
class Mouthpiece:
    send: Callable[[Json | bytes], Awaitable[None]]
    note_played: Callable[[int, float], None]
    speaking: bool = False
    held: bool = False
    _queue: deque[Json | tuple[bytes, float]] = field(default_factory=deque)
    """Messages, and packets with the seconds of speech that each holds."""
    _news: asyncio.Event = field(default_factory=asyncio.Event)
    _reply: int = 0
    _sent_seconds: float = 0
    _playing_until: float = 0
    _ending: bool = False
    _face: str = ""

    async def add(self, speech: Json) -> None:
        samples = base64.b64decode(speech["samples"])
        packets = await asyncio.to_thread(opus.encode, samples, speech["rate"])
        if speech["reply"] != self._reply:
            self._reply, self._sent_seconds, self._face = speech["reply"], 0, ""
        if (face := face_for(speech["text"])) != self._face:
            self._queue.append({"type": "llm", "emotion": face})
        self._face, self._ending = face, False
        self._queue.append({"type": "tts", "state": "sentence_start", "text": speech["text"]})
        self._queue.extend((each, len(samples) / 2 / speech["rate"] / len(packets)) for each in packets)
        self._news.set()

    def finish(self) -> None:
        """The robot listens again once it has played what it has."""
        self._ending = True

    def hush(self) -> None:
        self._queue.clear()
        self._ending, self._playing_until, self._reply = True, 0, 0

    async def run(self) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            while self._queue or self.speaking:
                await self._step()

    async def _step(self) -> None:
        ahead = max(0, self._playing_until - time.monotonic())
        self.note_played(self._reply, max(0, self._sent_seconds - ahead))
        if self._ending and not self._queue and not ahead:
            self.speaking = False
            await self.send({"type": "tts", "state": "stop"})
        elif self.held or not self._queue or ahead > (_PACKETS_AHEAD - 1) * opus.PACKET_SECONDS:
            await asyncio.sleep(_TICK)
        elif not self.speaking:
            self.speaking = True
            await self.send({"type": "tts", "state": "start"})
            await asyncio.sleep(_AFTER_STARTING)
        elif isinstance(item := self._queue.popleft(), dict):
            await self.send(item)
        else:
            packet, seconds = item
            self._playing_until = time.monotonic() + ahead + opus.PACKET_SECONDS
            self._sent_seconds += seconds
            await self.send(packet)
