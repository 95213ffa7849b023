"""Diffs, as the pages show them."""

from collections.abc import Iterator

from fastapi import Request

from hearth.house.errors import Invalid
from hearth.house.versions import unified_diff
from hearth.web.pages import pages

_SHOWN = 3000


def diff_values(diff: str) -> dict[str, object]:
    lines = list(_lines(diff))
    return {"lines": lines[:_SHOWN], "left_out": max(0, len(lines) - _SHOWN)}


def review_of(request: Request, before: str, after: str) -> dict[str, str]:
    """The answer to a form that asks what saving it would change."""
    if not (diff := unified_diff(before, after)):
        raise Invalid("Nothing has been changed.")
    return {"review": pages(request).fragment("diff.html", **diff_values(diff))}


def _lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line that is worth showing, with its kind."""
    in_hunk = False
    for line in diff.split("\n"):
        if line.startswith("diff --git "):
            in_hunk = False
            yield "file", line.rpartition(" b/")[2] or line
        elif line.startswith("@@"):
            if in_hunk:
                yield "gap", "…"
            in_hunk = True
        elif in_hunk and line[:1] in ("+", "-", " "):
            yield {"+": "added", "-": "removed", " ": "same"}[line[0]], line[1:]
        elif line.startswith(("rename from", "Binary files", "deleted file", "new file")):
            yield "gap", {"r": f"Moved from {line[12:]}", "B": "Not text", "d": "Deleted", "n": "New"}[line[0]]
