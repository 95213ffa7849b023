"""The assistant that holds one session with an MCP server, so that the house does not carry the SDK."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

from hearth.house.errors import Unavailable
from hearth.models.providers import is_local
from hearth.runtime.assistants import serve_calls
from hearth.runtime.commands import Command, failure

_MOST_TOOLS = 500


@dataclass
class Session:
    portal: BlockingPortal
    client: Client

    def tools(self) -> list[dict[str, Any]]:
        page = self.portal.call(self.client.list_tools)
        tools = page.tools
        while page.next_cursor and page.tools and len(tools) < _MOST_TOOLS:
            page = self.portal.call(partial(self.client.list_tools, cursor=page.next_cursor))
            tools += page.tools
        return [
            {"name": each.name, "description": each.description or "", "schema": each.input_schema} for each in tools
        ]

    def use(self, name: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        try:
            result = self.portal.call(self.client.call_tool, name, arguments)
        except MCPError as error:
            if "closed" in str(error).lower():
                raise  # this assistant ends, and the next call starts afresh
            return False, str(error)
        texts = [
            each.text if isinstance(each, TextContent) else f"[A result of type {each.type}.]"
            for each in result.content
        ]
        return not result.is_error, "\n".join(texts) or json.dumps(result.structured_content or "Done.")


@contextmanager
def _connected(server: dict[str, Any]) -> Iterator[Session]:
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        errors = stack.enter_context(tempfile.TemporaryFile("w+"))
        if url := server["url"]:
            headers = {"Authorization": f"Bearer {server['key']}"} if server["key"] else {}
            web = httpx2.AsyncClient(
                headers=headers, timeout=httpx2.Timeout(None, connect=10), trust_env=not is_local(url)
            )
            transport: Any = streamable_http_client(url, http_client=web)
        else:
            program, *arguments = Command(server["command"]).tethered()
            transport = stdio_client(
                StdioServerParameters(command=program, args=arguments, env=server["variables"]), errors
            )
        try:
            client = stack.enter_context(
                portal.wrap_async_context_manager(Client(transport, validate_tool_results=False))
            )
        except Exception:  # noqa: BLE001 - the SDK wraps every kind of failure in groups
            errors.seek(0)
            if url:
                raise Unavailable(f"No MCP server answered at {url}. Check the address and the key.") from None
            raise failure("That program did not answer as an MCP server", errors.read()) from None
        yield Session(portal, client)


if __name__ == "__main__":
    serve_calls(_connected)
