from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearth.house.errors import Invalid
from hearth.record.tables import Speaker, TurnState, house_note
from hearth.turns.events import Ended, Notice, Reply, Thought, ToolUse
from hearth.voice.sayable import Clauses, as_reply, clauses_in


@pytest.mark.parametrize(
    "event",
    [
        Thought("Secret. "),
        ToolUse("Secret. "),
        Notice("Secret. "),
        Ended(TurnState.FAILED, "Secret. ", None, Invalid("Secret. ")),
    ],
)
def test_no_other_kind_of_event_is_spoken(event):
    clauses = Clauses()
    assert clauses.feed(event) + clauses.finish() == []


@pytest.mark.parametrize("speaker", Speaker)
def test_of_the_record_only_a_residents_reply_is_read_aloud(speaker):
    assert bool(as_reply(house_note("c", 1, "Words", datetime.now(UTC), speaker))) is (speaker is Speaker.RESIDENT)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Oh, of course, it is. And, yes, more.", ["Oh, of course,", "it is.", "And, yes, more."]),
        ("Ask Dr. Vale about 3.5 kilos. Then rest.", ["Ask Dr. Vale about 3.5 kilos.", "Then rest."]),
        ("## Plan\n- **Beans** 🌱\n2. _Chard_ 👩🏽‍🌾\n\n---", ["Plan", "Beans", "2. Chard"]),
        (
            "See [the list, here](https://a.example/x.y). Or https://b.example/?q=1.",
            ["See the list, here.", "Or a link."],
        ),
        ("Run `make` now.\n```sh\nrm -rf x. y\n```\nNot `a[0]();` though.", ["Run make now.", "Not though."]),
        ("| A | B |\n|---|---|\n| 1 | 2 |", ["A, B", "1, 2"]),
        ("今日は晴れ。散歩しよう。", ["今日は晴れ。", "散歩しよう。"]),
        ("🙂 ```", []),
    ],
)
def test_markdown_code_links_and_emoji_become_sayable_or_are_left_out(written, said):
    assert [clause.text for clause in clauses_in(Reply(written))] == said


PIECES = st.lists(
    st.sampled_from(["word", "word ", ". ", ", ", "\n", "```\n", "`", "[", "](", ")", "**", "🙂", "long " * 30])
)


@given(PIECES)
def test_however_it_streams_clauses_are_in_order_and_free_of_markup(pieces):
    clauses, text = Clauses(), "".join(pieces)
    found = [clause for piece in pieces for clause in clauses.feed(Reply(piece))] + clauses.finish()
    places = [place for clause in found for place in (clause.start, clause.end)]
    assert places == sorted(places)
    assert all(clause.end <= len(text) and not {*"`*🙂\n"} & {*clause.text} for clause in found)
    if not {"`", "```\n", "]("} & {*pieces}:
        assert "".join(clause.text for clause in found).count("word") == text.count("word")
