"""Advice on memory that is bloated, said twice or undescribed. It looks only at what a prompt holds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hearth.house.clock import counted
from hearth.house.text import first_few, name_key
from hearth.memory.blocks import CORE_BLOCKS
from hearth.memory.overview import CUT_SHORT, UNDESCRIBED
from hearth.residents.footing import Footing
from hearth.wellbeing.prompt import Part

_NEARLY_FULL, _MOST_FIXED, _MOST_FOR_ONE = 0.85, 0.5, 0.12
_SENTENCE = re.compile(r"(?<=[.!?。])\s+|\n")
_SHORTEST_SENTENCE, _NAMED = 30, 6
_BARE_FILE = re.compile(r"^memory/(?:(?!: ).)*\.md$", re.MULTILINE)


def advise(footing: Footing, parts: Sequence[Part]) -> list[str]:
    return [*_bloated(footing, parts), *_duplicated(footing), *_undescribed(footing)]


def _bloated(footing: Footing, parts: Sequence[Part]) -> Iterator[str]:
    if (share := footing.fixed_tokens / footing.budget) > _MOST_FIXED:
        yield (
            f"Instructions, memory and tools take {share:.0%} of the window before anything is said. "
            "Shorten the blocks, switch off tools, or choose a model with a larger window."
        )
    tokens = {part.title: part.tokens for part in parts if part.kind == "block"}
    for block in footing.outlook.blocks:
        if block.text.endswith(CUT_SHORT):
            yield f"{block.label} does not fit in view, and is cut short. Move some files out of memory/system/."
        elif block.label in CORE_BLOCKS and len(block.text) > block.limit * _NEARLY_FULL:
            fullness = len(block.text) / block.limit
            yield f"The {block.label} block is {fullness:.0%} full. Move details to a note, for recall to find."
        elif tokens[block.label] > footing.budget * _MOST_FOR_ONE:
            yield f"{block.label} takes {tokens[block.label]:,} tokens at every turn. Keep only what always matters."


def _duplicated(footing: Footing) -> Iterator[str]:
    places = defaultdict[str, list[str]](list)
    for block in footing.outlook.blocks:
        for sentence in (each.strip("-*• ") for each in _SENTENCE.split(block.text)):
            if len(sentence) >= _SHORTEST_SENTENCE:
                places[name_key(sentence).rstrip(".!?")].append(block.label)
    repeats = defaultdict[tuple[str, ...], list[str]](list)
    for sentence, labels in places.items():
        if len(labels) > 1:
            repeats[tuple(dict.fromkeys(labels))].append(sentence)
    for where, sentences in repeats.items():
        repeated = f"{counted(len(sentences), 'sentence')} said more than once in {' and '.join(where)}"
        yield f"{repeated}, such as “{sentences[0][:80]}”. Keep one."


def _undescribed(footing: Footing) -> Iterator[str]:
    bare = [block.label for block in footing.outlook.blocks if block.description == UNDESCRIBED]
    if bare := bare + _BARE_FILE.findall(footing.outlook.afterword):
        yield f"No description: {first_few(bare, _NAMED)}. Begin each with a description: line between two --- lines."
