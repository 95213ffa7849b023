"""A Stack-chan as its factory firmware behaves, with real Opus in both directions."""

import json
import threading
import time
from contextlib import ExitStack, suppress

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from hearth.robot import opus
from hearth.voice.sound import RATE
from tests.support.house import until
from tests.support.speech import silence, speech

TOOLS = ["self.camera.take_photo", "self.robot.set_head_angles", "self.reboot", "self.robot.set_led_color"]


class Robot:
    def __init__(self, link, device, client="a-uuid"):
        self.device, self._headers = device, {"Device-Id": device, "Client-Id": client}
        self.configured = httpx.post(link, json={"application": {}}, headers=self._headers, trust_env=False)
        self.messages, self.packets, self.calls, self.dropped = [], [], [], 0
        self.speaking, self.closed = False, threading.Event()

    def __enter__(self):
        given, self._stack = self.configured.json()["websocket"], ExitStack()
        headers = self._headers | {"Authorization": f"Bearer {given['token']}", "Protocol-Version": "1"}
        self._socket = self._stack.enter_context(connect(given["url"], additional_headers=headers, proxy=None))
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(
            type="hello",
            version=1,
            features={"mcp": True},
            transport="websocket",
            audio_params={"format": "opus", "sample_rate": RATE},
        )
        self.hello = self.waits_for(type="hello")
        return self

    def __exit__(self, *_):
        self._stack.close()

    def send(self, **message):
        self._socket.send(json.dumps(message))

    def says(self, text, pause=1.6):
        for packet in opus.encode(silence(0.2) + speech(text) + silence(pause), RATE, RATE):
            self._socket.send(packet)

    def waits_for(self, **fields):
        return until(lambda: next((each for each in self.messages if fields.items() <= each.items()), None), 120)

    def heard(self):
        decoder = opus.Decoder(RATE)
        return b"".join(decoder.samples(packet) for _, packet in self.packets)

    def _listen(self):
        with suppress(ConnectionClosed):
            for received in self._socket:
                if isinstance(received, bytes):
                    self.dropped += not self.speaking
                    self.packets.append((time.monotonic(), received))
                    continue
                message = json.loads(received)
                if message["type"] == "tts" and message["state"] in ("start", "stop"):
                    self.speaking = message["state"] == "start"
                if message["type"] == "mcp":
                    self._answer(message["payload"])
                self.messages.append(message)
        self.closed.set()

    def _answer(self, request):
        result = {}
        if request["method"] == "tools/list":
            later = request["params"]["cursor"]
            result = {"tools": [{"name": each} for each in (TOOLS[2:] if later else TOOLS[:2])]} | (
                {} if later else {"nextCursor": TOOLS[2]}
            )
        if request["method"] == "tools/call":
            self.calls.append((request["params"]["name"], request["params"]["arguments"]))
        self.send(type="mcp", payload={"jsonrpc": "2.0", "id": request["id"], "result": result})
