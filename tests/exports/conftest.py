from contextlib import ExitStack
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from hearth.exports.found import Answers, Chat, Keepsake
from hearth.exports.reading import Reading
from hearth.exports.source import Source
from tests.support.exports import save


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads each content as a file of its own, or a dict of `files` as one folder."""

    def reading(*contents, files=None, zone="UTC", **answers):
        folder = tmp_path_factory.mktemp("export")
        paths = [save(folder / f"given-{number}", content) for number, content in enumerate(contents)]
        for name, content in (files or {}).items():
            save(folder / "folder" / name, content)
        with ExitStack() as stack:
            source = Source("", ZoneInfo(zone), Answers(**answers), "Keeper")
            found = list(whole := Reading(paths + [folder / "folder"] * bool(files), source, stack))
        chats = [each for each in found if isinstance(each, Chat)]
        kept = [each for each in found if isinstance(each, Keepsake)] + [
            each for chat in chats for each in chat.keepsakes
        ]
        said = [each for chat in chats for each in chat.said]
        return SimpleNamespace(
            **whole.summary(),
            chats=chats,
            said=said,
            turns=[(each.by_person, each.text) for each in said],
            kept={(each.kind, each.text) for each in kept},
            reasons=" ".join(f"{each['what']} {each['reason']}" for each in whole.summary()["skipped"]),
        )

    return reading
