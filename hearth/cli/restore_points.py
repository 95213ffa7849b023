"""Commands about restore points."""

from argparse import Namespace
from pathlib import Path

from hearth.cli.commands import Commands
from hearth.cli.terminal import minute, report, table, typed_confirmation
from hearth.client.house import HouseClient


def declare(commands: Commands) -> None:
    group = commands.group("restore-point", "One file that holds a resident whole.")
    group.add("take", take, "name").add_argument("--out", metavar="FILE", type=Path, help="default: in the home")
    group.add("list", list_points, "name")
    group.add("save", save, "name", "file").add_argument("--out", metavar="FILE", type=Path, required=True)
    group.add("delete", delete, "name", "file").add_argument("--confirm", metavar="NAME")
    group.add("return", return_to, "name", "file").add_argument("--confirm", metavar="NAME")


def take(house: HouseClient, arguments: Namespace) -> None:
    """Take a restore point."""
    file = house.ask("POST", "/restore-points", name=arguments.name, out=arguments.out and arguments.out.absolute())
    report(arguments.json, {"file": file}, file)


def list_points(house: HouseClient, arguments: Namespace) -> None:
    """List the restore points that the home keeps, newest first."""
    points = house.ask("GET", "/restore-points", name=arguments.name)
    rows = [(minute(point["taken"]), point["reason"], point["file"]) for point in points]
    report(arguments.json, points, table(rows, "There are none yet. Take one with `hearth restore-point take`."))


def save(house: HouseClient, arguments: Namespace) -> None:
    """Write out one of the restore points that the home keeps, as a whole file that can go elsewhere."""
    out = str(arguments.out.absolute())
    house.ask("POST", "/restore-points/save", name=arguments.name, file=arguments.file, out=out)
    report(arguments.json, {"file": out}, out)


def return_to(house: HouseClient, arguments: Namespace) -> None:
    """Put memory, settings and the live window back as they were. Later messages stay in the record."""
    name = house.ask("GET", "/resident/name", name=arguments.name)
    consequence = f"{name}’s Memory, settings and live window will be put back as they were."
    typed = typed_confirmation(arguments.confirm, name, consequence)
    said = house.ask("POST", "/restore-points/return", name=name, file=Path(arguments.file).absolute(), confirm=typed)
    report(arguments.json, {"outcome": said}, said)


def delete(house: HouseClient, arguments: Namespace) -> None:
    """Delete one of the restore points that the home keeps."""
    typed = typed_confirmation(arguments.confirm, arguments.name, "That restore point will be gone for good.")
    house.ask("DELETE", "/restore-points", name=arguments.name, file=arguments.file, confirm=typed)
    report(arguments.json, {"deleted": arguments.file}, "It is deleted.")
