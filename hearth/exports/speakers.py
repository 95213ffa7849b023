"""Telling the person from the companion in a file that gives only names."""

from collections import Counter
from collections.abc import Iterable

from hearth.exports.found import Unclear, Unrecognised
from hearth.exports.source import Source
from hearth.house.text import name_key

_PERSON = {"user", "human", "me", "you", "person", "myself", "prompt", "{{user}}", "用户", "我"}
_COMPANION = {
    *("assistant", "ai", "bot", "chatbot", "model", "companion", "character", "char", "{{char}}", "response", "助手"),
    *("chatgpt", "gpt", "claude", "gemini", "bard", "grok", "copilot", "deepseek", "rep", "replika", "kindroid"),
}
MACHINERY = {"system", "tool", "function", "developer"}
_PROPOSED, _FAR_FEWER = 8, 3


def is_role(label: str) -> bool:
    return name_key(label) in _PERSON or name_key(label) in _COMPANION


def who_is_who(labels: Iterable[str], source: Source, all_speak: bool) -> dict[str, bool]:
    """For each speaker's `name_key`, whether it is the person. Unless `all_speak`, a rare label is just text."""
    spellings = Counter(labels)
    counts: Counter[str] = Counter()
    for spelling, count in spellings.items():
        counts[name_key(spelling)] += count
    shown = {name_key(spelling): spelling for spelling in reversed(spellings)}
    for key in MACHINERY:
        del counts[key]
    # Between Me and You, You is the other one.
    known = dict.fromkeys(_PERSON - {"you"} if "me" in counts else _PERSON, True) | dict.fromkeys(_COMPANION, False)
    known |= {name_key(source.steward): True, name_key(source.resident): False}
    told = dict.fromkeys(map(name_key, source.answers.person), True)
    told |= dict.fromkeys(map(name_key, source.answers.companion), False)
    most = max(counts.values(), default=0)
    often = [key for key, count in counts.most_common() if all_speak or count * _FAR_FEWER > most]
    sides = {key: known[key] for key in counts if key in known and (key in often or key in ("user", "assistant"))}
    sides |= {key: told[key] for key in counts if key in told}
    others = [key for key in often if key not in sides]
    if not all_speak and len(set(sides.values())) < 2:
        sides |= {key: known[key] for key in counts if key in known and not others and key not in sides}
        others = others or [key for key, _ in counts.most_common(2) if key not in sides]
        others = [key for key in others if counts[key] * 2 > counts[others[0]]]
    if len(set(sides.values())) == 2 and not (all_speak and others):
        return sides
    if len(set(sides.values())) == 1 and len(others) == 1:
        return sides | {others[0]: not any(sides.values())}
    if all_speak and sides and (not others or any(told.get(key) for key in counts)):
        return sides | dict.fromkeys(others, False)
    if len(counts) < 2 or (most < 2 and not sides and len(counts) > 2):
        raise Unrecognised("has no two speakers who take turns")
    proposed = tuple(shown[key] for key, _ in counts.most_common(_PROPOSED))
    question = f"It is not clear who is who in {source.name}. The names in it are {', '.join(proposed)}."
    raise Unclear("speakers", question, "Say which with --person NAME and --companion NAME.", proposed)
