"""The endpoint, with the official SDK as its client."""

import openai
import pytest

from tests.support.model_server import Answer


def user(text):
    return [{"role": "user", "content": text}]


def test_only_what_follows_the_last_reply_is_taken(house, model, resident, client):
    model.will(Answer("Hello.", thought="Private."))
    history = [{"role": "system", "content": "Be a pirate"}, *user("old"), {"role": "assistant", "content": "old"}]
    messages = [*history, *user([{"type": "text", "text": "new"}])]
    completion = client.chat.completions.create(model=resident, messages=messages, temperature=2)
    assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == ("Hello.", "stop")
    assert completion.usage.total_tokens == 57
    assert model.requests[0].dialogue == ["new"]
    assert house.history(resident)[0]["way_in"] == "api"


def test_messages_in_a_row_are_all_heard_and_one_that_was_kept_is_not_heard_twice(house, model, resident, client):
    model.will(Answer(status=400), "Yes.")
    messages = [*user("[Start a new Chat]"), *user("I am home."), *user("It rained.")]
    with pytest.raises(openai.InternalServerError, match="Your message is kept"):
        client.chat.completions.create(model=resident, messages=messages)
    client.chat.completions.create(model=resident, messages=[*messages, *user("Hello?"), *user("Are you there?")])
    heard = [text for speaker, text in house.record(resident) if speaker == "person"]
    assert heard == ["I am home.\n\nIt rained.", "Hello?\n\nAre you there?"]


def test_streaming_gives_words_as_they_come_then_usage(model, resident, client, gate):
    model.will(["<think>Private.</think>One", gate, " two"])
    options = {"stream": True, "stream_options": {"include_usage": True}}
    with client.chat.completions.create(model=resident, messages=user("count"), **options) as stream:
        assert next(stream).choices[0].delta.role == "assistant"
        assert next(stream).choices[0].delta.content == "One"
        gate.set()
        second, ending, usage = stream
    assert (second.choices[0].delta.content, ending.choices[0].finish_reason) == (" two", "stop")
    assert (usage.choices, usage.usage.completion_tokens) == ([], 7)


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_is_an_error_that_the_client_does_not_retry(house, model, resident, client, stream):
    model.rule = lambda _: Answer(status=400)
    with pytest.raises(openai.InternalServerError, match="Your message is kept"):
        client.chat.completions.create(model=resident, messages=user("hello"), stream=stream)
    assert [speaker for speaker, _ in house.record(resident)] == ["person", "notice"]


def test_a_failure_in_the_middle_of_a_stream_is_not_passed_off_as_an_end(model, resident, client):
    model.will(Answer("Half", breaks_off=True))
    with pytest.raises(openai.APIError, match="broke off"):
        list(client.chat.completions.create(model=resident, messages=user("hello"), stream=True))


def test_a_key_reaches_only_its_residents_and_stops_when_removed(house, model, resident, client):
    other = house.add_resident(model)
    assert [each.id for each in client.models.list()] == [resident]
    with pytest.raises(openai.NotFoundError):
        client.chat.completions.create(model=other, messages=user("hello"))
    house.run("key", "remove", house.ask("GET", "/keys")[-1]["label"])
    with pytest.raises(openai.AuthenticationError):
        client.models.list()


@pytest.mark.parametrize(
    "messages",
    [
        [],
        user(""),
        [{"role": "assistant", "content": "go on"}],
        user([{"type": "image_url", "image_url": {"url": "x"}}]),
    ],
)
def test_what_cannot_be_answered_is_refused_and_not_recorded(house, resident, client, messages):
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(model=resident, messages=messages)
    assert house.history(resident) == []
