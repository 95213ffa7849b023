"""Commands about pictures and their makers."""

from argparse import Namespace
from pathlib import Path

from hearth.cli.commands import Commands, accept_key, given, given_key
from hearth.cli.terminal import ProgressLine, report, table
from hearth.client.house import HouseClient
from hearth.house.clock import counted
from hearth.house.errors import HearthError, Invalid
from hearth.house.files import read_text
from hearth.house.progress import Step


def declare(commands: Commands) -> None:
    group = commands.group("picture", "A resident's pictures.")
    parser = group.add("make", make, "name", "prompt")
    parser.add_argument("--shape", type=str.lower, choices=("square", "wide", "tall"))
    parser.add_argument("--maker", help="default: the first on your own hardware")
    parser.add_argument("--seed", type=int)
    group.add("list", list_pictures, "name").add_argument("--limit", type=int, default=50, metavar="K")
    group.add("cancel", cancel, "name")
    group = commands.group("picture-maker", "ComfyUI, and hosted picture makers.")
    parser = group.add("add", add_maker, "name")
    parser.add_argument("--kind", help="comfyui (the default), openai, google or mistral")
    parser.add_argument("--url")
    parser.add_argument("--model", help="for ComfyUI, a checkpoint")
    parser.add_argument("--workflow", type=Path, metavar="FILE", help="from ComfyUI's Export (API)")
    parser.add_argument("--daily-cap", metavar="N")
    parser.add_argument("--patience", metavar="SECONDS", help="how long one picture may take")
    accept_key(parser)
    parser = group.add("set", change_maker, "name")
    parser.add_argument("--daily-cap", metavar="N")
    parser.add_argument("--allow", action="append", metavar="RESIDENT")
    parser.add_argument("--forbid", action="append", metavar="RESIDENT")
    group.add("list", list_makers)
    group.add("remove", remove_maker, "name")


def make(house: HouseClient, arguments: Namespace) -> None:
    """Make a picture for a resident's gallery, and print where it is. Ctrl-C cancels it."""
    number, wish = None, given(arguments, ("prompt", "shape", "maker", "seed"))
    try:
        with ProgressLine() as progress:
            for line in house.follow("POST", "/pictures", wish, name=arguments.name):
                number = line.get("number", number)
                if "step" in line:
                    progress(Step(**line["step"]))
    except KeyboardInterrupt:
        if number:
            house.ask("POST", "/pictures/cancel", name=arguments.name, number=number)
        raise
    report(arguments.json, {"file": line["outcome"]}, line["outcome"])


def list_pictures(house: HouseClient, arguments: Namespace) -> None:
    """List the newest pictures in a gallery."""
    pictures = house.ask("GET", "/pictures", name=arguments.name, limit=arguments.limit)
    rows = [(each["path"], " ".join(each.get("prompt", "").split())[:70]) for each in pictures]
    report(arguments.json, pictures, table(rows, "The gallery is empty."))


def cancel(house: HouseClient, arguments: Namespace) -> None:
    """Cancel the pictures that are being made for a resident."""
    if not (count := house.ask("POST", "/pictures/cancel", name=arguments.name)):
        raise HearthError("No picture is being made.")
    report(arguments.json, {"cancelled": count}, f"Cancelled {counted(count, 'picture')}.")


def add_maker(house: HouseClient, arguments: Namespace) -> None:
    """Add a picture maker. No resident can use a hosted one until you allow them."""
    new = given(arguments, ("name", "kind", "url", "model", "daily_cap", "patience")) | {"key": given_key(arguments)}
    outcome = house.ask(
        "POST",
        "/picture-makers",
        new | {"workflow": (read_text(arguments.workflow) or "-") if arguments.workflow else ""},
    )
    report(arguments.json, {"outcome": outcome}, outcome)


def change_maker(house: HouseClient, arguments: Namespace) -> None:
    """Change a maker's daily cap, or who may use a hosted one."""
    if not (change := given(arguments, ("daily_cap", "allow", "forbid"))):
        raise Invalid("Say what to change. See `hearth picture-maker set --help`.")
    house.ask("PATCH", "/picture-makers", change, maker=arguments.name)
    report(arguments.json, change, "Saved.")


def list_makers(house: HouseClient, arguments: Namespace) -> None:
    """List the picture makers, and who may use each."""
    makers = house.ask("GET", "/picture-makers")
    rows = [
        (each["name"], each["kind"], f"{each['daily_cap']} a day", ", ".join(each["residents"]) or "only you")
        for each in makers
    ]
    report(arguments.json, makers, table(rows, "There are none. Add one with `hearth picture-maker add`."))


def remove_maker(house: HouseClient, arguments: Namespace) -> None:
    """Remove a picture maker, with its key."""
    house.ask("DELETE", "/picture-makers", maker=arguments.name)
    report(arguments.json, {"removed": arguments.name}, f"Removed {arguments.name}.")
