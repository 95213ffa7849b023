"""Sending files."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from hearth.house.confined import Confined, Entry
from hearth.house.images import is_picture


def as_download(name: str) -> dict[str, str]:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}


def picture_kind(entry: Entry) -> str | None:
    ending = entry.name.rpartition(".")[2].lower().replace("jpg", "jpeg")
    return f"image/{ending}" if is_picture(entry.name) and not entry.is_folder else None


def pieces_of(files: Confined, path: str) -> Iterator[bytes]:
    with files.open(path) as file:
        yield from iter(partial(file.read, 2**20), b"")
