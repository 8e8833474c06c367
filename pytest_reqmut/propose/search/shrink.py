"""Turns a case that tells a mutant apart into the shortest and plainest one that still does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice

from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.cases import Case, Difference, Refusal
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.lab import DISPUTED, UNREPEATABLE, Lab
from pytest_reqmut.propose.search.nodes import Node, Script
from pytest_reqmut.propose.search.slots import Pool, Slot, sort_of
from pytest_reqmut.propose.search.values import Unwritable, atom

_MOST_ATTEMPTS = 80


class Shrinker:
    def __init__(self, lab: Lab, pool: Pool, mutant: Child) -> None:
        self.lab = lab
        self.pool = pool
        self.mutant = mutant
        self.why = UNREPEATABLE

    def shrink(self, case: Case) -> Case | Refusal:
        steady = self.lab.steady(case)
        if isinstance(steady, Refusal):
            return steady
        found = self.lab.difference(self.mutant, steady)
        if not isinstance(found, Difference):
            return Refusal(UNREPEATABLE)
        best = next(filter(None, map(self._attempt, _cuts(steady, found.step))), None)
        if best is None:
            return Refusal(self.why)
        for index in reversed(range(len(best.steps))):
            if index < len(best.steps) - 1:
                best = self._attempt(nodes.without(best.steps, {index})) or best
        tried: set[Script] = set()
        while len(tried) < _MOST_ATTEMPTS:
            for steps in (each for each in self._plainer(best.steps) if each not in tried):
                tried.add(steps)
                if (simpler := self._attempt(steps)) or len(tried) >= _MOST_ATTEMPTS:
                    best = simpler or best
                    break
            else:
                break
        return best

    def _attempt(self, steps: Script) -> Case | None:
        case = self.lab.observe(steps) if steps else None
        if not isinstance(case, Case) or not case.expects or not case.expects[-1].asserts:
            return None
        found = self.lab.difference(self.mutant, case)
        if not isinstance(found, Difference):
            return None
        only_prints = not any(case.expects[-1][:3])
        pinned = found.step if found.needs_pin else len(case.steps) - 1 if only_prints else -1
        case = case._replace(pinned=pinned)
        if self.lab.disputed(case):
            self.why = DISPUTED
            return None
        return case

    def _plainer(self, steps: Script) -> Iterator[Script]:
        slots = [slot for slot in self.pool.slots(steps) if not slot.omitted]
        yield from self.pool.with_defaults(steps)
        for slot in slots:
            if slot.value.kind in nodes.COLLECTIONS:
                for index in reversed(range(len(slot.value.parts))):
                    if slot.value.kind != "tuple":
                        yield nodes.replaced(steps, (*slot.place, index))
        for slot in slots:
            yield from (slot.filled(steps, value) for value in self._plainer_values(slot))

    def _plainer_values(self, slot: Slot) -> Iterator[Node]:
        """Values that the project's own tests use are left as they are."""
        seen = self.pool.seen(slot)
        if slot.value.kind != "atom" or slot.value in seen:
            return
        yield from islice((each for each in seen if sort_of(each) == sort_of(slot.value)), 2)
        value = slot.value.value
        with suppress(Unwritable, ArithmeticError, ValueError):
            if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                rounder = (1, *(int(round(float(value), -digits)) for digits in (3, 2, 1, 0)))
                yield from (
                    atom(type(value)(n)) for n in rounder if 0 < _digits(n) < _digits(value)
                )
            elif isinstance(value, str) and len(value) > 3:
                half = len(value) // 2
                yield from map(atom, (value[:half], value[half:], value[1:], value[:-1]))


def _cuts(case: Case, step: int) -> Iterator[Script]:
    """Shortest first. If the step has nothing to assert, a later one that looks at it follows."""
    steps = case.steps
    ends = [end for end in range(step, len(steps)) if case.expects[end].asserts]
    for end in dict.fromkeys([step, *ends[:3], *ends[-1:]]):
        needed = {step, end}
        for index in range(end, -1, -1):
            needed.update(nodes.uses(steps[index]) if index in needed else ())
        yield nodes.without(steps, set(range(len(steps))) - needed)
        yield nodes.without(steps, set(range(step, len(steps))) - needed)
        yield steps[: end + 1]


def _digits(number: object) -> int:
    return len(str(number).strip("0."))
