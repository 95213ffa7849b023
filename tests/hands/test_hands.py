import pytest

from hearth.house.errors import HearthError
from tests.support.hands import bash, processes_with, run_hands
from tests.support.house import until
from tests.support.model_server import Answer, echo


def test_a_resident_asks_talks_on_meanwhile_and_hears_of_the_note(house, model, resident, gate):
    letter = "---\\nto: %s\\nfrom: Someone else\\nsubject: Made\\nattachments: [workroom/sum.txt]\\n---\\nIt is done."
    work = [
        bash(
            "echo $((6*7)) > sum.txt; rm README.md; mkdir /mailbox/outgoing; cd /mailbox/outgoing; printf -- "
            f"'{letter}' Steward > a.md; printf -- '{letter}' Nobody > b.md"
        ),
        Answer([gate, "The sum is made."]),
    ]
    model.rule = lambda request: work.pop(0) if "Bash" in request.tools else echo(request)
    model.will(Answer(tools=[("use_hands", {"task": "Work out the sum"})]))
    house.say(resident, "Go")
    until(lambda: not work)
    assert house.say(resident, "Still there?").text == "You said: Still there?"
    with pytest.raises(HearthError, match="already at work"):
        run_hands(house, resident)
    gate.set()
    (run,) = until(lambda: [each for each in house.ask("GET", "/hands", name=resident, limit=5) if each["ended"]])

    note = next(house.memory(resident).glob("notes/*hands*"))
    for words in (
        "Work out the sum",
        "The sum is made.",
        "Added: workroom/sum.txt",
        "Deleted: workroom/README.md",
        "b.md was not sent",
    ):
        assert words in note.read_text()
    assert (house.memory(resident).parent / "workroom/sum.txt").read_text() == "42\n"
    assert [(each["from"], each["attachments"]) for each in house.ask("GET", "/letters", name=resident)] == [
        (resident, ["sum.txt"])
    ]
    house.say(resident, "Well?")
    assert note.name in model.requests[-1].messages[-1][1]
    assert (
        {each["key"]: each["calls"] for each in house.ask("GET", "/usage", name=resident)["way_in"]}["hands"]
        == run["requests"]
        == 2
    )


def test_they_start_off_and_a_cap_on_the_resident_holds_them_too(house, model):
    resident = house.add_resident(model)
    refused = house.run("hands", "run", resident, "Anything")
    assert (refused.returncode, "--on hands" in refused.stderr) == (1, True)
    assert "no tool" in house.use_tool(model, resident, "use_hands", task="Anything")[1]
    house.run("resident", "set", resident, "--on", "hands")
    house.ask("PATCH", "/caps", {"daily_tokens": 150}, name=resident)
    model.requests.clear()
    model.rule = lambda _: bash("true")
    capped = house.run("hands", "run", resident, "Loop")
    assert (capped.returncode, "daily cap" in capped.stderr, len(model.requests)) == (1, True, 1)


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"provider": "anthropic"}, "/v1/chat/completions"),
        ({"provider": "google"}, "/v1beta/openai/chat/completions"),
        ({"provider": "openai", "model": "gpt-5"}, "/v1/chat/completions"),
    ],
)
def test_each_provider_is_reached_by_its_chat_completions(house, model, options, path):
    house.ask(
        "PATCH", "/resident", {"on": ["hands"]}, name=(resident := house.add_resident(model, key="sk-test", **options))
    )
    model.will(bash("true"), "Done.")
    assert run_hands(house, resident)["said"] == "Done."
    assert {(each.path, each.headers["authorization"]) for each in model.requests} == {(path, "Bearer sk-test")}
    assert (b"thought_signature" in model.requests[1].raw) == (options["provider"] == "google")


def test_the_console_shows_a_run_as_it_goes_and_stops_it(house, model, resident, steward):
    model.will(bash("echo first-output"), bash("env sleep 7103"))
    page = steward.post(f"/residents/{resident}/hands", json={"task": "Sleep"}).json()["go"]
    until(lambda: processes_with("7103") and "$ env sleep 7103" in steward.get(page).text)
    assert "<samp>first-output" in steward.get(page).text
    steward.post(f"/residents/{resident}/hands/stop", json={})
    until(lambda: "data-live" not in steward.get(page).text)
    assert ("The Steward stopped it." in steward.get(page).text, processes_with("7103")) == (True, [])
