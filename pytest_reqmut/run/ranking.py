"""Which of a mutant's tests to try first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.run.suite import Suite

_GROWTH = 8
_MEMORY = 4


class Ranking:
    """A test that killed a neighbour is the likeliest killer; next, one that runs little else."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self._kills: defaultdict[object, Counter[int]] = defaultdict(Counter)
        self._survival: defaultdict[str, float] = defaultdict(float)

    def note(self, mutant: Mutant, survived: bool) -> None:
        self._survival[mutant.path] += (survived - self._survival[mutant.path]) / _MEMORY

    def survival(self, mutant: Mutant) -> float:
        """The chance that it survives, going by the last few in its file."""
        return self._survival[mutant.path]

    def learn(self, mutant: Mutant, place: object, test: int) -> None:
        for key in ((mutant.path, mutant.line), place, mutant.path):
            self._kills[key][test] += 1

    def order(
        self, mutant: Mutant, place: object, tests: Collection[int], near: set[int]
    ) -> list[int]:
        cost, size = self.suite.cost, self.suite.size
        ordered = self.suite.baseline.ordered  # each brings along all the tests before it
        line, unit, file = (
            self._kills[k] for k in ((mutant.path, mutant.line), place, mutant.path)
        )

        def rank(index: int) -> tuple[float, ...]:
            score = 4 * line.get(index, 0) + unit.get(index, 0)
            likely = -score, index not in near, -file.get(index, 0)
            return index in ordered, *likely, cost[index] * size[index], index

        return sorted(tests, key=rank)

    def steps(
        self, mutant: Mutant, place: object, tests: Collection[int], near: set[int], start: float
    ) -> Iterator[list[int]]:
        """Batches that grow from about `start`, the cost of getting a process for one."""
        cost = self.suite.cost
        left = sum(cost[index] for index in tests)
        ranked = self.order(mutant, place, tests, near)[::-1] if left > start else list(tests)
        budget = start / 4
        while ranked and left > max(start, 2 * budget):
            step = [ranked.pop()]
            spent = cost[step[0]]
            while ranked and spent + cost[ranked[-1]] <= budget:
                step.append(ranked.pop())
                spent += cost[step[-1]]
            left, budget = left - spent, max(budget, spent / 2) * _GROWTH
            yield step
        if ranked:
            yield ranked

    def nearest(self, mutant: Mutant, tests: Collection[int], own: Collection[int]) -> str:
        """The owner's, then one that takes the changed rule's branch, then one that runs little."""
        suite = self.suite
        spans = [(edit.path, edit.start, edit.end) for edit in mutant.edits]
        spans += [(path, line, line) for path, line in mutant.readers]
        places = {(path, line) for path, start, end in spans for line in range(start, end + 2)}
        lines = Counter(index for path, line in places for index in suite.running(path, [line]))
        best = min(tests, key=lambda i: (i not in own, -lines[i], suite.size[i], i), default=None)
        return "" if best is None else suite.rows[best].id
