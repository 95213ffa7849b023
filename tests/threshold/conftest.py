import pytest

from tests.support.house import unique


@pytest.fixture
def mind(house, model):
    """The name of a model that the scripted server answers for."""
    name, _ = house.add_model(url=model.url, model="scripted")
    model.requests.clear()
    return name


@pytest.fixture
def cross(house, mind):
    """Moves someone in with the command, and gives their name."""

    def crossing(*arguments, name=None, house=house, model=mind):
        name = name or unique("Newcomer")
        done = house.run(
            "threshold", "cross", *map(str, arguments), "--name", name, "--model", model, "--confirm", name
        )
        assert done.returncode == 0, done.stderr
        return name

    return crossing
