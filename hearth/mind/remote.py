"""Fetching an agent from somebody's own Letta server. It is only read, and its key is not kept."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from hearth.house.clock import counted
from hearth.house.errors import Invalid, Unavailable
from hearth.house.progress import Progress, Step
from hearth.mind.paging import DIALOGUE_TYPES, every_page
from hearth.mind.server import letta_client


async def fetch_agent(url: str, key: str | None, agent_id: str, file: Path, progress: Progress) -> None:
    """Writes its whole history, blocks, archival notes and tool code, laid out as an agent file is."""
    try:
        async with letta_client(url, key) as client:
            fetched = await _fetch(client, agent_id, progress)
    except (httpx.RequestError, httpx.InvalidURL):
        raise Unavailable(
            f"The Letta at {url} cannot be reached, or stopped answering. Check it, and try again."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Invalid(f"What answers at {url} is not Letta. Check the address.") from None
    file.write_text(json.dumps(fetched))


async def _fetch(client: httpx.AsyncClient, agent_id: str, progress: Progress) -> dict[str, Any]:
    async def get(path: str, params: dict[str, Any] | None = None) -> Any:
        response = await client.get(f"/v1/agents/{quote(agent_id, safe='')}{path}", params=params)
        if response.status_code in (401, 403):
            raise Invalid("That Letta refused the key. Give its API key or server password.")
        if response.status_code in (404, 422):
            raise Invalid(f"That Letta has no agent {agent_id!r}. An agent's id begins with agent-.")
        if not response.is_success:
            raise Unavailable(f"That Letta answered with an error ({response.status_code}). Try again in a while.")
        return response.json()

    async def listed(path: str, *names: str) -> list[dict[str, Any]]:
        return [{name: each.get(name) for name in names} async for each in every_page(get, path)]

    progress(Step("Fetching the history"))
    agent, messages = await get(""), []
    async for message in every_page(get, "/messages"):
        if message["message_type"] in DIALOGUE_TYPES:
            role = message["message_type"].removesuffix("_message")
            messages.append(
                {"id": message["id"], "role": role, "created_at": message["date"], "content": message["content"]}
            )
            if len(messages) % 1000 == 0:
                progress(Step(f"Fetched {counted(len(messages), 'message')}"))
    described = {
        "id": agent["id"],
        "name": agent["name"],
        # The server has already told speech from thought, so every assistant text is speech.
        "agent_type": "letta_v1_agent",
        "llm_config": {"temperature": (agent.get("llm_config") or {}).get("temperature")},
        "memory_blocks": await listed("/core-memory/blocks", "label", "value"),
        "passages": await listed("/archival-memory", "text", "created_at"),
        "messages": messages,
    }
    return {"agents": [described], "tools": await listed("/tools", "name", "source_code")}
