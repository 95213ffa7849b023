"""One connection of a robot, from its hello until it idles: a call like any other, in the robot's own terms."""

import json
import time
from contextlib import suppress
from typing import Any

import anyio
from starlette.websockets import WebSocket, WebSocketDisconnect

from hearth.house.database import new_id
from hearth.house.errors import HearthError
from hearth.house.text import brief
from hearth.robot import opus
from hearth.robot.body import Body
from hearth.robot.mouthpiece import Mouthpiece
from hearth.voice.call import Call
from hearth.voice.sound import RATE

IDLE_AFTER, _SIGN_OF_LIFE_EVERY = 60, 20
Json = dict[str, Any]


class Waking:
    def __init__(self, socket: WebSocket, call: Call) -> None:
        self._socket, self._call, self._session = socket, call, new_id()
        self.body, self._mouth = Body(self._send), Mouthpiece(self._send, call.note_played)
        self._decoder = opus.Decoder(RATE)
        self._mode: str | None = None
        """How it is listening, if it is."""
        self._idle_since: float | None = time.monotonic()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            for work in (self._relay, self._mouth.run):
                tasks.start_soon(work)
            tasks.start_soon(self._keep_watch, tasks.cancel_scope)
            while (message := await self._socket.receive())["type"] != "websocket.disconnect":
                if message.get("bytes") is not None:
                    self._hear(message["bytes"])
                    continue
                with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):  # not its protocol
                    if await self._heed(json.loads(message["text"])):
                        tasks.start_soon(self._learn_body)
            tasks.cancel_scope.cancel()

    def _hear(self, packet: bytes) -> None:
        """What comes before it says that it listens is the wake word. Only in real time does it listen as it speaks."""
        if self._mode == "realtime" or (self._mode and not self._mouth.speaking):
            self._call.hear(self._decoder.samples(packet))

    async def _heed(self, message: Json) -> bool:
        """Returns whether it has just said that it has tools."""
        match message["type"], message.get("state"):
            case "hello", _:
                audio = {"format": "opus", "sample_rate": opus.SPEAKING_RATE, "channels": 1, "frame_duration": 60}
                await self._send({"type": "hello", "transport": "websocket", "audio_params": audio})
                return bool(message.get("features", {}).get("mcp"))
            case "listen", "start":
                self._mode = message.get("mode", "auto")
                self._call.hands_free = self._mode != "manual"
                if self._mode == "manual":
                    self._call.hold()
            case "listen", "stop" if self._mode:
                self._mode = None
                self._call.release()
            case "abort", _:
                self._mouth.hush()
                await self._call.interrupt()
            case "mcp", _:
                self.body.hear(message["payload"])
        return False

    async def _relay(self) -> None:
        async for message in self._call.messages(0):
            match message["type"]:
                case "heard":
                    await self._send({"type": "stt", "text": message["text"]})
                case "speech":
                    await self._mouth.add(message)
                case "hold" | "resume":
                    self._mouth.held = message["type"] == "hold"
                case "hush":
                    self._mouth.hush()
                case "trouble":
                    await self._send(
                        {"type": "alert", "status": "Trouble", "message": brief(message["text"], 200), "emotion": "sad"}
                    )
                case "state":
                    self._idle_since = time.monotonic() if message["state"] == "listening" else None
                    if self._idle_since:
                        self._mouth.finish()

    async def _learn_body(self) -> None:
        with suppress(HearthError, LookupError, TypeError):  # it can still talk
            await self.body.learn()

    async def _keep_watch(self, scope: anyio.CancelScope) -> None:
        """It gives up on a server that is silent for two minutes, and should not listen to an empty room for ever."""
        while not self._idle_since or time.monotonic() - self._idle_since < IDLE_AFTER:
            await anyio.sleep(_SIGN_OF_LIFE_EVERY)
            if not self._idle_since and not self._mouth.speaking:
                await self._send({"type": "llm", "emotion": "neutral"})
        scope.cancel()

    async def _send(self, message: Json | bytes) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the receiving side sees that it has gone
            if isinstance(message, bytes):
                await self._socket.send_bytes(message)
            else:
                await self._socket.send_json({"session_id": self._session, **message})
