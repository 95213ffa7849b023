"""Commands about the model that searches by meaning."""

from argparse import Namespace

from hearth.cli.commands import Commands, accept_key, given_key
from hearth.cli.terminal import report, table, wait_for
from hearth.client.house import HouseClient
from hearth.house.errors import Invalid


def declare(commands: Commands) -> None:
    group = commands.group("embeddings", "The model that searches by meaning.")
    group.add("show", show)
    parser = group.add("set", choose)
    parser.add_argument("--builtin", action="store_true", help="the small model inside the house")
    parser.add_argument("--model", metavar="ID", default="")
    parser.add_argument("--url", action="append", default=[], help="a server; repeat it for fallbacks, in order")
    parser.add_argument("--allow-hosted", action="store_true", help="allow servers outside your own network")
    accept_key(parser)


def show(house: HouseClient, arguments: Namespace) -> None:
    """Show the embedding model, and how far each resident is indexed with it."""
    state = house.ask("GET", "/embeddings")
    rows = [(each["name"], f"{each['embedded']:,} of {each['passages']:,} passages") for each in state["residents"]]
    report(arguments.json, state, f"{state['model']} ({', '.join(state['servers']) or 'built in'})\n{table(rows)}")


def choose(house: HouseClient, arguments: Namespace) -> None:
    """Test an embedding model and use it. Everything is indexed again in the background."""
    if arguments.builtin == bool(arguments.url or arguments.model):
        raise Invalid("Give either --builtin, or --model and --url.")
    choice = {"model": arguments.model, "servers": " ".join(arguments.url), "allow_hosted": arguments.allow_hosted}
    wait_for(arguments.json, house, "PUT", "/embeddings", {**choice, "key": given_key(arguments)})
