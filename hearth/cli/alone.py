"""Commands about time alone."""

from argparse import ArgumentParser, Namespace
from typing import Any

from hearth.cli.commands import Commands, given
from hearth.cli.terminal import ProgressLine, minute, report, table, text_or_input, typed_confirmation
from hearth.client.house import HouseClient
from hearth.house.clock import counted
from hearth.house.errors import HearthError, Invalid
from hearth.house.progress import Step
from hearth.house.text import brief, name_key

_CAPS = ("turns", "tokens", "minutes", "cost")


def declare(commands: Commands) -> None:
    commands.add("halt", halt).add_argument("--off", action="store_true", help="allow it all again")
    group = commands.group("session", "A run with a plan and a budget.")
    _accept_caps(group.add("run", run_session, "name", "plan"))
    parser = group.add("schedule", schedule, "name", "plan")
    parser.add_argument("--at", dest="hour", required=True, metavar="HOUR")
    parser.add_argument("--days", help="such as mon,thu or weekdays; default: daily")
    group.add("unschedule", unschedule, "name", "id")
    group.add("approve", approve, "name", "number")
    group.add("decline", decline_session, "name", "number")
    group = commands.group("alone", "Time alone: its runs, hours and budgets.")
    group.add("list", list_runs, "name").add_argument("--limit", type=int, default=20, metavar="K")
    group.add("stop", stop, "name")
    group.add("show", adjust, "name").set_defaults(wakes=None, sleeps=None, model=None)
    parser = group.add("set", adjust, "name")
    parser.add_argument("--wakes", metavar="HOUR")
    parser.add_argument("--sleeps", metavar="HOUR")
    parser.add_argument("--model", help='for sleeptime, settling in and tidying; "default" is their own')
    parser = group.add("budget", set_budget, "name")
    parser.add_argument("kind", type=str.lower, choices=("session", "day", "sleeptime", "tidying"))
    _accept_caps(parser)
    group.add("reflect", reflect, "name")
    group.add("tidy", tidy, "name")
    parser = group.add("settle", settle, "name")
    parser.add_argument("--estimate", action="store_true", help="only say what it would cost")
    parser.add_argument("--confirm", metavar="NAME")
    group = commands.group("inbox", "Suggestions for a resident's Memory, and their own proposals.")
    group.add("list", list_inbox, "name")
    group.add("accept", accept, "name", "id")
    group.add("decline", decline, "name", "id")


def halt(house: HouseClient, arguments: Namespace) -> None:
    """Stop everything that residents do by themselves, until it is allowed again."""
    outcome = house.ask("POST", "/alone/halt", on=not arguments.off)
    report(arguments.json, {"halted": not arguments.off}, outcome)


def run_session(house: HouseClient, arguments: Namespace) -> None:
    """Do one session, and wait for its end. With - as PLAN, read standard input. Ctrl-C stops it."""
    _follow(house, arguments, "/alone/session", given(arguments, _CAPS) | {"plan": text_or_input(arguments.plan)})


def schedule(house: HouseClient, arguments: Namespace) -> None:
    """Put a session on a resident's schedule."""
    entry = given(arguments, ("plan", "hour", "days"))
    _show(arguments, house.ask("POST", "/alone/schedule", entry, name=arguments.name))


def unschedule(house: HouseClient, arguments: Namespace) -> None:
    """Take a session off a resident's schedule."""
    _show(arguments, house.ask("DELETE", "/alone/schedule", name=arguments.name, key=arguments.id))


def approve(house: HouseClient, arguments: Namespace) -> None:
    """Begin a session that a resident has proposed."""
    run = house.ask("POST", "/alone/answer", name=arguments.name, number=arguments.number, approved=True)
    report(arguments.json, run, "It has begun.")


def decline_session(house: HouseClient, arguments: Namespace) -> None:
    """Turn down a session that a resident has proposed."""
    run = house.ask("POST", "/alone/answer", name=arguments.name, number=arguments.number, approved=False)
    report(arguments.json, run, "They will be told.")


def list_runs(house: HouseClient, arguments: Namespace) -> None:
    """List a resident's runs and proposed sessions, the newest first."""
    runs = house.ask("GET", "/alone/runs", name=arguments.name, limit=arguments.limit)
    rows = [
        (
            each["number"],
            minute(each["started"]),
            each["kind"],
            each["state"],
            _used(each),
            brief(each["plan"] or each["why"], 60),
        )
        for each in runs
    ]
    report(arguments.json, runs, table(rows, "There have been none."))


def stop(house: HouseClient, arguments: Namespace) -> None:
    """Stop whatever a resident is doing alone."""
    if not (count := house.ask("POST", "/alone/stop", name=arguments.name)):
        raise HearthError("Nothing is going on.")
    report(arguments.json, {"stopped": count}, f"Stopped {counted(count, 'run')}.")


def adjust(house: HouseClient, arguments: Namespace) -> None:
    """A resident's waking hours, reading model, budgets and schedule."""
    _show(arguments, house.ask("PATCH", "/alone", given(arguments, ("wakes", "sleeps", "model")), name=arguments.name))


def set_budget(house: HouseClient, arguments: Namespace) -> None:
    """Change the budget of one kind of run."""
    caps = given(arguments, _CAPS)
    _show(arguments, house.ask("PATCH", "/alone/budget", caps, name=arguments.name, kind=arguments.kind))


def reflect(house: HouseClient, arguments: Namespace) -> None:
    """Have sleeptime read what is new, now."""
    _follow(house, arguments, "/alone/read", kind="sleeptime")


def tidy(house: HouseClient, arguments: Namespace) -> None:
    """Take a restore point, and have Memory reorganised as one suggestion."""
    _follow(house, arguments, "/alone/read", kind="tidying")


def settle(house: HouseClient, arguments: Namespace) -> None:
    """Have an imported history read into a first Memory. It goes on from wherever it last stopped."""
    estimate = house.ask("GET", "/alone/estimate", name=arguments.name)
    if arguments.estimate:
        return report(arguments.json, estimate, estimate["in_words"])
    typed = typed_confirmation(arguments.confirm, arguments.name, estimate["in_words"])
    if name_key(typed) != name_key(arguments.name):
        raise Invalid(f"This needs the name {arguments.name} typed to confirm it. Nothing was begun.")
    return _follow(house, arguments, "/alone/read", kind="settling")


def list_inbox(house: HouseClient, arguments: Namespace) -> None:
    """Print each open suggestion and proposal, with its diff."""
    waiting = house.ask("GET", "/alone/inbox", name=arguments.name)
    shown = (f"[{each['id']}] {each['from']}: {each['reason']}\n{each['diff']}" for each in waiting)
    report(arguments.json, waiting, "\n\n".join(shown) or "It is empty.")


def accept(house: HouseClient, arguments: Namespace) -> None:
    """Grant a proposal (persona or human), or accept a suggestion on the resident's behalf."""
    house.ask("POST", "/alone/inbox", name=arguments.name, key=arguments.id, accepted=True)
    report(arguments.json, {"accepted": arguments.id}, "It is in their Memory.")


def decline(house: HouseClient, arguments: Namespace) -> None:
    """Turn down a proposal or a suggestion."""
    house.ask("POST", "/alone/inbox", name=arguments.name, key=arguments.id, accepted=False)
    report(arguments.json, {"declined": arguments.id}, "Declined.")


def _accept_caps(parser: ArgumentParser) -> None:
    for cap in _CAPS:
        parser.add_argument(f"--max-{cap}", dest=cap, metavar="N")


def _used(run: dict[str, Any]) -> str:
    return f"{counted(run['turns'], 'turn')}, {counted(run['tokens'], 'token')}"


def _show(arguments: Namespace, routine: dict[str, Any]) -> None:
    rows = [
        ("waking hours", f"{routine['wakes']:02}:00 to {routine['sleeps']:02}:00"),
        ("reading model", routine["model"] or "their own"),
    ]
    rows += [
        (kind, ", ".join(f"{cap} {most:,g}" if cap != "tokens" else f"{cap} {most:,}" for cap, most in caps.items()))
        for kind, caps in routine.items()
        if isinstance(caps, dict)
    ]
    rows += [
        (each["id"], f"{each['hour']:02}:00 on {', '.join(day[:3] for day in each['days'])}: {brief(each['plan'], 60)}")
        for each in routine["schedule"]
    ]
    if routine["schedule"] and not routine["sessions_on"]:
        rows.append(("", "The schedule waits until sessions are switched on."))
    report(arguments.json, routine, table(rows))


def _follow(house: HouseClient, arguments: Namespace, path: str, body: object = None, **query: object) -> None:
    run = None
    try:
        with ProgressLine(only_on_a_terminal=True) as progress:
            for line in house.follow("POST", path, body, name=arguments.name, **query):
                if run := line["run"]:
                    progress(Step(f"Turn {max(1, run['turns'])} of at most {run['caps']['turns']}"))
    except KeyboardInterrupt:
        if run:
            house.ask("POST", "/alone/stop", name=arguments.name, number=run["number"])
        raise
    if not run:
        report(arguments.json, run, "Nothing is new, so no model was asked.")
        return
    words = "\n".join(filter(None, (run["account"], f"{run['why']} It took {_used(run)}.")))
    # Using up its budget is one of the ways in which a session is meant to end.
    if run["state"] != "done" and (run["state"], run["kind"]) != ("spent", "session"):
        raise HearthError(words)
    report(arguments.json, run, words)
