import json
import signal

import pytest

from bench.common import fill_record, sentences
from hearth.house.errors import HearthError
from tests.support.exports import png, save
from tests.support.house import unique, until
from tests.support.model_server import Answer


def test_a_model_that_fails_its_test_leaves_the_old_one_and_a_smaller_one_is_fitted_first(house, model, resident):
    small, _ = house.add_model(url=model.url, model="scripted", context=4096)
    fill_record(house, resident, texts := sentences(120, seed=1))
    before = house.ask("GET", "/resident", name=resident)
    for script in ([Answer(status=400)], ["Hello.", Answer(status=400)]):
        model.will(*script)
        assert "keeps the model" in house.run("resident", "set", resident, "--model", small).stderr
        assert house.ask("GET", "/resident", name=resident) == before

    assert house.run("resident", "set", resident, "--model", small).returncode == 0
    assert model.requests[-1].is_summary
    model.requests.clear()
    assert house.say(resident, "Hello").state == "done"
    assert not model.requests[0].is_summary
    assert [text for _, text in house.record(resident)][:120] == texts
    assert house.ask("GET", "/resident", name=resident)["blocks"] == before["blocks"]


def test_a_trial_asks_both_models_with_the_residents_past_and_leaves_nothing(house, model, resident):
    other, _ = house.add_model(url=model.url, model="other", context=16000)
    house.say(resident, "My heron is called Tuppence")
    house.ask("POST", "/resident/clear", name=resident)
    house.say(resident, "In view")
    before = house.history(resident)

    def rule(request):
        if request.messages[-1][0] == "user":
            return Answer(tools=[("recall", {"query": "heron"}), ("save_note", {"title": "a", "text": "b"})])
        return Answer(f"{request.body['model']} {b'Tuppence' in request.raw} {b'In view' in request.raw}")

    model.rule = rule
    (answered,) = json.loads(house.run("resident", "trial", resident, "--model", other, "Who?", "--json").stdout)
    assert [reply["text"] for reply in answered["replies"]] == ["scripted True True", "other True True"]
    assert (house.history(resident), list(house.memory(resident).glob("notes/*"))) == (before, [])
    assert not list(house.home.glob("rooms/.test*"))


def test_the_preview_is_what_the_model_is_then_sent_and_the_doctor_advises(house, model, resident):
    twice = "The Steward keeps bees on the roof of the old mill."
    house.ask("PUT", "/resident/block", {"text": twice + " And more." * 180}, name=resident, label="state")
    house.ask("PUT", "/file", {"text": twice}, name=resident, path="memory/system/bees.md")
    house.use_tool(model, resident, "write_file", path="memory/plain.md", text="No description here")
    shown = house.ask("GET", "/resident/prompt", name=resident)
    house.say(resident, "Next")

    def texts(*kinds):
        return [part["text"] for part in shown["parts"] if part["kind"] in kinds]

    sent = model.requests[-1]
    assert sent.messages[0][1] == "\n\n".join(texts("instructions", "block", "overview"))
    assert [text for role, text in sent.messages[1:-1] if role != "tool" and text] == texts("user", "assistant")
    assert [tool["function"]["name"] for tool in sent.body["tools"]] == [
        json.loads(each)["name"] for each in texts("tool")
    ]
    assert json.loads(house.run("resident", "prompt", resident, "--last").stdout) == sent.body
    advice = " ".join(shown["advice"])
    assert all(words in advice for words in ("state block is 93% full", "more than once", "bees.md, memory/plain.md"))


def test_renaming_retiring_and_clearing_lose_nothing(house, model, resident, tmp_path):
    house.say(resident, "Remember the quince")
    key, name = house.new_key(resident), unique("Renamed")
    house.run("resident", "rename", resident, name)
    house.run("resident", "portrait", name, str(save(tmp_path / "a.png", png(size=(900, 300)))))
    house.run("resident", "retire", name)
    assert "is retired" in house.say(name, "Hello?").problem
    with house.visitor() as client:
        assert client.get("/v1/models", headers={"Authorization": f"Bearer {key}"}).json()["data"] == []
    assert (
        "is retired here"
        in house.run("resident", "add", name, "--model", house.ask("GET", "/models")[0]["name"]).stderr
    )
    house.run("resident", "unretire", name)
    house.run("resident", "clear", name)
    house.say(name, "Hello")
    assert model.requests[-1].dialogue == ["Hello"]
    assert f"from {resident} to {name}" in model.requests[-1].messages[-1][1]
    assert house.recall(name, "quince")[0] == "Remember the quince"
    assert (house.memory(name).parent / house.ask("GET", "/resident", name=name)["portrait"]).exists()
    assert {"name": "name", "before": resident, "after": name} in [
        each for change in house.ask("GET", "/changes", name=name, limit=9) for each in change["changed"]
    ]


def test_no_change_is_made_while_they_reply_and_none_over_a_newer_edit(house, model, resident, gate, meanwhile):
    house.ask("PUT", "/file", {"text": "First"}, name=resident, path="memory/a.md")
    stale = house.ask("GET", "/file", name=resident, path="memory/a.md")["version"]
    house.use_tool(model, resident, "write_file", path="memory/a.md", text="Theirs")
    with pytest.raises(HearthError, match="has changed since"):
        house.ask("PUT", "/file", {"text": "Mine"}, name=resident, path="memory/a.md", version=stale)
    assert "-Theirs\n+Mine" in house.run("memory", "write", resident, "memory/a.md", "Mine", "--diff").stdout

    before, first = house.ask("GET", "/resident", name=resident), house.history(resident)[0]["id"]
    model.will(["Wait", gate])
    replying = meanwhile(house.say, resident, "Hold on")
    until(lambda: model.requests[-1].said == "Hold on")
    assert [each["state"] for each in house.ask("GET", "/status") if each["name"] == resident] == ["replying"]
    changes = [
        ("POST", "/resident/rename", {"new_name": "Other"}, {}),
        ("POST", "/resident/retired", None, {"retired": True}),
        ("POST", "/resident/clear", None, {}),
        ("PUT", "/resident/portrait", png(), {}),
        ("PATCH", "/resident", {"tools": {"recall": False}}, {}),
        ("PATCH", "/caps", {"daily_tokens": 1}, {}),
        ("PUT", "/file", {"text": "Mine"}, {"path": "memory/a.md"}),
        ("POST", "/forget", {"messages": [first], "confirm": resident}, {}),
        ("DELETE", "/resident", None, {"confirm": resident}),
    ]
    for attempt in [meanwhile(house.ask, *request, name=resident, **query) for *request, query in changes]:
        assert "is replying" in str(attempt.exception())
    gate.set()
    assert (replying.result().state, house.ask("GET", "/resident", name=resident)) == ("done", before)


def test_the_check_after_a_start_mends_what_is_safe_and_shows_the_rest(another_house, model):
    house = another_house()
    mended, broken = (house.add_resident(model, {"persona": "A keeper of bees."}) for _ in range(2))
    house.say(mended, "Hello")
    memories = {name: house.memory(name) for name in (mended, broken)}
    house.stop(signal.SIGKILL)
    (memories[mended] / "system/persona.md").unlink()
    for file in memories[broken].glob(".git/objects/??/*"):
        file.unlink()
    house.start()
    parts = {part["part"]: part for part in house.ask("GET", "/check")["parts"]}
    assert (parts[f"resident {mended}"]["ok"], parts[f"resident {broken}"]["ok"], parts["database"]["ok"]) == (
        True,
        False,
        True,
    )
    assert all(words in parts[f"resident {mended}"]["detail"] for words in ("was put back", "mind matched"))
    assert house.ask("GET", "/resident", name=mended)["blocks"]["persona"] == "A keeper of bees."
    assert [each["name"] for each in house.ask("GET", "/status")] == [broken, mended]


def test_the_console_opens_and_explains_while_letta_and_the_model_are_down(house, another_house, model, tmp_path):
    other = another_house()
    name = other.add_resident(model)
    assert other.cookies
    other.stop()
    model.close()
    link, settings = tmp_path / "l", other.home / "hearth.toml"
    settings.write_text(settings.read_text().replace(house.letta_url, f"unix:{link}"))
    other.start()
    with other.steward() as steward:
        html = steward.get("/house/glance").json()["html"]
        assert all(words in html for words in ("Letta, which runs", "cannot be reached at", "Needs attention"))
        tabs = [
            f"/residents/{name}/{tab}" for tab in ("model", "tools", "look", "prompt", "spending", "care", "remove")
        ]
        assert {steward.get(path).status_code for path in (*tabs, "/house", "/house/log", "/house/access")} == {200}
        assert "is kept" in other.say(name, "Anyone?").problem
        link.symlink_to(house.letta_url.removeprefix("unix:"))
        until(lambda: steward.get("/healthz").is_success)


def test_a_message_that_was_cleared_from_the_window_cannot_be_tried_again(house, resident, steward):
    house.say(resident, "Hello")
    house.ask("POST", "/resident/clear", name=resident)
    redo = {"redo": house.history(resident)[0]["id"], "request_id": "a"}
    assert "has left the live window" in steward.post(f"/lounge/{resident}/messages", json=redo).text
