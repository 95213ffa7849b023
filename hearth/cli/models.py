"""Commands about models."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hearth.cli.commands import Commands, accept_key, given_key
from hearth.cli.terminal import report, table, wait_for
from hearth.client.house import HouseClient
from hearth.house.errors import Invalid
from hearth.models.providers import PROVIDERS, find_provider


def declare(commands: Commands) -> None:
    group = commands.group("model", "Language models.")
    parser = group.add("add", add, "name")
    _accept_server(parser)
    parser.add_argument("--model", metavar="ID", help="the server's name for the model")
    parser.add_argument("--context", metavar="N", type=int, help="its window in tokens, if the server does not tell")
    sources = "recommended, trial, a Hugging Face repository such as owner/name:Q4_K_M, or a GGUF file"
    parser.add_argument("--builtin", metavar="SOURCE", help=f"a model that the house serves itself: {sources}")
    group.add("list", list_models)
    _accept_server(group.add("offers", offers))
    accept_key(group.add("key", replace_key, "name"))
    parser = group.add("price", price, "name")
    for flag in ("--input", "--output"):
        parser.add_argument(flag, required=True, metavar="N", help="for a million tokens, or none")
    group.add("remove", remove, "name")


def _accept_server(parser: ArgumentParser) -> None:
    parser.add_argument("--provider", metavar="P", help=", ".join(PROVIDERS))
    parser.add_argument("--url", help="the server's address")
    accept_key(parser)


def _server(arguments: Namespace) -> dict[str, object]:
    if not arguments.provider and not arguments.url:
        raise Invalid("Say where the model is, with --url, --provider or --builtin.")
    provider, key = find_provider(arguments.provider or "compatible"), given_key(arguments)
    # The provider's usual variable is used only for the provider's own address.
    if not key and provider.key_variable and provider.base_url(arguments.url) == provider.url:
        key = os.environ.get(provider.key_variable)
    return {"provider": provider.name, "url": arguments.url, "key": key}


def add(house: HouseClient, arguments: Namespace) -> None:
    """Test a model, and add it if it answers."""
    request = {"name": arguments.name, "context": arguments.context}
    if not (source := arguments.builtin):
        request |= {**_server(arguments), "model": arguments.model}
    elif arguments.url or arguments.provider or arguments.model:
        raise Invalid("--builtin cannot be combined with --url, --provider or --model.")
    else:
        is_file = Path(source).is_file() or (source.endswith(".gguf") and ":" not in source)
        request["builtin"] = str(Path(source).expanduser().absolute()) if is_file else source
    wait_for(arguments.json, house, "POST", "/models", request)


def list_models(house: HouseClient, arguments: Namespace) -> None:
    """List the models that have been added."""
    models = house.ask("GET", "/models")
    rows = [
        (
            each["name"],
            each["model"],
            each["provider"],
            f"{each['window']:,} tokens",
            "local" if each["local"] else "hosted",
        )
        for each in models
    ]
    report(arguments.json, models, table(rows, "There are no models yet. Add one with `hearth model add`."))


def offers(house: HouseClient, arguments: Namespace) -> None:
    """List the models that a server or provider has."""
    found = house.ask("POST", "/models/offers", _server(arguments))
    rows = [(each["model"], f"{each['window']:,} tokens" if each["window"] else "") for each in found]
    report(arguments.json, found, table(rows, "The server lists no models."))


def replace_key(house: HouseClient, arguments: Namespace) -> None:
    """Test a new API key for a model, and keep it if it works."""
    arguments.key_stdin = not arguments.key_env
    house.ask("PUT", "/models/key", {"key": given_key(arguments)}, name=arguments.name)
    report(arguments.json, {"name": arguments.name}, "The new key works, and is saved.")


def price(house: HouseClient, arguments: Namespace) -> None:
    """Say what a model costs. Earlier use that had no price gets this one."""
    prices = {"input": arguments.input, "output": arguments.output}
    house.ask("PUT", "/models/prices", prices, name=arguments.name)
    report(arguments.json, prices, "The prices are saved.")


def remove(house: HouseClient, arguments: Namespace) -> None:
    """Remove a model that no resident uses."""
    house.ask("DELETE", "/models", name=arguments.name)
    report(arguments.json, {"removed": arguments.name}, f"Removed {arguments.name}.")
