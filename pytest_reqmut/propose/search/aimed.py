"""Aimed values: on and beside thresholds, empty and several items, and the code's own words."""

from __future__ import annotations

import enum
import math
import re
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from random import Random
from typing import Any

from pytest_reqmut.propose.search.api import resolve
from pytest_reqmut.propose.search.nodes import COLLECTIONS, Node
from pytest_reqmut.propose.search.sites import Clues
from pytest_reqmut.propose.search.slots import Pool, Slot, item_hint, options, sort_of
from pytest_reqmut.propose.search.values import Unwritable, atom, describe

_TOKEN = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)
_LADDER = (0, 1, 10, 100, 1000, 10_000, 1_000_000)
_LONGEST_COLLECTION = 12
_LONGEST_TEXT = 130
_ODD_TOKENS = ("X", "x", "0", "1", "10", " ", "-", "_", ".", "é")


class Aim:
    def __init__(self, pool: Pool, rng: Random) -> None:
        self.pool = pool
        self.rng = rng

    def values(self, slot: Slot, clues: Clues) -> list[Node]:
        """The likeliest first. Each has a type that the slot has held, or its hint names."""
        found: list[Node] = []
        for like in self._likes(slot):
            found += self._like(like, slot, clues)
        found += self.pool.seen(slot)[:8]
        for option in options(slot.hint):
            if typing.get_origin(option) is typing.Literal:
                named = (describe(value, self.pool.api) for value in typing.get_args(option))
                return [node for node in named if node and node != slot.value]
            if option is type(None):
                found.append(atom(None))
        return [node for node in dict.fromkeys(found) if node != slot.value]

    def _likes(self, slot: Slot) -> Iterator[Node]:
        """One value of each sort that the slot takes."""
        yield slot.value
        if sort_of(slot.value) == "NoneType":
            examples = [self.pool.example(option) for option in options(slot.hint)]
            found = {sort_of(node): node for node in (*examples, *self.pool.seen(slot)) if node}
            yield from found.values()

    def _like(self, like: Node, slot: Slot, clues: Clues) -> list[Node]:
        if like.kind in COLLECTIONS:
            return [like, *self._collections(like, slot, clues)]
        if like.kind == "member":
            members = resolve(sort_of(like))
            return [node for each in members if (node := describe(each, self.pool.api))][:20]
        if like.kind != "atom":
            return [like]
        found = [like]
        for value in self._atoms(like.value, slot, clues):
            with suppress(Unwritable):
                found.append(atom(value))
        return found

    def _atoms(self, like: Any, slot: Slot, clues: Clues) -> Iterator[Any]:
        if isinstance(like, bool):
            yield not like
        elif isinstance(like, int | float | Decimal) and math.isfinite(like):
            yield from self._numbers(like, slot, clues)
        elif isinstance(like, str):
            yield from self._texts(like, clues)
        elif isinstance(like, bytes):
            yield from (text.encode() for text in self._texts(like.decode("latin-1"), clues))
        elif isinstance(like, date | timedelta):
            days = [round(number) for number in clues.numbers if abs(number) < 4000]
            starts = [like, *(each for each in clues.dates if type(each) is type(like))]
            steps = [
                d * sign for n in (0, *days[:4]) for d in (n, n + 1, n - 1) for sign in (1, -1)
            ]
            with suppress(OverflowError):
                yield from (start + timedelta(days=d) for d in steps for start in starts[::-1])
                if isinstance(like, datetime | timedelta):
                    yield from (like + timedelta(seconds=s) for s in (1, -1, 3600, -3600))

    def _numbers(self, like: Any, slot: Slot, clues: Clues) -> Iterator[Any]:
        seen = [node.value for node in self.pool.seen(slot) if sort_of(node) in ("int", "float")]
        fine = self.is_fine(slot, like)
        marks = [*clues.numbers[:8], float(like), 1]
        whole = [math.floor(mark) + offset for mark in marks for offset in (0, 1, -1)]
        cents = [round(m + o, 6) for m in marks for o in (0, 0.01, -0.01)] if fine else []
        signed = min([like, *seen]) < 0 or 0 in clues.numbers
        for number in (*whole[:6], *cents[:3], *whole[6:], *cents[3:], like * 2, like * 10):
            if number >= 0 or signed:
                yield _cast(number, like)

    def is_fine(self, slot: Slot, like: Any) -> bool:
        """Whether it takes fractions."""
        seen = any(sort_of(node) == "float" for node in self.pool.seen(slot))
        return seen or not isinstance(like, int) or float in options(slot.hint)

    def _texts(self, like: str, clues: Clues) -> Iterator[str]:
        words = [text for text in clues.texts if len(text) <= 24 and text.count(" ") < 2][:10]
        yield from words
        yield ""
        for number in clues.numbers[:3]:
            if 1 < number < _LONGEST_TEXT and number.is_integer():
                for length in (int(number), int(number) + 1, int(number) - 1):
                    yield (like or "a")[:length].ljust(length, like[-1:] or "a")
        yield from (like.upper(), like.lower(), like.title(), f" {like} ", like[:-1], like[1:])
        yield from (f"X{like}X", f"{like} {like}", f"{like}\n{like}")
        for _ in range(10):
            yield self.edited(like, clues)

    def edited(self, text: str, clues: Clues) -> str:
        """Put a word from the code, or from another input, somewhere in the text."""
        rng = self.rng
        tokens = _TOKEN.findall(text)
        others = [node.value for node in self.pool.of_sort("str")]
        source = rng.choice([each for each in (clues.texts, others, _ODD_TOKENS) if each])
        word = rng.choice(source)
        if len(word) > 6 and rng.random() < 0.8:
            word = rng.choice(_TOKEN.findall(word))
        at = rng.choice([0, len(tokens), *[rng.randint(0, len(tokens))] * 4])
        old = tokens[at] if at < len(tokens) else ""
        if old.isdecimal() and len(old) < 10 and rng.random() < 0.6:
            number = int(rng.choice([*clues.numbers, int(old)])) + rng.choice((-1, 0, 1))
            tokens[at] = str(abs(number)).zfill(len(old))
        else:
            choices = [[word], [word], [word, old], [word, old], [], [old, old], [old.swapcase()]]
            tokens[at : at + 1] = rng.choice(choices)
        return "".join(tokens)

    def _collections(self, like: Node, slot: Slot, clues: Clues) -> Iterator[Node]:
        items = list(like.parts)
        others = [part for n in self.pool.seen(slot) if n.kind == like.kind for part in n.parts]
        example = self.pool.example(slot.hint)
        others += example.parts if example and example.kind == like.kind else ()
        if first := next(iter(items or others), None):
            others += self._other_items(first, slot, clues)
        others = [item for item in dict.fromkeys(others) if item not in items]
        sizes = [int(n) + d for n in clues.numbers[:3] for d in (0, 1, -1) if n.is_integer()]
        plenty = (items + others) * _LONGEST_COLLECTION
        shapes = [
            [],
            *([*items, other] for other in others[:2]),
            *([other, *items] for other in others[:2]),
            *([*items, *others[:2]], items[:1], items[1:], items[::-1], items * 2),
            *(plenty[:size] for size in sizes if 0 < size <= _LONGEST_COLLECTION),
            *([*items, other] for other in self.rng.sample(others, min(4, len(others)))),
        ]
        for shape in shapes:
            if like.kind in ("set", "dict"):
                shape = list({n.parts[0] if n.kind == "pair" else n: n for n in shape}.values())
            if len(shape) <= _LONGEST_COLLECTION:
                yield Node(like.kind, "", tuple(shape))

    def _other_items(self, item: Node, slot: Slot, clues: Clues) -> list[Node]:
        if item.kind == "pair":
            keys = self._other_items(item.parts[0], slot, clues)
            return [item._replace(parts=(key, item.parts[1])) for key in keys]
        if item.kind in ("atom", "member"):
            inner = Slot((), slot.owner, f"{slot.name}[0]", item_hint(slot.hint), item)
            return self._like(item, inner, clues)[:6]
        return self.pool.of_sort(sort_of(item))[:4] if item.kind == "data" else []

    def edges(self, slot: Slot, route: Callable[[Node], object]) -> Iterator[Node]:
        """Halve the gap between values that take different ways, to find computed thresholds."""
        like = slot.value.value
        if slot.value.kind != "atom" or isinstance(like, bool | enum.Enum):
            return
        if isinstance(like, date | timedelta):
            ladder = [-10_000, -400, -40, 0, 40, 400, 10_000]
            with suppress(OverflowError):
                yield from _edges(ladder, lambda days: atom(like + timedelta(days=days)), route)
        elif isinstance(like, int | float | Decimal) and 0 <= like < _LADDER[-1]:
            scale = 100 if self.is_fine(slot, like) else 1
            ladder = sorted({int(rung * scale) for rung in (*_LADDER, like)})
            yield from _edges(ladder, lambda ticks: atom(_cast(ticks / scale, like)), route)


def _edges(
    ladder: Sequence[int], value: Callable[[int], Node], route: Callable[[Node], object]
) -> Iterator[Node]:
    routes = {rung: route(value(rung)) for rung in ladder}
    gaps = list(pairwise(ladder))
    while gaps and len(routes) < 90:
        low, high = gaps.pop(0)
        if routes[low] == routes[high]:
            continue
        if high - low == 1:
            yield from (value(low), value(high))
        else:
            middle = (low + high) // 2
            routes[middle] = route(value(middle))
            gaps[:0] = [(low, middle), (middle, high)]


def _cast(number: Any, like: Any) -> Any:
    number = int(number) if number == int(number) else round(float(number), 6)
    if isinstance(like, Decimal):
        return Decimal(str(number))
    return float(number) if isinstance(like, float) else number
