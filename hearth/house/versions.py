"""Guarding an edit against one that was made meanwhile, and showing what an edit would change."""

import difflib
import hashlib
import re

from hearth.house.errors import Conflict

_AROUND = 2
_LONG_LINE = re.compile(r"(?<=[.!?] )(?=\S)")


def version_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def require_version(what: str, text: str, version: str | None) -> None:
    """`version` is that of the text which was edited. With none, the caller means to replace whatever is there."""
    if version is not None and version != version_of(text):
        raise Conflict(
            f"{what} has changed since you opened it, so your text was not saved. "
            "Copy your text, open it again, and put in what you still want."
        )


def unified_diff(before: str, after: str) -> str:
    """A long paragraph is compared sentence by sentence, so that the change in it can be seen."""
    old, new = (
        [part for line in text.splitlines() for part in (_LONG_LINE.split(line) if len(line) > 200 else [line])]
        for text in (before, after)
    )
    return "\n".join(list(difflib.unified_diff(old, new, n=_AROUND, lineterm=""))[2:])
