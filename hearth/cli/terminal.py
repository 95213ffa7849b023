"""Printing for people and for scripts."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from hearth.client.house import HouseClient
from hearth.house.errors import Conflict, Invalid
from hearth.house.progress import Step

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Text from a model or a server must not be able to steer the terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def tell(text: str) -> None:
    print(harmless(text), flush=True)


def aside(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def report(as_json: bool, data: object, text: str) -> None:
    tell(json.dumps(data, indent=2) if as_json else text)


def table(rows: Sequence[Sequence[object]], if_empty: str = "") -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells) or if_empty


def typed_confirmation(given: str | None, name: str, consequence: str) -> str:
    if given is not None:
        return given
    aside(f"{consequence} Type {name} to confirm:")
    if not (typed := sys.stdin.readline()):
        raise Invalid(f"Nothing was typed, so nothing was changed. To confirm in a script, add --confirm {name}.")
    return typed


def text_or_input(text: str) -> str:
    return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if text == "-" else text


def wait_for(as_json: bool, house: HouseClient, method: str, path: str, body: object = None, **query: object) -> None:
    """Show a job's progress, and then what came of it."""
    with ProgressLine() as progress:
        outcome = house.wait(progress, method, path, body, **query)
    report(as_json, {"outcome": outcome}, outcome)


def write_new(file: Path, pieces: Iterable[bytes]) -> None:
    """Nothing is replaced, and the file appears only if all of it came."""
    if file.exists():
        raise Conflict(f"There is already something at {file}. Choose another name.")
    with tempfile.NamedTemporaryFile(dir=file.parent) as draft:
        draft.writelines(pieces)
        draft.flush()
        shutil.copy(draft.name, file)


def minute(time: str) -> str:
    return time[:16].replace("T", " ")


class ProgressLine:
    """One line that fills up on a terminal; elsewhere, a line for each step and each quarter of it."""

    def __init__(self, only_on_a_terminal: bool = False) -> None:
        self._only_on_a_terminal = only_on_a_terminal
        self._text = ""
        self._quarter = 0
        self._open = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def __call__(self, step: Step) -> None:
        line = step.text + ("…" if step.fraction is None else f"… {step.fraction:.0%}")
        quarter = int((step.fraction or 0) * 4)
        if sys.stderr.isatty():
            if step.text != self._text:
                self.finish()
            print(f"\r\x1b[K{harmless(line)}", end="", file=sys.stderr, flush=True)
            self._open = True
        elif not self._only_on_a_terminal and (step.text != self._text or quarter > self._quarter):
            aside(line)
            self._quarter = quarter
        self._text = step.text

    def finish(self) -> None:
        if self._open:
            print(file=sys.stderr)
            self._open = False
