"""Telling the person from the companion in a file that gives only names."""

from collections import Counter
from collections.abc import Sequence

from hearth.exports.found import Unclear, Unrecognised
from hearth.exports.source import Source
from hearth.house.text import name_key

_PERSON = {"user", "human", "me", "you", "person", "myself", "prompt", "{{user}}", "用户", "我"}
_COMPANION = {
    *("assistant", "ai", "bot", "chatbot", "model", "companion", "character", "char", "{{char}}", "response", "助手"),
    *("chatgpt", "gpt", "claude", "gemini", "bard", "grok", "copilot", "deepseek", "rep", "replika", "kindroid"),
}
MACHINERY = {"system", "tool", "function", "developer"}
_ALWAYS_SPEAK = ("user", "assistant", "chatgpt", "claude")
_PROPOSED, _FAR_FEWER = 8, 3


def is_role(label: str) -> bool:
    return name_key(label) in _PERSON or name_key(label) in _COMPANION


def who_is_who(labels: Sequence[str], source: Source, all_speak: bool) -> dict[str, bool]:
    """For each speaker's `name_key`, whether it is the person. Unless `all_speak`, a label may be just text."""
    keys = {label: name_key(label) for label in dict.fromkeys(labels)}
    order = [keys[label] for label in labels if keys[label] not in MACHINERY]
    counts = Counter(order)
    # Between Me and You, You is the other one.
    known = dict.fromkeys(_PERSON - {"you"} if "me" in counts else _PERSON, True) | dict.fromkeys(_COMPANION, False)
    known |= {name_key(source.steward): True, name_key(source.resident): False}
    told = dict.fromkeys(map(name_key, source.answers.person), True)
    told |= dict.fromkeys(map(name_key, source.answers.companion), False)
    most = max(counts.values(), default=0)
    often = [key for key, count in counts.most_common() if all_speak or count * _FAR_FEWER > most]
    sides = {key: known[key] for key in counts if key in known and (key in often or key in _ALWAYS_SPEAK)}
    sides |= {key: told[key] for key in counts if key in told}
    others = [key for key in often if key not in sides]
    if len(set(sides.values())) == 2:
        settled = not told.keys().isdisjoint(counts)
        if all_speak and (settled or not others):
            return sides | dict.fromkeys(others, False)
        if not all_speak and (settled or not _has_another_speaker(order, sides)):
            return sides
    elif sides:
        rivals = others if all_speak else [key for key in others if counts[key] * 2 > counts[others[0]]]
        if len(rivals) == 1 or (all_speak and (not others or any(told.get(key) for key in counts))):
            return sides | dict.fromkeys(rivals, not any(sides.values()))
        if roles := {key: known[key] for key in counts if key in known and key not in sides and not others}:
            return sides | roles
    if len(counts) < 2 or (most < 2 and not sides and len(counts) > 2):
        raise Unrecognised("has no two speakers who take turns")
    shown = {key: label for label, key in reversed(keys.items())}
    proposed = tuple(shown[key] for key, _ in counts.most_common(_PROPOSED))
    question = f"It is not clear who is who in {source.name}. The names in it are {', '.join(proposed)}."
    raise Unclear("speakers", question, "Say which with --person NAME and --companion NAME.", proposed)


def _has_another_speaker(order: list[str], sides: dict[str, bool]) -> bool:
    """Whether some other label keeps standing where the other side's turn is missing."""
    fillers: Counter[str] = Counter()
    last, between = None, set[str]()
    for key in order:
        if key in sides:
            fillers.update(between if sides[key] == last else ())
            last, between = sides[key], set()
        else:
            between.add(key)
    counts = Counter(order)
    return any(count > 1 and count * 2 > counts[key] for key, count in fillers.items())
