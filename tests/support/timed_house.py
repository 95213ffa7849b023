"""A real house with an injected clock: it runs on from wherever a file says, and looks ten times a second."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from hearth import serve
from hearth.cli.main import main
from tests.support.house import House

ZONE = "Europe/Lisbon"


class TimedHouse(House):
    def __init__(self, home, letta_url):
        settings = f'[mind]\nurl = "{letta_url}"\n[backups]\nnightly = false\n[steward]\ntime_zone = "{ZONE}"\n'
        self._offset = Path(home).with_suffix(".clock")
        self._offset.write_text("0")
        super().__init__(home, settings, partial(_main, self._offset))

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


def _main(offset):
    serve.serve = partial(serve.serve, clock=partial(_now, offset), pulse_seconds=0.1)
    main()
