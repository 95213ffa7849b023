"""Commands about API keys and signed-in devices."""

from argparse import Namespace

from hearth.cli.commands import Commands
from hearth.cli.terminal import report, table
from hearth.client.house import HouseClient


def declare(commands: Commands) -> None:
    group = commands.group("key", "Keys for the OpenAI-compatible endpoint.")
    parser = group.add("add", add, "label")
    parser.add_argument("--resident", action="append", default=[], metavar="NAME", help="default: every resident")
    parser.add_argument("--visitor", default="", metavar="NAME", help="whose it is, if not yours")
    parser.add_argument("--grant", action="append", default=[], metavar="WHAT", help="human, files, recall or tools")
    group.add("list", list_keys)
    group.add("remove", remove, "label")
    group = commands.group("device", "Browsers and phones that are signed in.")
    group.add("list", list_devices)
    group.add("remove", remove_device, "id")


def add(house: HouseClient, arguments: Namespace) -> None:
    """Print a new API key. It is never shown again."""
    new = {
        "label": arguments.label,
        "residents": arguments.resident,
        "visitor": arguments.visitor,
        "grants": arguments.grant,
    }
    key = house.ask("POST", "/keys", new)
    report(arguments.json, {"key": key}, key)


def list_keys(house: HouseClient, arguments: Namespace) -> None:
    """List the keys, and whom each reaches."""
    keys = house.ask("GET", "/keys")
    rows = [
        (
            key["label"],
            key["made"][:10],
            "everyone" if key["residents"] is None else ", ".join(key["residents"]),
            key["visitor"] or "",
            ", ".join(key["grants"]),
        )
        for key in keys
    ]
    report(arguments.json, keys, table(rows, "There are no keys yet. Make one with `hearth key add`."))


def remove(house: HouseClient, arguments: Namespace) -> None:
    """Revoke a key at once."""
    house.ask("DELETE", "/keys", label=arguments.label)
    report(arguments.json, {"removed": arguments.label}, f"The key {arguments.label} no longer works.")


def list_devices(house: HouseClient, arguments: Namespace) -> None:
    """List the devices that are signed in."""
    devices = house.ask("GET", "/devices")
    report(
        arguments.json,
        devices,
        table([(each["id"], each["signed_in"][:10], each["name"]) for each in devices], "None is."),
    )


def remove_device(house: HouseClient, arguments: Namespace) -> None:
    """Sign a device out at once."""
    house.ask("DELETE", "/devices", device=arguments.id)
    report(arguments.json, {"removed": arguments.id}, "That device is signed out.")
