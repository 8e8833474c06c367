"""Pairs the things of two versions, by the surest sign first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def pair(
    old: Iterable[T],
    new: Iterable[T],
    keys: Iterable[Callable[[T], Hashable]],
    fits: Callable[[T, T], bool] = lambda old, new: True,
) -> list[tuple[T, T]]:
    """Pair old things with new ones that have an equal key, and that fit.

    The keys are tried in order, each on what is still unpaired. A thing whose key is empty or
    false waits for the next. Nothing is paired twice, so of a thing and its copy, one is new.
    """
    pairs = []
    left, waiting = dict(enumerate(old)), list(new)
    for key in keys:
        if not waiting:
            break
        offered: defaultdict[Hashable, list[int]] = defaultdict(list)
        for index, item in left.items():
            offered[key(item)].append(index)
        unpaired = []
        for item in waiting:
            sign = key(item)
            indexes = offered[sign] if sign else []
            found = next((index for index in indexes if fits(left[index], item)), None)
            if found is None:
                unpaired.append(item)
            else:
                indexes.remove(found)
                pairs.append((left.pop(found), item))
        waiting = unpaired
    return pairs
