"""Talking with a resident, and reading the record."""

import codecs
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from hearth.cli.commands import Commands
from hearth.cli.terminal import aside, harmless, minute, report, text_or_input, write_new
from hearth.client.house import HouseClient
from hearth.house.clock import counted
from hearth.house.errors import HearthError

_FORMATS = {"md": "md", "markdown": "md", "html": "html", "jsonl": "jsonl"}


def declare(commands: Commands) -> None:
    request_id = "sending the same id again gives the same turn, and not a second one"
    parser = commands.add("say", say, "name", "text")
    parser.add_argument("--request-id", metavar="ID", help=request_id)
    parser.add_argument("--conversation", metavar="TITLE", help="default: the main one")
    parser.add_argument("--picture", action="append", default=[], type=Path, metavar="FILE", help="show them this too")
    parser = commands.add("leave-out", leave_out, "name")
    parser.add_argument(
        "--exchange", type=int, metavar="N", help="one exchange, as numbered by `hearth history --json`"
    )
    parser.add_argument("--conversation", metavar="TITLE", help="default: the main one")
    commands.add("history", history, "name")
    parser = commands.add("export", export, "name")
    parser.add_argument("--format", type=str.lower, choices=_FORMATS, help="default: by the ending of FILE, or md")
    parser.add_argument("--out", metavar="FILE", type=Path, help="default: standard output")


def say(house: HouseClient, arguments: Namespace) -> None:
    """Say something and stream the reply. With - as TEXT, read standard input. Ctrl-C stops the reply."""
    pictures = [house.ask("PUT", "/pictures", file.read_bytes(), name=arguments.name) for file in arguments.picture]
    body = {"text": text_or_input(arguments.text), "pictures": pictures}
    exchange, mid_line = None, False
    query = {"name": arguments.name, "request_id": arguments.request_id, "conversation": arguments.conversation}
    try:
        for event in house.follow("POST", "/say", body, **query):
            exchange = event.get("exchange", exchange)
            if "reply" in event and not arguments.json:
                print(harmless(event["reply"]), end="", flush=True)
                mid_line = True
            elif "notice" in event:
                aside(f"\n{event['notice']}")
            elif "ended" in event and event["ended"]["state"] != "done":
                raise HearthError("The reply was stopped. Your message is kept.")
            elif "ended" in event and arguments.json:
                report(True, event["ended"], "")
    except KeyboardInterrupt:
        if exchange:
            house.ask("POST", "/stop", name=arguments.name, exchange=exchange)
        raise
    finally:
        if mid_line:
            print(flush=True)


def leave_out(house: HouseClient, arguments: Namespace) -> None:
    """Take unanswered messages out of a resident's view, if their provider keeps refusing them."""
    where = {"name": arguments.name, "conversation": arguments.conversation, "exchange": arguments.exchange}
    count = house.ask("POST", "/leave-out", **where)
    report(arguments.json, {"left_out": count}, f"Left out {counted(count, 'message')}. The record keeps everything.")


def history(house: HouseClient, arguments: Namespace) -> None:
    """Print the whole record, oldest first."""
    if arguments.json:
        opening = b"[\n"
        for piece in house.pieces("/history", name=arguments.name):
            # Each line is an entry, so the line ends become the commas, apart from the very last.
            sys.stdout.buffer.write(opening + piece.removesuffix(b"\n").replace(b"\n", b",\n"))
            opening = b",\n" if piece.endswith(b"\n") else b""
        print("[]" if opening == b"[\n" else "\n]")
        return
    for entry in map(json.loads, house.lines("GET", "/history", name=arguments.name)):
        print(harmless(f"{minute(entry['time'])}  {_byline(entry)}\n{entry['text']}\n"))


def _byline(entry: dict[str, Any]) -> str:
    """As in `rooms.entries`, which would bring the database's libraries into every command."""
    notes = []
    if entry["speaker"] not in ("person", "resident"):
        notes.append(entry["tool"]["name"] if "tool" in entry else entry["speaker"])
    if entry["replaced"]:
        notes.append("earlier version")
    if entry.get("forgotten"):
        notes.append("forgotten")
    return f"{entry['author']} ({', '.join(notes)})" if notes else str(entry["author"])


def export(house: HouseClient, arguments: Namespace) -> None:
    """Write the whole history as Markdown, HTML or JSON Lines."""
    out = arguments.out
    if arguments.format:
        form = _FORMATS[arguments.format]
    elif out:
        form = _FORMATS.get(out.suffix[1:].lower(), "md")
    else:
        form = "jsonl" if arguments.json else "md"
    pieces = house.pieces("/export", name=arguments.name, form=form)
    if not out:
        for text in codecs.iterdecode(pieces, "utf-8"):
            sys.stdout.write(harmless(text) if sys.stdout.isatty() else text)
        return
    write_new(out, pieces)
    report(arguments.json, {"file": str(out)}, f"Wrote {out}.")
