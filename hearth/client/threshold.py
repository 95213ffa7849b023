"""The Threshold from Python: `read` needs no house, and `MoveIn` takes the five steps in a running one."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from hearth.client.house import HouseClient
from hearth.house.paths import Home
from hearth.house.progress import Progress

Json = dict[str, Any]
Place = str | os.PathLike[str]


def _quietly(_: object) -> None:
    return


def read(
    *paths: Place,
    letta: Json | None = None,
    home: Place | None = None,
    listing: bool = False,
    progress: Progress = _quietly,
    **answers: Any,
) -> Json:
    """What an export holds. Nothing is kept or changed. With `listing`, each conversation is in `list`."""
    from hearth.exports.found import Answers, Chat
    from hearth.exports.reading import Reading
    from hearth.exports.source import Source
    from hearth.house.settings import steward_of

    steward, listed = steward_of(Home.find(home)), []
    source = Source("", steward.zone, Answers(**answers), steward.name)
    with ExitStack() as stack:
        files = [Path(path).expanduser().resolve() for path in paths]
        if letta:
            from hearth.threshold.live_letta import LiveLetta

            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            files.append(asyncio.run(LiveLetta(**letta).fetch(folder, progress)))
        reading = Reading(list(dict.fromkeys(files)), source, stack, progress)
        for found in reading:
            if listing and isinstance(found, Chat):
                about = {name: getattr(found, name) for name in ("id", "title", "project", "gpt")}
                listed.append({**about, "messages": len(found.said), "last": found.said[-1].time})
        return reading.summary() | ({"list": listed} if listing else {})


def sources(paths: Sequence[Place], letta: Json | None, answers: Json) -> Json:
    return {"paths": [str(Path(path).expanduser().absolute()) for path in paths], "letta": letta, "answers": answers}


class MoveIn:
    """One move-in, by its id. Every method raises `HearthError` with the reason if it fails."""

    def __init__(self, move_in_id: str, home: Place | None = None, progress: Progress = _quietly) -> None:
        self.id, self._progress = move_in_id, progress
        self._house = HouseClient(Home.find(home))

    @classmethod
    def begin(
        cls,
        *paths: Place,
        letta: Json | None = None,
        home: Place | None = None,
        progress: Progress = _quietly,
        **answers: Any,
    ) -> Self:
        """Read the history, and keep the original."""
        move_in = cls("", home, progress)
        move_in.id = move_in._wait("begin", sources(paths, letta, answers))
        return move_in

    def show(self) -> Json:
        """Counts, the timeline, what was skipped, the saved memories, the blocks, the plan and the checks."""
        return dict(self._ask("GET", "show"))

    def conversations(self, **selection: Any) -> list[Json]:
        return list(self._ask("POST", "conversations", selection))

    def choose(self, how: str = "only", **selection: Any) -> int:
        """`how` is `only`, `also` or `without`. Returns how many conversations matched."""
        return int(self._ask("POST", "choose", {"selection": selection, "how": how}))

    def choose_memories(self, numbers: Sequence[int] | None, chosen: bool) -> None:
        self._ask("POST", "memories", {"numbers": numbers, "chosen": chosen})

    def plan(self, **changes: Any) -> Json:
        return dict(self._ask("PATCH", "plan", changes))

    def draft(self, model: str) -> str:
        """Have a model read some of the history and draft the identity blocks."""
        return self._wait("draft", {"model": model})

    def rehearse(self, text: str, afresh: bool = False) -> str:
        """Say something to the test copy, and get its reply."""
        return self._wait("rehearse", {"text": text, "afresh": afresh})

    def report(self) -> str:
        """The arrival report, as Markdown."""
        return str(self._ask("GET", "report"))

    def cross(self, confirm: str = "") -> str:
        """`confirm` is the newcomer's name. A crossing that was cut short is taken up without it."""
        return self._wait("finish", {"confirm": confirm})

    def discard(self, confirm: str) -> None:
        self._ask("POST", "discard", {"confirm": confirm})

    def _ask(self, method: str, action: str, body: object = None) -> Any:
        return self._house.ask(method, f"/threshold/{action}", body, arrival_id=self.id)

    def _wait(self, action: str, body: object) -> str:
        return self._house.wait(self._progress, "POST", f"/threshold/{action}", body, arrival_id=self.id)
