import json
import re
import signal

from tests.support.alone import calling, ended, follow
from tests.support.house import unique, until
from tests.support.model_server import Answer

LONG = "---\ndescription: Everything\n---\n## Bees\n\nThey swarmed.\n\n## Boats\n\nIt leaks.\n"


def moved_in(house, model, tmp_path):
    (file := tmp_path / "chat.txt").write_text(
        "".join(f"{'Assistant' if each % 2 else 'User'}: Fact{each} {'and so on ' * 60}\n" for each in range(60))
    )
    name, (known, _) = unique("Newcomer"), house.add_model(url=model.url, model="scripted", context=12_000)
    assert house.run("threshold", "cross", file, "--name", name, "--model", known, "--confirm", name).returncode == 0
    house.ask("PUT", "/models/prices", {"input": 1, "output": 5}, name=known)
    model.requests.clear()
    return name


def test_settling_in_says_its_cost_reads_side_by_side_and_goes_on_after_a_kill(timed, model, gate, tmp_path):
    name, held = moved_in(timed, model, tmp_path), []

    def read(request):
        facts = re.findall(r"Fact\d+", request.messages[1][1])
        if "Fact0" not in facts and len(held) < 3:
            held.append(request)
            return Answer([gate])
        findings = [("keep_finding", {"topic": "Our Facts", "text": "\n\n".join(["They like facts.", *facts])})]
        return Answer("Done.") if request.messages[-1][0] == "tool" else Answer(tools=findings)

    model.rule = read
    estimate = json.loads(timed.run("alone", "settle", name, "--estimate", "--json").stdout)
    assert (estimate["messages"], estimate["slices"] > 4, estimate["cost"] > 0, model.requests) == (60, True, True, [])
    next(timed.client.follow("POST", "/alone/read", name=name, kind="settling"))
    until(lambda: len(held) == 3)
    timed.stop(signal.SIGKILL)
    assert ended(timed.start(), name)["state"] == "done"
    found = (timed.memory(name) / "past/our-facts.md").read_text()
    assert (sorted(re.findall(r"Fact(\d+)", found), key=int), found.count("They like facts.")) == (
        [*map(str, range(60))],
        1,
    )
    assert sum(b"Fact0 " in each.raw for each in model.requests) == 2
    assert "no imported history" in timed.run("alone", "settle", name, "--confirm", name).stderr


def test_readers_side_by_side_go_over_their_budget_by_one_call_at_most(house, model, tmp_path):
    name = moved_in(house, model, tmp_path)
    model.rule = lambda request: Answer(
        [0.05], tools=[("keep_finding", {"topic": "a", "text": "b"})], input_tokens=len(request.raw) // 3
    )
    run = follow(house, name, "read", kind="settling")
    assert run["state"] == "spent"
    assert 0 <= run["tokens"] - run["caps"]["tokens"] < max(len(each.raw) for each in model.requests) // 3 + 7


def test_tidying_takes_a_restore_point_outlives_a_kill_and_is_one_suggestion_that_loses_no_words(timed, model, gate):
    name, files = (
        timed.add_resident(model),
        {"all.md": LONG, "notes/a.md": "It leaks.\n\nIt is blue.", "notes/b.md": "It has oars."},
    )
    timed.use_tools(
        model, name, [("write_file", {"path": f"memory/{path}", "text": text}) for path, text in files.items()]
    )
    split = calling("move_part", path="all.md", begins="## Boats", to="boats.md", description="Boats")
    model.will(
        split,
        [gate],
        split,
        calling("merge_files", paths=["notes/a.md", "notes/b.md"], to="boats.md"),
        "I gathered the boats.",
    )
    next(timed.client.follow("POST", "/alone/read", name=name, kind="tidying"))
    until(lambda: len(model.script) == 3)
    assert timed.ask("POST", "/restore-points", name=name)
    timed.stop(signal.SIGKILL)
    assert ended(timed.start(), name)["state"] == "done"
    (suggestion,), memory = timed.ask("GET", "/alone/inbox", name=name), timed.memory(name)
    assert (
        (memory / "all.md").read_text(),
        "Before tidying" in str(timed.ask("GET", "/restore-points", name=name)),
    ) == (LONG, True)
    timed.ask("POST", "/alone/inbox", name=name, key=suggestion["id"], accepted=True)
    assert (memory / "boats.md").read_text().endswith("## Boats\n\nIt leaks.\n\nIt is blue.\n\nIt has oars.\n")
    assert ("Boats" in (memory / "all.md").read_text(), (memory / "notes").exists()) == (False, False)


def test_a_slice_whose_findings_were_all_refused_is_not_counted_as_read(house, model, tmp_path):
    name = moved_in(house, model, tmp_path)
    model.rule = lambda request: Answer("Done.") if request.messages[-1][0] == "tool" else calling("keep_finding", a=1)
    run = follow(house, name, "read", kind="settling")
    assert (run["state"], "None of the model’s tool calls worked" in run["why"]) == ("failed", True)
    assert json.loads(house.run("alone", "settle", name, "--estimate", "--json").stdout)["messages"] == 60
