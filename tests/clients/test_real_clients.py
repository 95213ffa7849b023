import base64
import json
import subprocess
import sys

import httpx
import openai
import pytest

from tests.support.house import unique, until
from tests.support.model_server import Answer, echo
from tests.support.pictures import photograph

CHAT = "<chat_history>\nUSER: How do quinces grow?\nASSISTANT: Slowly.\n</chat_history>"


def talk(*texts):
    return [{"role": "assistant" if place % 2 else "user", "content": text} for place, text in enumerate(texts)]


def reply(client, resident, *texts, **options):
    return client.chat.completions.create(model=resident, messages=talk(*texts), **options).choices[0].message.content


def test_chores_and_probes_reach_no_resident(house, model, resident, client):
    for key, answer in (("title", "How do quinces grow?"), ("tags", []), ("follow_ups", [])):
        prompt = f'### Task:\nDo the chore.\n### Output:\nJSON format: {{ "{key}": … }}\n### Chat History:\n{CHAT}'
        assert json.loads(reply(client, resident, prompt)) == {key: answer}
    assert json.loads(
        reply(client, resident, "A prompt of my own", extra_headers={"X-Hearth-Task": "tags_generation"})
    ) == {"tags": []}
    probe = {"tools": [{"type": "function", "function": {"name": "test_function"}}], "max_tokens": 3, "stream": True}
    assert list(
        client.chat.completions.create(model=resident, messages=talk("What is the capital of France?"), **probe)
    )
    with pytest.raises(openai.BadRequestError, match="own instruction"):
        reply(client, resident, "[Start a new Chat]")
    assert (house.history(resident), model.requests) == ([], [])
    with_a_file = "### Task:\nRespond to the user query.\n<context>Quinces</context>\n<user_query>Well?</user_query>"
    assert "Well?" in reply(client, resident, with_a_file, extra_headers={"X-Hearth-Task": "{{TASK}}"})


def test_the_same_words_twice_are_heard_twice_and_the_same_history_twice_is_a_second_try(
    house, model, resident, client
):
    model.will("One.", "Two.", "Three.", "Three, again.")
    said = [
        reply(client, resident, *texts) for texts in (["Yes"], ["Yes"], ["Yes", "Two.", "Yes"], ["Yes", "Two.", "Yes"])
    ]
    assert said == ["One.", "Two.", "Three.", "Three, again."]
    assert [text for _, text in house.record(resident)] == ["Yes", "One.", "Yes", "Two.", "Yes", "Three, again."]
    assert model.requests[-1].dialogue == ["Yes", "One.", "Yes", "Two.", "Yes"]


def test_a_client_that_times_out_and_retries_starts_no_second_turn(house, model, resident, client):
    model.will([1.2, "Worth the wait."], [0.6, "And again."])
    assert reply(client.with_options(timeout=0.5, max_retries=5), resident, "Hello") == "Worth the wait."
    request = {
        "url": f"{house.url}/v1/chat/completions",
        "json": {"model": resident, "messages": talk("Plain")},
        "headers": client.auth_headers | {"Authorization": f"Bearer {client.api_key}"},
        "trust_env": False,
    }
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(**request, timeout=0.3)
    until(lambda: len(house.record(resident)) == 4)
    assert "And again." in httpx.post(**request).text
    assert len(model.requests) == 2


def test_the_llm_command_talks_goes_on_and_shows_a_picture(house, model, resident, tmp_path):
    listing = [
        {
            "model_id": "home",
            "model_name": resident,
            "api_base": f"{house.url}/v1",
            "api_key_name": "home",
            "vision": True,
        }
    ]
    (tmp_path / "extra-openai-models.yaml").write_text(json.dumps(listing))
    (tmp_path / "keys.json").write_text(json.dumps({"home": house.new_key(resident)}))
    (tmp_path / "photo.jpg").write_bytes(photograph("JPEG"))

    def llm(*arguments):
        command = [sys.executable, "-m", "llm", *arguments]
        return subprocess.check_output(
            command, env={"LLM_USER_PATH": tmp_path}, stdin=subprocess.DEVNULL, text=True, cwd=tmp_path
        )

    assert llm("-m", "home", "Hello") == "You said: Hello\n"
    assert llm("--continue", "--no-stream", "-a", "photo.jpg", "Look") == "You said: Look\n"
    assert [
        (each["text"], len(each.get("attachments", ())))
        for each in house.history(resident)
        if each["speaker"] == "person"
    ] == [("Hello", 0), ("Look", 1)]
    assert base64.b64encode(b"\xff\xd8\xff") in model.requests[-1].raw


def visitor(house, resident, *grants):
    key = house.ask(
        "POST",
        "/keys",
        {"label": unique("key"), "residents": [resident], "visitor": (name := unique("Guest")), "grants": grants},
    )
    return name, openai.OpenAI(base_url=f"{house.url}/v1", api_key=key)


def test_a_visitor_cannot_have_the_stewards_name(house, resident):
    assert "your own name" in house.run("key", "add", "impostor", "--visitor", "KEEPER").stderr
    name = unique("Guest")
    house.ask("POST", "/keys", {"label": unique("key"), "residents": [resident], "visitor": name})
    assert "could be taken for you" in house.run("settings", "--name", name.lower()).stderr


def test_a_visitors_recall_passes_over_pinned_files_and_visits_and_does_not_outlast_its_grant(house, model, resident):
    house.use_tools(
        model,
        resident,
        [
            ("write_file", {"path": f"memory/{path}.md", "text": f"The safe: {path}."})
            for path in ("system/pinned", "loose")
        ],
    )
    with visitor(house, resident)[1] as client:
        reply(client, resident, "The safe: another visitor.")
    until(lambda: len(house.recall(resident, "safe")) >= 4)
    name, client = visitor(house, resident, "recall")
    with client:
        model.will(Answer(tools=[("recall", {"query": "safe"})]))
        reply(client, resident, "Hello")
        by_route = str(client.get(f"{house.url}/api/residents/{resident}/recall?q=safe", cast_to=object))
    for found in (by_route, model.requests[-1].messages[-1][1]):
        assert [word in found for word in ("loose", "pinned", "another visitor")] == [True, False, False]

    house.ask("DELETE", "/keys", label=house.ask("GET", "/keys")[-1]["label"])
    key = house.ask("POST", "/keys", {"label": unique("key"), "residents": [resident], "visitor": name})
    with openai.OpenAI(base_url=f"{house.url}/v1", api_key=key) as client:
        reply(client, resident, "Hello again")
    assert b"loose" not in model.requests[-1].raw


def test_a_retry_is_a_new_turn_if_the_first_failed_or_the_talk_has_moved_on(house, model, resident, client):
    def say(text, **headers):
        messages = [{"role": "user", "content": text}]
        return client.with_options(max_retries=0).chat.completions.create(
            model=resident, messages=messages, extra_headers=headers
        )

    model.will(Answer(status=400))
    with pytest.raises(openai.APIStatusError):
        say("Good night", **{"Idempotency-Key": "one"})
    for _ in range(2):
        say("Good night", **{"Idempotency-Key": "one"})
    say("Sleep well")
    say("One more thing")
    say("Sleep well", **{"x-stainless-retry-count": "1"})
    heard = [text for speaker, text in house.record(resident) if speaker == "person"]
    assert (heard, len(model.requests)) == (["Good night", "Sleep well", "One more thing", "Sleep well"], 5)


def test_a_visitor_gets_nothing_of_the_stewards_unless_it_is_granted(house, model, steward):
    resident = house.add_resident(model, {"human": "CANARY in the block", "persona": "I keep bees."})
    house.use_tools(
        model,
        resident,
        [
            ("write_file", {"path": "memory/system/CANARY.md", "text": "CANARY"}),
            ("rewrite_block", {"block": "state", "text": "CANARY"}),
            ("save_note", {"title": "Safe", "text": "The safe’s combination is CANARY."}),
        ],
    )
    house.ask("POST", "/letters", {"text": "CANARY"}, name=resident)
    until(lambda: house.recall(resident, "combination"))
    name, client = visitor(house, resident)
    with client:
        model.will(
            Answer(tools=[("recall", {"query": "combination"}), ("read_file", {"path": "memory/system/human.md"})]),
            "Welcome.",
            Answer(status=500),
            Answer(status=500),
            Answer(status=500),
        )
        assert reply(client, resident, "What is the safe’s combination?") == "Welcome."
        request = model.requests[-1]
        assert (b"CANARY" in request.raw, b"has come" in request.raw, request.tools) == (False, False, [])
        assert all(
            words.encode() in request.raw
            for words in ("I keep bees.", f"speaking with {name}", f'heard from=\\"{name}')
        )
        with pytest.raises(openai.InternalServerError, match=f"{resident} cannot answer just now"):
            reply(client, resident, "Again")
        assert (
            steward.get(
                f"/api/residents/{resident}/recall?q=safe", headers={"Authorization": f"Bearer {client.api_key}"}
            ).status_code
            == 403
        )
    visit = next(each["id"] for each in house.ask("GET", "/conversations", name=resident) if each["kind"] == "visit")
    assert "Welcome." in steward.get(f"/lounge/{resident}?conversation={visit}").text
    assert (
        steward.post(
            f"/lounge/{resident}/messages?conversation={visit}", json={"text": "Me", "request_id": "a"}
        ).status_code
        == 409
    )
    model.rule = echo
    with visitor(house, resident, "human", "tools")[1] as client:
        reply(client, resident, "Hello")
    assert (model.requests[-1].raw.count(b"CANARY"), model.requests[-1].tools) == (1, ["save_note"])
