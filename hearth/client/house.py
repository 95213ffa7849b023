"""Asking the running house, over its private socket."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from hearth.house.errors import HearthError, Unavailable
from hearth.house.paths import COMMAND_SOCKET, Home
from hearth.house.progress import Progress, Step
from hearth.house.text import storable


class HouseClient:
    def __init__(self, home: Home) -> None:
        self.home = home

    def ask(self, method: str, path: str, body: object = None, /, **query: object) -> Any:
        with self._request(method, path, body, query) as response:
            return json.loads(response.read())

    def lines(self, method: str, path: str, body: object = None, /, **query: object) -> Iterator[str]:
        with self._request(method, path, body, query) as response:
            yield from response.iter_lines()

    def pieces(self, path: str, /, **query: object) -> Iterator[bytes]:
        with self._request("GET", path, None, query) as response:
            yield from response.iter_bytes()

    def follow(self, method: str, path: str, body: object = None, /, **query: object) -> Iterator[dict[str, Any]]:
        for line in self.lines(method, path, body, **query):
            yield _unless_error(json.loads(line))

    def wait(self, progress: Progress, method: str, path: str, body: object = None, /, **query: object) -> str:
        """Follow a job to its end, and return what came of it."""
        for line in self.follow(method, path, body, **query):
            if "step" in line:
                progress(Step(**line["step"]))
        return str(line["outcome"])

    @contextmanager
    def _request(self, method: str, path: str, body: object, query: dict[str, object]) -> Iterator[httpx.Response]:
        absent = Unavailable(
            f"No house is running on {self.home.root}. Start it with `hearth up`, or `./run` in a checkout."
        )
        if not (sockets := self.home.own_sockets()):
            raise absent
        transport = httpx.HTTPTransport(uds=str(sockets / COMMAND_SOCKET), verify=False)  # a socket needs no TLS
        params = {name: storable(str(value)) for name, value in query.items() if value is not None}
        content = body if isinstance(body, bytes | None) else storable(json.dumps(body, ensure_ascii=False))
        try:
            with (
                httpx.Client(transport=transport, base_url="http://house", timeout=None, trust_env=False) as client,
                client.stream(
                    method, path, params=params, content=content, headers={"Content-Type": "application/json"}
                ) as response,
            ):
                if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE and b"{" not in response.read():
                    raise HearthError("That is too large to send.")
                if response.is_error:
                    _unless_error(json.loads(response.read()))
                yield response
        except httpx.ConnectError:
            raise absent from None
        except httpx.TransportError:
            kept = "Whatever it had accepted is kept. Start it again with `hearth up`."
            raise Unavailable(f"The house stopped before it had finished answering. {kept}") from None


def _unless_error(answer: dict[str, Any]) -> dict[str, Any]:
    if "error" in answer:
        raise HearthError(answer["error"]["message"])
    return answer
