from hearth.house.paths import find_cache
from tests.support.house import unique
from tests.support.model_server import ModelServer


def test_the_real_trial_model_answers_and_its_file_works_by_path_too(house):
    trial, name = unique("trial"), unique("Resident")
    done = house.run("model", "add", trial, "--builtin", "trial")
    assert "Only good for trying the house" in done.stdout, done.stderr
    house.run("resident", "add", name, "--model", trial)
    house.run("resident", "set", name, "--temperature", "0", "--reply-tokens", "40")
    assert "Paris" in house.say(name, "What is the capital of France?").text
    assert house.history(name)[1]["model"] == "SmolLM2 135M (trial)"

    house.child("llama-server").kill()
    house.say(name, "Hello?")
    assert house.say(name, "Are you there?").state == "done"

    ((weights,),) = house.query("select weights from models where name = ?", trial)
    done = house.run("model", "add", by_path := unique("file"), "--builtin", weights)
    assert "8,192 tokens" in done.stdout, done.stderr
    house.run("resident", "remove", name, "--confirm", name)
    for model in (trial, by_path):
        house.run("model", "remove", model)
    assert not any("llama" in child.name() for child in house.children())


def test_a_refused_download_says_so_and_offers_the_other_choices(another_house, tmp_path):
    hub = ModelServer()
    hub.missing_status = 403
    (tmp_path / "cache").mkdir()
    for part in ("programs", "downloads"):
        (tmp_path / "cache" / part).symlink_to(find_cache() / part)
    try:
        home = another_house(environment={"HF_ENDPOINT": hub.url, "HEARTH_CACHE": str(tmp_path / "cache")})
        done = home.run("model", "add", "mine", "--builtin", "recommended")
    finally:
        hub.close()
    assert done.returncode == 1
    assert all(
        words in done.stderr for words in ("was refused (status 403)", "“trial”", "GGUF file", "hosted provider")
    )
    assert home.ask("GET", "/models") == []


def test_a_file_that_is_not_a_model_is_refused(house, tmp_path):
    (tmp_path / "notes.gguf").write_text("not a model")
    assert "not a GGUF model file" in house.run("model", "add", "x", "--builtin", str(tmp_path / "notes.gguf")).stderr
    assert "There is no file" in house.run("model", "add", "x", "--builtin", "missing.gguf").stderr
