"""Commands about voices, hearing and phones."""

from argparse import Namespace
from pathlib import Path

from hearth.cli.commands import Commands, accept_key, given, given_key
from hearth.cli.terminal import report, table, wait_for, write_new
from hearth.client.house import HouseClient


def declare(commands: Commands) -> None:
    group = commands.group("voice", "Hearing and speaking.")
    group.add("list", list_voices)
    group.add("set", set_voice, "name", "voice")
    parser = group.add("preview", preview, "name")
    parser.add_argument("--voice", help="default: their own")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.wav")
    parser = group.add("hearing", hearing)
    parser.add_argument("--model", help="tiny, base, small, medium, large-v3-turbo, large-v3, or a folder")
    parser.add_argument("--language", metavar="CODE", help="such as en, or auto")
    group.add("transcribe", transcribe, "file")
    parser = group.add("add-server", add_server, "name")
    parser.add_argument("--kind", required=True, type=str.lower, choices=("pocket", "chatterbox", "openai"))
    parser.add_argument("--url", required=True)
    parser.add_argument("--model")
    parser.add_argument("--voice", help="one to test it with")
    accept_key(parser)
    group.add("remove-server", remove_server, "name")
    group = commands.group("phone", "The phone line.")
    group.add("line", set_line, "address")
    group.add("pair", pair)


def list_voices(house: HouseClient, arguments: Namespace) -> None:
    """Show each resident's voice, the voices and servers to choose from, and how the house hears."""
    shown = house.ask("GET", "/voices")
    rows = [*shown["residents"].items(), ("Hearing", "Whisper {model}, language {language}".format(**shown["hearing"]))]
    choices = [
        *shown["piper"].items(),
        *((f"{name}/VOICE", server["url"]) for name, server in shown["servers"].items()),
    ]
    report(arguments.json, shown, f"{table(rows)}\n\n{table(choices)}")


def set_voice(house: HouseClient, arguments: Namespace) -> None:
    """Give a resident a Piper voice, or SERVER/VOICE. It is kept only if it speaks."""
    wait_for(arguments.json, house, "PUT", "/voice", {"voice": arguments.voice}, name=arguments.name)


def preview(house: HouseClient, arguments: Namespace) -> None:
    """Write a greeting in a voice to a WAV file."""
    write_new(arguments.out, house.pieces("/voice/preview", name=arguments.name, voice=arguments.voice))
    report(arguments.json, {"file": str(arguments.out)}, f"Wrote {arguments.out}.")


def hearing(house: HouseClient, arguments: Namespace) -> None:
    """Choose the Whisper model and the language, and download the model now."""
    wait_for(arguments.json, house, "PUT", "/hearing", given(arguments, ("model", "language")))


def transcribe(house: HouseClient, arguments: Namespace) -> None:
    """Print the words in a recording."""
    heard = house.ask("PUT", "/transcription", Path(arguments.file).read_bytes())
    report(arguments.json, heard, heard["text"])


def add_server(house: HouseClient, arguments: Namespace) -> None:
    """Test a speech server, and add it if it speaks."""
    server = given(arguments, ("name", "kind", "url", "model", "voice")) | {"key": given_key(arguments)}
    name = house.ask("POST", "/speech-servers", server)
    report(arguments.json, {"name": name}, f"Added. Use it with `hearth voice set NAME {name}/VOICE`.")


def remove_server(house: HouseClient, arguments: Namespace) -> None:
    """Remove a speech server that nobody speaks through."""
    house.ask("DELETE", "/speech-servers", name=arguments.name)
    report(arguments.json, {"removed": arguments.name}, f"Removed {arguments.name}.")


def set_line(house: HouseClient, arguments: Namespace) -> None:
    """Say how phones reach the house: by its Tailscale name, or a private address of this computer. Empty closes it."""
    line = house.ask("PUT", "/phone", {"address": arguments.address})
    by_proxy = f"Now run `tailscale serve --bg {line['port']}`, and never `tailscale funnel`."
    direct = f"On the phone, install and trust {line['address']}/certificate, whose SHA-256 is\n{line['fingerprint']}"
    words = f"Phones reach the house at {line['address']}. {direct if line['fingerprint'] else by_proxy}"
    report(arguments.json, line, words if line["address"] else "The phone line is closed.")


def pair(house: HouseClient, arguments: Namespace) -> None:
    """Show a code that pairs one phone, within five minutes."""
    import segno

    invitation = house.ask("POST", "/phone/pair")
    if not arguments.json:
        segno.make(invitation["link"]).terminal(compact=True)
    report(arguments.json, invitation, f"Scan it, or open {invitation['link']}")
