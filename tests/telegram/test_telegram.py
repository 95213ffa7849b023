import itertools
import json
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearth.house.errors import HearthError
from hearth.telegram.outbox import as_messages
from hearth.voice import codec
from hearth.voice.sound import RATE
from tests.support.house import until
from tests.support.model_server import Answer
from tests.support.pictures import Comfy, photograph
from tests.support.speech import speech
from tests.support.telegram import TOKEN, BotApi

ME, STRANGER = 7_000_000_001, 8


@pytest.fixture
def resident(timed, model):
    return timed.add_resident(model)


@pytest.fixture
def telegram(timed, resident):
    with BotApi() as api:
        timed.ask("PUT", "/telegram", {"token": TOKEN, "url": api.url})
        api.code = timed.ask("POST", "/telegram/pair", name=resident)["code"]
        api.says(ME, f"/start {api.code}")
        assert resident in until(lambda: api.texts)[0]
        api.sent.clear()
        yield api
        timed.ask("DELETE", "/telegram")
    assert not [
        file.name
        for file in (*timed.home.glob("logs/*"), *timed.home.glob("hearth.*"))
        if TOKEN.encode() in file.read_bytes()
    ]


def test_only_a_paired_account_in_private_is_heard_and_replies_are_split_paced_and_always_sent(
    timed, model, resident, telegram
):
    with pytest.raises(HearthError, match="refuses the bot’s token"):
        timed.ask("PUT", "/telegram", {"token": "1:wrong", "url": telegram.url})
    model.will(f"**Bold** <b> _x [a](http://nowhere)\n\n{'🐝' * 2100}")
    telegram.refusals.append(2)
    telegram.says(STRANGER, f"/start {telegram.code}")
    telegram.says(STRANGER, "Hello?")
    telegram.says(ME, "In a group", chat="group")
    telegram.says(ME, "Hello")
    until(lambda: "".join(telegram.texts).count("🐝") == 2100)
    assert (next((each["text"], each["way_in"]) for each in timed.history(resident)), len(model.requests)) == (
        ("Hello", "telegram"),
        1,
    )
    assert ({each["chat_id"] for each in telegram.sent}, telegram.texts[0].startswith("Bold <b> _x")) == (
        {str(ME)},
        True,
    )
    assert all(later["time"] - earlier["time"] >= 1 for earlier, later in itertools.pairwise(telegram.sent))
    assert json.loads(telegram.sent[0]["link_preview_options"])["is_disabled"]


def test_photos_and_voice_notes_come_in_and_pictures_voice_notes_and_letters_go_out(timed, model, resident, telegram):
    timed.ask("PATCH", "/telegram/accounts", {"account": "keeper", "letters": True})
    with Comfy() as comfy:
        timed.ask("POST", "/picture-makers", {"name": "comfy", "url": comfy.url})
        model.will(
            Answer(
                tools=[
                    ("make_picture", {"prompt": "The same"}),
                    ("send_letter", {"to": "steward", "subject": "Later", "text": "At length."}),
                ]
            ),
            "Lovely.",
        )
        telegram.says(ME, caption="Look", photo=[telegram.file(photograph("JPEG"), width=300, height=200)])
        telegram.says(
            ME, voice=telegram.file(codec.encode([(RATE, speech("The kettle is on."))], "opus", 24000), duration=2)
        )
        sent = until(lambda: len(telegram.sent) == 5 and {each["method"]: each for each in telegram.sent}, 120)
    assert (b"/9j/" in model.requests[0].raw, "kettle is on" in model.requests[-1].said.lower()) == (True, True)
    assert (sent["sendPhoto"]["photo"][:2], sent["sendVoice"]["voice"][:4]) == (b"\xff\xd8", b"OggS")
    assert any(f"A letter from {resident}" in text and "At length." in text for text in telegram.texts)


def test_an_album_is_one_message_a_reply_has_its_quote_and_a_command_is_never_speech(timed, model, resident, telegram):
    model.will("a || b || c\n\n[1]: http://a.example/x")
    for caption in ("Which of these?", None):
        photo = telegram.file(photograph("JPEG", (300, 200 + bool(caption))), width=300, height=200)
        telegram.says(ME, photo=[photo], caption=caption, media_group_id="7")
    telegram.says(ME, "/agian")
    telegram.says(ME, "Why?", quote={"text": "a || b", "position": 0})
    until(lambda: len(telegram.texts) == 3)
    asked = [(each["text"], len(each.get("attachments", ()))) for each in timed.history(resident)[::2]]
    assert asked == [("Which of these?", 2), ("> a || b\n\nWhy?", 0)]
    assert (telegram.texts[0], "/again" in telegram.texts[1]) == ("a || b || c\n\n[1]: http://a.example/x", True)


def test_a_message_goes_to_one_resident_though_the_account_moves_to_another(timed, model, resident, telegram, gate):
    other = timed.add_resident(model)
    model.will(["From the first.", gate])
    telegram.says(ME, "Hello")
    until(lambda: model.requests)
    telegram.says(ME, f"/start {timed.ask('POST', '/telegram/pair', name=other)['code']}")
    until(lambda: not telegram.updates)
    timed.ask("PUT", "/telegram", {"token": TOKEN, "url": telegram.url})
    gate.set()
    until(lambda: len(telegram.texts) == 2)
    assert (telegram.texts[0], other in telegram.texts[1], timed.record(other)) == ("From the first.", True, [])


def test_across_a_kill_no_update_is_lost_or_answered_twice(timed, model, resident, telegram, gate):
    telegram.acknowledges = False  # as if every offset had been lost on its way
    model.will("First answer.", [gate])
    for text in ("One", "Two", "Three"):
        telegram.says(ME, text)
    until(lambda: telegram.texts and not model.script and not timed.query("SELECT 1 FROM telegram_outgoing"))
    timed.stop(signal.SIGKILL)
    telegram.says(ME, "Four")
    timed.start()
    until(lambda: len(telegram.texts) == 4)
    first, cut_off, *rest = telegram.texts
    assert (first, "The house stopped" in cut_off, rest) == (
        "First answer.",
        True,
        ["You said: Three", "You said: Four"],
    )
    assert [text for speaker, text in timed.record(resident) if speaker == "person"] == ["One", "Two", "Three", "Four"]


@given(
    st.lists(
        st.sampled_from(["**", "_", "`", "```", "[a](", "||", "> ", "\n", "<b>", "🐝" * 700, "word " * 300, "# "]),
        max_size=25,
    )
)
def test_any_markdown_becomes_messages_within_the_limit_with_their_marks_inside_them(pieces):
    markdown = "".join(pieces)
    messages = as_messages(markdown)
    assert bool(messages) == bool(markdown.strip())
    for message in messages:
        assert (length := len(message["text"].encode("utf-16-le")) // 2) <= 4096
        assert all(each["offset"] + each["length"] <= length for each in message["entities"])


def test_stars_between_numbers_are_arithmetic():
    assert [each["text"] for each in as_messages("2*3*4 and 2**3**2, *truly*")] == ["2*3*4 and 2**3**2, truly"]


def test_a_slash_that_is_no_command_is_heard_with_the_caption_that_it_answers(model, telegram):
    photo = {"message_id": 1, "date": 1, "chat": {"id": ME, "type": "private"}, "caption": "my garden"}
    telegram.says(ME, "/me waves", reply_to_message=photo)
    assert until(lambda: model.requests)[0].said == "> my garden\n\n/me waves"
