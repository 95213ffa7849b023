import os

import pytest

from hearth.cli.main import main
from tests.support.house import AWKWARD, House
from tests.support.model_server import ModelServer


@pytest.fixture(scope="session")
def kept(shared_house, tmp_path_factory):
    """A house with one resident who has a past, and one backup."""
    server = ModelServer()
    settings = f'[mind]\nurl = "{shared_house.letta_url}"\n[backups]\nhour = 3\nnightly = false\n'
    with House(tmp_path_factory.mktemp("kept") / AWKWARD, settings, program=main) as made:
        assert made.cookies
        made.server, made.name = server, made.add_resident(server, key="sk-kept-safe")
        made.use_tool(server, made.name, "save_note", title="Bees", text="They swarm in May.")
        made.use_tool(server, made.name, "write_file", path="workroom/draft.txt", text="A draft.")
        os.utime(made.memory(made.name).parent / "workroom/draft.txt", (0, 0))
        done = made.run("backup", "run")
        assert done.returncode == 0, done.stderr
        yield made
    server.close()
