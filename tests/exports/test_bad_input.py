import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearth.exports import json_records
from hearth.exports.branches import active_branch
from hearth.exports.found import Unclear
from hearth.house.errors import HearthError, TooLarge
from tests.exports.test_formats import LAYOUTS
from tests.support.exports import TURNS, as_bytes, chatgpt, png, zipped

WHOLE = json.dumps([chatgpt("a", TURNS), chatgpt("b", TURNS)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n", "is empty"),
        ("[]", "lists no conversations"),
        (zipped({}), "is empty"),
        (WHOLE[:-200], "cut short"),
        (WHOLE[:50], "cut short"),
        (WHOLE.replace('}, {"id": "b"', '} {"id": "b"'), "not valid JSON at character"),
        (zipped({"conversations.json": WHOLE})[:-30], "zip that is cut short"),
        (zipped({"conversations-000.json": WHOLE, "conversations-001.json": WHOLE[:50]}), "001.json is cut short"),
        ({"data_files": [{"export_url": "https://example.invalid/"}]}, "only a manifest"),
        ({"User": "Hello", "Assistant": "Hi"}, "is JSON, but not"),
        ('{\n"a": "x",\n"note": "\\nUser: Hello\\nAssistant: Hi"\n}', "is JSON, but not"),
        ("Just some prose.\nAnd more.", "no two speakers"),
        (png(Title="Not a card"), "no character card data"),
        (b"\x1f\x8b\x08\x00", "Unpack it"),
        ([chatgpt("a", ["", " "])], "holds no messages"),
        ([{"conversations_memory": "Keeps bees."}], "only memories"),
        ('speaker,text\nUser,"Hello\nAssistant,Hi\n', "never closed"),
        ("[" * 100_000, "nested"),
        (
            zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"e.json": WHOLE})})})})}),
            "zips deep",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(HearthError, match=cause):
        read(content)


def test_a_zip_that_swells_is_refused_before_it_is_unpacked(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * 101 * 10**6)
    with pytest.raises(TooLarge, match="swell"):
        read((tmp_path / "a.zip").read_bytes())


def test_one_bad_conversation_is_reported_and_the_rest_come_in(read):
    found = read([{"title": "No mapping"}, None, chatgpt("a", ["A\0B \ud83d", "Fine"]), {"title": "Odd", "mapping": 3}])
    assert found.turns == [(True, "AB \ufffd"), (False, "Fine")]
    assert all(name in found.reasons for name in ("No mapping", "Entry 2", "Odd"))


def test_the_only_copy_can_be_taken_as_far_as_it_goes(read):
    found = read(WHOLE[:-200], partial=True)
    assert (found.conversations, "cut short" in found.reasons) == (1, True)


def test_what_is_unclear_is_asked_and_never_guessed(read):
    text = "[01/02/2024 10:00] Ash: Hello\n[01/02/2024 10:01] Ember: Hi"
    with pytest.raises(Unclear, match=r"Ash, Ember.*--person"):
        read(text)
    with pytest.raises(Unclear, match=r"01/02/2024.*--dates"):
        read(text, person=("ash",))
    with pytest.raises(Unclear, match="Ember"):
        read("User: Hi\nChatGPT: Hello\n" * 20 + "User: Be Ember\nEmber: Gladly\n" * 3)
    february, january = (read(text, companion=("Ash",), dates=order) for order in ("dmy", "mdy"))
    assert february.turns == [(False, "Hello"), (True, "Hi")]
    assert february.said[0].time - january.said[0].time == 30 * 86400


def test_an_older_and_a_later_export_together_give_each_message_once(read):
    assert read([chatgpt("a", TURNS[:2])], [chatgpt("a", TURNS)]).turns == read([chatgpt("a", TURNS)]).turns
    opening = "User: Morning\nAI: Morning\nUser: Morning\n"
    assert len(read(opening, f"{opening}AI: Again?").turns) == 4
    assert len(read(opening, "User: Morning\nAI: You are early").turns) == 5


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=6), st.integers(1, 9), st.sampled_from([None, 1]))
def test_records_are_the_same_wherever_the_pieces_break(values, size, indent):
    class Trickle:
        text = json.dumps({"before": 12345, "conversations": values}, indent=indent)

        def read(self, _):
            piece, self.text = self.text[:size], self.text[size:]
            return piece

    assert list(json_records.document_records(Trickle(), json_records.Source("a", None))) == values


@given(st.dictionaries(st.integers(0, 8), st.none() | st.integers(0, 9)), st.none() | st.integers(0, 9))
def test_a_branch_is_found_among_any_links_even_circular_ones(parents, leaf):
    branch = active_branch(parents, leaf, float)
    assert len(set(branch)) == len(branch)
    assert set(branch) <= parents.keys()
    assert bool(branch) == bool(parents)


def places_in(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


@settings(max_examples=400)
@given(st.sampled_from([content for _, content in LAYOUTS]), st.data())
def test_a_damaged_export_is_read_or_refused_and_never_breaks_a_reader(read, content, data):
    if isinstance(content, str | bytes):
        whole = as_bytes(content)
        cut = data.draw(st.integers(0, len(whole)))
        damaged = whole[:cut] + data.draw(st.binary(max_size=3)) + whole[cut + data.draw(st.integers(0, 40)) :]
    else:
        holder, key = data.draw(st.sampled_from(places_in(damaged := json.loads(json.dumps(content)))))
        holder[key] = data.draw(VALUES)
    with suppress(HearthError):
        found = read(damaged)
        assert all(said.text.strip() and said.time and said.text.encode() for said in found.said)
        assert len({said.id for said in found.said}) == found.person_messages + found.companion_messages
