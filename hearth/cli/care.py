"""Commands for the larger changes to a resident, and for looking into their prompt."""

import sys
from argparse import Namespace
from pathlib import Path

from hearth.cli.commands import Commands, accept_sharing
from hearth.cli.terminal import aside, minute, report, table, typed_confirmation
from hearth.client.house import HouseClient
from hearth.house.clock import counted


def declare_for_residents(group: Commands) -> None:
    group.add("rename", rename, "name", "new_name")
    group.add("retire", retire, "name")
    group.add("unretire", unretire, "name")
    group.add("clear", clear, "name").add_argument("--conversation", metavar="TITLE", help="default: the main one")
    group.add("portrait", portrait, "name").add_argument("file", nargs="?", type=Path, metavar="FILE")
    parser = group.add("prompt", prompt, "name")
    parser.add_argument("--conversation", metavar="TITLE", help="default: the main one")
    parser.add_argument("--full", action="store_true", help="print the text of every part")
    parser.add_argument("--last", action="store_true", help="print the request that was last sent instead")
    parser = group.add("trial", trial, "name")
    parser.add_argument("texts", nargs="+", metavar="TEXT")
    parser.add_argument("--model", required=True, metavar="M")
    accept_sharing(parser)


def declare(commands: Commands) -> None:
    parser = commands.add("forget", forget, "name")
    parser.add_argument(
        "--message", type=int, action="append", default=[], metavar="ID", help="as in `hearth history --json`"
    )
    parser.add_argument("--exchange", type=int, metavar="N", help="a message and its reply")
    parser.add_argument("--conversation", default="", metavar="TITLE")
    parser.add_argument("--words", default="", metavar="TEXT", help="every message that has these words")
    parser.add_argument("--dry-run", action="store_true", help="only show what would be forgotten")
    parser.add_argument("--confirm", metavar="NAME")


def rename(house: HouseClient, arguments: Namespace) -> None:
    """Give a resident another name. They are told."""
    name = house.ask("POST", "/resident/rename", {"new_name": arguments.new_name}, name=arguments.name)
    report(arguments.json, {"name": name}, f"They are now called {name}.")


def retire(house: HouseClient, arguments: Namespace) -> None:
    """Let a resident rest, with everything of theirs kept."""
    house.ask("POST", "/resident/retired", name=arguments.name, retired=True)
    report(
        arguments.json, {"retired": True}, f"{arguments.name} is retired. `hearth resident unretire` brings them back."
    )


def unretire(house: HouseClient, arguments: Namespace) -> None:
    """Bring a retired resident back."""
    house.ask("POST", "/resident/retired", name=arguments.name, retired=False)
    report(arguments.json, {"retired": False}, f"{arguments.name} is back.")


def clear(house: HouseClient, arguments: Namespace) -> None:
    """Clear the live window. The record keeps everything, and a restore point is taken first."""
    house.ask("POST", "/resident/clear", name=arguments.name, conversation=arguments.conversation)
    report(arguments.json, {"cleared": True}, "The live window is clear. A restore point was taken first.")


def portrait(house: HouseClient, arguments: Namespace) -> None:
    """Give a resident a portrait. With no file, take it away."""
    picture = arguments.file and arguments.file.read_bytes()
    house.ask("PUT" if arguments.file else "DELETE", "/resident/portrait", picture, name=arguments.name)
    report(
        arguments.json,
        {"portrait": bool(picture)},
        "The portrait is saved." if picture else "They have no portrait now.",
    )


def prompt(house: HouseClient, arguments: Namespace) -> None:
    """Show what the model will be sent next, with token counts and advice."""
    if arguments.last:
        sys.stdout.buffer.writelines([*house.pieces("/resident/last-prompt", name=arguments.name), b"\n"])
        return
    shown = house.ask("GET", "/resident/prompt", name=arguments.name, conversation=arguments.conversation)
    parts = shown["parts"]
    if arguments.full:
        listing = "\n\n".join(
            f"── {part['kind']}: {part['title']} ({part['tokens']:,} tokens)\n{part['text']}" for part in parts
        )
    else:
        listing = table([(f"{part['tokens']:>6,}", part["kind"], part["title"][:60]) for part in parts])
    total = f"About {sum(part['tokens'] for part in parts):,} of {shown['budget']:,} tokens."
    report(arguments.json, shown, "\n\n".join([listing, total, *shown["advice"]]))


def trial(house: HouseClient, arguments: Namespace) -> None:
    """Put messages to two test copies, one with their own model and one with another."""
    rounds = house.ask(
        "POST",
        "/resident/trial",
        {"model": arguments.model, "texts": arguments.texts},
        name=arguments.name,
        share_others=arguments.share_others,
    )
    lines = []
    for each in rounds:
        lines += [
            f"> {each['said']}",
            *(f"[{reply['model']}]\n{reply.get('text') or reply['problem']}" for reply in each["replies"]),
        ]
    report(arguments.json, rounds, "\n\n".join(lines))


def forget(house: HouseClient, arguments: Namespace) -> None:
    """Erase messages from the record, the library, the index and the mind, for good."""
    name = house.ask("GET", "/resident/name", name=arguments.name)
    which = {
        "messages": arguments.message,
        **{key: getattr(arguments, key) for key in ("exchange", "conversation", "words")},
    }
    found = house.ask("POST", "/forget/find", which, name=name)
    ids = [each["id"] for each in found["messages"]]
    listing = table(
        [
            (each["id"], minute(each["time"]), each["author"], " ".join(each["text"].split())[:80])
            for each in found["messages"]
        ]
    )
    if not arguments.dry_run:
        if arguments.confirm is None:
            aside(listing)
        consequence = f"{counted(len(ids), 'message')} will be erased for good, with their thoughts and versions."
        typed = typed_confirmation(arguments.confirm, name, consequence)
        found = {
            "forgotten": ids,
            "may_remain": house.ask("POST", "/forget", {"messages": ids, "confirm": typed}, name=name),
        }
        listing = f"{name} has forgotten {counted(len(ids), 'message')}."
    report(
        arguments.json,
        found,
        "\n".join([listing, "These may still hold them:", *(f"- {each}" for each in found["may_remain"])]),
    )
