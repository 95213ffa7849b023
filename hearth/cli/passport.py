"""Commands about passports."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from hearth.cli.commands import Commands
from hearth.cli.terminal import minute, report, table, tell, write_new
from hearth.client.house import HouseClient
from hearth.house.clock import counted
from hearth.house.errors import Invalid


def declare(commands: Commands) -> None:
    group = commands.group("passport", "A resident's signed identity and life story.")
    group.add("show", show, "name")
    group.add("export", export, "name").add_argument("--out", required=True, type=Path, metavar="FILE")
    group.add("lock", lock, "name", "kind").set_defaults(lock=True)
    group.add("unlock", lock, "name", "kind").set_defaults(lock=False)
    group.add("verify", verify, "file")
    group.add("schema", schema)


def show(house: HouseClient, arguments: Namespace) -> None:
    """Show a resident's life story, and this house's fingerprint. With --json, the passport itself."""
    shown = house.ask("GET", "/passport", name=arguments.name)
    rows = [(minute(each["time"]), each["by"], " ".join(each["happened"])) for each in shown["story"]]
    lines = [table(rows), *shown["problems"], f"This house signs as {shown['fingerprint']}."]
    report(arguments.json, shown["passport"], "\n".join(lines))


def export(house: HouseClient, arguments: Namespace) -> None:
    """Write a resident's passport to a file."""
    passport = house.ask("GET", "/passport", name=arguments.name)["passport"]
    write_new(arguments.out, [json.dumps(passport, indent=1).encode()])
    report(arguments.json, {"file": str(arguments.out)}, f"Wrote {arguments.out}.")


def lock(house: HouseClient, arguments: Namespace) -> None:
    """Lock or unlock a resident's identity, model or powers. What is locked cannot be changed."""
    said = house.ask("PUT", "/passport/lock", {"kind": arguments.kind, "lock": arguments.lock}, name=arguments.name)
    report(arguments.json, {"outcome": said}, said)


def verify(_: HouseClient, arguments: Namespace) -> None:
    """Judge a passport or a restore point by itself, with no house."""
    from hearth.passport.completion import completed
    from hearth.restore_points.passport_part import judge_file

    passport, verdict, is_point = judge_file(Path(arguments.file))
    lines = [f"Signed by {each}" for each in verdict.signers]
    shown = {"ok": not verdict.problems, **asdict(verdict)}
    if verdict.problems:
        report(arguments.json, shown, "\n".join(lines))
        raise Invalid("\n".join(["The passport does not hold.", *verdict.problems[:20]]))
    if verdict.missing:
        shown["completed"] = completed(passport).model_dump()
        lines.append(
            f"It is partial, and coherent as far as it goes. Defaults complete it: {', '.join(verdict.missing)}."
        )
    if verdict.steps:
        lines.append(f"The chain of {counted(verdict.steps, 'step')} is unbroken, and each was signed and authorised.")
        if is_point:
            lines.append("Everything in the restore point is as it was when that was sealed.")
        lines.append(
            "Anyone can make a key, so compare each fingerprint with what its house shows. "
            "This does not prove that no later passport exists, or that a memory is true."
        )
    else:
        lines.append("It has no signed steps, so it proves nothing about anyone’s past.")
    report(arguments.json, shown, "\n".join(lines))


def schema(_: HouseClient, __: Namespace) -> None:
    """Print the passport's JSON Schema."""
    from hearth.passport.shape import json_schema

    tell(json.dumps(json_schema(), indent=1))
