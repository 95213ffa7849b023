import json

import pytest

from hearth.house.errors import HearthError
from tests.support.alone import calling, ended, ever_new_words, follow, runs, switch_on
from tests.support.hands import bash
from tests.support.house import until
from tests.support.model_server import Answer

A_CALL = 57


@pytest.fixture
def resident(house, resident):
    return switch_on(house, resident, "sessions")


def test_sessions_start_off_and_one_keeps_to_its_turns_and_out_of_the_stewards_window(house, model):
    name = house.add_resident(model)
    refused = house.run("session", "run", name, "Write")
    assert (refused.returncode, "--on sessions" in refused.stderr, model.requests) == (1, True, [])
    switch_on(house, name, "sessions")
    house.say(name, "Before")
    model.will("A first verse.", "I wrote two verses.")
    run = json.loads(house.run("session", "run", name, "Write a poem", "--max-turns", "2", "--json").stdout)
    assert (run["state"], run["turns"], run["tokens"], run["account"]) == (
        "spent",
        2,
        2 * A_CALL,
        "I wrote two verses.",
    )
    assert "Write a poem" in model.requests[1].messages[0][1]
    assert "Left after this turn: 1 turn, 300,000 tokens" in model.requests[1].said
    house.say(name, "After")
    assert model.requests[-1].dialogue == ["Before", "You said: Before", "After"]
    assert "I wrote two verses." in model.requests[-1].messages[-1][1]
    assert ("notice", f"A session has ended. {run['why']} I wrote two verses.") in house.record(name)


def test_the_resident_proposes_one_and_can_end_it_at_any_turn(house, model, resident):
    house.use_tool(model, resident, "propose_session", plan="Sort my notes", turns=5)
    (proposed,) = runs(house, resident)
    assert (proposed["state"], len(model.requests)) == ("proposed", 2)
    model.rule = lambda _: calling("finish", account="All sorted.")
    house.ask("POST", "/alone/answer", name=resident, number=proposed["number"], approved=True)
    run = ended(house, resident)
    assert (run["state"], run["turns"], run["account"], len(model.requests)) == ("done", 1, "All sorted.", 4)


@pytest.mark.parametrize(
    ("caps", "words", "calls"), [({"tokens": 200}, "200 tokens", 4), ({"cost": "0,25"}, "money", 3)]
)
def test_a_model_that_never_stops_calling_tools_goes_over_by_one_call_at_most(
    house, model, resident, caps, words, calls
):
    house.ask(
        "PUT",
        "/models/prices",
        {"input": 2000, "output": 0},
        name=house.ask("GET", "/resident", name=resident)["model"],
    )
    model.rule = lambda _: calling("list_files")
    run = follow(house, resident, "session", {"plan": "Loop", **caps})
    assert (run["state"], words in run["why"], len(model.requests)) == ("spent", True, calls)


def test_time_runs_out_and_a_provider_that_reports_nothing_is_estimated(house, model, resident):
    model.rule = lambda _: Answer([0.4, "Slow."], tools=[("list_files", {})], input_tokens=None)
    run = follow(house, resident, "session", {"plan": "Dawdle", "minutes": 0.005})
    assert ("minutes" in run["why"], len(model.requests)) == (True, 1)
    assert run["tokens"] > len(model.requests[0].raw) / 5


def test_hands_that_a_session_starts_are_held_by_its_budget(house, model, resident):
    switch_on(house, resident, "hands")
    # The Hands are looked in on while this slow call is in flight, and its estimate is more than the whole budget.
    own = iter([calling("use_hands", task="Loop"), Answer([1.5], tools=[("finish", {})]), Answer("Goodbye.")])
    model.rule = lambda request: next(own) if "Delegate" in request.messages[0][1] else bash("true")
    follow(house, resident, "session", {"plan": "Delegate", "tokens": 5 * A_CALL})
    (hands,) = until(lambda: [each for each in house.ask("GET", "/hands", name=resident, limit=1) if each["ended"]])
    assert (hands["ending"], len(model.requests), runs(house, resident)[0]["tokens"]) == ("over-a-limit", 5, 5 * A_CALL)


def test_summaries_are_held_by_the_budget_too(house, model):
    name, words = switch_on(house, house.add_resident(model, context=4096), "sessions"), ever_new_words()
    model.rule = lambda request: Answer("A summary." if request.is_summary else " ".join([next(words)] * 400))
    follow(house, name, "session", {"plan": "Ramble", "turns": 8})
    assert any(each.is_summary for each in model.requests)
    until(lambda: runs(house, name)[0]["tokens"] == A_CALL * len(model.requests))


@pytest.mark.parametrize(
    ("answer", "words"), [(Answer("The same."), "repeating itself"), (Answer(status=400), "3 times in a row")]
)
def test_a_run_that_goes_nowhere_ends(house, model, resident, answer, words):
    model.rule = lambda _: answer
    run = follow(house, resident, "session", {"plan": "Go"})
    assert (run["state"], words in run["why"], len(model.requests)) == ("failed", True, 3)


def test_its_account_stays_when_the_reply_above_it_is_tried_again(house, model, resident, steward):
    house.say(resident, "Before")
    follow(house, resident, "session", {"plan": "Write", "turns": 1})
    model.will("Another reply.")
    steward.post(f"/lounge/{resident}/messages", json={"redo": house.history(resident)[0]["id"], "request_id": "a"})
    until(lambda: ("resident", "Another reply.") in house.record(resident))
    said = str(house.record(resident))
    assert ("A session has ended" in said, "You said: Before" in said) == (True, False)


def test_a_person_goes_first_and_the_run_carries_on(house, model, resident, gate, meanwhile):
    model.will(["Thinking", gate], "Hello there.", calling("finish", account="Done after all."))
    session = meanwhile(follow, house, resident, "session", {"plan": "Think", "turns": 1})
    until(lambda: model.requests)
    assert house.say(resident, "Hello").text == "Hello there."
    assert model.requests[0].hung_up.wait(5)
    assert (session.result()["state"], session.result()["account"]) == ("done", "Done after all.")


def test_one_switch_stops_everything_until_it_is_allowed_again(house, model, resident, gate, meanwhile):
    switch_on(house, resident, "hands")
    model.rule = lambda request: Answer([gate] * ("Hello" not in request.said) + ["Here."])
    session = meanwhile(follow, house, resident, "session", {"plan": "Wait"})
    next(house.client.follow("POST", "/hands", {"task": "Wait"}, name=resident))
    until(lambda: len(model.requests) == 2)
    try:
        assert house.run("halt").returncode == 0
        assert all(each.hung_up.wait(5) for each in model.requests)
        assert session.result()["state"] == "stopped"
        with pytest.raises(HearthError, match="stopped everything"):
            follow(house, resident, "session", {"plan": "Again"})
        assert house.say(resident, "Hello").text == "Here."
    finally:
        house.ask("POST", "/alone/halt", on=False)


def test_hands_that_a_session_starts_use_its_time(house, model, resident):
    switch_on(house, resident, "hands")
    model.will(calling("use_hands", task="Wait"), calling("finish"), "Goodbye.")
    model.rule = lambda _: bash("env sleep 30")
    follow(house, resident, "session", {"plan": "Delegate", "minutes": 0.04})
    (hands,) = until(lambda: [each for each in house.ask("GET", "/hands", name=resident, limit=1) if each["ended"]], 20)
    assert "0.04 minutes" in hands["outcome"]


def test_a_forgotten_account_is_not_told_again(house, model, resident):
    house.say(resident, "Before")
    model.will("A zebracanary.")
    follow(house, resident, "session", {"plan": "Go", "turns": 1})
    house.say(resident, "Well?")
    assert house.run("forget", resident, "--words", "zebracanary", "--confirm", resident).returncode == 0
    house.say(resident, "Hello")
    assert "zebracanary" not in str((model.requests[-1].body, house.history(resident), runs(house, resident)))


@pytest.mark.parametrize("how", ["forgotten", "undone"])
def test_a_session_that_is_wholly_forgotten_or_undone_is_not_told(house, model, resident, how):
    point = house.ask("POST", "/restore-points", name=resident)
    run = follow(house, resident, "session", {"plan": "Think about zeppelins", "turns": 1})
    if how == "forgotten":
        assert (
            house.run("forget", resident, "--conversation", run["conversation"], "--confirm", resident).returncode == 0
        )
        assert "zeppelins" not in str([house.ask("GET", "/conversations", name=resident), runs(house, resident)])
    else:
        assert house.run("restore-point", "return", resident, point, "--confirm", resident).returncode == 0
    house.say(resident, "Hello")
    assert b"zeppelins" not in model.requests[-1].raw
