"""A conversation as a tree: the one line that was last shown, and the part that was copied from another."""

from collections.abc import Callable, Mapping
from typing import Any


def active_branch(parents: Mapping[Any, Any], leaf: object, time_of: Callable[[Any], float | None]) -> list[Any]:
    """`parents` is in file order. With no links at all, that order stands; with no usable leaf, the newest does."""
    if not isinstance(leaf, str | int) or parents.get(leaf) not in parents:
        inner = set(parents.values())
        if inner.isdisjoint(parents):
            if not any(inner) or len(inner) > 1:
                return list(parents)
            # Messages that all name the same missing root are other tries of the first one.
            return [leaf if leaf in parents else [*parents][-1]]
        if not isinstance(leaf, str | int) or leaf not in parents or leaf in inner:
            leaves = [each for each in parents if each not in inner] or list(parents)
            leaf = max(reversed(leaves), key=lambda each: time_of(each) or 0)
    branch: dict[Any, None] = {}
    while leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def origins_of_copies(parents: Mapping[str, Any], forks: Mapping[str, str]) -> dict[str, str]:
    """`forks` names the conversation that each was copied from. What led up to a fork was copied with it."""
    origins = {fork: origin for fork, origin in forks.items() if origin and fork in parents}
    for fork, origin in list(origins.items()):
        key = parents[fork]
        while key in parents and key not in origins:
            origins[key], key = origin, parents[key]
    return origins
