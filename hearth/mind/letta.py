"""Building, running and discarding Letta agents."""

import asyncio
import json
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import anyio
import httpx
from httpx_sse import EventSource

from hearth.house.checks import Finding
from hearth.house.errors import HearthError, Invalid
from hearth.house.progress import Progress
from hearth.mind.agent_file import agent_file
from hearth.mind.paging import DIALOGUE_TYPES, every_page
from hearth.mind.server import LettaServer
from hearth.mind.stream import read_stream
from hearth.mind.types import Agent, AgentPlan, MindEvent, MindFailed, ToolResult, ToolSpec
from hearth.runtime.programs import LETTA_VERSION

_PAGE = 100
_RETRY_SECONDS = 2
_LONGEST_SILENCE = 3600.0  # the gateway gives up on a silent model well before this


class Mind:
    def __init__(self, server: LettaServer, client: httpx.AsyncClient, house_id: str, gateway_url: str) -> None:
        self._server = server
        self._client = client
        self._gateway_url = gateway_url
        self._label = f"hearth-{house_id}"
        self._opened = False
        self._tried = asyncio.Event()

    @property
    def generation(self) -> int:
        return self._server.generation

    async def open(self, progress: Progress) -> None:
        """Start Letta, make sure of its version, and clear away the agents of this home's last run."""
        try:
            await self._open(progress)
            self._opened = True
        finally:
            self._tried.set()

    async def keep_trying(self) -> None:
        while not self._opened:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(HearthError):
                await self.open(lambda _: None)

    async def _open(self, progress: Progress) -> None:
        await self._server.start(progress)
        await self._require_pinned_version()
        while agents := await self._call("GET", "/v1/agents/", params={"tags": self._label, "limit": _PAGE}):
            for agent in agents:
                await self._delete_agent(agent["id"])
        for provider in [each async for each in every_page(partial(self._call, "GET"), "/v1/providers/")]:
            if provider["name"].startswith(self._label):
                await self._call("DELETE", f"/v1/providers/{provider['id']}")

    async def close(self) -> None:
        await self._client.aclose()
        await self._server.stop()

    async def is_ready(self) -> bool:
        return all(finding.ok for finding in await self.check())

    async def check(self) -> list[Finding]:
        findings = self._server.findings()
        if not self._server.ready:
            return findings
        try:
            await self._require_pinned_version()
        except HearthError as error:
            remedy = "The house will restart it." if findings else "Check that it runs, and [mind] in hearth.toml."
            return [*findings, Finding("mind", False, str(error), remedy)]
        opened = self._opened
        return [*findings, Finding("mind", opened, f"Letta {LETTA_VERSION}." if opened else "Starting.")]

    async def build(self, plan: AgentPlan) -> Agent:
        await self._tried.wait()
        if not self._opened:
            raise MindFailed("Letta, which runs the residents' minds, is not up yet. The house keeps trying.")
        await self._server.wait_until_ready()
        await self._require_pinned_version()
        with anyio.CancelScope(shield=True):  # stopping halfway would leave an agent that nobody knows of
            agent = await self._import(plan)
        return agent  # noqa: RET504 - a return inside the scope reads as if it could be skipped

    async def _import(self, plan: AgentPlan) -> Agent:
        token, provider_name = secrets.token_urlsafe(32), f"{self._label}-{secrets.token_hex(6)}"
        # Letta finds a key by the provider's name alone, so this one type serves every dialect.
        provider = {"name": provider_name, "provider_type": "openai", "api_key": token}
        provider = await self._call("POST", "/v1/providers/", json={**provider, "base_url": f"{self._gateway_url}/v1"})
        file = agent_file(plan, self._gateway_url, provider_name, [self._label])
        upload = {"file": ("resident.af", json.dumps(file), "application/json")}
        imported = await self._call("POST", "/v1/agents/import", files=upload, data={"append_copy_suffix": "false"})
        agent = Agent(imported["agent_ids"][0], provider["id"], token)
        if await self.messages_in_view(agent) != len(file["agents"][0]["messages"]) - 1:
            await self.discard(agent)
            raise MindFailed("Letta did not keep every message that it was given.")
        return agent

    async def messages_in_view(self, agent: Agent) -> int | None:
        """None if Letta no longer has the agent."""
        state = await self._call("GET", f"/v1/agents/{agent.id}", params={"include": "agent.tags"}, may_be_gone=True)
        return len(state["message_ids"]) - 1 if state else None

    async def contents(self, agent: Agent) -> tuple[list[str], list[str]]:
        """The text of each block, and of each message of dialogue, as Letta has stored them."""
        get, path = partial(self._call, "GET"), f"/v1/agents/{agent.id}"
        blocks = [block["value"] async for block in every_page(get, f"{path}/core-memory/blocks")]
        messages = every_page(get, f"{path}/messages")
        return blocks, [each["content"] async for each in messages if each["message_type"] in DIALOGUE_TYPES]

    async def discard(self, agent: Agent) -> None:
        await self._server.wait_until_ready()
        await self._delete_agent(agent.id)
        await self._call("DELETE", f"/v1/providers/{agent.provider_id}", may_be_gone=True)

    async def _delete_agent(self, agent_id: str) -> None:
        """Letta keeps the blocks of a deleted agent, and they can be found only through it, so they go first."""
        for block in await self._call("GET", f"/v1/agents/{agent_id}/core-memory/blocks", may_be_gone=True) or ():
            await self._call("DELETE", f"/v1/blocks/{block['id']}", may_be_gone=True)
        await self._call("DELETE", f"/v1/agents/{agent_id}", may_be_gone=True)

    async def step(
        self, agent: Agent, given: str | Sequence[ToolResult], tools: Sequence[ToolSpec]
    ) -> AsyncGenerator[MindEvent]:
        """Give the agent a message, or the results that it waits for, and follow it until it pauses or finishes."""
        request = {
            "messages": [{"role": "user", "content": given} if isinstance(given, str) else _returns(given)],
            "client_tools": [asdict(tool) for tool in tools],
            "stream_tokens": True,
            "include_pings": False,
            "max_steps": 100,  # the gateway ends a runaway turn long before this
        }
        path = f"/v1/agents/{agent.id}/messages/stream"
        with _reaching_letta():
            async with self._client.stream("POST", path, json=request, timeout=_LONGEST_SILENCE) as response:
                _require_success(response)
                async for event in read_stream(_chunks(response), {tool.name for tool in tools}):
                    yield event

    async def _require_pinned_version(self) -> None:
        health = await self._call("GET", "/v1/health/", timeout=5)
        version = health.get("version") if isinstance(health, dict) else None
        if version != LETTA_VERSION:
            raise Invalid(f"That Letta is version {version}, and the house works only with {LETTA_VERSION}.")

    async def _call(self, method: str, path: str, may_be_gone: bool = False, **options: Any) -> Any:
        with _reaching_letta():
            response = await self._client.request(method, path, **options)
        if may_be_gone and response.status_code == httpx.codes.NOT_FOUND:
            return None
        _require_success(response)
        try:
            return response.json()
        except ValueError:
            raise MindFailed(f"What answers at {self._client.base_url} is not Letta.") from None


def _returns(results: Sequence[ToolResult]) -> dict[str, Any]:
    approvals = [
        {
            "type": "tool",
            "tool_call_id": result.call.id,
            "tool_return": result.text,
            "status": "success" if result.ok else "error",
        }
        for result in results
    ]
    return {"type": "approval", "approvals": approvals}


async def _chunks(response: httpx.Response) -> AsyncIterator[dict[str, Any]]:
    async for event in EventSource(response).aiter_sse():
        if event.data.startswith("{"):
            yield event.json()


def _require_success(response: httpx.Response) -> None:
    if response.status_code == httpx.codes.UNAUTHORIZED:
        raise Invalid("Letta refused the password. Put the right one under [mind] in secrets.toml.")
    if not response.is_success:
        raise MindFailed(f"Letta answered with an error ({response.status_code}).")


@contextmanager
def _reaching_letta() -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError:
        raise MindFailed("Letta, which runs the residents' minds, cannot be reached.") from None
    except httpx.TransportError:
        raise MindFailed("Letta, which runs the residents' minds, stopped answering.") from None
