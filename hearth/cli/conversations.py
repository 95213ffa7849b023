"""Commands about side conversations."""

from argparse import Namespace

from hearth.cli.commands import Commands
from hearth.cli.terminal import minute, report, table, typed_confirmation
from hearth.client.house import HouseClient
from hearth.house.clock import counted


def declare(commands: Commands) -> None:
    group = commands.group("conversation", "Side conversations, which share a resident's memory.")
    group.add("list", list_conversations, "name")
    group.add("add", add, "name", "title")
    group.add("rename", rename, "name", "title", "new_title")
    parser = group.add("move", move, "name", "title")
    parser.add_argument("--to", required=True, metavar="OTHER")
    parser.add_argument("--confirm", metavar="NAME")


def list_conversations(house: HouseClient, arguments: Namespace) -> None:
    """List a resident's conversations."""
    found = house.ask("GET", "/conversations", name=arguments.name)
    report(
        arguments.json,
        found,
        table([(each["title"], each["kind"], minute(each["last"]), each["id"]) for each in found]),
    )


def add(house: HouseClient, arguments: Namespace) -> None:
    """Begin a side conversation."""
    begun = house.ask("POST", "/conversations", {"title": arguments.title}, name=arguments.name)
    report(arguments.json, begun, f"{begun['title']} has begun. Talk in it with `hearth say --conversation`.")


def rename(house: HouseClient, arguments: Namespace) -> None:
    """Give a side conversation another title."""
    house.ask(
        "PUT", "/conversations", {"title": arguments.new_title}, name=arguments.name, conversation=arguments.title
    )
    report(arguments.json, {"title": arguments.new_title}, "Renamed.")


def move(house: HouseClient, arguments: Namespace) -> None:
    """Move an imported conversation, given by title or id, to another resident."""
    name = house.ask("GET", "/resident/name", name=arguments.name)
    typed = typed_confirmation(arguments.confirm, name, f"{name} will forget this conversation.")
    count = house.ask(
        "POST", "/conversations/move", name=name, conversation=arguments.title, to=arguments.to, confirm=typed
    )
    report(arguments.json, {"moved": count}, f"{counted(count, 'message')} moved to {arguments.to}.")
