import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.house import free_port, until
from tests.support.model_server import Answer

SERVER = Path(__file__).parent.parent / "support/tool_server.py"


def offered(model):
    return [tool["function"]["name"] for tool in model.requests[-1].body["tools"]]


def test_a_servers_tools_are_off_until_switched_on_for_one_resident(house, model, resident, meanwhile, steward):
    other, command = house.add_resident(model), f"{sys.executable} {SERVER}"
    added = house.run(
        "tool-server", "add", "Almanac", "--command", command, "--env", "ALMANAC_WORD", ALMANAC_WORD="hunter2"
    )
    assert added.returncode == 0, added.stderr
    assert house.use_tool(model, resident, "almanac_jot", words="one")[0] is False
    assert "almanac_jot" not in offered(model)

    for name in (resident, other):
        house.run("tool", "on", name, "almanac_jot", "almanac_dawdle", "almanac_collapse")
    house.use_tool(model, resident, "almanac_jot", words="one")
    assert house.use_tool(model, resident, "almanac_jot", words="two") == (True, "one, two (hunter2, None)")
    assert house.use_tool(model, other, "almanac_jot", words="own")[1].startswith("own ")
    assert "hunter2" not in steward.get("/house/tools").text + steward.get("/house/log").text

    assert house.use_tool(model, resident, "almanac_jot")[0] is False
    assert house.use_tool(model, other, "almanac_collapse")[0] is False
    assert house.use_tool(model, other, "almanac_jot", words="afresh")[0] is True

    model.will(Answer(tools=[("almanac_dawdle", {})]))
    waiting = meanwhile(house.say, resident, "Take your time")
    until(lambda: house.history(resident)[-1].get("tool", {}).get("name") == "almanac_dawdle")
    house.ask("POST", "/stop", name=resident)
    assert waiting.result(20).state == "stopped"

    house.run("tool-server", "remove", "almanac")
    assert house.ask("GET", "/resident", name=resident)["tools"] == {}
    until(
        lambda: not any("tool_server" in " ".join(child.cmdline()) for child in house.children() if child.is_running())
    )


def test_a_server_is_reached_over_http_and_one_that_is_not_there_is_not_added(house, model, resident):
    port = free_port()
    add = ("tool-server", "add", "far", "--url", f"http://127.0.0.1:{port}/mcp")
    assert "No MCP server answered" in house.run(*add).stderr
    assert "did not answer as an MCP server" in house.run("tool-server", "add", "mute", "--command", "false").stderr
    odd = house.run("tool-server", "add", "odd", "--env", "A-B", "--command", "false", **{"A-B": "1"})
    assert "'A-B' cannot name a variable" in odd.stderr

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(
        [sys.executable, SERVER, str(port)], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as server:
        try:
            until(listening)
            assert house.run(*add).returncode == 0
            house.run("tool", "on", resident, "far_jot")
            assert house.use_tool(model, resident, "far_jot", words="tea")[1].startswith("tea")
            house.run("tool-server", "remove", "far")
        finally:
            server.kill()


def test_one_of_the_houses_own_tools_that_is_off_is_neither_offered_nor_run(house, model, resident):
    house.run("tool", "off", resident, "SAVE_NOTE")
    assert house.use_tool(model, resident, "save_note", title="a", text="b")[0] is False
    assert ("save_note" in offered(model), list(house.memory(resident).glob("notes/*"))) == (False, [])
    assert "no tool called" in house.run("tool", "on", resident, "fly").stderr
