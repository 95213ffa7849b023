import json
import re

import pytest

from hearth.house.text import estimate_tokens
from tests.support.house import until
from tests.support.model_server import Answer

OVERFLOW = {"error": {"message": "request (9000 tokens) exceeds the available context size (8192 tokens)"}}


def long_text(number):
    return f"Topic {number}. " + "The garden grows slowly. " * 40


def talk(house, name, numbers):
    for number in numbers:
        said = house.say(name, long_text(number))
        assert said.state == "done", said.problem


def tokens_in(request):
    return estimate_tokens("".join(text for _, text in request.messages) + json.dumps(request.body.get("tools")))


def prompts(model, summaries):
    return [request for request in model.requests if request.is_summary == summaries]


@pytest.fixture
def small(house, model):
    model.rule = lambda request: Answer("What came before." if request.is_summary else "I see.")
    return house.add_resident(model, context=4096)


def test_a_long_conversation_stays_within_the_window_and_nothing_goes_unsummarised(house, model, small):
    talk(house, small, range(20))
    assert max(map(tokens_in, model.requests)) < 3072
    last = prompts(model, summaries=False)[-1]
    assert "What came before." in last.messages[0][1]
    seen = last.raw + b"".join(request.raw for request in prompts(model, summaries=True))
    assert all(f"Topic {number}.".encode() in seen for number in range(20))
    assert [text for speaker, text in house.record(small) if speaker == "person"] == list(map(long_text, range(20)))
    assert ("summary", "What came before.") in house.record(small)


def test_a_rebuild_gives_the_same_window_and_not_a_longer_one(house, model, small):
    number = 0
    while "summary" not in dict(house.record(small)):
        talk(house, small, [number := number + 1])
    house.say(small, "before")
    house.ask("POST", "/resident/rebuild", name=small)
    house.say(small, "after")
    before, after = (request.messages for request in prompts(model, summaries=False)[-2:])
    assert after[:-2] == before
    assert long_text(1) not in model.requests[-1].dialogue


def test_empty_summaries_leave_nobody_stuck_and_a_later_one_catches_up(house, model, small):
    working, model.rule = model.rule, lambda request: Answer("" if request.is_summary else "I see.")
    talk(house, small, range(12))
    assert any("without a summary" in text for _, text in house.record(small))
    model.rule = working
    model.requests.clear()
    talk(house, small, range(12, 20))
    until(lambda: ("summary", "What came before.") in house.record(small))
    assert any(b"Topic 0." in request.raw for request in prompts(model, summaries=True))


def test_a_server_with_a_smaller_window_than_it_claims_is_fitted(house, model, resident):
    model.rule = lambda request: Answer(status=400, error=OVERFLOW) if len(request.raw) > 12000 else Answer("I see.")
    talk(house, resident, range(12))
    assert "summary" in dict(house.record(resident))


def test_an_overflow_in_the_middle_of_a_turn_does_not_repeat_its_tools(house, model, resident):
    talk(house, resident, range(3))
    call = ("rewrite_block", {"block": "state", "text": "Busy."})
    model.will(Answer(tools=[call]), Answer(status=400, error=OVERFLOW), "A summary.", "Finished.")
    assert house.say(resident, "Go on").text == "Finished."
    assert [speaker for speaker, _ in house.record(resident)].count("tool") == 1
    assert b"Your state block is saved" in model.requests[-1].raw


def test_after_a_change_to_a_smaller_model_every_message_is_summarised(house, model, resident):
    model.rule = lambda request: Answer("What came before." if request.is_summary else "I see.")
    talk(house, resident, range(30))
    smaller, _ = house.add_model(url=model.url, model="scripted", context=4096)
    model.requests.clear()
    house.ask("PATCH", "/resident", {"model": smaller}, name=resident)
    assert house.say(resident, "Still there?").text == "I see."
    assert max(map(tokens_in, model.requests)) < 3072
    seen = b"".join(request.raw for request in model.requests)
    assert all(f"Topic {number}.".encode() in seen for number in range(30))


def test_the_resident_may_save_things_first_and_is_told_afterwards_how_to_look_up_the_rest(house, model, small):
    talk(house, small, range(12))
    first_summary = next(number for number, request in enumerate(model.requests) if request.is_summary)
    assert [b"keep it now with save_note" in each.raw for each in model.requests[:first_summary]][
        :: first_summary - 1
    ] == [False, True]
    assert model.requests[first_summary - 1].raw.count(b"keep it now") == 1
    last = prompts(model, summaries=False)[-1]
    gone, kept = re.search(r"The first (\d+) messages.*In view are the (\d+)", last.messages[0][1]).groups()
    assert int(gone) + len(last.dialogue) == 23
    assert 0 < int(kept) <= len(last.dialogue)
    assert "search with recall" in last.messages[0][1]


def test_the_steward_and_the_resident_choose_who_summarises_and_how(house, model, steward):
    model.rule = lambda request: Answer("What came before." if request.is_summary else "I see.")
    name = house.add_resident(model, context=6000)
    local, _ = house.add_model(url=model.url, model="summariser")
    hosted, _ = house.add_model(url=model.url, model="far", provider="openrouter")
    assert house.use_tool(model, name, "set_summarising", model=hosted)[0] is False
    assert house.use_tool(model, name, "set_summarising", model=local, instructions="Write it as a ballad.")[0]
    talk(house, name, range(10))
    assert (prompts(model, True)[-1].body["model"], prompts(model, True)[-1].messages[0][1][:21]) == (
        "summariser",
        "Write it as a ballad.",
    )
    steward.post(f"/residents/{name}/settings", json={"summary_model": hosted}).raise_for_status()
    house.ask("PUT", "/resident/summarising", {"text": ""}, name=name)
    talk(house, name, range(10))
    assert (prompts(model, True)[-1].body["model"], prompts(model, True)[-1].messages[0][1][:8]) == ("far", "You keep")
    assert "What came before." in steward.get(f"/find/{name}/summaries").text


@pytest.mark.parametrize("words", ["out of memory. Try a smaller context size", OVERFLOW["error"]["message"]])
def test_a_server_that_fails_at_everything_does_not_cost_the_window(house, model, resident, words):
    talk(house, resident, range(4))
    working, model.rule = model.rule, lambda _: Answer(status=500, error={"error": words})
    assert house.say(resident, "hello").problem
    model.rule = working
    house.say(resident, "again")
    assert b"Topic 0." in model.requests[-1].raw


def test_a_slow_summary_gives_way_to_the_steward(house, model, small, gate):
    model.rule = lambda request: Answer([gate, "Late."] if request.is_summary else "I see.")
    while not prompts(model, summaries=True):
        house.say(small, "The garden grows slowly. " * 10)
        house.ask("PATCH", "/resident", {"colour": "moss"}, name=small)
    assert prompts(model, summaries=True)[0].hung_up.wait(10)
    assert house.say(small, "hello").text == "I see."
