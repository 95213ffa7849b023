import openai
import pytest


@pytest.fixture
def client(house, resident):
    with openai.OpenAI(base_url=f"{house.url}/v1", api_key=house.new_key(resident)) as made:
        yield made
