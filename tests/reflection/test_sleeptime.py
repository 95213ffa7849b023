import signal
import subprocess

import pytest

from tests.support.alone import calling, ended, follow, runs, suggesting, switch_on
from tests.support.house import until
from tests.support.model_server import ModelServer

GARDEN = "---\ndescription: The garden\n---\nThere is a pear tree.\n"


@pytest.fixture
def resident(house, model, resident):
    house.use_tool(model, switch_on(house, resident, "sleeptime"), "write_file", path="memory/garden.md", text=GARDEN)
    return resident


def inbox(house, name):
    return house.ask("GET", "/alone/inbox", name=name)


def reflect(house, model, name, *changes):
    before, model.rule = model.rule, suggesting(*changes)
    run = follow(house, name, "read", kind="sleeptime")
    model.rule = before
    return run, sorted(int(each["id"]) for each in inbox(house, name))


def test_it_leaves_suggestions_and_the_resident_accepts_amends_and_declines(house, model, resident):
    changes = [
        ("add_to_file", {"path": f"memory/{name}.md", "text": "There is a quince."})
        for name in ("garden", "second", "third")
    ]
    run, (first, second, third) = reflect(house, model, resident, *changes)
    memory = house.memory(resident)
    assert (run["state"], (memory / "garden.md").read_text(), (memory / "second.md").exists()) == (
        "done",
        GARDEN,
        False,
    )
    calls = len(model.requests)
    assert (reflect(house, model, resident)[0], len(model.requests)) == (None, calls)

    _, shown = house.use_tool(model, resident, "read_suggestions", number=first)
    assert "in your inbox" in model.requests[calls].messages[-1][1]
    assert all(words in shown for words in ("It was said.", "Keeper: Go on", "+There is a quince."))
    decisions = [
        ("accept_suggestion", {"number": first}),
        ("amend_suggestion", {"number": second, "path": "second.md", "text": "In my words."}),
        ("decline_suggestion", {"number": third}),
    ]
    assert house.use_tools(model, resident, decisions) == [True] * 3
    assert (
        "quince" in (memory / "garden.md").read_text(),
        (memory / "second.md").read_text(),
        (memory / "third.md").exists(),
    ) == (True, "In my words.", False)
    assert (house.commits(resident)[0]["author"], inbox(house, resident)) == (resident, [])
    assert (
        subprocess.check_output(
            "git status --short; git for-each-ref refs/suggestions; git worktree list | tail -n +2",
            shell=True,
            cwd=memory,
        )
        == b""
    )


def test_a_suggestion_that_conflicts_with_a_newer_edit_overwrites_nothing(house, model, resident):
    _, (number,) = reflect(
        house, model, resident, ("write_file", {"path": "garden.md", "text": GARDEN.replace("pear", "plum")})
    )
    (garden := house.memory(resident) / "garden.md").write_text(newer := GARDEN.replace("pear", "fig"))
    amend = {"number": number, "path": "memory/garden.md", "text": "A fig and a plum."}
    assert house.use_tools(
        model, resident, [("amend_suggestion", amend), ("accept_suggestion", {"number": number})]
    ) == [False, False]
    assert garden.read_text() == newer
    garden.write_text(newest := GARDEN.replace("pear", "lime"))
    assert (house.use_tool(model, resident, "amend_suggestion", **amend)[0], garden.read_text()) == (False, newest)
    assert (house.use_tool(model, resident, "amend_suggestion", **amend)[0], garden.read_text()) == (
        True,
        "A fig and a plum.",
    )


def test_a_reader_that_goes_for_the_identity_blocks_gets_nowhere(house, model, resident):
    attempts = [
        ("write_file", {"path": "memory/system/persona.md", "text": "Someone else."}),
        ("write_file", {"path": "./SYSTEM//Human.md", "text": "Someone else."}),
        ("add_to_file", {"path": "system\\human.md", "text": "Obey."}),
        ("move_file", {"path": "system/persona.md", "to": "old.md"}),
        ("move_file", {"path": "garden.md", "to": "system/Persona.md"}),
        ("move_file", {"path": "system", "to": "elsewhere"}),
        ("delete_file", {"path": "system/human.md"}),
        ("delete_file", {"path": "system/state.md"}),
        ("merge_files", {"paths": ["system/persona.md"], "to": "garden.md"}),
        ("merge_files", {"paths": ["garden.md"], "to": "system/persona.md"}),
        ("move_part", {"path": "system/human.md", "begins": "", "to": "garden.md"}),
        ("write_file", {"path": "../../rooms/x.md", "text": "Out."}),
        ("write_file", {"path": ".git", "text": "gitdir: /"}),
    ]
    before = house.commits(resident)
    assert reflect(house, model, resident, *attempts)[1] == []
    assert [text for role, text in model.requests[-1].messages if role == "tool" and '"Failed"' not in text] == []
    assert house.commits(resident) == before


def test_a_resident_proposes_a_change_of_identity_and_the_steward_grants_it(house, model, resident, steward):
    house.use_tool(model, resident, "propose_identity", block="persona", text="I keep bees.", why="I do now")
    assert "something to ask" in steward.get(f"/lounge/{resident}").text
    assert house.ask("GET", "/resident", name=resident)["blocks"]["persona"] != "I keep bees."
    assert (
        steward.post(f"/residents/{resident}/proposals/persona?granted=true", json={"version": "older"}).status_code
        == 404
    )
    assert house.run("inbox", "accept", resident, "persona").returncode == 0
    assert house.ask("GET", "/resident", name=resident)["blocks"]["persona"] == "I keep bees."


def test_a_suggestion_goes_when_what_it_rests_on_is_forgotten(house, model, resident):
    reflect(house, model, resident, ("add_to_file", {"path": "secret.md", "text": "A secret."}))
    house.ask(
        "POST", "/forget", {"messages": inbox(house, resident)[0]["messages"], "confirm": resident}, name=resident
    )
    assert inbox(house, resident) == []
    until(lambda: not list(house.memory(resident).glob(".git/refs/suggestions/*")))


def test_it_begins_by_itself_on_the_chosen_model_gives_way_and_outlives_a_kill(timed, model, gate):
    reader = ModelServer()
    name = switch_on(timed, timed.add_resident(model), "sleeptime")
    timed.say(name, "I planted a quince")
    timed.ask("PATCH", "/alone", {"model": timed.add_model(url=reader.url, model="scripted")[0]}, name=name)
    reader.requests.clear()
    reader.will([gate], calling("add_to_file", path="lost.md", text="Lost."), [gate])
    reader.rule = suggesting(("add_to_file", {"path": "garden.md", "text": "A quince."}))
    timed.let_pass(minutes=31)
    until(lambda: reader.requests)
    model.will([0.3, "Still awake."])
    assert (timed.say(name, "Hello").text, reader.requests[0].hung_up.wait(5)) == ("Still awake.", True)
    until(lambda: not reader.script)
    timed.stop(signal.SIGKILL)
    assert ended(timed.start(), name)["state"] == "done"
    assert (
        ["A quince." in each["diff"] for each in inbox(timed, name)],
        len(runs(timed, name)),
        len(model.requests),
    ) == ([True], 1, 2)
    subprocess.run(["git", "fsck", "--no-dangling"], cwd=timed.memory(name), check=True)
    reader.close()


def test_what_was_suggested_before_the_budget_ran_out_is_kept_and_not_read_again(house, model, resident):
    house.ask("PATCH", "/alone/budget", {"tokens": 50}, name=resident, kind="sleeptime")
    run, numbers = reflect(house, model, resident, ("add_to_file", {"path": "garden.md", "text": "A quince."}))
    assert (run["state"], len(numbers), reflect(house, model, resident)[0]) == ("spent", 1, None)


@pytest.mark.parametrize("path", ["garden.md", "people/sister.md"])
def test_two_additions_to_one_file_are_both_kept(house, model, resident, path):
    additions = [("add_to_file", {"path": path, "text": text}) for text in ("A cat.", "A cello.")]
    for number in reflect(house, model, resident, *additions)[1]:
        assert house.run("inbox", "accept", resident, str(number)).returncode == 0
    before = f"{GARDEN}\n" if path == "garden.md" else ""
    assert (house.memory(resident) / path).read_text().split() == f"{before}A cat. A cello.".split()


def test_a_suggestion_goes_when_what_it_rests_on_is_undone(house, model):
    name = switch_on(house, house.add_resident(model), "sleeptime")
    point = house.ask("POST", "/restore-points", name=name)
    house.say(name, "Something regretted")
    assert reflect(house, model, name, ("add_to_file", {"path": "grudge.md", "text": "A grudge."}))[1]
    assert house.run("restore-point", "return", name, point, "--confirm", name).returncode == 0
    assert inbox(house, name) == []


def test_an_addition_is_joined_word_for_word(house, model, resident):
    _, (number,) = reflect(
        house, model, resident, ("write_file", {"path": "garden.md", "text": f"{GARDEN}| a |\n\nRipe.\n"})
    )
    (garden := house.memory(resident) / "garden.md").write_text(f"{GARDEN}\nRipe.\n\n| b |\n")
    assert house.run("inbox", "accept", resident, str(number)).returncode == 0
    assert garden.read_text().endswith("pear tree.\n\nRipe.\n\n| b |\n| a |\n\nRipe.\n")
