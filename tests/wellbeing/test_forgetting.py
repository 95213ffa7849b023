import json

from tests.support.exports import TURNS, chatgpt, save
from tests.support.house import unique
from tests.support.model_server import Answer

SECRET = "The spare key is under the zeppelin-shaped flowerpot by the gate"


def traces(house, name, word=b"zeppelin-shaped"):
    ((resident_id,),) = house.query("SELECT id FROM residents WHERE name = ?", name)
    files = [
        *house.home.glob("hearth.db*"),
        *house.home.glob(f"index/{resident_id}/*.db*"),
        *house.memory(name).glob("library/**/*.md"),
    ]
    return [file.name for file in files if word in file.read_bytes()]


def test_a_forgotten_message_is_gone_from_everywhere_that_the_house_can_reach(house, model, resident):
    model.will(Answer("Noted.", thought=f"They said: {SECRET}"))
    house.say(resident, SECRET)
    house.say(resident, "Something to keep")
    house.use_tool(model, resident, "save_note", title="Key", text="spare key is under the pot")
    house.ask("POST", "/resident/clear", name=resident)
    assert SECRET in house.use_tool(model, resident, "recall", query="where is the spare key")[1]
    house.run("conversation", "add", resident, "Aside")
    house.run("reindex", resident)
    model.will("By the gate.")
    house.say(resident, "Which flowerpot is the spare key under?", conversation="Aside")
    assert SECRET in str(model.requests[-1].recalled)
    assert len(traces(house, resident)) >= 3

    command = ("forget", resident, "--message", str(house.history(resident)[0]["id"]), "--json", "--confirm")
    assert house.run(*command, "no").returncode == 1
    points = house.ask("GET", "/restore-points", name=resident)
    places = " ".join(json.loads(house.run(*command, resident).stdout)["may_remain"])
    assert all(words in places for words in ("memory/notes/", "git history", "restore point", "Backups"))
    assert house.ask("GET", "/restore-points", name=resident) == points
    assert traces(house, resident) == []
    assert SECRET not in str(
        [house.history(resident), house.recall(resident, "spare key flowerpot"), house.ask("GET", "/changes", limit=50)]
    )
    assert house.recall(resident, "something to keep")[0] == "Something to keep"

    house.run("restore-point", "return", resident, points[0]["file"], "--confirm", resident)
    for conversation in (None, "Aside"):
        assert house.say(resident, "Hello", conversation=conversation).state == "done"
        assert b"zeppelin" not in model.requests[-1].raw
    assert house.postgres("SELECT count(*) FROM messages WHERE content::text LIKE '%zeppelin-shaped%'") == ["0"]


def test_a_later_import_does_not_bring_it_back_nor_does_a_title_keep_it(house, model, tmp_path):
    name, (mind, _) = unique("Newcomer"), house.add_model(url=model.url, model="scripted")

    def cross(turns):
        file = save(tmp_path / "a.json", [chatgpt("a", turns, title="")])
        assert (
            house.run(
                "threshold", "cross", str(file), "--name", name, "--model", mind, "--recent", "0", "--confirm", name
            ).returncode
            == 0
        )

    cross(["A dirigible-shaped secret", "Hush."])
    assert "original export" in house.run("forget", name, "--words", "DIRIGIBLE-shaped", "--confirm", name).stdout
    cross(["A dirigible-shaped secret", "Hush.", *TURNS])
    assert [entry["text"] for entry in house.history(name)] == ["", "Hush.", *TURNS]
    assert traces(house, name, b"dirigible") == []


def test_nobody_elses_message_can_be_forgotten_by_its_id(house, model, resident):
    other = house.add_resident(model)
    house.say(other, "Mine")
    assert (
        house.run("forget", resident, "--message", str(house.history(other)[0]["id"]), "--confirm", resident).returncode
        == 1
    )
    assert house.record(other)[0] == ("person", "Mine")


def test_words_are_found_however_they_were_typed_and_signs_are_only_signs(house, model, resident):
    said = ["The SPARE\n key", "The spare \uff4bey", "A spare_key", "100% sure", "100 times sure"]
    model.rule = lambda _: Answer("Noted.")
    for text in said:
        house.say(resident, text)
    for words, wanted in (("spare key", said[:2]), ("E_K", said[2:3]), ("100%", said[3:4])):
        found = house.ask("POST", "/forget/find", {"words": words}, name=resident)["messages"]
        assert [each["text"] for each in found] == wanted


def test_a_short_message_is_traced_whole_and_small_talk_is_not(house, model, resident):
    house.use_tool(model, resident, "save_note", title="Bank", text="Thank you. My PIN is 4921.")
    for text, traced in (("My PIN is 4921", True), ("Thank you", False)):
        house.say(resident, text)
        found = house.ask("POST", "/forget/find", {"messages": [house.history(resident)[-2]["id"]]}, name=resident)
        places = " ".join(found["may_remain"])
        assert ("memory/notes/" in places, "Later messages" in places) == (traced, traced)
        assert found["messages"][0]["time"].endswith("+09:00")


def test_words_are_found_in_a_tools_arguments_however_the_model_escaped_them(house, model, resident):
    model.will(
        Answer(tools=[("write_file", json.dumps({"path": "workroom/a.md", "text": "钥匙在蓝色花盆\n下面"}))]), "Done."
    )
    house.say(resident, "Go on")
    assert "workroom/a.md" in house.run("forget", resident, "--words", "花盆 下面", "--confirm", resident).stdout
    house.say(resident, "Hello")
    assert b"write_file" not in json.dumps(model.requests[-1].body["messages"][1:]).encode()
