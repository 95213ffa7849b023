import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from bench.common import fill_record, sentences
from tests.support.house import unique
from tests.support.model_server import ModelServer

PAST = {
    40: "I signed up for cello lessons with the woman who lives above the bakery.",
    120: "What did you name the puppy in the end?",
    121: "Biscuit.",
    200: "我的妹妹下个月要搬到上海去工作了。",
    240: "昨日、京都で古いお寺を見に行きました。",
    300: "The spare key is under the third flowerpot.",
    301: "I will remember the flowerpot.",
}


def with_a_past(house, model, **options):
    name, texts = house.add_resident(model), sentences(400, seed=1)
    began = datetime(2024, 3, 1, tzinfo=UTC)
    times = [{"time": began + timedelta(days=place // 10, minutes=place)} for place in range(400)]
    fill_record(house, name, [PAST.get(place, text) for place, text in enumerate(texts)], details=times, **options)
    assert house.run("reindex", name).returncode == 0
    return name


@pytest.fixture(scope="module")
def shared_past(house):
    server = ModelServer()
    yield with_a_past(house, server)
    server.close()


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("Which musical instrument am I learning?", 40),
        ("what is the puppy's name", 121),
        ("妹妹搬到哪里", 200),
        ("寺", 240),
        ('"spare" AND (key* OR -NEAR', 300),
    ],
)
def test_ordinary_words_find_what_was_said(house, shared_past, query, place):
    assert PAST[place] in house.recall(shared_past, query, limit=2)


def test_the_command_and_the_route_give_the_same_list_and_filters_narrow_it(house, shared_past, resident):
    hits = json.loads(house.run("recall", shared_past, "flowerpot", "--limit", "2", "--json").stdout)
    assert {(hit["text"], hit["source"], hit["time"][:10]) for hit in hits} == {
        (PAST[place], "history", "2024-03-31") for place in (300, 301)
    }
    with house.visitor() as api:
        for reaches, status in ((shared_past, 200), (resident, 404)):
            headers = {"Authorization": f"Bearer {house.new_key(reaches)}"}
            answer = api.get(f"/api/residents/{shared_past}/recall?q=flowerpot&limit=2", headers=headers)
            assert (answer.status_code, answer.json() == hits) == (status, status == 200)
    assert house.recall(shared_past, "flowerpot", speaker="Resident", limit=1) == [PAST[301]]
    assert PAST[300] in house.recall(shared_past, "flowerpot", since="31 March 2024", until="2024/3")
    assert PAST[300] not in house.recall(shared_past, "flowerpot", until="2024-03-30")
    for bad, words in (
        (("--since", "01/02/2024"), "one way only"),
        (("--speaker", "Nobody"), "has spoken"),
        (("--limit", "0"), "limit"),
    ):
        assert words in house.run("recall", shared_past, "flowerpot", *bad).stderr


def test_one_resident_never_gets_anothers_memories(house, shared_past, resident):
    house.say(resident, "hello")
    assert not any("flowerpot" in text for text in house.recall(resident, PAST[300]))


def test_a_long_note_is_found_by_its_last_sentence(house, model, resident):
    note = " ".join(sentences(200, seed=2)) + " The telescope's mirror needs resilvering before the eclipse."
    assert len(note) > 32_000
    house.use_tool(model, resident, "save_note", title="Odds and ends", text="Buy string. Ring the plumber.")
    (house.memory(resident) / "notes/long.md").write_text(note)
    house.run("reindex", resident)
    for query in ("The telescope's mirror needs resilvering before the eclipse.", "astronomy equipment repair"):
        assert house.recall(resident, query)[0] == note
    assert (
        "Ring the plumber"
        in house.use_tool(model, resident, "recall", query="someone to fix the pipes")[1].split("\n")[0]
    )
    (house.memory(resident) / "notes/long.md").unlink()
    assert not any("telescope" in text for text in house.recall(resident, "telescope mirror"))


def test_passages_from_outside_the_window_are_offered_with_their_dates_only_when_they_fit(house, model, steward):
    name = with_a_past(house, model, in_view=20)
    for text in ("Good morning!", "I love you", "That's amazing!", "Explain how photosynthesis fixes carbon."):
        house.say(name, text)
        assert model.requests[-1].recalled == []
    house.say(name, "I have my first cello lesson tonight")
    assert model.requests[-1].recalled == [f"(Tuesday 5 March 2024) Steward: {PAST[40]}"]
    assert "Was reminded of a passage" in steward.get(f"/lounge/{name}").text
    house.say(name, "More about my cello lessons")
    assert model.requests[-1].recalled == []
    house.ask("POST", "/resident/rebuild", name=name)
    house.say(name, "Good night")
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later.raw.startswith(earlier.raw[: earlier.raw.index(b'], "model"')])
    assert house.query("select count(*) from messages where preface like '%bakery%'") == [(0,)]


def test_what_is_in_view_is_not_offered_but_a_side_conversation_shares_the_memory(house, model, resident):
    house.say(resident, PAST[300])
    house.run("reindex", resident)
    house.say(resident, "Where is the spare key?")
    assert model.requests[-1].recalled == []
    house.run("conversation", "add", resident, "Errands")
    house.run("resident", "block", resident, "human", "They keep bees.")
    house.run("say", resident, "Where did I leave the spare key?", "--conversation", "errands")
    assert model.requests[-1].dialogue == ["Where did I leave the spare key?"]
    assert any(PAST[300] in line for line in model.requests[-1].recalled)
    assert "They keep bees." in model.requests[-1].messages[0][1]
    house.say(resident, "Hello")
    assert len(model.requests[-1].dialogue) == 5


@pytest.mark.parametrize("withdrawal", ["left out", "burned", "overwritten"])
def test_a_passage_leaves_the_prompt_at_once_when_its_source_is_withdrawn(house, model, resident, withdrawal):
    note = house.memory(resident) / "key.md"
    if withdrawal == "left out":
        house.say(resident, PAST[300])
    elif withdrawal == "burned":
        house.ask("POST", "/letters", {"text": PAST[300]}, name=resident)
    else:
        house.run("memory", "write", resident, "memory/key.md", PAST[300])
    house.run("reindex", resident)
    house.run("conversation", "add", resident, "Errands")
    for text in ("Where did I leave the spare key?", "Hello"):
        house.say(resident, text, conversation="Errands")
        assert PAST[300] in str(model.requests[-1].messages[1:])
    if withdrawal == "left out":
        house.run("leave-out", resident, "--exchange", str(house.history(resident)[0]["id"]))
    elif withdrawal == "burned":
        number = house.ask("GET", "/letters", name=resident)[0]["number"]
        house.ask("DELETE", "/letters", name=resident, number=number, confirm=resident)
    else:
        note.write_text("Nothing.")
    house.say(resident, "Hello", conversation="Errands")
    assert PAST[300] not in str(model.requests[-1].messages[1:])


def test_a_visitors_words_are_found_but_not_offered_unasked(house, model, resident):
    key = house.ask("POST", "/keys", {"label": unique("key"), "residents": [resident], "visitor": unique("Guest")})
    with house.visitor() as client:
        asking = {"model": resident, "messages": [{"role": "user", "content": PAST[300]}]}
        client.post("/v1/chat/completions", json=asking, headers={"Authorization": f"Bearer {key}"}).raise_for_status()
    house.run("reindex", resident)
    house.say(resident, "Where is the spare key?")
    assert model.requests[-1].recalled == []
    assert PAST[300] in house.recall(resident, "spare key")


@pytest.mark.parametrize("harm", ["deleted", "damaged"])
def test_the_index_is_made_again_from_the_record(another_house, model, harm):
    home = another_house()
    name = home.add_resident(model)
    home.say(name, PAST[40])
    home.run("reindex", name)
    home.stop()
    if harm == "deleted":
        shutil.rmtree(home.home / "index")
    else:
        next(home.home.glob("index/*/index.db")).write_text("not a database " * 100)
    home.start()
    assert PAST[40] in home.recall(name, "musical instrument")
