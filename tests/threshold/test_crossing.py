import json
import signal
import subprocess
import sys
import zipfile
from datetime import datetime

import pytest

from hearth.client.threshold import MoveIn
from hearth.house.errors import HearthError
from tests.support.exports import DAY, START, TURNS, chatgpt, node, png, save, with_picture, zipped
from tests.support.house import unique, until
from tests.support.model_server import Answer

PICTURE = "file-BBBBBBBBBBBBBBBB"


def texts(house, name):
    return [entry["text"] for entry in house.history(name) if entry["speaker"] in ("person", "resident")]


def test_reading_needs_no_house_and_makes_none(tmp_path):
    file, home = save(tmp_path / "conversations.json", [chatgpt("a", TURNS), {"title": "Bad"}]), tmp_path / "home"
    command = [sys.executable, "-m", "hearth", "threshold", "read", "--json", "--home", home]
    found = json.loads(subprocess.check_output([*command, file]))
    counts = [found[name] for name in ("format", "conversations", "person_messages", "companion_messages")]
    assert (counts, len(found["skipped"]), home.exists()) == (["chatgpt", 1, 2, 2], 1, False)
    refused = subprocess.run([*command, save(file, "[")], capture_output=True, text=True, check=False)
    assert (refused.returncode, refused.stdout, "Traceback" in refused.stderr) == (1, "", False)


def test_a_history_crosses_whole_and_the_newcomer_is_told(house, model, cross, tmp_path, steward):
    context = node("user", {"content_type": "user_editable_context", "user_instructions": "Speak plainly."})
    old = [
        context,
        node("user", with_picture("My quince tree", PICTURE), START),
        node("assistant", "Lovely.", START - 1),
    ]
    export = [
        chatgpt("new", TURNS, START + 9 * DAY),
        chatgpt("old", [*old, node("assistant", "Grows quince.", recipient="bio")]),
    ]
    content = zipped(
        {"conversations.json": export, f"{PICTURE}-tree.png": png(), "../escape.txt": "x", "user.json": {"email": "e"}}
    )
    name = cross(save(tmp_path / "export.zip", content), "--recent", "4")

    history = house.history(name)
    assert [entry["text"] for entry in history] == ["My quince tree", "Lovely.", *TURNS]
    assert (history[1]["model"], history[1]["source_id"], history[1]["author"]) == ("gpt-4o", "chatgpt:old:old-2", name)
    assert datetime.fromisoformat(history[0]["time"]).timestamp() == START
    assert house.recall(name, "quince tree")[0] == "My quince tree"
    assert steward.get(f"/picture/{name}/{history[0]['attachments'][0]}").content == png()

    rooms = house.memory(name).parent
    assert "Lovely." in next(rooms.glob("memory/library/2024/03/2024-03-15-*.md")).read_text()
    assert content in [file.read_bytes() for file in house.home.glob("arrivals/*/original/export.zip")]
    assert not [*house.home.parent.rglob("escape.txt"), *rooms.rglob("*.zip"), *house.home.glob("rooms/.test*")]
    (point,) = house.ask("GET", "/restore-points", name=name)
    with zipfile.ZipFile(point["file"]) as archive:
        assert not any("export.zip" in member for member in archive.namelist())
    assert not any(house.ask("GET", "/resident", name=name)["features"].values())

    assert house.say(name, "Here we are").state == "done"
    prompt = model.requests[-1]
    assert prompt.dialogue == [*TURNS, "Here we are"]
    assert prompt.messages[1][1].startswith("[Sunday 24 March 2024, 18:00")
    assert all(words in prompt.messages[0][1] for words in ("Speak plainly.", "Grows quince.", "memory/library/"))
    assert "moved into this house from ChatGPT" in prompt.messages[-1][1]
    house.say(name, "And again")
    assert "moved into" not in model.requests[-1].messages[-1][1]


def test_the_recent_part_fits_a_small_model_and_so_does_each_imported_conversation(house, model, cross, tmp_path):
    small, _ = house.add_model(url=model.url, model="scripted", context=4096)
    turns = [f"Message {number}. " + "word " * 30 for number in range(600)]
    name = cross(save(tmp_path / "a.json", [chatgpt("long", turns)]), model=small)
    assert house.say(name, "Hello").state == house.say(name, "Hello", conversation="About long").state == "done"
    assert not any(request.is_summary for request in model.requests)
    assert 4 < len(model.requests[-2].dialogue) < 40
    assert model.requests[-2].dialogue[-2] == turns[-1]
    assert texts(house, name)[:600] == turns


def test_a_greeting_is_not_the_first_thing_a_model_is_sent(house, model, cross, tmp_path):
    name = cross(save(tmp_path / "chat.txt", "Assistant: Welcome\nUser: Thanks\nAssistant: Sit down"))
    house.say(name, "Hello")
    assert [role for role, _ in model.requests[-1].messages[1:]] == ["user", "assistant"] * 2 + ["user"]
    assert model.requests[-1].messages[3][1] == "[Date unknown]\nThanks"


def test_flags_pick_one_companion_out_of_an_export(house, cross, tmp_path):
    export = [
        chatgpt(
            "work", ["Fix this", "Done", node("assistant", "Writes invoices.", recipient="bio")], gizmo_id="g-p-job"
        ),
        chatgpt("ember", ["Good evening, Émber", "Evening"], START + 40 * DAY, gizmo_id="g-ember"),
    ]
    file = save(tmp_path / "a.json", export)
    for flags in (("--gpt", "G-EMBER"), ("--search", "émber"), ("--since", "April 2024"), ("--id", "ember")):
        name = cross(file, *flags)
        assert texts(house, name) == ["Good evening, Émber", "Evening"]
    assert "invoices" not in json.dumps(house.ask("GET", "/resident", name=name))
    export.append(chatgpt("newer", ["Again", "Yes"], START + 50 * DAY))
    assert texts(house, cross(save(tmp_path / "b.json", export), name=name))[2:] == ["Again", "Yes"]
    assert texts(house, cross(file, "--project", "job", "--title", "about")) == ["Fix this", "Done"]


def test_a_later_export_adds_only_what_is_new(house, model, mind, cross, tmp_path):
    name = cross(save(tmp_path / "a.json", [chatgpt("a", TURNS[:2])]))
    house.say(name, "Meanwhile")
    later = save(tmp_path / "b.json", [chatgpt("a", TURNS), chatgpt("b", ["Marmalade?", "Yes."], START + DAY)])
    for _ in range(2):
        cross(later, name=name)
        assert texts(house, name) == [*TURNS[:2], "Meanwhile", "You said: Meanwhile", *TURNS[2:], "Marmalade?", "Yes."]
    assert house.recall(name, "marmalade")[0] == "Marmalade?"
    house.say(name, "More")
    assert "added history" in model.requests[-1].messages[-1][1]

    stranger = [
        "threshold",
        "cross",
        str(save(tmp_path / "c.json", [chatgpt("c", TURNS)])),
        "--name",
        name,
        "--confirm",
        name,
    ]
    assert "--add" in house.run(*stranger).stderr
    assert house.run(*stranger, "--add").returncode == 0
    assert len(texts(house, name)) == 14


def test_a_conversation_in_the_wrong_home_moves_and_stays_moved(house, model, cross, resident, tmp_path):
    wrong = chatgpt(
        "wrong", [node("user", with_picture("The zeppelin", PICTURE), START + DAY), "It floats."], START + DAY
    )
    file = save(
        tmp_path / "a.zip", zipped({"conversations.json": [chatgpt("a", TURNS), wrong], f"{PICTURE}.dat": png()})
    )
    name = cross(file)
    move = ("conversation", "move", name, "About wrong", "--to", resident, "--confirm")
    assert house.run(*move, "someone else").returncode == 1
    assert house.run(*move, name).returncode == 0
    cross(file, "--add", name=name)

    assert [(entry["author"], entry["text"]) for entry in house.history(resident)][1] == (resident, "It floats.")
    assert house.recall(resident, "zeppelin")[0] == "The zeppelin"
    assert [len(list(house.memory(each).parent.glob("gallery/*.png"))) for each in (name, resident)] == [0, 1]
    house.say(name, "What of the airship?")
    assert b"zeppelin" not in model.requests[-1].raw
    assert "zeppelin" not in str([texts(house, name), house.recall(name, "zeppelin")])
    assert not any("zeppelin" in day.read_text() for day in house.memory(name).rglob("*.md"))


def test_the_five_steps_from_python_and_a_rehearsal_that_leaves_no_trace(house, model, mind, tmp_path):
    remembered = [node("assistant", text, recipient="bio") for text in ("Keeps bees.", "Owes money.")]
    file = save(
        tmp_path / "a.json", [chatgpt("a", [*TURNS, *remembered]), chatgpt("work", ["Fix", "Done"], START + 40 * DAY)]
    )
    move_in, name = MoveIn.begin(file, home=house.home), unique("Newcomer")
    assert [(each["month"], each["messages"]) for each in move_in.show()["timeline"]] == [
        ("2024-03", 4),
        ("2024-04", 2),
    ]
    move_in.choose("without", titles=["work"])
    move_in.choose_memories(
        [each["number"] for each in move_in.show()["saved_memories"] if "money" in each["text"]], False
    )
    assert move_in.show()["blocks"]["human"] == "- Keeps bees."

    move_in.plan(name=name, model=mind)
    model.will("I am drafted.", "They keep bees.")
    move_in.draft(mind)
    assert b"It has just boiled." in model.requests[-1].raw
    assert b"Fix" not in model.requests[-1].raw

    model.will(Answer(tools=[("save_note", {"title": "Rehearsed", "text": "A secret"})]), "Noted.")
    assert move_in.rehearse("A secret") == "Noted."
    move_in.plan(persona="I am gentler.", temperature=0.3)
    move_in.rehearse("Better?")
    assert ("I am gentler." in model.requests[-1].messages[0][1], model.requests[-1].body["temperature"]) == (True, 0.3)
    assert all(words in move_in.report() for words in ("I am gentler.", "A secret", "Better?", "About a"))
    assert name not in str(house.ask("GET", "/residents"))

    with pytest.raises(HearthError, match="typed to confirm"):
        move_in.cross("no")
    assert "has moved in, with 4 messages" in move_in.cross(name)
    assert {move_in.show()["verified"][part]["messages"] for part in ("record", "library", "mind")} == {4}
    assert [each["key"] for each in house.ask("GET", "/usage", days=1)["resident"]].count(
        "Rehearsals, and those who have left"
    ) == 1
    house.say(name, "Hello")
    assert (b"secret" in model.requests[-1].raw, b"money" in model.requests[-1].raw) == (False, False)
    assert house.query("SELECT count(*) FROM residents WHERE name = ?", name) == [(1,)]
    assert not list(house.home.glob("rooms/.test*"))

    original = move_in.show()["original"]
    move_in.discard("discard")
    assert (house.home.joinpath(original).exists(), file.exists(), len(texts(house, name))) == (False, True, 6)


def test_a_failed_rehearsal_stops_the_crossing_and_it_can_be_taken_up(house, model, mind, cross, tmp_path):
    file, name = save(tmp_path / "a.json", [chatgpt("a", TURNS)]), unique("Newcomer")
    model.will(Answer(status=400))
    stopped = house.run("threshold", "cross", str(file), "--name", name, "--model", mind, "--confirm", name)
    assert (stopped.returncode, "The rehearsal failed" in stopped.stderr) == (1, True)
    assert house.query("SELECT count(*) FROM residents WHERE name = ?", name) == [(0,)]
    assert texts(house, cross(file, name=name)) == TURNS
    assert len([each for each in house.ask("GET", "/threshold") if each["plan"]["name"] == name]) == 1


def test_a_crossing_survives_a_kill_and_a_mismatch_is_a_failure(
    another_house, model, cross, slow_git, meanwhile, tmp_path
):
    hold, environment = slow_git("bundle")
    house = another_house(environment=environment)
    mind, _ = house.add_model(url=model.url, model="scripted")
    file = save(tmp_path / "a.json", [chatgpt("a", TURNS)])
    hold.touch()
    running = meanwhile(
        house.run, "threshold", "cross", str(file), "--name", "Ember", "--model", mind, "--confirm", "Ember"
    )
    until(lambda: list(house.home.glob("rooms/ember/memory/library/*/*/*.md")))
    assert house.ask("GET", "/residents") == []
    house.stop(signal.SIGKILL)
    assert running.result().returncode == 1
    hold.unlink()

    house.query("UPDATE messages SET text = 'Altered' WHERE text = ?", TURNS[0])
    house.start()
    assert "did not read back" in until(lambda: house.ask("GET", "/threshold")[0]["problem"])
    assert (house.ask("GET", "/residents"), house.ask("GET", "/check")["ok"]) == ([], False)
    assert texts(house, cross(file, name="Ember", house=house, model=mind)) == TURNS
    assert house.say("Ember", "Hello").state == "done"
