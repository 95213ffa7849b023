"""The house's one door to language models."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, contextmanager, nullcontext
from dataclasses import dataclass, field

import anyio
import httpx
from httpx_sse import EventSource, ServerSentEvent

from hearth.house.clock import Clock
from hearth.house.errors import HearthError
from hearth.house.text import estimate_tokens, storable
from hearth.mind.types import MindFailed, ToolSpec
from hearth.models.connections import Connection, Connections
from hearth.models.failures import ModelFailed, ModelUnreachable, Rejected, blindness, refusal
from hearth.models.meter import Call, Meter
from hearth.models.model import Model, Tuning
from hearth.models.protocols import PROTOCOLS
from hearth.models.protocols.base import Json, Reading, messages_in
from hearth.models.protocols.pictures import TOKENS_A_PICTURE, Shown, attach

_PASSING_TROUBLE = (429, 500, 502, 503, 504, 529)
_RETRY_PAUSES = (0.5, 2.0)
_LONGEST_RETRY_AFTER = 20.0
_AWKWARD_ESCAPE = re.compile(r"\\u(0000|d[89a-f])", re.IGNORECASE)


@dataclass
class Permit:
    """Leave to call one model for one purpose, and what has come of it so far."""

    purpose: str
    model: Model
    tuning: Tuning = field(default_factory=Tuning)
    resident_id: str | None = None
    turn_id: int | None = None
    most_calls: int = 1
    key: str | None = field(default=None, repr=False)
    payer_id: str | None = None
    """The resident whose spending this is."""
    way_in: str | None = None
    occasion_id: str | None = None
    """The conversation or run that it belongs to, which may have a budget."""
    autonomous: bool = False
    pictures: list[Shown] = field(default_factory=list)
    least_messages: int = 0
    """A prompt with fewer is refused: Letta says nothing when it fails to store a step, and goes on without it."""
    messages: int = 0
    """How many the latest prompt had."""
    used: tuple[int, int] | None = None
    """Tokens in and out of the latest call, once it has been metered."""
    calls: int = 0
    reading: Reading = field(default_factory=Reading)
    failure: HearthError | None = None
    in_flight: list[anyio.CancelScope] = field(default_factory=list)


class Gateway:
    def __init__(self, connections: Connections, meter: Meter, clock: Clock) -> None:
        self._connections = connections
        self._meter = meter
        self._clock = clock
        self._permits: dict[str, Permit] = {}
        self.guards: list[Callable[[Permit], None]] = []
        """Each is asked before every call, and stops it by raising."""
        self.keeper: Callable[[Permit, int], AbstractAsyncContextManager[None]] = lambda *_: nullcontext()
        """It stands around each call and is told about how many tokens go in. It too stops a call by raising."""
        self.last_prompts: dict[str, bytes] = {}
        """What each resident's model was last sent. It is kept in memory only."""

    @contextmanager
    def admit(self, token: str, permit: Permit) -> Iterator[None]:
        """The token works only inside this block. Leaving it hangs up on the model."""
        self._permits[token] = permit
        try:
            yield
        finally:
            del self._permits[token]
            for call in permit.in_flight:
                call.cancel()

    def permit_for(self, token: str) -> Permit | None:
        return self._permits.get(token)

    async def ask(self, permit: Permit, instructions: str, text: str, tool: ToolSpec | None = None) -> str:
        """Put one question of the house's own to a model."""
        async for _ in self.call(permit, PROTOCOLS[permit.model.dialect].question(instructions, text, tool)):
            pass
        return storable("".join(permit.reading.pieces))

    async def call(self, permit: Permit, body: Json) -> AsyncGenerator[ServerSentEvent]:
        """Send a request in the model's own protocol, and pass on the events of its answer."""
        model, protocol = permit.model, PROTOCOLS[permit.model.dialect]
        if permit.calls >= permit.most_calls:
            raise ModelFailed(f"{model.as_subject} was stopped after {permit.calls} steps without an end.")
        permit.messages = len(messages_in(body, model.dialect))
        if permit.messages < permit.least_messages:
            raise MindFailed("Letta lost part of the conversation.")
        for guard in self.guards:
            guard(permit)
        permit.calls += 1
        reading = permit.reading = Reading()
        permit.used = None
        protocol.tune(body, model, permit.tuning)
        prompt = json.dumps(body, ensure_ascii=False)
        prompt_tokens = estimate_tokens(prompt) + TOKENS_A_PICTURE * len(permit.pictures)
        if permit.resident_id:
            self.last_prompts[permit.resident_id] = prompt.encode()
        if permit.pictures:
            attach(body, model.dialect, permit.pictures)
            prompt = json.dumps(body, ensure_ascii=False)
        async with self.keeper(permit, prompt_tokens):
            connection = await self._connections.to(model, permit.key)
            response = await self._open(connection, protocol.path(model), prompt.encode(), bool(permit.pictures))
            try:
                async with aclosing(response):
                    async for event in _events(connection, response):
                        yield _read(event, connection, reading)
                if reading.blocked:
                    raise Rejected(f"The provider of “{model.name}” cut off the reply ({reading.blocked}).")
                if not reading.finished:
                    raise ModelUnreachable(f"{model.as_subject} broke off in the middle of its reply.")
            finally:
                usage = self._usage(permit, reading, prompt_tokens)
                permit.used = (usage.input_tokens, usage.output_tokens)
                self._meter.add(usage, model, permit.payer_id, permit.way_in or permit.purpose)

    async def _open(self, connection: Connection, path: str, prompt: bytes, with_pictures: bool) -> httpx.Response:
        headers = {**connection.headers, "Content-Type": "application/json", "Accept": "text/event-stream"}
        request = connection.client.build_request(
            "POST", connection.base_url + path, content=prompt, headers=headers, timeout=connection.timeout
        )
        pauses = iter(_RETRY_PAUSES)
        while True:
            with reaching(connection.model):
                response = await connection.client.send(request, stream=True)
                if response.is_success:
                    return response
                async with aclosing(response):
                    await response.aread()
            if with_pictures and (blind := blindness(connection.model, response.text)):
                raise blind
            pause, asked = next(pauses, None), response.headers.get("retry-after", "")
            wait = float(asked) if asked.isdecimal() else pause or 0
            if pause is None or wait > _LONGEST_RETRY_AFTER or response.status_code not in _PASSING_TROUBLE:
                raise refusal(connection.model, response.status_code, response.text, connection.key)
            await asyncio.sleep(wait)

    def _usage(self, permit: Permit, reading: Reading, prompt_tokens: int) -> Call:
        return Call(
            time=self._clock(),
            resident_id=permit.resident_id,
            turn_id=permit.turn_id,
            purpose=permit.purpose,
            model=permit.model.name,
            answered_by=reading.answered_by,
            input_tokens=reading.input_tokens or prompt_tokens,
            output_tokens=reading.output_tokens or estimate_tokens("".join(reading.pieces)),
            estimated=not (reading.input_tokens and reading.output_tokens),
            finished=reading.finished,
            cut_short=reading.cut_short,
        )


async def _events(connection: Connection, response: httpx.Response) -> AsyncIterator[ServerSentEvent]:
    if "text/event-stream" not in response.headers.get("content-type", ""):
        raise ModelFailed(f"What answers at {connection.model.url} did not stream a reply. Check the address.")
    with reaching(connection.model):
        async for event in EventSource(response).aiter_sse():
            if event.data:
                yield event


def _read(event: ServerSentEvent, connection: Connection, reading: Reading) -> ServerSentEvent:
    if event.data == "[DONE]":
        reading.finished = True
        return event
    try:
        content = event.json()
        if _AWKWARD_ESCAPE.search(event.data):  # Letta loses the whole turn to a NUL or half a surrogate pair
            content = _storable_throughout(content)
            event = ServerSentEvent(event.event, json.dumps(content))
        error = content.get("error") or (content.get("response") or {}).get("error")
        if error or content.get("type") == "error":
            raise refusal(connection.model, None, json.dumps(error or content), connection.key)
        PROTOCOLS[connection.model.dialect].read(content, reading)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelFailed(f"{connection.model.as_subject} sent something that is not its protocol.") from None
    return event


def _storable_throughout(value: object) -> object:
    if isinstance(value, dict):
        return {key: _storable_throughout(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_storable_throughout(each) for each in value]
    return storable(value) if isinstance(value, str) else value


@contextmanager
def reaching(model: Model) -> Iterator[None]:
    about = model.as_subject
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        advice = "Check that its server is running." if model.local else "Check the network."
        if "CERTIFICATE" in str(error):
            advice = "Its certificate is not trusted."
        raise ModelUnreachable(f"{about} cannot be reached at {model.url}. {advice}") from None
    except httpx.TimeoutException:
        raise ModelUnreachable(f"{about} went silent for too long.") from None
    except httpx.RequestError:
        raise ModelUnreachable(f"{about} broke off in the middle of its reply.") from None
