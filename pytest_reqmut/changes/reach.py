"""Which tests run a line or a mutant, by the coverage of one version."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from pytest_reqmut.core.model import Arc, Footprints, Mutant


class Reach:
    """An index of footprints by line. Its methods return test IDs."""

    def __init__(self, footprints: Footprints) -> None:
        self._footprints = footprints
        self.by_line = cache(self._index)
        """For a path, the tests that run each of its lines."""
        self.running_file = cache(lambda path: self.running(path, self.by_line(path)))
        self._at_import = cache(lambda path: _lines(footprints.at_import.get(path, ())))

    def _index(self, path: str) -> Mapping[int, set[str]]:
        by_arcs: defaultdict[frozenset[Arc], set[str]] = defaultdict(set)
        for test, footprint in self._footprints.by_test.items():
            if arcs := footprint.get(path):
                by_arcs[arcs].add(test)
        by_line: defaultdict[int, set[str]] = defaultdict(set)
        for arcs, tests in by_arcs.items():
            for line in _lines(arcs):
                by_line[line] |= tests
        return dict(by_line)

    def running(self, path: str, lines: Iterable[int]) -> set[str]:
        by_line = self.by_line(path)
        return set().union(*(by_line.get(line, ()) for line in lines))

    def running_any(self, lines: Mapping[str, Collection[int]]) -> set[str]:
        return set().union(*(self.running(path, found) for path, found in lines.items()))

    def first_to_run_each_file(self) -> set[str]:
        first: dict[str, str] = {}
        for test, footprint in self._footprints.by_test.items():
            for path in footprint:
                first.setdefault(path, test)
        return set(first.values())

    def acts_at_import(self, mutant: Mutant) -> bool:
        return not self._at_import(mutant.path).isdisjoint(mutant.reach)

    def tests_of(self, mutant: Mutant) -> set[str]:
        """Find the tests that run a mutant's lines, or lines that read the value it changes."""
        tests = self.running(mutant.path, mutant.reach)
        for path, line in mutant.readers:
            tests |= self.running(path, [line])
        if not mutant.reach:  # a written patch
            for edit in mutant.edits:
                tests |= self.running(edit.path, range(edit.start - 1, edit.end + 2))
        return tests


def _lines(arcs: Iterable[Arc]) -> set[int]:
    return {line for arc in arcs for line in arc}
