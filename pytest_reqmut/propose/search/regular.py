"""Regular values: drawn by Hypothesis, with a fixed seed, from observed values and type hints."""

from __future__ import annotations

import math
import re
import string
import sys
import warnings
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from pytest_reqmut.propose.search.nodes import Node
from pytest_reqmut.propose.search.sites import Clues
from pytest_reqmut.propose.search.slots import Pool, Slot, item_hint, options, sort_of
from pytest_reqmut.propose.search.values import describe

_ALPHABET = string.ascii_letters + string.digits + string.punctuation + " "
_PATTERN = re.compile(r"\\[dwsb]|\[.+\]|\(.+\)|[$^]")
_FROM_TYPE = (bool, bytes, timedelta)


class Regular:
    def __init__(self, pool: Pool, scratch: str) -> None:
        set_hypothesis_home_dir(scratch)
        # Hypothesis would spend seconds on reading every local module for constants.
        providers = sys.modules.get("hypothesis.internal.conjecture.providers")
        if providers and hasattr(providers, "is_local_module_file"):
            vars(providers)["is_local_module_file"] = lambda path: False
        self.pool = pool
        self._drawn = cache(self._draw)
        self._strategies = cache(_strategy)

    def values(self, slot: Slot, clues: Clues) -> list[Node]:
        like = slot.value
        if sort_of(like) == "NoneType":
            like = self.pool.example(slot.hint) or next(iter(self.pool.seen(slot)[::-1]), like)
        if like.kind in ("list", "set") and like.parts:
            inner = Slot((), slot.owner, f"{slot.name}[0]", item_hint(slot.hint), like.parts[0])
            items = list(dict.fromkeys(self.values(inner, clues)))
            return [
                Node(like.kind, "", tuple(items[start : start + 2 + start % 3]))
                for start in range(len(items))
            ]
        if like.kind != "atom":
            return self.pool.seen(slot)
        seen = [n.value for n in (like, *self.pool.seen(slot)) if sort_of(n) == sort_of(like)]
        cls: Any = type(like.value)
        cls = float if cls is int and float in options(slot.hint) else cls
        strategy = self._strategies(cls, *_bounds(cls, seen, clues))
        return [*self._drawn(strategy)] if strategy is not None else []

    def matching(self, clues: Clues) -> list[Node]:
        """Texts that match the regular expressions among the clues."""
        patterns = [text for text in clues.texts if _PATTERN.search(text)][:2]
        strategies = [self._strategies(re.Pattern, pattern, None) for pattern in patterns]
        return [node for each in strategies if each is not None for node in self._drawn(each, 4)]

    def _draw(self, strategy: st.SearchStrategy[Any], count: int = 12) -> tuple[Node, ...]:
        drawn: list[Any] = []

        @hypothesis.seed(0)
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=3,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(st.lists(strategy, min_size=count, max_size=count))
        def collect(values: list[Any]) -> None:
            drawn.extend(values)

        with suppress(Exception), warnings.catch_warnings():  # a pattern that it cannot satisfy
            warnings.simplefilter("ignore")
            collect()
        found = (describe(value, self.pool.api) for value in drawn)
        return tuple(dict.fromkeys(node for node in found if node))


def _bounds(cls: type, seen: list[Any], clues: Clues) -> tuple[Any, Any]:
    """Rounded, so that many slots share one draw."""
    if cls in (int, float, Decimal):
        numbers = [float(n) for n in (*seen, *clues.numbers[:4]) if math.isfinite(n)]
        top = 10 ** min(6, len(str(int(2 * max(map(abs, [1, *numbers]))))))
        return -top if min(seen) < 0 else 0, top
    if cls in (date, datetime):
        return min(value.year for value in seen), max(value.year for value in seen)
    if cls is str:
        return "".join(sorted(set("".join(seen)) | set("aZ1"))), None
    return None, None


def _strategy(cls: type, low: Any, high: Any) -> st.SearchStrategy[Any] | None:
    if cls is int:
        return st.integers(low, high)
    if cls in (float, Decimal):
        cents = st.integers(low, high).map(Decimal) | st.decimals(low, high, places=2)
        return cents.map(cls)
    if cls in (date, datetime):
        days = st.dates(date(max(low - 1, 1), 1, 1), date(min(high + 1, 9999), 12, 31))
        return days if cls is date else st.builds(_at_hour, days, st.integers(0, 23))
    if cls is str:
        return st.text(low, max_size=8)
    if cls is re.Pattern:
        with suppress(re.error), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return st.from_regex(re.compile(low, re.ASCII), fullmatch=True, alphabet=_ALPHABET)
    return st.from_type(cls) if cls in _FROM_TYPE else None


def _at_hour(day: date, hour: int) -> datetime:
    return datetime(day.year, day.month, day.day, hour)
