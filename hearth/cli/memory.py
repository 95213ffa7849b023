"""Commands about recall, documents and the history of Memory."""

from argparse import Namespace
from pathlib import Path

from hearth.cli.commands import Commands, accept_edit
from hearth.cli.terminal import minute, report, table, text_or_input, typed_confirmation, wait_for
from hearth.client.house import HouseClient


def declare(commands: Commands) -> None:
    parser = commands.add("recall", recall, "name", "query")
    parser.add_argument("--limit", type=int, default=10, metavar="K")
    parser.add_argument("--since", metavar="DATE", help="2026-03-14, 2026-03 or 2026")
    parser.add_argument("--until", metavar="DATE", help="up to the end of that day, month or year")
    parser.add_argument("--speaker", metavar="WHO", help="person, resident or a name")
    commands.add("reindex", reindex, "name").add_argument(
        "--afresh", action="store_true", help="throw the index away first"
    )
    group = commands.group("memory", "A resident's Memory.")
    group.add("put", put, "name", "file").add_argument("--folder", help="in their rooms; default: memory/documents")
    group.add("list", list_files, "name").add_argument("folder", nargs="?", default="memory", metavar="FOLDER")
    group.add("read", read_file, "name", "path")
    accept_edit(group.add("write", write_file, "name", "path", "text"))
    group.add("delete", delete_file, "name", "path").add_argument("--confirm", metavar="NAME")
    group.add("log", log, "name").add_argument("--limit", type=int, default=30, metavar="K")
    group.add("show", show, "name", "commit")
    group.add("undo", undo, "name", "commit")
    group.add("remote", remote, "name", "url")


def recall(house: HouseClient, arguments: Namespace) -> None:
    """Search a resident's history, notes and files. The best match comes first."""
    options = {name: getattr(arguments, name) for name in ("name", "limit", "since", "until", "speaker")}
    hits = house.ask("GET", "/recall", q=arguments.query, **options)
    shown = (f"{minute(hit['time'])}  {hit['author'] or hit['source']}\n{hit['passage']}" for hit in hits)
    report(arguments.json, hits, "\n\n".join(shown) or "Nothing was found.")


def reindex(house: HouseClient, arguments: Namespace) -> None:
    """Wait until everything of a resident's can be found by meaning."""
    wait_for(arguments.json, house, "POST", "/reindex", name=arguments.name, afresh=arguments.afresh)


def put(house: HouseClient, arguments: Namespace) -> None:
    """Put a text, Markdown or PDF file into a resident's rooms, where they can search it."""
    file = Path(arguments.file)
    path = house.ask(
        "PUT", "/document", file.read_bytes(), name=arguments.name, file=file.name, folder=arguments.folder
    )
    report(arguments.json, {"path": path}, f"It is at {path}.")


def list_files(house: HouseClient, arguments: Namespace) -> None:
    """List a folder in a resident's rooms."""
    entries = house.ask("GET", "/files", name=arguments.name, folder=arguments.folder)
    paths = (f"{each['path']}/" if each["is_folder"] else each["path"] for each in entries)
    report(arguments.json, entries, "\n".join(paths) or "It is empty.")


def read_file(house: HouseClient, arguments: Namespace) -> None:
    """Print a text file, such as memory/notes/tea.md."""
    file = house.ask("GET", "/file", name=arguments.name, path=arguments.path)
    report(arguments.json, file, file["text"].removesuffix("\n"))


def write_file(house: HouseClient, arguments: Namespace) -> None:
    """Write a file in memory/. With - as TEXT, read standard input."""
    options = {
        "name": arguments.name,
        "path": arguments.path,
        "version": arguments.if_version,
        "dry_run": arguments.diff,
    }
    diff = house.ask("PUT", "/file", {"text": text_or_input(arguments.text)}, **options)
    report(arguments.json, {"diff": diff}, diff if arguments.diff else f"{arguments.path} is saved.")


def delete_file(house: HouseClient, arguments: Namespace) -> None:
    """Delete a file. Only in memory/ can that be undone, so elsewhere it must be confirmed."""
    typed = ""
    if not arguments.path.lower().lstrip("/").startswith("memory/"):
        typed = typed_confirmation(arguments.confirm, arguments.name, f"{arguments.path} will be gone for good.")
    house.ask("DELETE", "/file", name=arguments.name, path=arguments.path, confirm=typed)
    report(arguments.json, {"deleted": arguments.path}, f"{arguments.path} is deleted.")


def log(house: HouseClient, arguments: Namespace) -> None:
    """List the changes to Memory, newest first."""
    commits = house.ask("GET", "/memory/log", name=arguments.name, limit=arguments.limit)
    rows = [(each["id"][:8], minute(each["time"]), each["author"], each["why"]) for each in commits]
    report(arguments.json, commits, table(rows))


def show(house: HouseClient, arguments: Namespace) -> None:
    """Show one change to Memory as a diff."""
    diff = house.ask("GET", "/memory/diff", name=arguments.name, commit=arguments.commit)
    report(arguments.json, {"diff": diff}, diff)


def undo(house: HouseClient, arguments: Namespace) -> None:
    """Undo one change to Memory, as a new change."""
    why = house.ask("POST", "/memory/undo", name=arguments.name, commit=arguments.commit)
    report(arguments.json, {"undone": why}, f"Undone: {why}")


def remote(house: HouseClient, arguments: Namespace) -> None:
    """Push Memory to a git remote of yours, now and after every change. An empty URL stops that."""
    url = str(Path(arguments.url).absolute()) if arguments.url and Path(arguments.url).is_dir() else arguments.url
    house.ask("PUT", "/memory/remote", {"remote": url}, name=arguments.name)
    report(arguments.json, {"remote": url or None}, f"Pushed to {url}." if url else "Memory is no longer pushed.")
