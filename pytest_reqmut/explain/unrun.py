"""Words the hint for code without coverage, and claims that no test runs it only if that is so."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_reqmut.core.model import Mutant, Result
from pytest_reqmut.explain.changes import ParsedFile
from pytest_reqmut.observe.suite import Suite


class UnrunCode:
    """What coverage can tell about code that it did not see."""

    def __init__(self, suite: Suite, result: Result) -> None:
        self._suite, mutants = suite, result.mutants
        self.no_test = "No selected test" if result.unselected else "No test"
        self._blind_spots = {mutant.path for mutant in mutants if self._was_run_unseen(mutant)}
        self._blind_spots.update(suite.readers)
        for test, state in enumerate(suite.states):
            if state in ("failing", "flaky"):
                self._blind_spots.update(suite.activity[test].arcs)

    def is_all_seen(self, path: str) -> bool:
        """Say whether a line of this file that has no coverage was indeed run by no test."""
        return not self._suite.untraceable and path not in self._blind_spots

    def hint(self, mutant: Mutant) -> str:
        if self.is_all_seen(mutant.path):
            return f"{self.no_test} runs this code."
        return "No passing test was seen to run this code."

    def function_never_run(self, mutant: Mutant, file: ParsedFile | None) -> str:
        """Name the mutant's function, if no test enters it. Its decorators and defaults count."""
        function = file.outline.function_at(mutant.line) if file else None
        if not function or not self.is_all_seen(mutant.path):
            return ""
        entry = -function.first  # how coverage records a call
        body = [entry, *range(function.node.body[0].lineno, function.last + 1)]
        return "" if self._has_coverage(mutant.path, body) else function.name

    def _was_run_unseen(self, mutant: Mutant) -> bool:
        """Say whether a test caught a mutant whose lines have no coverage.

        Coverage misses threads that a native library starts, such as Qt's.
        """
        is_caught = mutant.verdict and mutant.verdict.status in ("killed", "timeout")
        if not (is_caught and mutant.reach):
            return False
        return not self._has_coverage(mutant.path, mutant.reach)

    def _has_coverage(self, path: str, lines: Iterable[int]) -> bool:
        lines = set(lines)
        at_import = self._suite.at_import.get(path, frozenset())
        return not at_import.isdisjoint(lines) or bool(self._suite.running(path, lines))
