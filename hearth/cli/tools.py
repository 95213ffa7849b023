"""Commands about tools, and the MCP servers that add to them."""

import os
import shlex
import shutil
from argparse import Namespace

from hearth.cli.commands import Commands, accept_key, given_key
from hearth.cli.terminal import report, table
from hearth.client.house import HouseClient
from hearth.house.errors import Invalid


def declare(commands: Commands) -> None:
    group = commands.group("tool", "A resident's tools.")
    group.add("list", list_tools, "name")
    for word, handler in (("on", switch_on), ("off", switch_off)):
        group.add(word, handler, "name").add_argument("tools", nargs="+", metavar="TOOL")
    group = commands.group("tool-server", "MCP servers.")
    parser = group.add("add", add_server, "name")
    parser.add_argument("--url", default="", help="its Streamable HTTP address")
    parser.add_argument("--command", default="", metavar="'PROGRAM ARGUMENTS'", help="what starts it")
    parser.add_argument("--env", action="append", default=[], metavar="VARIABLE", help="pass it this variable's value")
    accept_key(parser)
    group.add("list", list_servers)
    group.add("remove", remove_server, "name")


def list_tools(house: HouseClient, arguments: Namespace) -> None:
    """List every tool, and whether a resident has it."""
    tools = house.ask("GET", "/tools", name=arguments.name)
    states = {(False, False): "off", (True, True): "on", (True, False): "on, but not with this model"}
    report(
        arguments.json,
        tools,
        table([(each["name"], states[each["on"], each["offered"]], each["description"][:70]) for each in tools]),
    )


def switch_on(house: HouseClient, arguments: Namespace) -> None:
    """Give a resident these tools."""
    _switch(house, arguments, True)


def switch_off(house: HouseClient, arguments: Namespace) -> None:
    """Take these tools from a resident."""
    _switch(house, arguments, False)


def _switch(house: HouseClient, arguments: Namespace, on: bool) -> None:
    resident = house.ask("PATCH", "/resident", {"tools": dict.fromkeys(arguments.tools, on)}, name=arguments.name)
    report(
        arguments.json,
        resident,
        f"Switched {'on' if on else 'off'} for {resident['name']}: {', '.join(arguments.tools)}.",
    )


def add_server(house: HouseClient, arguments: Namespace) -> None:
    """Add an MCP server. Its tools are off for everyone until they are switched on."""
    if unset := [name.partition("=")[0] for name in arguments.env if name not in os.environ]:
        raise Invalid(f"--env takes the name of a variable that is set, and {unset[0]} is not one.")
    try:
        command = shlex.split(arguments.command)
    except ValueError:
        raise Invalid("The command has a quotation mark that is never closed.") from None
    # The house may have another PATH and another working folder.
    command[:1] = [os.path.abspath(found) if (found := shutil.which(each)) else each for each in command[:1]]  # noqa: PTH100
    request = {"name": arguments.name, "url": arguments.url, "key": given_key(arguments), "command": command}
    tools = house.ask(
        "POST", "/tool-servers", request | {"variables": {name: os.environ[name] for name in arguments.env}}
    )
    report(
        arguments.json,
        {"tools": tools},
        f"Added, with these tools, which `hearth tool on` switches on: {', '.join(tools)}.",
    )


def list_servers(house: HouseClient, arguments: Namespace) -> None:
    """List the MCP servers."""
    servers = house.ask("GET", "/tool-servers")
    rows = [(each["name"], each["url"] or shlex.join(each["command"]), ", ".join(each["tools"])) for each in servers]
    report(arguments.json, servers, table(rows, "There are none. Add one with `hearth tool-server add`."))


def remove_server(house: HouseClient, arguments: Namespace) -> None:
    """Remove an MCP server, and its tools from everyone."""
    house.ask("DELETE", "/tool-servers", name=arguments.name)
    report(arguments.json, {"removed": arguments.name}, f"Removed {arguments.name}.")
