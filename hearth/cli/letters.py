"""Commands about letters."""

from argparse import BooleanOptionalAction, Namespace
from typing import Any

from hearth.cli.commands import Commands, given
from hearth.cli.terminal import minute, report, table, text_or_input, typed_confirmation
from hearth.client.house import HouseClient


def declare(commands: Commands) -> None:
    group = commands.group("letter", "Slow mail.")
    parser = group.add("send", send, "name", "text")
    parser.add_argument("--subject")
    parser.add_argument("--reply-to", type=int, metavar="NUMBER")
    parser.add_argument("--attach", dest="attachments", action="append", metavar="PATH", help="a file in their rooms")
    parser.add_argument("--sealed-until", metavar="DATE")
    parser.add_argument("--request-id", metavar="ID", help="sending the same id again sends no second letter")
    group.add("list", list_letters, "name").add_argument("--limit", type=int, default=50, metavar="K")
    group.add("read", read, "name", "number")
    group.add("burn", burn, "name", "number").add_argument("--confirm", metavar="NAME")
    group.add("rules", list_rules)
    parser = group.add("allow", allow, "sender", "recipient")
    parser.add_argument("--wake", dest="wakes", action=BooleanOptionalAction, help="each letter starts a turn")
    parser.add_argument(
        "--hosted",
        dest="to_hosted",
        action=BooleanOptionalAction,
        help="a local resident's letters may reach a hosted model",
    )
    group.add("forbid", forbid, "sender", "recipient")
    parser = group.add("quiet", quiet)
    parser.add_argument("--from", dest="quiet_from", metavar="HOUR")
    parser.add_argument("--until", dest="quiet_until", metavar="HOUR")


def send(house: HouseClient, arguments: Namespace) -> None:
    """Write to a resident. With - as TEXT, read standard input."""
    draft = given(arguments, ("subject", "reply_to", "attachments", "sealed_until", "request_id"))
    letter = house.ask("POST", "/letters", draft | {"text": text_or_input(arguments.text)}, name=arguments.name)
    state = "delivered" if letter["delivered"] else _state(letter)
    report(arguments.json, letter, f"Letter {letter['number']} to {letter['to']} is {state}.")


def list_letters(house: HouseClient, arguments: Namespace) -> None:
    """List the latest letters in a resident's mailbox, oldest first."""
    letters = house.ask("GET", "/letters", name=arguments.name, limit=arguments.limit)
    rows = [
        (each["number"], minute(each["time"]), f"{each['from']} to {each['to']}", _state(each), each["subject"] or "")
        for each in letters
    ]
    report(arguments.json, letters, table(rows, "There are none yet. Write one with `hearth letter send`."))


def read(house: HouseClient, arguments: Namespace) -> None:
    """Print a letter."""
    letter = house.ask("POST", "/letters/read", name=arguments.name, number=arguments.number)
    head = f"From {letter['from']} to {letter['to']}, {minute(letter['time'])}"
    enclosed = "".join(f"\nEnclosed: {each}" for each in letter["attachments"] or ())
    body = f"{letter['subject']}\n\n{letter['text']}{enclosed}" if letter["text"] else f"It is {_state(letter)}."
    report(arguments.json, letter, f"{head}\n{body}")


def burn(house: HouseClient, arguments: Namespace) -> None:
    """Delete a letter and its attachments from every mailbox, for good."""
    typed = typed_confirmation(arguments.confirm, arguments.name, f"Letter {arguments.number} will be gone for good.")
    house.ask("DELETE", "/letters", name=arguments.name, number=arguments.number, confirm=typed)
    report(
        arguments.json,
        {"burned": arguments.number},
        "The letter is burned. To erase what was said about it, use `hearth forget`.",
    )


def list_rules(house: HouseClient, arguments: Namespace) -> None:
    """List who may write to whom."""
    rules = house.ask("GET", "/letters/rules")
    rows = [
        (
            f"{each['from']} to {each['to']}",
            "starts a turn" if each["wakes"] else "",
            "may be hosted" if each["to_hosted"] else "",
        )
        for each in rules
    ]
    report(arguments.json, rules, table(rows, "Nobody lives here yet."))


def allow(house: HouseClient, arguments: Namespace) -> None:
    """Let one write to another. Either may be "steward"."""
    _set_rule(house, arguments, given(arguments, ("wakes", "to_hosted")) | {"allowed": True})


def forbid(house: HouseClient, arguments: Namespace) -> None:
    """Stop one from writing to another."""
    _set_rule(house, arguments, {"allowed": False, "wakes": False, "to_hosted": False})


def quiet(house: HouseClient, arguments: Namespace) -> None:
    """Show or set the hours in which no phone is told of a letter."""
    outcome = house.ask("PUT", "/letters/quiet", given(arguments, ("quiet_from", "quiet_until")))
    report(arguments.json, {"outcome": outcome}, outcome)


def _set_rule(house: HouseClient, arguments: Namespace, rule: dict[str, Any]) -> None:
    outcome = house.ask("PUT", "/letters/rules", rule | given(arguments, ("sender", "recipient")))
    report(arguments.json, {"outcome": outcome}, outcome)


def _state(letter: dict[str, Any]) -> str:
    if letter["delivered"]:
        return "read" if letter["read"] else "unread"
    return f"sealed until {letter['sealed_until']}" if letter["sealed_until"] else "held up"
