import pytest

from hearth.house.settings import HandsSettings


@pytest.fixture
def resident(house, resident):
    house.ask("PATCH", "/resident", {"on": ["hands"]}, name=resident)
    return resident


@pytest.fixture
def limit(house):
    yield lambda **limits: house.ask("PATCH", "/hands/limits", limits)
    house.ask("PATCH", "/hands/limits", HandsSettings().model_dump())
