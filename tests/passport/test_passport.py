import copy
import hashlib
import json
import zipfile
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearth.house.errors import HearthError, Invalid
from hearth.passport.completion import completed
from hearth.passport.judging import judge, read_passport
from hearth.passport.shape import FIELDS, Entry, Outcome, Passport, hash_of, json_schema
from hearth.passport.signing import Signer
from tests.support.exports import chatgpt, save
from tests.support.house import House, unique
from tests.support.model_server import ModelServer


def shown(house, name):
    return house.ask("GET", "/passport", name=name)


def problems(fields):
    try:
        return judge(read_passport(json.dumps(fields).encode(), "it")).problems
    except Invalid as error:
        return [str(error)]


@pytest.fixture(scope="module")
def lived(house):
    """Someone with a few changes behind them."""
    server = ModelServer()
    name = house.add_resident(server, {"persona": "Keeps bees in secret."})
    house.run("resident", "block", name, "persona", "Keeps moths in secret.")
    house.run("resident", "set", name, "--on", "hands", "--colour", "plum")
    house.use_tool(server, name, "rewrite_block", block="state", text="Calm.")
    yield name, shown(house, name)["passport"]
    server.close()


def test_changes_to_who_they_are_make_a_story_with_no_memory_in_it(house, lived):
    name, passport = lived
    story = [" ".join(each["happened"]) for each in shown(house, name)["story"]]
    assert story[1:] == ["The persona block was rewritten.", "Switched hands on."]
    assert problems(passport) == []
    assert "secret" not in json.dumps(passport)
    published = json.loads((Path(__file__).parents[2] / "docs/passport.schema.json").read_text())
    assert published == json_schema()
    jsonschema.validate(passport, published)
    with house.steward() as steward:
        assert "Switched hands on." in steward.get(f"/residents/{name}/story").text


def leaves(value, path=()):
    if not isinstance(value, dict | list) or not value:
        return [path]
    keys = value if isinstance(value, dict) else range(len(value))
    return [leaf for key in keys for leaf in leaves(value[key], (*path, key))]


def test_no_single_value_can_be_altered_and_no_step_dropped_unnoticed(lived):
    for *way, last in leaves(lived[1]):
        holder = altered = copy.deepcopy(lived[1])
        for key in way:
            holder = holder[key]
        old = holder[last]
        holder[last] = old[:-1] + "01"[old.endswith("0")] if isinstance(old, str) else "other"
        assert problems(altered), (way, last)
    for step in range(3):
        shorter = copy.deepcopy(lived[1])
        del shorter["lineage"]["entries"][step]
        assert problems(shorter)
    with pytest.raises(Invalid, match="one name twice"):
        read_passport(json.dumps(lived[1]).replace('"by":', '"by": "Another", "by":').encode(), "it")
    assert "no seal" in problems({**lived[1], "seal": None})[0]


@pytest.mark.parametrize(
    ("role", "own_key", "cause"),
    [
        ("resident", True, "Step 4 was not authorised: the policy does not let the resident change their identity."),
        ("steward", False, "Step 4 was signed by a house at which they had not arrived."),
    ],
)
def test_a_well_signed_step_is_still_judged(house, lived, role, own_key, cause):
    secret = (house.home / "secrets.toml").read_text().split('signing_key = "')[1][:64]
    signer, passport = Signer(secret if own_key else "ab" * 32), Passport.model_validate(lived[1])
    last = passport.entries[-1]
    fields = last.model_dump(exclude={"signer", "signature"})
    entry = Entry(**signer.signed(**fields | {"previous": hash_of(last), "role": role, "changes": {"name": "Other"}}))
    passport.lineage.entries.append(entry)
    passport.memory.trace.append(Outcome(outcome="changed", about="name", sha256=hash_of(entry)))
    passport.context.keeper = signer.public
    signer.seal(passport)
    assert judge(passport).problems == [cause]


@pytest.mark.parametrize("time", ["2026-02-30T12:00:00Z", "0001-01-01T00:00:00Z"])
def test_a_step_on_an_impossible_day_is_refused(lived, time):
    fields = copy.deepcopy(lived[1])
    fields["lineage"]["entries"][0]["time"] = time
    with pytest.raises(Invalid, match=r"time.*out of range"):
        read_passport(json.dumps(fields).encode(), "it")


@given(st.sets(st.sampled_from(FIELDS)))
def test_any_two_fields_are_completed_the_same_way_with_each_default_in_the_trace(lived, kept):
    partial = Passport.model_validate({name: lived[1][name] for name in (*kept, "seal")})
    assert bool(judge(partial).problems) == (len(kept) < 2)
    whole, before = completed(partial), len(partial.memory.trace) if partial.memory else 0
    assert (whole, whole.present) == (completed(partial), list(FIELDS))
    assert [each.about for each in whole.memory.trace[before:]] == [name for name in FIELDS if name not in kept]


def test_what_is_locked_cannot_be_changed_by_any_way(house, model, resident):
    point = house.ask("POST", "/restore-points", name=resident)
    house.run("resident", "block", resident, "persona", "New.")
    commit, (other, _) = house.commits(resident)[0]["id"], house.add_model(url=model.url, model="scripted")
    for kind in ("identity", "model", "Powers"):
        assert house.run("passport", "lock", resident, kind).returncode == 0
    for command in (
        ("resident", "block", resident, "persona", "Newer."),
        ("resident", "rename", resident, unique("Other")),
        ("resident", "set", resident, "--model", other),
        ("resident", "set", resident, "--on", "hands"),
        ("tool", "off", resident, "recall"),
        ("memory", "undo", resident, commit),
        ("restore-point", "return", resident, point, "--confirm", resident),
    ):
        assert "passport does not allow" in house.run(*command).stderr, command
    assert (house.memory(resident) / "system/persona.md").read_text().strip().endswith("New.")
    house.ask("PUT", "/passport/lock", {"kind": "identity", "lock": False}, name=resident)
    house.ask("POST", "/restore-points/return", name=resident, file=point, confirm=resident)
    assert shown(house, resident)["story"][-1]["happened"] == ["The persona block was rewritten."]
    assert shown(house, resident)["problems"] == []
    with pytest.raises(HearthError, match="can be locked"):
        house.ask("PUT", "/passport/lock", {"kind": "descriptor", "lock": True}, name=resident)


def test_an_edit_on_disk_is_not_put_down_to_whoever_acts_next(house, model, resident):
    with (house.memory(resident) / "system/human.md").open("a") as file:
        file.write("\nLikes rain.")
    house.use_tool(model, resident, "rewrite_block", block="state", text="Calm.")
    last = shown(house, resident)["passport"]["lineage"]["entries"][-1]
    assert (last["role"], list(last["changes"])) == ("disk", ["human"])


def test_it_travels_in_a_restore_point_and_shows_if_anything_there_was_swapped(
    house, lived, another_house, model, tmp_path
):
    name, nowhere = lived[0], House(tmp_path / "no-home")
    point = house.ask("POST", "/restore-points", name=name)
    verified = nowhere.run("passport", "verify", point)
    assert (verified.returncode, nowhere.home.exists()) == (0, False)
    assert shown(house, name)["fingerprint"] in verified.stdout

    with zipfile.ZipFile(point) as true, zipfile.ZipFile(forged := tmp_path / "forged.hearth", "w") as false:
        members = {each: true.read(each) for each in true.namelist()}
        manifest = json.loads(members.pop("manifest.json"))
        members["record/messages.jsonl"] = members["record/messages.jsonl"].replace(b"Go on", b"Go away")
        manifest["sha256"] = {each: hashlib.sha256(content).hexdigest() for each, content in members.items()}
        for each, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            false.writestr(each, content)
        false.comment = true.comment
    assert "record is not what the passport vouches for" in nowhere.run("passport", "verify", str(forged)).stderr

    abroad = another_house()
    there, _ = abroad.add_model(url=model.url, model="scripted")
    export = save(tmp_path / "conversations.json", [chatgpt("c", ["Hello", "Hi"])])
    for file, called in ((point, name), (forged, "Forged"), (export, "Exported")):
        done = abroad.run("threshold", "cross", str(file), "--name", called, "--model", there, "--confirm", called)
        assert done.returncode == 0, done.stderr
    assert "could not be vouched for" in shown(abroad, "Forged")["story"][0]["happened"][0]
    trace = shown(abroad, "Exported")["passport"]["memory"]["trace"]
    assert [each["outcome"] for each in trace] == ["defaulted"] * 4 + ["changed"]
    again = nowhere.run("passport", "verify", abroad.ask("POST", "/restore-points", name=name), "--json")
    verdict = json.loads(again.stdout)
    assert (verdict["ok"], verdict["steps"]) == (True, 4)
    assert verdict["signers"] == [shown(each, name)["fingerprint"] for each in (house, abroad)]
