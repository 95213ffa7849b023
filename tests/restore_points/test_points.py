import hashlib
import json
import signal
import subprocess
import zipfile
from datetime import datetime
from pathlib import Path

import pytest

from hearth.restore_points.file import read_lines, verify
from tests.support.house import unique, until
from tests.support.model_server import Answer


@pytest.fixture
def take(house, tmp_path):
    def take_point(name):
        file = tmp_path / unique("point")
        done = house.run("restore-point", "take", name, "--out", str(file))
        assert done.returncode == 0, done.stderr
        return file

    return take_point


def go_back(house, name, file):
    return house.run("restore-point", "return", name, str(file), "--confirm", name)


def test_one_file_holds_the_resident_whole_with_checksums_and_no_secrets(house, model, take, tmp_path):
    name = house.add_resident(model, key="sk-very-secret")
    house.use_tool(model, name, "save_note", title="Bees", text="They swarm in May.")
    house.use_tool(model, name, "write_file", path="workroom/draft.txt", text="A draft.")
    with zipfile.ZipFile(take(name)) as point:
        members = {member: point.read(member) for member in point.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    assert manifest["sha256"] == {member: hashlib.sha256(content).hexdigest() for member, content in members.items()}
    assert not any(b"sk-very-secret" in content for content in members.values())
    assert members["rooms/workroom/draft.txt"] == b"A draft."
    recorded = [json.loads(line)["text"] for line in members["record/messages.jsonl"].splitlines()]
    assert recorded == [entry["text"] for entry in house.history(name)]
    assert "save_note" in [tool["name"] for tool in json.loads(members["tools.json"])]
    (tmp_path / "bundle").write_bytes(members["memory.bundle"])
    subprocess.run(["git", "clone", "--quiet", "bundle", "clone"], cwd=tmp_path, check=True)
    assert len(subprocess.check_output(["git", "log", "--oneline"], cwd=tmp_path / "clone").splitlines()) == 2


def test_returning_undoes_memory_settings_and_the_window_and_can_itself_be_undone(house, model, resident, take):
    house.say(resident, "before")
    point, then = take(resident), house.ask("GET", "/resident", name=resident)
    other, _ = house.add_model(url=model.url, model="another")
    house.ask("PATCH", "/resident", {"model": other, "temperature": 1, "on": ["hands"]}, name=resident)
    assert [each["reason"] for each in house.ask("GET", "/restore-points", name=resident)] == [
        "Before a change of model"
    ]
    house.run("resident", "block", resident, "persona", "Someone else.")
    house.use_tool(model, resident, "save_note", title="Later", text="A later note.")
    now = house.ask("GET", "/resident", name=resident)

    assert house.run("restore-point", "return", resident, str(point), "--confirm", "no").returncode == 1
    assert go_back(house, resident, point).returncode == 0
    assert house.ask("GET", "/resident", name=resident) == then
    assert not list(house.memory(resident).glob("notes/*"))
    assert "A later note." not in house.recall(resident, "later note")
    house.say(resident, "after")
    assert (model.requests[-1].dialogue, model.requests[-1].body["model"]) == (
        ["before", "You said: before", "after"],
        "scripted",
    )
    assert ("person", "Go on") in house.record(resident)

    assert go_back(house, resident, house.ask("GET", "/restore-points", name=resident)[0]["file"]).returncode == 0
    powers_stay_off = {"features": then["features"]}
    assert house.ask("GET", "/resident", name=resident) == now | powers_stay_off
    assert [speaker for speaker, _ in house.record(resident)].count("notice") == 1
    house.say(resident, "again")
    assert [text for text in model.requests[-1].dialogue if text in ("Go on", "after")] == ["Go on"]


@pytest.fixture
def mark(house, model):
    """The point that the house takes by itself, before a change of model."""

    def change_model(name):
        other, _ = house.add_model(url=model.url, model="scripted", context=4096)
        house.ask("PATCH", "/resident", {"model": other}, name=name)
        return Path(house.ask("GET", "/restore-points", name=name)[0]["file"])

    return change_model


def test_a_mark_is_filled_out_to_the_resident_as_they_were(house, model, resident, steward, mark, tmp_path):
    house.use_tool(model, resident, "save_note", title="Bees", text="They swarm in May.")
    house.say(resident, "first “wording”")
    then, point = house.history(resident), mark(resident)
    with zipfile.ZipFile(point) as light:
        assert not [each for each in light.namelist() if "notes/" in each or each.endswith((".jsonl", ".bundle"))]
    edit = {"redo": then[-2]["id"], "text": "second wording", "request_id": "e"}
    steward.post(f"/lounge/{resident}/messages", json=edit).raise_for_status()
    house.say(resident, "later")
    house.run("memory", "write", resident, "memory/later.md", "Written later.")
    house.run("conversation", "add", resident, "Later")

    saved, downloaded = tmp_path / "saved.hearth", tmp_path / "downloaded.hearth"
    assert house.run("restore-point", "save", resident, point.name, "--out", saved).returncode == 0
    downloaded.write_bytes(steward.get(f"/residents/{resident}/restore-points/{point.name}").content)
    for file in (saved, downloaded):
        assert house.run("passport", "verify", file).returncode == 0
        rows = list(read_lines(file, "record/messages.jsonl"))
        assert [(row["id"], row["text"], row["replaced"], row["detail"]) for row in rows] == [
            (each["id"], each["text"], False, each.get("tool")) for each in then
        ]
        assert datetime.fromisoformat(rows[0]["time"]) == datetime.fromisoformat(then[0]["time"])
        assert len(list(read_lines(file, "record/conversations.jsonl"))) == 1
        names = " ".join(verify(file).sha256)
        assert ("memory/notes/" in names, "later.md" in names) == (True, False)
    assert not list((house.home / "scratch").glob("*/whole"))
    assert "only marks a moment" in house.run("threshold", "read", point).stderr


def test_a_mark_whose_history_was_rewritten_says_so_and_changes_nothing(house, resident, mark):
    house.run("resident", "block", resident, "state", "Before.")
    point = mark(resident)
    for command in ("commit --amend -qm Rewritten", "reflog expire --expire=now --all", "gc -q --prune=now"):
        git = ["git", "-c", "user.name=Keeper", "-c", "user.email=keeper@localhost"]
        subprocess.run([*git, *command.split()], cwd=house.memory(resident), check=True)
    now = house.ask("GET", "/resident", name=resident)
    assert "no longer reaches back" in go_back(house, resident, point).stderr
    assert house.ask("GET", "/resident", name=resident) == now


@pytest.mark.parametrize("kind", ["take", "mark"])
def test_returning_undoes_an_edit_and_a_compaction(house, model, steward, kind, request):
    name = house.add_resident(model, context=4096)
    model.rule = lambda request: Answer("A summary." if request.is_summary else "I see.")
    house.say(name, "first wording")
    point = request.getfixturevalue(kind)(name)
    steward.post(
        f"/lounge/{name}/messages",
        json={"redo": house.history(name)[0]["id"], "text": "second wording", "request_id": "e"},
    )
    while "summary" not in dict(house.record(name)):
        house.say(name, "The garden grows slowly. " * 40)
    assert go_back(house, name, point).returncode == 0
    house.say(name, "hello")
    assert model.requests[-1].dialogue == ["first wording", "I see.", "hello"]
    assert b"A summary." not in model.requests[-1].raw
    assert until(lambda: house.recall(name, "wording", limit=1) == ["first wording"])


def test_returning_takes_later_words_out_of_view_when_nothing_else_has_changed(house, model, resident, take):
    house.say(resident, "before")
    point = take(resident)
    house.say(resident, "regretted")
    assert go_back(house, resident, point).returncode == 0
    house.say(resident, "after")
    assert model.requests[-1].dialogue == ["before", "You said: before", "after"]


def test_a_damaged_foreign_or_newer_file_changes_nothing(house, model, resident, take, tmp_path):
    good = take(resident)

    def rewritten(member, change):
        with zipfile.ZipFile(good) as source, zipfile.ZipFile(file := tmp_path / unique("bad"), "w") as target:
            for each in source.namelist():
                target.writestr(each, change(source.read(each)) if each == member else source.read(each))
        return file

    (tmp_path / "cut").write_bytes(good.read_bytes()[:-400])
    house.run("resident", "block", resident, "state", "Changed.")
    for file, words in (
        (tmp_path / "missing", "There is no file"),
        (tmp_path / "cut", "damaged, or is not a restore point"),
        (rewritten("rooms/memory/system/persona.md", bytes.upper), "does not match its checksum"),
        (rewritten("manifest.json", lambda text: text.replace(b'"version": 1', b'"version": 2')), "newer Hearth"),
        (take(house.add_resident(model)), "someone else"),
    ):
        assert words in go_back(house, resident, file).stderr
    assert house.ask("GET", "/resident", name=resident)["blocks"]["state"] == "Changed."
    assert "already something" in house.run("restore-point", "take", resident, "--out", str(good)).stderr


def test_returning_mends_a_broken_memory_and_what_it_undid_is_not_offered(house, model, resident, take):
    point = take(resident)
    model.will("I cannot abide your spaniel, Biscuit.")
    house.say(resident, "hello")
    (house.memory(resident) / "system/persona.md").unlink()
    assert go_back(house, resident, point).returncode == 0
    house.run("reindex", resident)
    house.run("conversation", "add", resident, "Dogs")
    assert house.say(resident, "What about my spaniel Biscuit?", conversation="Dogs").state == "done"
    assert model.requests[-1].recalled == []
    assert "has since undone] I cannot abide" in house.use_tool(model, resident, "recall", query="abide")[1]


def test_a_return_that_a_kill_cuts_short_is_finished_at_the_next_start(another_house, model, meanwhile, slow_git):
    hold, environment = slow_git("read-tree")
    home = another_house(environment=environment)
    name = home.add_resident(model)
    point, then = home.ask("POST", "/restore-points", name=name), home.ask("GET", "/resident", name=name)
    home.say(name, "later")
    home.run("resident", "block", name, "state", "Changed.")
    home.run("resident", "set", name, "--temperature", "1")
    hold.touch()
    meanwhile(go_back, home, name, point)
    until(lambda: list(home.home.glob("restore-points/*/returning")))
    home.stop(signal.SIGKILL)
    hold.unlink()
    home.start()
    assert home.ask("GET", "/resident", name=name) == then
    home.say(name, "hello")
    assert model.requests[-1].dialogue == ["hello"]
