"""Whom some words are for."""

import re
import unicodedata
from collections.abc import Sequence

from hearth.gatherings.gathering import Member
from hearth.recall.words import is_grammar

_EVERYONE = re.compile(r"\b(everyone|everybody|(all|both|each|any) of you|you (all|both|two|three))\b", re.IGNORECASE)
_GREETINGS = "hey|hi|hello|(good )?morning|good ?(afternoon|evening|night|bye)|thanks|sorry|welcome( back)?"
_BEFORE_A_CALL = re.compile(rf"(^|[^\w\s]|\b({_GREETINGS}|and|you|about))\s*$", re.IGNORECASE)
_AFTER_A_CALL = re.compile(r"\s*($|[^\w\s']|and\b)", re.IGNORECASE)


def named_in(text: str, members: Sequence[Member]) -> tuple[list[Member], list[Member]]:
    """Those who are called on, and those only mentioned, each in order. "Will we eat?" calls on nobody."""
    called, mentioned = dict[int, Member](), dict[int, Member]()
    text = _plain(text)
    for name, member in sorted(_by_name(members).items(), key=lambda each: -len(each[0])):
        # Scripts that are written without spaces have no edges to their words.
        pattern = re.escape(name) if ord(name[0]) > 0x2E7F else rf"(?<!\w){re.escape(name)}(?!\w)"
        for found in re.finditer(pattern, text, re.IGNORECASE):
            before, after = text[max(0, found.start() - 20) : found.start()], text[found.end() :][:20]
            if before.endswith("@") or (_BEFORE_A_CALL.search(before) and _AFTER_A_CALL.match(after)):
                called[found.start()] = member
            elif found[0] == name and not after.startswith("'"):
                mentioned[found.start()] = member
        text = re.sub(pattern, lambda found: "_" * len(found[0]), text, flags=re.IGNORECASE)  # Mary Ann is not Mary
    first = _in_order(called)
    return first, [each for each in _in_order(mentioned) if each not in first]


def _by_name(members: Sequence[Member]) -> dict[str, Member]:
    """Each by their whole name, and by its first word if that is nobody else's."""
    whole = {_plain(each.resident.name): each for each in members}
    firsts = [name.split()[0].casefold() for name in whole]
    return whole | {
        name.split()[0]: member
        for (name, member), first in zip(whole.items(), firsts, strict=True)
        if firsts.count(first) == 1 and not is_grammar(first)
    }


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def _in_order(by_place: dict[int, Member]) -> list[Member]:
    """Each once, where they are first named."""
    return list({member.conversation_id: member for _, member in sorted(by_place.items())}.values())


def is_for_everyone(text: str) -> bool:
    return bool(_EVERYONE.search(text))
