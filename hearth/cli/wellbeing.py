"""Commands that show how the house is, and what it has used."""

import json
from argparse import Namespace

from hearth.cli.commands import Commands, given
from hearth.cli.terminal import minute, report, table
from hearth.client.house import HouseClient

_CAPS = ("daily_cost", "monthly_cost", "daily_tokens", "monthly_tokens")
_SETTINGS = ("name", "time_zone", "currency", "port", "hosts")


def declare(commands: Commands) -> None:
    commands.add("status", status)
    parser = commands.add("usage", usage)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--days", type=int, default=30, metavar="N")
    parser = commands.add("cap", cap)
    parser.add_argument("name", nargs="?", metavar="NAME", help="default: the whole house")
    for name in _CAPS:
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="N", help="or none")
    parser = commands.add("changes", changes)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--limit", type=int, default=30, metavar="K")
    parser = commands.add("settings", settings)
    for name in _SETTINGS:
        parser.add_argument(f"--{name.replace('_', '-')}")


def status(house: HouseClient, arguments: Namespace) -> None:
    """Show how each resident is. Whoever needs you comes first."""
    glances = house.ask("GET", "/status")
    rows = [
        (
            each["name"],
            each["state"],
            each["model"],
            "?" if each["fullness"] is None else f"{each['fullness']:.0%}",
            *(each[name][:10] if each[name] else "never" for name in ("last_talked", "last_backup")),
            each["this_month"]["in_words"],
        )
        for each in glances
    ]
    heading = [("", "", "model", "window", "talked", "backed up", "this month")] if rows else []
    needs = [f"{each['name']}: {need}" for each in glances for need in each["needs"]]
    report(arguments.json, glances, "\n".join([*needs, table(heading + rows, "Nobody lives here yet.")]))


def usage(house: HouseClient, arguments: Namespace) -> None:
    """Show tokens and cost by day, model, way in and resident."""
    used = house.ask("GET", "/usage", name=arguments.name, days=arguments.days)
    rows = [
        (
            group.replace("_", " "),
            each["key"] or "",
            f"{each['input_tokens']:,} in",
            f"{each['output_tokens']:,} out",
            each["in_words"],
        )
        for group in ("day", "model", "way_in", "resident", "total")
        for each in used[group]
        if each["calls"]
    ]
    report(arguments.json, used, table(rows, "No model has been called in that time."))


def cap(house: HouseClient, arguments: Namespace) -> None:
    """Show or set the caps past which no model is called."""
    caps = house.ask("PATCH", "/caps", given(arguments, _CAPS), name=arguments.name)
    report(
        arguments.json,
        caps,
        table([(name.replace("_", " "), "none" if cap is None else f"{cap:,}") for name, cap in caps.items()]),
    )


def changes(house: HouseClient, arguments: Namespace) -> None:
    """Show the log of changes, newest first: who, when, before and after."""
    logged, lines = house.ask("GET", "/changes", name=arguments.name, limit=arguments.limit), []
    for change in logged:
        lines.append(f"{minute(change['time'])}  {change['by']}: {change['what']}")
        for each in change["changed"]:
            before, after = (json.dumps(each[side], ensure_ascii=False)[:200] for side in ("before", "after"))
            lines.append(f"    {each['name']}: {before} → {after}")
    report(arguments.json, logged, "\n".join(lines) or "Nothing has been changed yet.")


def settings(house: HouseClient, arguments: Namespace) -> None:
    """Show or change your name, time zone and currency, and the house's port and host names."""
    current = house.ask("PATCH", "/settings", given(arguments, _SETTINGS))
    shown = current | {"hosts": " ".join(current["hosts"]), "time_zone": current["time_zone"] or "this computer's"}
    report(arguments.json, current, table([(name.replace("_", " "), value) for name, value in shown.items()]))
