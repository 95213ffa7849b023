import json
from zoneinfo import ZoneInfo

from hearth.threshold.files import REQUEST
from hearth.threshold.staged import Staged
from hearth.threshold.staging import stage


def test_a_sample_reaches_from_the_first_exchange_to_the_last(tmp_path):
    file = tmp_path / "talk.txt"
    file.write_text("".join(f"User: Day {day}\nAssistant: Noted\n" for day in range(7)))
    request = {"zone": "UTC", "steward": "Steward", "resident": "", "answers": {}, "paths": [str(file)]}
    (tmp_path / REQUEST).write_text(json.dumps(request))
    stage(lambda _: None, str(tmp_path))

    def days(stretches):
        return [int(stretch[0]["text"][-1]) for stretch in Staged(tmp_path, ZoneInfo("UTC")).sample(stretches, 2)]

    assert days(4) == [0, 2, 4, 6]
    assert days(1) == [6]
    assert days(20) == list(range(7))
