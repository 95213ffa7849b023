"""A scripted language model that speaks each provider's streaming protocol, on loopback."""

import json
import re
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support import dialects


@dataclass
class Answer:
    """`text` may be a list of pieces. An Event among them holds the stream until it is set."""

    text: str | list = ""
    thought: str = ""
    tools: list[tuple[str, dict | str]] = field(default_factory=list)
    cut_short: bool = False
    breaks_off: bool = False
    status: int = 200
    error: object = None
    input_tokens: int | None = 50


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    raw: bytes
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def messages(self):
        return [(message["role"], _words(message.get("content"))) for message in self.body["messages"]]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def said(self):
        """The newest thing that a person said, without the house's line above it."""
        return [text for role, text in self.messages if role == "user"][-1].split("]\n")[-1]

    @property
    def dialogue(self):
        return [
            re.sub(r"^(<recalled>.*?</recalled>\n)?(\[[^]]*\]\n)+", "", text, flags=re.DOTALL)
            if role == "user"
            else text
            for role, text in self.messages[1:]
        ]

    @property
    def recalled(self):
        """What the house offered along with the newest message."""
        found = re.match(r"<recalled>\n(.*?)\n</recalled>", self.messages[-1][1], re.DOTALL)
        return found[1].splitlines() if found else []

    @property
    def is_summary(self):
        return b"<summary_so_far>" in self.raw


def _words(content):
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content


def echo(request):
    if request.is_summary:
        return Answer("A summary of what came before.")
    return Answer(f"You said: {request.said}" if "/chat/" in request.path else "Hello.")


class ModelServer(ThreadingHTTPServer):
    """Gives the answers in `script` in order, and after that whatever `rule` returns."""

    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = deque()
        self.rule = echo
        self.requests = []
        self.pages = {"/v1/models": {"data": [{"id": "scripted", "context_length": 32768}]}}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.missing_status = 404
        self.closed = False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def will(self, *answers):
        self.script.extend(Answer(answer) if isinstance(answer, str | list) else answer for answer in answers)

    def close(self):
        self.closed = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A caller that hangs up is part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        address = urlsplit(self.path)
        page = self.server.pages.get(address.path)
        page = page(parse_qs(address.query)) if callable(page) else page
        self._send_json(200 if page else self.server.missing_status, page or {"error": "no such page"})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(
            self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(raw), raw
        )
        self.server.requests.append(request)
        answer = self.server.script.popleft() if self.server.script else self.server.rule(request)
        if answer.status != 200:
            self._send_json(answer.status, answer.error or {"error": {"message": "scripted failure"}})
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialects.for_path(self.path)(answer):
            if isinstance(event, threading.Event):
                if not self._wait(event):
                    request.hung_up.set()
                    return
            elif isinstance(event, float):
                time.sleep(event)
            else:
                name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
                self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def _wait(self, event):
        while not event.wait(0.01):
            if self.server.closed or select.select([self.connection], [], [], 0)[0]:
                return False
        return True

    def _send_json(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
