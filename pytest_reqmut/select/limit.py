"""--reqmut-limit: a few telling mutants for each row, picked before any verdict is known."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Mutant, Plan

_SHARED = ""


class _Row:
    """The mutants that one row may still take. It prefers lines and operators that it lacks."""

    def __init__(self, mutants: Sequence[Mutant]) -> None:
        self.ranked = sorted(mutants, key=lambda m: (m.untraced, -m.specificity, m.id))
        self.size = 0
        self._used: Counter[object] = Counter()
        self._queue = [(0, rank) for rank in range(len(mutants))]

    def add(self, mutant: Mutant) -> None:
        self.size += 1
        self._used.update([(mutant.path, mutant.line), mutant.operator])

    def next_best(self) -> Mutant | None:
        """Take the best-ranked mutant among those whose line and operator are least used."""
        while self._queue:
            known, rank = heapq.heappop(self._queue)
            mutant = self.ranked[rank]
            repeats = self._used[mutant.path, mutant.line] + self._used[mutant.operator]
            if repeats == known:
                return mutant
            heapq.heappush(self._queue, (repeats, rank))
        return None


class _Sample:
    """The mutants taken so far. One that has two owners takes a place in both rows."""

    def __init__(self, plan: Plan, limit: int) -> None:
        self.limit = limit
        self.taken: dict[str, Mutant] = {}
        offered: dict[str, list[Mutant]] = {row.id: [] for row in plan.requirements}
        offered[_SHARED] = []
        for mutant in plan.mutants:
            for name in mutant.requirements or [_SHARED]:
                if mutant.verdict is None and name in offered:
                    offered[name].append(mutant)
        self.rows = {name: _Row(mutants) for name, mutants in offered.items() if mutants}

    def rows_of(self, mutant: Mutant) -> list[_Row]:
        return [self.rows[name] for name in mutant.requirements or [_SHARED] if name in self.rows]

    def fits(self, mutant: Mutant) -> bool:
        return mutant.id not in self.taken and all(
            row.size < self.limit for row in self.rows_of(mutant)
        )

    def take(self, mutant: Mutant) -> None:
        self.taken[mutant.id] = mutant
        for row in self.rows_of(mutant):
            row.add(mutant)

    def start(self, row: _Row) -> None:
        """Give an empty row its first mutant, if possible one that is about that row alone."""
        if fitting := [mutant for mutant in row.ranked if self.fits(mutant)]:
            self.take(min(fitting, key=lambda mutant: len(mutant.requirements) > 1))
            return
        # Each of its mutants also belongs to a full row, so one of them stops counting there.
        mutant = row.ranked[0]
        owners = tuple(name for name in mutant.requirements if not self._is_full(name))
        self.take(replace(mutant, requirements=owners))

    def grow(self, row: _Row) -> bool:
        """Give the row one more mutant, and tell whether one fitted."""
        while row.size < self.limit and (mutant := row.next_best()):
            if self.fits(mutant):
                self.take(mutant)
                return True
        return False

    def _is_full(self, name: str) -> bool:
        return name in self.rows and self.rows[name].size >= self.limit


def keep_limit(plan: Plan, limit: int, named: Collection[str] = ()) -> Plan:
    """Keep at most `limit` mutants in each row, and all errors and `named` mutants besides."""
    sample = _Sample(plan, limit)
    rows = list(sample.rows.values())
    # Rows that have no mutant to themselves choose first, while their partners have room.
    for row in sorted(rows, key=lambda row: any(len(m.requirements) < 2 for m in row.ranked)):
        if not row.size:
            sample.start(row)
    while rows:
        rows = [row for row in rows if sample.grow(row)]
    mutants = tuple(
        sample.taken.get(mutant.id, mutant)
        for mutant in plan.mutants
        if mutant.id in sample.taken
        or mutant.id in named
        or (mutant.verdict and mutant.verdict.status == "error")
    )
    return replace(plan, mutants=mutants)
