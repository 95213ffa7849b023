"""Commands about Hands."""

from argparse import Namespace
from typing import Any

from hearth.cli.commands import Commands, given
from hearth.cli.terminal import aside, minute, report, table, text_or_input, wait_for
from hearth.client.house import HouseClient
from hearth.house.errors import HearthError
from hearth.house.text import brief

_LIMITS = ("seconds", "memory_mb", "processes", "workroom_mb", "output_mb", "requests", "tokens")


def declare(commands: Commands) -> None:
    group = commands.group("hands", "Letta Code in a cage, in a resident's workroom.")
    group.add("run", run, "name", "task")
    group.add("stop", stop, "name")
    group.add("list", list_runs, "name").add_argument("--limit", type=int, default=20, metavar="K")
    group.add("show", show, "name", "number")
    group.add("test", self_test)
    parser = group.add("limits", limits)
    for name in _LIMITS:
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="N")


def run(house: HouseClient, arguments: Namespace) -> None:
    """Do one run, and wait for its end. With - as TASK, read standard input. Ctrl-C stops it."""
    try:
        for line in house.follow("POST", "/hands", {"task": text_or_input(arguments.task)}, name=arguments.name):
            if "step" in line and not arguments.json:
                aside(_step(line["step"]))
    except KeyboardInterrupt:
        house.ask("POST", "/hands/stop", name=arguments.name)
        raise
    if (ended := line["run"])["ending"] != "done":
        if arguments.json:
            report(True, ended, "")
        raise HearthError(" ".join([ended["outcome"], *ended["remarks"]]))
    report(arguments.json, ended, _account(ended))


def stop(house: HouseClient, arguments: Namespace) -> None:
    """Stop a resident's run."""
    if not house.ask("POST", "/hands/stop", name=arguments.name):
        raise HearthError("Their Hands are not at work.")
    report(arguments.json, {"stopped": True}, "It is being stopped.")


def list_runs(house: HouseClient, arguments: Namespace) -> None:
    """List a resident's runs, the newest first."""
    runs = house.ask("GET", "/hands", name=arguments.name, limit=arguments.limit)
    rows = [
        (each["number"], minute(each["started"]), each["ending"] or "running", brief(each["task"], 60)) for each in runs
    ]
    report(arguments.json, runs, table(rows, "There have been none."))


def show(house: HouseClient, arguments: Namespace) -> None:
    """Print a run's commands and output, and what it changed."""
    shown = house.ask("GET", "/hands/run", name=arguments.name, number=arguments.number)
    report(arguments.json, shown, "\n\n".join([shown["task"], *map(_step, shown["steps"]), _account(shown)]))


def self_test(house: HouseClient, arguments: Namespace) -> None:
    """Install what Hands need, and test the cage."""
    wait_for(arguments.json, house, "POST", "/hands/test")


def limits(house: HouseClient, arguments: Namespace) -> None:
    """Show or change the limits on every run."""
    now = house.ask("PATCH", "/hands/limits", given(arguments, _LIMITS))
    report(arguments.json, now, table([(name, f"{value:,}") for name, value in now.items()]))


def _step(step: dict[str, Any]) -> str:
    return (
        str(step["said"]) if "said" in step else f"{step['tool']} {step['arguments']}\n{step['output'] or ''}".rstrip()
    )


def _account(ended: dict[str, Any]) -> str:
    files = [f"{how.capitalize()}: {path}" for how, each in ended["changes"].items() for path in each["paths"]]
    return "\n".join(filter(None, [ended["said"], ended["outcome"] or "It is running.", *ended["remarks"], *files]))
