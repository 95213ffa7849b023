"""Commands about residents."""

from argparse import Namespace

from hearth.cli import care
from hearth.cli.commands import Commands, accept_edit, accept_sharing, given
from hearth.cli.terminal import ProgressLine, report, table, text_or_input, typed_confirmation
from hearth.client.house import HouseClient
from hearth.house.errors import Invalid

_SETTINGS = ("model", "temperature", "effort", "reply_tokens", "summary_model", "colour", "on", "off", "share_others")


def declare(commands: Commands) -> None:
    group = commands.group("resident", "The companions who live here.")
    parser = group.add("add", add, "name")
    parser.add_argument("--model", required=True, metavar="M")
    parser.add_argument("--persona", default="", metavar="TEXT", help="who they are")
    parser.add_argument("--human", default="", metavar="TEXT", help="what they know of you")
    group.add("list", list_residents).add_argument("--retired", action="store_true", help="list the retired instead")
    group.add("show", show, "name")
    parser = group.add("set", adjust, "name")
    parser.add_argument("--model", metavar="M")
    parser.add_argument("--temperature", metavar="T", help="0 to 2, or default")
    parser.add_argument("--effort", metavar="E", help="reasoning effort: none, low, medium, high or default")
    parser.add_argument("--reply-tokens", metavar="N", help="the longest reply, or default")
    parser.add_argument("--summary-model", metavar="M", help="the model that summarises, or default for their own")
    parser.add_argument("--colour", metavar="C")
    accept_sharing(parser)
    parser.add_argument("--on", action="append", metavar="FEATURE")
    parser.add_argument("--off", action="append", metavar="FEATURE")
    accept_edit(group.add("block", write_block, "name", "label", "text"))
    care.declare_for_residents(group)
    group.add("summarising", set_summarising, "name", "text")
    group.add("rebuild", rebuild, "name")
    group.add("remove", remove, "name").add_argument("--confirm", metavar="NAME")


def add(house: HouseClient, arguments: Namespace) -> None:
    """Make a new resident."""
    blocks = {"persona": text_or_input(arguments.persona), "human": text_or_input(arguments.human)}
    resident = house.ask("POST", "/residents", {"name": arguments.name, "model": arguments.model, "blocks": blocks})
    report(arguments.json, resident, f"{resident['name']} has moved in.")


def list_residents(house: HouseClient, arguments: Namespace) -> None:
    """List the residents."""
    residents = house.ask("GET", "/residents", retired=arguments.retired)
    rows = [
        (each["name"], each["model"], ", ".join(name for name, on in each["features"].items() if on))
        for each in residents
    ]
    report(arguments.json, residents, table(rows, "Nobody lives here yet. Add someone with `hearth resident add`."))


def show(house: HouseClient, arguments: Namespace) -> None:
    """Show a resident's settings and core memory."""
    resident = house.ask("GET", "/resident", name=arguments.name)
    names = ("name", "model", "temperature", "effort", "reply_tokens", "summary_model", "colour", "rooms")
    settings = table([(name, "default" if resident[name] is None else resident[name]) for name in names])
    blocks = (f"[{label}]\n{text}" for label, text in resident["blocks"].items())
    report(arguments.json, resident, "\n\n".join([settings, *blocks]))


def adjust(house: HouseClient, arguments: Namespace) -> None:
    """Change a resident's model, settings or features."""
    changes = given(arguments, _SETTINGS)
    if not changes:
        raise Invalid("Say what to change. See `hearth resident set --help`.")
    if "hands" in map(str.lower, arguments.on or ()):  # switching on does this too, but shows no progress
        with ProgressLine() as progress:
            house.wait(progress, "POST", "/hands/test")
    resident = house.ask("PATCH", "/resident", changes, name=arguments.name)
    report(arguments.json, resident, f"{resident['name']}’s settings are saved.")


def write_block(house: HouseClient, arguments: Namespace) -> None:
    """Rewrite a core block: persona, human, state or focus. With - as TEXT, read standard input."""
    label = arguments.label.lower()
    options = {"name": arguments.name, "label": label, "version": arguments.if_version, "dry_run": arguments.diff}
    diff = house.ask("PUT", "/resident/block", {"text": text_or_input(arguments.text)}, **options)
    report(
        arguments.json,
        {"saved": None if arguments.diff else label, "diff": diff},
        diff if arguments.diff else f"The {label} block is saved.",
    )


def set_summarising(house: HouseClient, arguments: Namespace) -> None:
    """Give the instructions for summaries. Empty TEXT brings back the house's own; - reads standard input."""
    house.ask("PUT", "/resident/summarising", {"text": text_or_input(arguments.text)}, name=arguments.name)
    report(arguments.json, {"saved": "summarising"}, "The instructions are saved.")


def rebuild(house: HouseClient, arguments: Namespace) -> None:
    """Build a resident's mind afresh from the record and their Memory."""
    house.ask("POST", "/resident/rebuild", name=arguments.name)
    report(arguments.json, {"rebuilt": arguments.name}, f"{arguments.name}’s mind is rebuilt.")


def remove(house: HouseClient, arguments: Namespace) -> None:
    """Remove a resident for good, with their whole record and their rooms."""
    name = house.ask("GET", "/resident/name", name=arguments.name)
    typed = typed_confirmation(
        arguments.confirm, name, f"{name}’s whole record, Memory, rooms and restore points will be erased for good."
    )
    house.ask("DELETE", "/resident", name=name, confirm=typed)
    report(arguments.json, {"removed": name}, f"{name} has been removed.")
