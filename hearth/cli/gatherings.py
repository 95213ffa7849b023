"""Commands about gatherings."""

from argparse import Namespace
from typing import Any

from hearth.cli.commands import Commands, given
from hearth.cli.terminal import report, table, text_or_input
from hearth.client.house import HouseClient
from hearth.house.errors import HearthError


def declare(commands: Commands) -> None:
    group = commands.group("gathering", "You and several residents in one conversation.")
    beginning = group.add("begin", begin, "title")
    beginning.add_argument("residents", nargs="+", metavar="NAME")
    for parser in (beginning, group.add("say", say, "title", "text")):
        parser.add_argument("--hosted", action="store_true", help="a hosted model may be sent what local residents say")
    group.add("list", list_gatherings)


def begin(house: HouseClient, arguments: Namespace) -> None:
    """Begin a gathering."""
    gathering = house.ask("POST", "/gatherings", given(arguments, ("title", "residents", "hosted")))
    report(arguments.json, gathering, f"{gathering['title']} has begun. Speak with `hearth gathering say`.")


def say(house: HouseClient, arguments: Namespace) -> None:
    """Say something, and print the round that follows."""
    body = {"text": text_or_input(arguments.text)}
    lines = house.ask("POST", "/gatherings/say", body, gathering=arguments.title, hosted=arguments.hosted)
    said = [_in_words(line) for line in lines]
    if not any(each["speaker"] == "resident" for each in lines):
        raise HearthError(" ".join(["Nobody answered.", *said]))
    report(arguments.json, lines, "\n\n".join(said))


def list_gatherings(house: HouseClient, arguments: Namespace) -> None:
    """List the gatherings."""
    gatherings = house.ask("GET", "/gatherings")
    rows = [(each["title"], ", ".join(each["residents"])) for each in gatherings]
    report(arguments.json, gatherings, table(rows, "There are none. Begin one with `hearth gathering begin`."))


def _in_words(line: dict[str, Any]) -> str:
    if line["passed"]:
        return f"({line['name']} passes.)"
    said = f"{line['name']}: {line['text']}"
    return said if line["speaker"] == "resident" else f"({said})"
