"""The MCP servers that the Steward has added, and their tools."""

import asyncio
import json
import re
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.changes import read_back
from hearth.house.database import Table, new_id
from hearth.house.errors import Conflict, Invalid, NotFound, Unavailable
from hearth.house.settings import SecretsFile
from hearth.house.text import name_key, storable, tidy_name
from hearth.mind.types import ToolSpec
from hearth.models.providers import require_safe_for_key
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.residents.tools import Caller, OutsideTool, Toolbox
from hearth.runtime.assistants import Assistant

_IDLE_SECONDS, _PATIENCE = 600, 120
_LONGEST_NAME, _LONGEST_DESCRIPTION = 64, 1000


class ToolServer(Table, kw_only=True):
    __tablename__ = "tool_servers"
    id: Mapped[str] = mapped_column(primary_key=True, default_factory=new_id)
    name: Mapped[str]
    url: Mapped[str]
    command: Mapped[list[str]]
    tools: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    """As they were described when the server was added, by the names that residents know them by."""


class ServerRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    name: str
    url: str = ""
    key: str | None = Field(None, repr=False, pattern=r"^[!-~]*$")
    command: list[str] = []
    variables: dict[str, str] = Field({}, repr=False)


@dataclass
class ToolServers:
    residents: ResidentOperations
    toolbox: Toolbox
    secrets: SecretsFile
    # A session for each resident, so that what one leaves with a server is not handed to another.
    _sessions: dict[tuple[str, str], Assistant] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for server in self.all():
            self._offer(server)

    def all(self) -> list[ToolServer]:
        with self.residents.database.read() as session:
            return list(session.scalars(sa.select(ToolServer).order_by(ToolServer.name)))

    async def add(self, request: ServerRequest, by: str) -> ToolServer:
        server = ToolServer(name=tidy_name(request.name, "A tool server"), url=request.url, command=request.command)
        if bool(server.url) == bool(server.command):
            raise Invalid("Give either the server's address, or the command that starts it.")
        if odd := [name for name in request.variables if not (name.isascii() and name.isidentifier())]:
            raise Invalid(f"{odd[0]!r} cannot name a variable. Use letters, digits and _, and begin with no digit.")
        if server.url:
            require_safe_for_key(server.url, request.key)
        else:
            server.command = [_full_path_of(server.command[0]), *server.command[1:]]
        private = json.dumps({"key": request.key, "variables": request.variables})
        session = _session(server, private)
        try:
            listed = json.loads(storable(json.dumps(await session.call("tools"), ensure_ascii=False)))
        finally:
            await session.stop()
        server.tools = {_known_as(server.name, tool["name"]): tool for tool in listed}
        if not server.tools:
            raise Invalid("That server offers no tools, so it was not added.")
        if len(server.tools) < len(listed):
            raise Invalid("Two of that server's tools would have the same name here, so it was not added.")
        if self._named(server.name) or self.toolbox.all.keys() & server.tools:
            raise Conflict(f"The name {server.name} is taken. Choose another, or remove that server first.")
        self.secrets.change("tool_servers", {server.id: private})
        with self.residents.database.write() as database:
            database.add(server)
        read_back(f"The tool server {server.name}", True, server in self.all())
        self._offer(server)
        self.residents.changes.note(by, f"Added the tool server {server.name}", after={"tools": list(server.tools)})
        return server

    async def remove(self, name: str, by: str) -> None:
        if not (server := self._named(name)):
            raise NotFound(f"There is no tool server called {name!r}. See `hearth tool-server list`.")
        roster = self.residents.roster
        users = [each for each in roster.all(Standing.LIVING, Standing.RETIRED) if each.tools.keys() & server.tools]
        async with AsyncExitStack() as locks:  # all are held first, so that a refusal has changed nobody
            for resident in [await locks.enter_async_context(roster.changing(each)) for each in users]:
                resident.tools = {tool: on for tool, on in resident.tools.items() if tool not in server.tools}
                self.residents.save(resident, by)
        self.toolbox.remove(server.tools)
        with self.residents.database.write() as database:
            database.execute(sa.delete(ToolServer).filter_by(id=server.id))
        self.secrets.change("tool_servers", {server.id: None})
        await self._end_sessions(server.id)
        self.residents.changes.note(by, f"Removed the tool server {server.name}", before={"tools": list(server.tools)})

    async def forget(self, resident: Resident) -> None:
        await self._end_sessions(resident.id)

    async def close(self) -> None:
        await self._end_sessions(None)

    def _named(self, name: str) -> ToolServer | None:
        return next((each for each in self.all() if name_key(each.name) == name_key(name)), None)

    async def _end_sessions(self, of: str | None) -> None:
        await asyncio.gather(*(self._sessions.pop(key).stop() for key in list(self._sessions) if not of or of in key))

    def _offer(self, server: ToolServer) -> None:
        for name, tool in server.tools.items():
            parameters = {"properties": {}, "required": [], **tool["schema"], "type": "object"}
            spec = ToolSpec(name, " ".join(tool["description"].split())[:_LONGEST_DESCRIPTION] or name, parameters)
            self.toolbox.add([OutsideTool(spec, server.name, partial(self._use, server, tool["name"]))])

    async def _use(self, server: ToolServer, tool: str, caller: Caller, arguments: dict[str, Any]) -> str:
        key = (server.id, caller.resident.id)
        if key not in self._sessions:
            self._sessions[key] = _session(server, self.secrets.current.tool_servers.get(server.id, "{}"))
        session = self._sessions[key]
        try:
            worked, text = await session.call("use", tool, arguments)
        except Unavailable:  # its last words may quote its secrets, so the resident does not get them
            raise Unavailable(f"The tool server {server.name} did not answer. It may or may not have acted.") from None
        except asyncio.CancelledError:
            await asyncio.shield(session.stop())
            raise
        if not worked:
            raise Invalid(text)
        return str(text)


def _session(server: ToolServer, private: str) -> Assistant:
    setup = {"url": server.url, "command": server.command, "key": None, "variables": {}, **json.loads(private)}
    return Assistant(f"The tool server {server.name}", "hearth.tool_servers.session", setup, _IDLE_SECONDS, _PATIENCE)


def _known_as(server: str, tool: str) -> str:
    """Providers allow only these characters in a tool's name."""
    name = re.sub(r"[^a-zA-Z0-9_]+", "_", f"{server.lower()[:20]}_{tool}")
    return name[:_LONGEST_NAME].lstrip("_0123456789") or "tool"


def _full_path_of(program: str) -> str:
    if not (found := shutil.which(Path(program).expanduser())):
        raise Invalid(f"There is no program called {program!r}. Give its full path.")
    return str(Path(found).absolute())
