import pytest

from tests.support.house import until
from tests.support.model_server import Answer
from tests.support.speech import Caller, noise, silence, speech


@pytest.fixture
def caller(house, resident):
    with Caller(house, resident) as connected:
        yield connected


def ask(caller, words):
    caller.send(silence(0.3), speech(words), silence(1.6))


def test_a_spoken_turn_is_an_ordinary_one_and_speech_starts_with_the_first_clause(house, model, resident, caller, gate):
    model.will(
        Answer("Let me look.", thought="Private.", tools=[("list_files", {})]),
        ["Yes indeed, it", gate, " is **on**. <think>Hm.</think>"],
    )
    caller.send(silence(1), noise(1.5), silence(1.6))
    ask(caller, "Is the kettle on the stove?")
    until(lambda: caller.spoken() == ["Let me look.", "Yes indeed,"])
    gate.set()
    until(lambda: caller.spoken()[2:] == ["it is on."])
    caller.play(caller.of("speech"))
    until(lambda: caller.of("state")[-1]["state"] == "listening")
    assert {"hearing", "thinking", "speaking"} <= {each["state"] for each in caller.of("state")}
    (said,) = [entry for entry in house.history(resident) if entry["speaker"] == "person"]
    assert (said["text"].lower().strip("?."), said["way_in"]) == ("is the kettle on the stove", "voice")
    assert "will be heard" in model.requests[0].messages[-1][1]
    assert not any("heard" in entry for entry in house.history(resident))


def test_speaking_over_them_stops_the_voice_and_both_know_how_much_was_heard(house, model, resident, caller):
    model.will("The first sentence is heard. The second never is. Nor is the third.", "Sorry.")
    ask(caller, "Tell me a story.")
    until(lambda: len(caller.spoken()) == 3)
    caller.play(caller.of("speech")[:1])
    holds, interruption = len(caller.of("hold")), speech("Wait, I have heard this one before.")
    caller.send(interruption[:8000])  # a quarter of a second
    until(lambda: len(caller.of("hold")) > holds)
    caller.send(interruption[8000:], silence(1.6))
    until(lambda: caller.spoken()[-1] == "Sorry.")
    cut = house.history(resident)[1]
    assert (cut["text"][: cut["heard"]], len(caller.of("hush"))) == ("The first sentence is heard.", 1)
    assert "heard only up to “The first sentence is heard.”" in model.requests[-1].messages[-1][1]


def test_speech_that_resumes_before_any_reply_is_heard_is_one_message(house, model, resident, caller, gate):
    model.will([gate])
    ask(caller, "I went to the market.")
    until(lambda: model.requests)
    ask(caller, "I bought some apples.")
    until(caller.spoken)
    (said,) = model.requests[-1].dialogue
    assert ("market" in said, "apples" in said) == (True, True)


def test_a_dropped_connection_resumes_and_a_failure_is_shown_but_not_spoken(model, caller, gate):
    model.will([gate, "Still here."], Answer(status=400))
    ask(caller, "Are you there?")
    until(lambda: model.requests)
    caller.drop()
    gate.set()
    caller.connect()
    until(caller.spoken)
    caller.play(caller.of("speech"))
    ask(caller, "And what about now?")
    assert "is kept" in until(lambda: caller.of("trouble"))[0]["text"]
    assert (caller.spoken(), caller.of("connected")[-1]["resumed"]) == (["Still here."], True)


def test_push_to_talk_waits_for_the_button(model, caller):
    caller.signal("mode", hands_free=False)
    caller.signal("press")
    caller.send(speech("Good morning."), silence(2), speech("The garden looks lovely."))
    caller.signal("release")
    until(caller.spoken)
    assert len(model.requests) == 1
    assert all(word in model.requests[0].said.lower() for word in ("morning", "lovely"))


def test_thoughts_that_a_template_began_are_never_spoken(house, model):
    model.will(Answer("Okay, the user wants", cut_short=True))
    with Caller(house, house.add_resident(model)) as caller:
        for count in (1, 2):
            model.will(["They greet me. ", 0.3, "I should answer.", "</think>", "Good evening."])
            ask(caller, "Good evening to you.")
            until(lambda count=count: len(caller.spoken()) >= count)
            caller.play(caller.of("speech")[-1:])
    assert caller.spoken() == ["Good evening."] * 2
