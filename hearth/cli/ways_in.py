"""Commands about Telegram and the desk robot."""

from argparse import BooleanOptionalAction, Namespace

from hearth.cli.commands import Commands, accept_key, given, given_key
from hearth.cli.terminal import aside, report, table
from hearth.client.house import HouseClient
from hearth.house.errors import Invalid


def declare(commands: Commands) -> None:
    group = commands.group("telegram", "Talking through a Telegram bot.")
    parser = group.add("connect", connect)
    accept_key(parser)
    parser.add_argument("--url", help="a Bot API server of your own")
    group.add("pair", pair, "name")
    group.add("list", list_accounts)
    parser = group.add("set", change_account, "account")
    parser.add_argument("--resident", metavar="NAME")
    parser.add_argument("--letters", action=BooleanOptionalAction, help="send it your letters")
    group.add("unpair", unpair, "account")
    group.add("off", disconnect)
    group = commands.group("robot", "The desk robot.")
    group.add("line", open_line, "address")
    group.add("list", list_robots)
    group.add("assign", assign, "robot", "name")
    group.add("revoke", revoke, "robot")
    group.add("off", close_line)


def connect(house: HouseClient, arguments: Namespace) -> None:
    """Connect a bot, with the token that @BotFather gave it."""
    if not (token := given_key(arguments)):
        raise Invalid("Give the bot’s token with --key-stdin or --key-env.")
    outcome = house.ask("PUT", "/telegram", given(arguments, ("url",)) | {"token": token})
    report(arguments.json, {"outcome": outcome}, outcome)


def pair(house: HouseClient, arguments: Namespace) -> None:
    """Print a one-time code with which an account is paired, to talk with this resident first."""
    found = house.ask("POST", "/telegram/pair", name=arguments.name)
    report(arguments.json, found, f"Within five minutes, open {found['link']} or send the bot {found['code']}")


def list_accounts(house: HouseClient, arguments: Namespace) -> None:
    """List the paired accounts."""
    accounts = house.ask("GET", "/telegram/accounts")
    rows = [
        (each["id"], each["name"], each["resident"] or "", "gets letters" if each["letters"] else "")
        for each in accounts
    ]
    report(arguments.json, accounts, table(rows, "None is paired."))


def change_account(house: HouseClient, arguments: Namespace) -> None:
    """Choose whom an account talks with, and whether it gets your letters."""
    change = given(arguments, ("account", "resident", "letters"))
    house.ask("PATCH", "/telegram/accounts", change)
    report(arguments.json, change, "Saved.")


def unpair(house: HouseClient, arguments: Namespace) -> None:
    """Stop hearing an account, at once."""
    house.ask("DELETE", "/telegram/accounts", account=arguments.account)
    report(arguments.json, {"removed": arguments.account}, "It is no longer heard.")


def disconnect(house: HouseClient, arguments: Namespace) -> None:
    """Forget the bot, its token and every paired account."""
    house.ask("DELETE", "/telegram")
    report(arguments.json, {"bot": None}, "Telegram is off.")


def open_line(house: HouseClient, arguments: Namespace) -> None:
    """Listen for robots on this computer's Wi-Fi address, and print the secret address to give them."""
    if not (link := house.ask("PUT", "/robots/line", {"address": arguments.address})):
        raise Invalid("Give this computer’s address on your Wi-Fi network. The line is closed.")
    aside("Give the robot this as its OTA URL. It is not shown again, and any earlier one no longer works.")
    report(arguments.json, {"link": link}, link)


def close_line(house: HouseClient, arguments: Namespace) -> None:
    """Stop listening for robots."""
    house.ask("PUT", "/robots/line", {"address": ""})
    report(arguments.json, {"link": None}, "The line is closed.")


def list_robots(house: HouseClient, arguments: Namespace) -> None:
    """List the robots that have knocked."""
    robots = house.ask("GET", "/robots")
    rows = [(each["id"], each["resident"] or "waiting for you", "awake" if each["awake"] else "") for each in robots]
    report(arguments.json, robots, table(rows, "None has knocked."))


def assign(house: HouseClient, arguments: Namespace) -> None:
    """Approve a robot, and give it to a resident."""
    house.ask("PUT", "/robots", robot=arguments.robot, name=arguments.name)
    report(arguments.json, given(arguments, ("robot", "name")), f"The robot is now {arguments.name}’s.")


def revoke(house: HouseClient, arguments: Namespace) -> None:
    """Stop hearing a robot, at once."""
    house.ask("DELETE", "/robots", robot=arguments.robot)
    report(arguments.json, {"removed": arguments.robot}, "It is no longer heard.")
