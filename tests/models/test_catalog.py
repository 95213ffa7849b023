import pytest

from hearth.house.errors import HearthError, Invalid
from hearth.models.download import choose_files
from hearth.models.providers import PROVIDERS, is_local
from tests.support.house import free_port, unique
from tests.support.model_server import Answer


def added(house, **request):
    name, outcome = house.add_model(**request)
    return next(each for each in house.ask("GET", "/models") if each["name"] == name), outcome


@pytest.mark.parametrize(
    ("pages", "given", "window", "words"),
    [
        ({"/v1/models": {"data": [{"id": "m", "max_model_len": 20000}]}}, None, 20000, "20,000"),
        ({"/v1/models": {"data": [{"id": "m", "context_length": 20000}]}}, 9000, 9000, "9,000"),
        ({"/props": {"default_generation_settings": {"n_ctx": 12288}}}, None, 12288, "12,288"),
        ({"/api/ps": {"models": [{"name": "m:latest", "context_length": 4096}]}}, 32000, 4096, "was not used"),
        ({}, None, 32768, "a guess"),
    ],
)
def test_the_window_is_read_from_the_server_where_it_tells(house, model, pages, given, window, words):
    model.pages = pages
    listed, outcome = added(house, url=model.url, model="m", context=given)
    assert listed["window"] == window
    assert words in outcome


def test_model_lists_are_read_through_every_page(house, model):
    def claudes(query):
        return (
            {"data": [{"id": "b", "max_input_tokens": 9}]}
            if "after_id" in query
            else {"data": [{"id": "a"}], "has_more": True}
        )

    def geminis(query):
        entry = {"name": "models/b", "inputTokenLimit": 9, "supportedGenerationMethods": ["generateContent"]}
        first = {"models": [{**entry, "name": "models/a"}, {"name": "models/embedder"}], "nextPageToken": "more"}
        return {"models": [entry]} if "pageToken" in query else first

    model.pages = {"/v1/models": claudes, "/v1beta/models": geminis}
    for provider in ("Anthropic", "google"):
        offers = house.ask("POST", "/models/offers", {"provider": provider, "url": model.url})
        assert [offer["model"] for offer in offers] == ["a", "b"]
        assert offers[1]["window"] == 9


def test_a_model_that_fails_its_test_is_not_added(house, model):
    before = house.ask("GET", "/models")
    model.will(Answer(status=404, error={"error": "model not found"}))
    with pytest.raises(HearthError, match=r"was not found.*The server has: scripted\. The model was not added"):
        house.add_model(url=model.url, model="mistyped")
    with pytest.raises(HearthError, match="cannot be reached"):
        house.add_model(url=f"127.0.0.1:{free_port()}", model="m")
    with pytest.raises(HearthError, match="needs an API key"):
        house.add_model(provider="anthropic", model="m")
    assert house.ask("GET", "/models") == before


def test_a_model_that_refuses_tools_is_used_without_them(house, model):
    refusal = Answer(status=400, error={"error": {"message": "gemma does not support tools"}})
    model.rule = lambda request: refusal if "tools" in request.body else Answer("Hello.")
    assert house.say(house.add_resident(model), "hello").text == "Hello."


def test_a_model_in_use_cannot_be_removed_and_a_removed_one_takes_its_key_along(house, model, resident):
    in_use = house.ask("GET", "/resident", name=resident)["model"]
    assert "A resident uses" in house.run("model", "remove", in_use).stderr
    spare, _ = house.add_model(url=model.url, key="spare-key-1")
    assert house.run("model", "key", spare, stdin="spare-key-2\n").returncode == 0
    assert model.requests[-1].headers["authorization"] == "Bearer spare-key-2"
    assert house.run("model", "remove", spare).returncode == 0
    assert "spare-key" not in (house.home / "secrets.toml").read_text()


def test_a_new_key_that_is_mistyped_or_would_travel_in_the_open_is_neither_sent_nor_logged(house, model):
    name, _ = house.add_model(url=model.url)
    model.requests.clear()
    with pytest.raises(HearthError, match="not a key"):
        house.ask("PUT", "/models/key", {"key": "Bearer pasted-key"}, name=name)
    # This spelling of the same server's address does not count as the Steward's own network.
    house.query("UPDATE models SET url = replace(url, '127.0.0.1', '127.1') WHERE name = ?", name)
    try:
        with pytest.raises(HearthError, match="not encrypted"):
            house.ask("PUT", "/models/key", {"key": "pasted-key"}, name=name)
    finally:
        house.ask("DELETE", "/models", name=name)
    assert model.requests == []
    assert "pasted-key" not in (house.home / "logs/house.log").read_text()


@pytest.mark.parametrize("provider", [(), ("--provider", "openai")])
def test_a_providers_usual_key_is_not_sent_to_another_address(house, model, provider):
    done = house.run("model", "add", unique("m"), *provider, "--url", model.url, OPENAI_API_KEY="sk-not-for-you")
    assert done.returncode == 0, done.stderr
    assert "authorization" not in model.requests[0].headers


@pytest.mark.parametrize(
    "typed",
    ["localhost:1234", "http://LOCALHOST:1234/", " http://localhost:1234/v1/ ", "localhost:1234/v1/chat/completions"],
)
def test_addresses_are_taken_as_people_paste_them(typed):
    assert PROVIDERS["compatible"].base_url(typed) == "http://localhost:1234/v1"


@pytest.mark.parametrize(
    "typed", ["ftp://host", "http://", "http://host:port", "https://me:key@host", "http://h/?key=1"]
)
def test_unusable_addresses_are_refused(typed):
    with pytest.raises(Invalid):
        PROVIDERS["compatible"].base_url(typed)


def test_only_the_stewards_own_network_counts_as_local():
    assert all(
        is_local(f"http://{host}") for host in ("127.0.0.1", "[::1]", "192.168.1.4", "100.64.0.9", "study.local")
    )
    assert not any(is_local(f"http://{host}") for host in ("8.8.8.8", "example.com", "local.example.com"))


def test_the_gguf_file_is_chosen_from_a_repository():
    shards = ["big/m-Q8_0-00001-of-00002.gguf", "big/m-Q8_0-00002-of-00002.gguf"]
    names = ["README.md", "mmproj-Q4_K_M.gguf", "m-IQ4_K_M.gguf", "m-Q4_K_M.gguf", *reversed(shards)]
    assert choose_files("o/r", names, "") == ["m-Q4_K_M.gguf"]
    assert choose_files("o/r", names, "q8_0") == shards
    with pytest.raises(Invalid, match="Say which file"):
        choose_files("o/r", names, "Q2_K")
    with pytest.raises(Invalid, match="no GGUF files"):
        choose_files("o/r", ["model.safetensors"], "")
