"""An MCP server made with the official SDK: on standard input, or on the port that is given."""

import os
import sys
import time

from mcp.server import MCPServer

server, jotted = MCPServer("almanac"), []


@server.tool()
def jot(words: str) -> str:
    """Keep some words, and list all that are kept."""
    jotted.append(words)
    return f"{', '.join(jotted)} ({os.environ.get('ALMANAC_WORD')}, {os.environ.get('HEARTH_HOME')})"


@server.tool()
def dawdle() -> str:
    """Take a long time."""
    time.sleep(100)
    return "At last."


@server.tool()
def collapse() -> str:
    """End the server."""
    os._exit(1)


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
