"""A Letta Code memory folder: Markdown files, of which those in `system/` were always in view."""

import re
from collections.abc import Iterator, Sequence

from hearth.exports.formats.letta import block_kind
from hearth.exports.found import Found, Keepsake, Kind
from hearth.exports.members import Member
from hearth.exports.source import Source
from hearth.house.errors import Invalid, TooLarge
from hearth.memory.documents import LARGEST_FILE, decode, parse

_IDENTITY = re.compile(r"(.*?/)system/(?:persona|human)(?:/[^/]+)?\.md", re.IGNORECASE)


def root_among(members: Sequence[Member]) -> str | None:
    roots = sorted({found[1] for member in members if (found := _IDENTITY.fullmatch(member.name))})
    roots = [root for root in roots if root == roots[0] or not root.startswith(roots[0])]
    if len(roots) > 1:
        raise Invalid(f"There are several memory folders here, such as {roots[0]} and {roots[1]}. Give one of them.")
    return roots[0] if roots else None


def read(members: Sequence[Member], root: str, source: Source) -> Iterator[Found]:
    for member in members:
        path = member.name.removeprefix(root)
        if path.startswith(".") or "/." in path:
            continue
        try:
            text = decode(member.read(LARGEST_FILE), member.name)
        except (Invalid, TooLarge):
            source.skip(member.name, f"It is not text, or is larger than {LARGEST_FILE // 10**6} MB.")
            continue
        label = path.lower().removeprefix("system/").removesuffix(".md")
        kind = block_kind(label.partition("/")[0] if path.lower().startswith("system/") else label)
        if kind is not Kind.BLOCK:
            yield Keepsake(kind, label, parse(text).text)
        else:
            yield Keepsake(kind if path.lower().startswith("system/") else Kind.FILE, path, text, path=path)
