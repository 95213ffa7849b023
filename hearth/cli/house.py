"""Commands about the house itself."""

import gc
import os
from argparse import Namespace

from hearth.cli.commands import Commands
from hearth.cli.terminal import ProgressLine, report, table
from hearth.client.house import HouseClient
from hearth.house.errors import HearthError, Invalid
from hearth.runtime.systemd import install_unit


def declare(commands: Commands) -> None:
    commands.add("up", up).add_argument("--port", type=int, metavar="N", help="default: 8420, or as in hearth.toml")
    commands.add("check", check).add_argument(
        "--thorough", action="store_true", help="repeat the check that follows a start"
    )
    commands.group("passphrase", "The Steward's passphrase.").add("reset", reset_passphrase)
    commands.group("service", "Running the house in the background.").add("install", install_service)


def up(house: HouseClient, arguments: Namespace) -> None:
    """Set up what is missing and run the house, until Ctrl-C."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the sums are small, and idle threads would spin between them
    gc.disable()  # until the house is built, which leaves little to collect
    from hearth.serve import serve

    if arguments.port is not None and not 0 < arguments.port < 2**16:
        raise Invalid("A port is a number from 1 to 65535.")
    progress = ProgressLine()

    def announce(address: str, link: str | None) -> None:
        progress.finish()
        words = (
            f"To set it up, open this link. It works once:\n\n  {link}" if link else f"The Lounge is at\n\n  {address}"
        )
        report(arguments.json, {"address": address, "link": link}, f"The house is ready. {words}\n")

    try:
        serve(house.home, arguments.port, progress, announce)
    finally:
        progress.finish()


def check(house: HouseClient, arguments: Namespace) -> None:
    """Show the health of every part, with remedies."""
    health = house.ask("GET", "/check", thoroughly=arguments.thorough)
    rows = [
        ("ok" if part["ok"] else "BROKEN", part["part"], f"{part['detail']} {part['remedy'] or ''}")
        for part in health["parts"]
    ]
    report(arguments.json, health, table(rows))
    if not health["ok"]:
        raise HearthError(f"Not working: {', '.join(part['part'] for part in health['parts'] if not part['ok'])}.")


def reset_passphrase(house: HouseClient, arguments: Namespace) -> None:
    """Sign every device out, and print a one-time link that sets a new passphrase."""
    link = house.ask("POST", "/passphrase/reset")
    report(arguments.json, {"link": link}, f"Every device is signed out. Set a new passphrase here:\n\n  {link}\n")


def install_service(house: HouseClient, arguments: Namespace) -> None:
    """Install a systemd user unit that starts the house at login, and start it now."""
    unit = install_unit(house.home)
    words = f"Installed and started {unit}.\nIts address appears in: journalctl --user --unit hearth"
    report(arguments.json, {"unit": str(unit)}, words)
