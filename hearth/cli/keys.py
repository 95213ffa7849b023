"""Commands about API keys."""

from argparse import Namespace

from hearth.cli.commands import Commands
from hearth.cli.terminal import report, table
from hearth.client.house import HouseClient


def declare(commands: Commands) -> None:
    group = commands.group("key", "Keys for the OpenAI-compatible endpoint.")
    parser = group.add("add", add, "label")
    parser.add_argument("--resident", action="append", default=[], metavar="NAME", help="default: every resident")
    group.add("list", list_keys)
    group.add("remove", remove, "label")


def add(house: HouseClient, arguments: Namespace) -> None:
    """Print a new API key. It is never shown again."""
    key = house.ask("POST", "/keys", {"label": arguments.label, "residents": arguments.resident})
    report(arguments.json, {"key": key}, key)


def list_keys(house: HouseClient, arguments: Namespace) -> None:
    """List the keys, and whom each reaches."""
    keys = house.ask("GET", "/keys")
    rows = [
        (key["label"], key["made"][:10], "everyone" if key["residents"] is None else ", ".join(key["residents"]))
        for key in keys
    ]
    report(arguments.json, keys, table(rows, "There are no keys yet. Make one with `hearth key add`."))


def remove(house: HouseClient, arguments: Namespace) -> None:
    """Revoke a key at once."""
    house.ask("DELETE", "/keys", label=arguments.label)
    report(arguments.json, {"removed": arguments.label}, f"The key {arguments.label} no longer works.")
