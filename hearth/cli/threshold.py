"""Commands that move a companion in."""

import os
from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path
from typing import Any

from hearth.cli.commands import Commands, accept_key, given, given_key
from hearth.cli.terminal import ProgressLine, report, table, text_or_input, typed_confirmation, wait_for, write_new
from hearth.client import threshold
from hearth.client.house import HouseClient
from hearth.client.threshold import Json, MoveIn
from hearth.house.clock import counted
from hearth.house.errors import Invalid

_SELECTORS = {
    "--id": ("ids", "a conversation's id"),
    "--title": ("titles", "words in its title"),
    "--project": ("projects", "its project's name or id"),
    "--gpt": ("gpts", "its custom GPT's id"),
    "--search": ("words", "words in its title or messages"),
}
_PLAN = ("name", "model", "colour", "temperature", "persona", "human", "recent", "recent_from", "add")


def declare(commands: Commands) -> None:
    group = commands.group("threshold", "Moving a companion in from an export.")
    parser = _accept_sources(group.add("read", read))
    parser.add_argument("--list", action="store_true", help="list each conversation")
    parser = _accept_plan(_accept_selection(_accept_sources(group.add("cross", cross))))
    parser.add_argument("--confirm", metavar="NAME")
    _accept_sources(group.add("begin", begin))
    group.add("list", list_move_ins)
    group.add("show", show, "move_in")
    _accept_selection(group.add("conversations", conversations, "move_in"))
    how = _accept_selection(group.add("choose", choose, "move_in")).add_mutually_exclusive_group()
    how.add_argument("--also", dest="how", action="store_const", const="also", help="add them to those chosen")
    how.add_argument("--without", dest="how", action="store_const", const="without", help="leave them out")
    parser = group.add("memories", memories, "move_in")
    for flag in ("--keep", "--leave"):
        parser.add_argument(flag, type=int, nargs="*", metavar="N", help="with no numbers, all of them")
    _accept_plan(group.add("plan", plan, "move_in"))
    group.add("draft", draft, "move_in").add_argument("--model", required=True, metavar="M")
    group.add("rehearse", rehearse, "move_in", "text").add_argument(
        "--afresh", action="store_true", help="with a new copy"
    )
    group.add("report", write_report, "move_in").add_argument("--out", type=Path, metavar="FILE")
    group.add("finish", finish, "move_in").add_argument("--confirm", metavar="NAME")
    group.add("discard", discard, "move_in").add_argument("--confirm", metavar="discard")


def _accept_sources(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files, folders or zips")
    parser.add_argument("--person", action="append", default=[], metavar="LABEL", help="who you are in a transcript")
    parser.add_argument("--companion", action="append", default=[], metavar="LABEL", help="who they are in it")
    parser.add_argument("--dates", type=str.lower, choices=("dmy", "mdy"), default="", help="how to read 01/02/2025")
    parser.add_argument("--partial", action="store_true", help="take what can be read of a file that is cut short")
    parser.add_argument("--letta", metavar="URL", help="a running Letta server, instead of files")
    parser.add_argument("--agent", metavar="ID", help="the agent on that server")
    accept_key(parser)
    return parser


def _accept_selection(parser: ArgumentParser) -> ArgumentParser:
    for flag, (name, about) in _SELECTORS.items():
        parser.add_argument(
            flag, dest=name, action="append", default=[], metavar="TEXT", help=f"{about}; can be repeated"
        )
    parser.add_argument("--since", default="", metavar="DATE", help="with something said on this day or later")
    parser.add_argument("--until", default="", metavar="DATE", help="with something said by this day")
    return parser


def _accept_plan(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("--name", metavar="NAME")
    parser.add_argument("--add", action="store_true", default=None, help="add it to the resident who has that name")
    parser.add_argument("--model", metavar="M")
    parser.add_argument("--temperature", metavar="T")
    parser.add_argument("--colour", metavar="C")
    parser.add_argument("--persona", type=text_or_input, metavar="TEXT", help="default: drafted from the export")
    parser.add_argument("--human", type=text_or_input, metavar="TEXT", help="default: drafted from the export")
    parser.add_argument("--recent", type=int, metavar="N", help="the most messages that stay in view; default 200")
    parser.add_argument("--recent-from", metavar="ID", help="the conversation that stays in view; default: the newest")
    return parser


def _letta(arguments: Namespace) -> Json | None:
    if bool(arguments.letta) != bool(arguments.agent) or not (arguments.paths or arguments.letta):
        raise Invalid("Give the path of an export, or a Letta server with both --letta and --agent.")
    if not arguments.letta:
        return None
    return {
        "url": arguments.letta,
        "agent": arguments.agent,
        "key": given_key(arguments) or os.environ.get("LETTA_API_KEY"),
    }


def _answers(arguments: Namespace) -> Json:
    return {name: getattr(arguments, name) for name in ("person", "companion", "dates", "partial")}


def _selection(arguments: Namespace) -> Json:
    return {name: getattr(arguments, name) for name in (*(name for name, _ in _SELECTORS.values()), "since", "until")}


def _counts(summary: Json) -> str:
    lines = [
        f"{' and '.join(summary['formats'])}: {counted(summary['conversations'], 'conversation')}, with "
        f"{counted(summary['person_messages'], 'message')} from you and {summary['companion_messages']:,} from them. "
        f"Memories and notes: {summary['memories']:,}. Pictures: {summary['pictures']:,}."
    ]
    rows = [(f"  {each['count']:,}", each["what"][:70], each["reason"]) for each in summary["skipped"]]
    if rows:
        lines += ["Skipped:", table(rows)]
    return "\n".join(lines)


def _listing(chats: list[Json]) -> str:
    def row(chat: Json) -> tuple[Any, ...]:
        day = f"{datetime.fromtimestamp(chat['last']).astimezone():%Y-%m-%d}"
        mark = "" if chat.get("chosen", True) else "(left out)"
        return (
            chat["id"].partition(":")[2],
            day,
            chat["messages"],
            chat["title"][:60],
            chat["project"] or chat["gpt"],
            mark,
        )

    return table([*map(row, chats)], "No conversation matches.")


def read(house: HouseClient, arguments: Namespace) -> None:
    """Show what an export holds. It changes nothing, and needs no running house."""
    options = {"letta": _letta(arguments), "home": house.home.root, "listing": arguments.list, **_answers(arguments)}
    with ProgressLine(only_on_a_terminal=True) as progress:
        summary = threshold.read(*arguments.paths, progress=progress, **options)
    listing = f"\n{_listing(summary['list'])}" if arguments.list else ""
    report(arguments.json, summary, _counts(summary) + listing)


def cross(house: HouseClient, arguments: Namespace) -> None:
    """Take all five steps, rehearsing unattended. Run again, it finishes a crossing or adds what is new."""
    request = threshold.sources(arguments.paths, _letta(arguments), _answers(arguments))
    if not arguments.name:
        raise Invalid("Say who is moving in, with --name.")
    typed = typed_confirmation(arguments.confirm, arguments.name, f"This history will become {arguments.name}’s.")
    request |= {"selection": _selection(arguments), "plan": given(arguments, _PLAN), "confirm": typed}
    wait_for(arguments.json, house, "POST", "/threshold/cross", request)


def begin(house: HouseClient, arguments: Namespace) -> None:
    """Read an export and keep its original, to take the other steps one at a time."""
    with ProgressLine(only_on_a_terminal=True) as progress:
        options = {"letta": _letta(arguments), "home": house.home.root, **_answers(arguments)}
        shown = MoveIn.begin(*arguments.paths, progress=progress, **options).show()
    report(
        arguments.json,
        shown,
        f"{_counts(shown)}\nThis move-in is {shown['id']}. See `hearth threshold show {shown['id']}`.",
    )


def list_move_ins(house: HouseClient, arguments: Namespace) -> None:
    """List the move-ins, finished or not."""
    found = house.ask("GET", "/threshold")
    rows = [
        (each["id"], each["stage"], each["plan"]["name"], each.get("format", ""), each["problem"] or "")
        for each in found
    ]
    report(arguments.json, found, table(rows, "There are none. Begin one with `hearth threshold begin`."))


def show(house: HouseClient, arguments: Namespace) -> None:
    """Show a move-in's counts, timeline, plan, blocks and checks."""
    shown = MoveIn(arguments.move_in, house.home.root).show()
    timeline = shown.get("timeline", ())
    most = max((month["messages"] for month in timeline), default=1)
    planned = [(name, shown["plan"][name]) for name in ("name", "model", "recent") if shown["plan"][name]]
    parts = [
        _counts(shown) if "formats" in shown else "",
        table([(each["month"], f"{each['chosen']:,}", "█" * (40 * each["chosen"] // most)) for each in timeline]),
        table([("stage", shown["stage"]), *planned]),
        *(f"[{label}]\n{text}" for label, text in shown.get("blocks", {}).items() if text),
        table([("ok" if each["ok"] else "NOT YET", each["detail"]) for each in shown.get("checks", ())]),
        shown["problem"],
    ]
    report(arguments.json, shown, "\n\n".join(filter(None, parts)))


def conversations(house: HouseClient, arguments: Namespace) -> None:
    """List the conversations in the export, newest first."""
    found = MoveIn(arguments.move_in, house.home.root).conversations(**_selection(arguments))
    report(arguments.json, found, _listing(found))


def choose(house: HouseClient, arguments: Namespace) -> None:
    """Choose only the conversations that match."""
    move_in = MoveIn(arguments.move_in, house.home.root)
    move_in.choose(arguments.how or "only", **_selection(arguments))
    chosen = move_in.show()["chosen"]
    report(
        arguments.json,
        chosen,
        f"Chosen: {counted(chosen['conversations'], 'conversation')}, {counted(chosen['messages'], 'message')}.",
    )


def memories(house: HouseClient, arguments: Namespace) -> None:
    """List the saved memories, instructions and notes, and say which belong."""
    move_in = MoveIn(arguments.move_in, house.home.root)
    changes = ((arguments.leave, False), (arguments.keep, True))
    # A flag with no numbers goes first, so that the other can make exceptions to it.
    for numbers, chosen in sorted(changes, key=lambda change: bool(change[0])):
        if numbers is not None:
            move_in.choose_memories(numbers or None, chosen)
    found = move_in.show().get("saved_memories", [])
    rows = [
        (each["number"], "keep" if each["chosen"] else "leave", each["title"][:40], " ".join(each["text"].split())[:80])
        for each in found
    ]
    report(arguments.json, found, table(rows, "The export has none."))


def plan(house: HouseClient, arguments: Namespace) -> None:
    """Set the name, identity blocks, model and recent part."""
    planned = MoveIn(arguments.move_in, house.home.root).plan(**given(arguments, _PLAN))
    report(arguments.json, planned, "The plan is saved.")


def draft(house: HouseClient, arguments: Namespace) -> None:
    """Have a model read some of the history and draft the identity blocks."""
    wait_for(
        arguments.json, house, "POST", "/threshold/draft", {"model": arguments.model}, arrival_id=arguments.move_in
    )


def rehearse(house: HouseClient, arguments: Namespace) -> None:
    """Say something to a test copy. None of it reaches the real resident."""
    with ProgressLine(only_on_a_terminal=True) as progress:
        move_in = MoveIn(arguments.move_in, house.home.root, progress)
        reply = move_in.rehearse(text_or_input(arguments.text), arguments.afresh)
    report(arguments.json, {"text": reply}, reply)


def write_report(house: HouseClient, arguments: Namespace) -> None:
    """Write the arrival report, for someone else to check."""
    text = MoveIn(arguments.move_in, house.home.root).report()
    if arguments.out:
        write_new(arguments.out, [text.encode()])
    report(arguments.json, {"report": text}, f"Wrote {arguments.out}." if arguments.out else text)


def finish(house: HouseClient, arguments: Namespace) -> None:
    """Cross, or take up a crossing that was cut short."""
    shown, typed = MoveIn(arguments.move_in, house.home.root).show(), ""
    if shown["stage"] == "planning" and (name := shown["plan"]["name"]):
        typed = typed_confirmation(arguments.confirm, name, f"This history will become {name}’s.")
    wait_for(arguments.json, house, "POST", "/threshold/finish", {"confirm": typed}, arrival_id=arguments.move_in)


def discard(house: HouseClient, arguments: Namespace) -> None:
    """Delete the house's copy of an export. A resident who has crossed is not touched."""
    move_in = MoveIn(arguments.move_in, house.home.root)
    consequence = f"The house’s copy of the export, in {move_in.show()['original']}, will be deleted for good."
    move_in.discard(typed_confirmation(arguments.confirm, "discard", consequence))
    report(arguments.json, {"discarded": move_in.id}, "It is discarded.")
