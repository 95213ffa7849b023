"""Timing each line of doings.txt. A command is run in this process, so Python's start is not in its time."""

import io
import re
import statistics
import time
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from bench.recall import make_sentences
from hearth.cli.main import build_parser
from tests.support.exports import chatgpt, save
from tests.support.house import unique, until
from tests.support.pictures import photograph

ROUNDS = 3
_EACH_ROUND, _ONCE = (part.splitlines()[1:] for part in Path(__file__).with_suffix(".txt").read_text().split("\n#"))


class Blanks:
    """What each word in capitals stands for."""

    def __init__(self, house, model, names, chance):
        self.house, self.model, self.chance = house, model, chance
        self.name, self.other = names[:2]
        self.title = unique("Thing")

    def fill(self, words):
        return re.sub(r"\b[A-Z][A-Z_]+\b", lambda found: str(getattr(self, f"_{found[0].lower()}")()), words)

    def _name(self):
        return self.name

    def _other(self):
        return self.other

    def _title(self):
        return self.title

    def _text(self):
        return make_sentences(self.chance, 1)[0]

    def _model(self):
        return self.house.add_model(url=self.model.url, model="scripted")[0]

    def _commit(self):
        return self.house.commits(self.name)[0]["id"]

    def _letter(self):
        return max(each["number"] for each in self.house.ask("GET", "/letters", name=self.name))

    def _point(self):
        return self.house.ask("GET", "/restore-points", name=self.name)[0]["file"]

    def _point_name(self):
        return Path(self._point()).name

    def _old(self):
        """Their oldest message that is not forgotten."""
        return self.house.query(
            "SELECT min(id) FROM messages WHERE author = ? AND speaker = 'resident' AND NOT forgotten", self.name
        )[0][0]

    def _file(self):
        return self.house.home.with_name(unique("file"))

    def _export(self):
        turns = make_sentences(self.chance, 20)
        return save(self._file() / "conversations.json", [chatgpt(self.title, turns, title=self._imported())])

    def _imported(self):
        return f"Imported-{self.title}"


def _command(house, line, blanks):
    arguments = build_parser().parse_args([blanks.fill(word) for word in line.split()[1:]])

    def run():
        output = io.TextIOWrapper(io.BytesIO())
        with redirect_stdout(output), redirect_stderr(output):
            arguments.handler(house.client, arguments)

    return run


def _request(steward, line, blanks):
    method, path, body = line.split(" ", 2)
    path, content = blanks.fill(path), photograph("JPEG") if body == "PICTURE" else blanks.fill(body)

    def send():
        response = steward.request(method, path, content=content, headers={"Content-Type": "application/json"})
        assert response.is_success, (line, response.text)
        if job := response.json().get("job"):
            until(lambda: steward.get(f"/jobs/{job}").raise_for_status().json()["outcome"])

    return send


def doings(house, model, names, chance):
    seconds = defaultdict(list)
    with house.steward() as steward:
        for lines in [_EACH_ROUND] * ROUNDS + [_ONCE]:
            blanks = Blanks(house, model, names, chance)
            for line in lines:
                act = _command(house, line, blanks) if line.startswith("hearth") else _request(steward, line, blanks)
                began = time.perf_counter()
                act()
                seconds[line.split(" {")[0]].append(time.perf_counter() - began)
    return {line: f"{statistics.median(times) * 1000:.0f} ms" for line, times in seconds.items()}
