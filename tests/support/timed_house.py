"""A real house with an injected clock: it runs on from wherever a file says, and looks ten times a second."""

import os
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from tests.support.house import House

ZONE = "Europe/Lisbon"


class TimedHouse(House):
    def __init__(self, home, letta_url):
        settings = f'[mind]\nurl = "{letta_url}"\n[backups]\nnightly = false\n[steward]\ntime_zone = "{ZONE}"\n'
        self._offset = Path(home).with_suffix(".clock")
        self._offset.write_text("0")
        environment = {"PYTHONPATH": str(Path(__file__).parents[2]), "CLOCK_FILE": str(self._offset)}
        super().__init__(home, settings, (sys.executable, "-m", __name__), environment)

    @property
    def now(self):
        return _now(self._offset)

    def set_clock(self, moment):
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        draft = self._offset.with_suffix(".draft")
        draft.write_text(str((moment - datetime.now(UTC)).total_seconds()))
        draft.replace(self._offset)

    def let_pass(self, **span):
        self.set_clock(self.now + timedelta(**span))


def _now(offset):
    return datetime.now(UTC) + timedelta(seconds=float(offset.read_text()))


if __name__ == "__main__":
    from hearth.cli.main import main

    if sys.argv[1] == "up":
        from hearth import serve

        serve.serve = partial(serve.serve, clock=partial(_now, Path(os.environ["CLOCK_FILE"])), pulse_seconds=0.1)
    main()
