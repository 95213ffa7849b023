"""Laying a suggestion over a Memory that may have changed since."""

from hearth.house.errors import Unavailable
from hearth.memory.documents import Document, parse
from hearth.memory.memory import Memory
from hearth.reflection.rules import listed_paths
from hearth.reflection.workbench import Workbench

_BASE, _OURS, _THEIRS = 1, 2, 3


async def pick(trial: Memory, commit: str) -> set[str]:
    """Returns the paths that conflict."""
    try:
        await trial.repository.git("cherry-pick", "--no-commit", commit)
    except Unavailable:
        if not (clashing := await listed_paths(trial, "diff", "--name-only", "--diff-filter=U")):
            raise
        return {path for path in clashing if not (path.endswith(".md") and await _join_additions(trial, path))}
    return set()


async def _join_additions(trial: Memory, path: str) -> bool:
    """To git it is a conflict when both sides have only added to the end of a file, though nothing is at stake."""
    base, ours, theirs = [await _version(trial, path, side) for side in (_BASE, _OURS, _THEIRS)]
    if not ours or not theirs or "\ufffd" in ours.text:  # git's output is decoded loosely
        return False
    shared, fields = (base.text, base.fields) if base else ("", {})
    only_added = not shared or all(f"{each.text}\n".startswith(f"{shared}\n") for each in (ours, theirs))
    if not only_added or (theirs.fields != fields and _undescribed(theirs) != _undescribed(ours)):
        return False
    addition = theirs.text.removeprefix(shared) if shared else f"\n\n{theirs.text}"
    await trial.repository.git("checkout", "--quiet", "--ours", "--", path)
    Workbench(trial).put(path, Document(ours.fields, (ours.text + addition).strip("\n")))
    await trial.repository.git("update-index", "--", path)
    return True


def _undescribed(document: Document) -> dict[str, object]:
    return {name: value for name, value in document.fields.items() if name != "description"}


async def _version(trial: Memory, path: str, side: int) -> Document | None:
    try:
        return parse(await trial.repository.git("cat-file", "blob", f":{side}:{path}"))
    except Unavailable:  # that side has no such file
        return None
