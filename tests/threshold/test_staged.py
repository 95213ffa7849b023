import json
from datetime import datetime
from zoneinfo import ZoneInfo

from hearth.threshold.files import REQUEST
from hearth.threshold.staged import Selection, Staged
from hearth.threshold.staging import stage
from tests.support.exports import START, TURNS, branched, chatgpt, save


def staged(file, zone):
    request = {"zone": zone, "steward": "Steward", "resident": "", "answers": {}, "paths": [str(file)]}
    (file.parent / REQUEST).write_text(json.dumps(request))
    stage(lambda _: None, str(file.parent))
    return Staged(file.parent, ZoneInfo(zone))


def test_the_timeline_goes_by_the_stewards_calendar(tmp_path):
    new_year = datetime(2025, 1, 1, 0, 5, tzinfo=ZoneInfo("Asia/Kathmandu")).timestamp()
    file = save(tmp_path / "a.json", [chatgpt("a", ["Happy new year", "And to you"], new_year)])
    assert [each["month"] for each in staged(file, "Asia/Kathmandu").overview()["timeline"]] == ["2025-01"]


def test_a_sample_reaches_from_the_first_exchange_to_the_last(tmp_path):
    file = tmp_path / "talk.txt"
    file.write_text("".join(f"User: Day {day}\nAssistant: Noted\n" for day in range(7)))
    history = staged(file, "UTC")

    def days(stretches):
        return [int(stretch[0]["text"][-1]) for stretch in history.sample(stretches, 2)]

    assert days(4) == [0, 2, 4, 6]
    assert days(1) == [6]
    assert days(20) == list(range(7))


def test_a_branch_has_its_opening_whenever_its_original_is_left_out(tmp_path):
    original = chatgpt("a", TURNS)
    branches = [branched(original, key, 2, [key], START + later) for key, later in (("b", 600), ("c", 1200))]
    history = staged(save(tmp_path / "a.json", [*branches, original]), "UTC")
    for ids, wanted in (("c", [*TURNS[:2], "c"]), ("bc", [*TURNS[:2], "b", "c"]), ("ab", [*TURNS, "b"])):
        history.choose(Selection(ids=list(ids)), "only")
        assert [row["text"] for batch in history.batches() for row in batch] == wanted
        assert history.overview()["chosen"]["messages"] == len(wanted)
