"""Commands about backups."""

import getpass
import os
import sys
from argparse import Namespace
from pathlib import Path

from hearth.cli.commands import Commands, given
from hearth.cli.terminal import ProgressLine, minute, report, table, typed_confirmation, wait_for
from hearth.client.house import HouseClient
from hearth.house.errors import Invalid
from hearth.house.files import read_text


def declare(commands: Commands) -> None:
    group = commands.group("backup", "Backups of the whole home.")
    group.add("run", run)
    group.add("drill", drill)
    group.add("status", status)
    group.add("place", place, "folder")
    parser = group.add("schedule", schedule)
    parser.add_argument("--nightly", type=str.lower, choices=("on", "off"))
    parser.add_argument("--hour", type=int, metavar="0-23")
    group = group.group("off-site", "The encrypted copy off this computer.")
    parser = group.add("add", add_off_site, "location")
    parser.add_argument("--user", help="for S3 the access key's id; for a REST server the user")
    parser.add_argument("--secret-env", metavar="VARIABLE", help="the environment variable that holds their secret")
    parser.add_argument("--passphrase-file", type=Path, metavar="FILE", help="default: the house makes one")
    group.add("sheet", sheet)
    group.add("confirm", confirm)
    group.add("remove", remove_off_site).add_argument("--confirm", metavar="remove")
    parser = commands.add("restore", restore)
    parser.add_argument("--from", dest="source", required=True, metavar="FOLDER_OR_REPOSITORY")
    parser.add_argument("--backup", metavar="ID", help="default: the newest")
    parser.add_argument("--mend", action="store_true", help="first rebuild the repository’s index")
    parser.add_argument("--list", action="store_true", help="only list the backups that are there")


def run(house: HouseClient, arguments: Namespace) -> None:
    """Back up now, and copy it off-site."""
    wait_for(arguments.json, house, "POST", "/backups")


def drill(house: HouseClient, arguments: Namespace) -> None:
    """Prove that the newest backups restore."""
    wait_for(arguments.json, house, "POST", "/backups/drill")


def status(house: HouseClient, arguments: Namespace) -> None:
    """Show when each copy was last made and proven."""
    shown = house.ask("GET", "/backups")
    rows = [(name, copy["place"]) for name, copy in shown["copies"].items()]
    rows += [(each["part"], f"{each['detail']} {each['remedy'] or ''}") for each in shown["findings"]]
    report(arguments.json, shown, table(rows))


def place(house: HouseClient, arguments: Namespace) -> None:
    """Keep local backups in another folder, and make one there. Empty is the usual place."""
    folder = arguments.folder and str(Path(arguments.folder).expanduser().absolute())
    wait_for(arguments.json, house, "PUT", "/backups/place", {"place": folder})


def schedule(house: HouseClient, arguments: Namespace) -> None:
    """Switch nightly backups and weekly drills on or off, or choose their hour."""
    said = house.ask("PUT", "/backups/schedule", given(arguments, ("nightly", "hour")))
    report(arguments.json, {"outcome": said}, said)


def add_off_site(house: HouseClient, arguments: Namespace) -> None:
    """Set up a disk, SFTP, S3 or REST server, and print the recovery sheet."""
    if arguments.secret_env and not os.environ.get(arguments.secret_env):
        raise Invalid("The environment variable named by --secret-env is not set.")
    new = given(arguments, ("location", "user")) | {"secret": os.environ.get(arguments.secret_env or "", "")}
    new["passphrase"] = read_text(arguments.passphrase_file) if arguments.passphrase_file else ""
    with ProgressLine() as progress:
        house.wait(progress, "POST", "/backups/off-site", new)
    text = house.ask("GET", "/backups/off-site/sheet")
    next_step = "Nothing is copied until you have kept this elsewhere and run `hearth backup off-site confirm`."
    report(arguments.json, {"sheet": text}, f"{text}\n{next_step}")


def sheet(house: HouseClient, arguments: Namespace) -> None:
    """Print the recovery sheet."""
    text = house.ask("GET", "/backups/off-site/sheet")
    report(arguments.json, {"sheet": text}, text)


def confirm(house: HouseClient, arguments: Namespace) -> None:
    """Type the passphrase from the sheet that you have kept elsewhere. The first copy is then made."""
    wait_for(arguments.json, house, "POST", "/backups/off-site/confirm", {"passphrase": _typed_passphrase()})


def remove_off_site(house: HouseClient, arguments: Namespace) -> None:
    """Stop copying off-site. What is there stays."""
    typed = typed_confirmation(arguments.confirm, "remove", "The house will forget the off-site passphrase.")
    said = house.ask("DELETE", "/backups/off-site", confirm=typed)
    report(arguments.json, {"outcome": said}, said)


def restore(house: HouseClient, arguments: Namespace) -> None:
    """Fill an empty home from a backup. No house needs to be running."""
    import asyncio

    from hearth.backup.by_hand import list_backups, restore_by_hand

    os.umask(0o077)
    source = arguments.source
    if arguments.list:
        with ProgressLine() as progress:
            found = asyncio.run(list_backups(source, _given_passphrase, progress))
        rows = [(one["id"], minute(one["time"]), f"{one['megabytes']:,} MB", f"house {one['house']}") for one in found]
        report(arguments.json, found, table(rows, "There is no backup there yet."))
        return
    with ProgressLine() as progress:
        restoring = restore_by_hand(source, arguments.backup, arguments.mend, house.home, _given_passphrase, progress)
        said = asyncio.run(restoring)
    report(arguments.json, {"outcome": said}, said)


def _given_passphrase() -> str:
    if file := os.environ.get("RESTIC_PASSWORD_FILE"):
        return read_text(Path(file))
    return os.environ.get("RESTIC_PASSWORD") or _typed_passphrase()


def _typed_passphrase() -> str:
    typed = getpass.getpass("The passphrase on the recovery sheet: ") if sys.stdin.isatty() else sys.stdin.readline()
    if not typed.strip():
        raise Invalid("This needs the passphrase on the recovery sheet, typed or on standard input.")
    return typed
