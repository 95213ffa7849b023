"""Declaring commands."""

import argparse
import getpass
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from hearth.client.house import HouseClient
from hearth.house.errors import Invalid

Handler = Callable[[HouseClient, argparse.Namespace], None]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") or "ignored explicit" in message:
            message += ". Put quotes around text, and -- before text that begins with a dash"
        raise Invalid(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def group(self, name: str, about: str) -> "Commands":
        return Commands(self._parser(name, about))

    def add(self, name: str, handler: Handler, *positional: str) -> argparse.ArgumentParser:
        """The handler's docstring is the command's help."""
        parser = self._parser(name, handler.__doc__ or "")
        parser.set_defaults(handler=handler)
        parser.add_argument("--json", action="store_true", help="print only JSON")
        for argument in positional:
            parser.add_argument(argument, metavar=argument.upper())
        return parser

    def _parser(self, name: str, about: str) -> argparse.ArgumentParser:
        parser = self._choices.add_parser(name, help=about, description=about, allow_abbrev=False)
        accept_home(parser)
        return parser


def accept_home(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--home", metavar="FOLDER", default=argparse.SUPPRESS, help="the home (or set HEARTH_HOME)")


def accept_edit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--diff", action="store_true", help="only show what would change")
    parser.add_argument("--if-version", metavar="V", help="refuse if it has changed since --json gave this version")


def accept_sharing(parser: argparse.ArgumentParser) -> None:
    about = "a hosted model may be sent what local residents have told them"
    parser.add_argument("--share-others", action="store_true", default=None, help=about)


def accept_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--key-env", metavar="VARIABLE", help="the environment variable that holds the API key")
    parser.add_argument("--key-stdin", action="store_true", help="read the API key from standard input")


def given_key(arguments: argparse.Namespace) -> str | None:
    """A key is never an argument, since other users of the computer can read those."""
    if arguments.key_stdin:
        return getpass.getpass("API key: ") if sys.stdin.isatty() else sys.stdin.readline()
    if arguments.key_env and not os.environ.get(arguments.key_env):
        raise Invalid("The environment variable named by --key-env is not set.")
    return os.environ[arguments.key_env] if arguments.key_env else None


def given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """Those of the options that were given."""
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}
