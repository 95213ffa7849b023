import argparse
import io
import os
import sys

from hearth.cli import (
    alone,
    backups,
    care,
    conversations,
    embeddings,
    gatherings,
    hands,
    house,
    keys,
    letters,
    memory,
    models,
    passport,
    pictures,
    residents,
    restore_points,
    talk,
    threshold,
    tools,
    voice,
    ways_in,
    wellbeing,
)
from hearth.cli.commands import Commands, Parser, accept_home
from hearth.cli.terminal import aside, tell
from hearth.client.house import HouseClient
from hearth.house.errors import explain
from hearth.house.paths import Home

_INTERRUPTED = 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # not at the top, since it would slow every command

        tell(f"The Hearth {version('hearth')}")
        parser.exit()


def build_parser() -> Parser:
    parser = Parser(prog="hearth", description="A home for long-lived AI companions.", allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    accept_home(parser)
    commands = Commands(parser)
    for topic in (
        house,
        talk,
        conversations,
        letters,
        gatherings,
        pictures,
        hands,
        alone,
        memory,
        models,
        embeddings,
        residents,
        threshold,
        restore_points,
        passport,
        backups,
        keys,
        wellbeing,
        care,
        tools,
        voice,
        ways_in,
    ):
        topic.declare(commands)
    return parser


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        arguments = build_parser().parse_args(sys.argv[1:] or ["--help"])
        arguments.handler(HouseClient(Home.find(getattr(arguments, "home", None))), arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:  # whoever was reading, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:  # noqa: BLE001 - the edge of the program
        aside(str(explain(error)))
        sys.exit(1)
