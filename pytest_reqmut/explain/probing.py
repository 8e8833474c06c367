"""Runs the unchanged code once more, with a probe at each survivor."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pytest_reqmut.core.model import Edit, Mutant, Note
from pytest_reqmut.explain.changes import NodeChange, ParsedFile
from pytest_reqmut.explain.formulas import Formula, formulas
from pytest_reqmut.explain.hints import Measurement
from pytest_reqmut.explain.instrument import instrumented
from pytest_reqmut.verify.verifier import Run, Verifier
from pytest_reqmut.worker.pool.supervisor import Stopped

_MOST_TESTS = 300
"""That one probe adds to the run."""
_MOST_PROBES = 5000
# Probes on one expression nest, and Python allows 200 brackets.
_MOST_ON_A_LINE = 24
_SECONDS_WORTH_A_WORKER = 2.0


class ProbeRun:
    """The probes of some survivors, and what they record."""

    def __init__(
        self,
        verifier: Verifier,
        survivors: Sequence[Mutant],
        changes: Mapping[str, NodeChange],
        parsed: Callable[[str], ParsedFile | None],
    ) -> None:
        self._verifier, self._suite = verifier, verifier.suite
        self.measurements: dict[str, list[Measurement]] = {}
        self._tests: set[int] = set()
        self._left_out: list[str] = []
        self._taken: Counter[tuple[str, int]] = Counter()
        for mutant in sorted(survivors, key=lambda mutant: -mutant.specificity):
            # Code can be too deep, and an integer too long, to write out.
            with suppress(RecursionError, ValueError):
                if mutant.id in changes:
                    self._add(mutant, formulas(mutant, changes[mutant.id], parsed))

    def own_tests(self, mutant: Mutant) -> set[str]:
        return {self._suite.ids[test] for test in self._verifier.own_tests(mutant)}

    def reaching(self, path: str, lines: range) -> dict[str, int]:
        """The passing tests that run any of these lines, each with its number."""
        suite = self._suite
        return {suite.ids[t]: t for t in suite.running(path, lines) if suite.states[t] == "valid"}

    def _add(self, mutant: Mutant, found: list[Formula]) -> None:
        lines = [(each.file.path, each.root.lineno) for each in found]
        is_crowded = any(self._taken[line] >= _MOST_ON_A_LINE for line in lines)
        if is_crowded or (found and len(self.measurements) >= _MOST_PROBES):
            self._left_out.append(f"{mutant.path}:{mutant.line} [{mutant.id}]")
            return
        self._taken.update(lines)
        own, suite = self._verifier.own_tests(mutant), self._suite
        nearest = mutant.verdict and suite.numbers.get(mutant.verdict.nearest)

        def rank(test: int) -> tuple[int, ...]:
            """A case of each test function comes before a second case of any."""
            return test != nearest, suite.index.keys[test][1], test not in own, test

        for formula in found:
            span = range(formula.root.lineno, (formula.root.end_lineno or 0) + 1)
            tests = self.reaching(formula.file.path, span)
            self._tests.update(sorted(tests.values(), key=rank)[:_MOST_TESTS])
            measurement = Measurement(formula, set(tests))
            self.measurements.setdefault(mutant.id, []).append(measurement)

    def measure(self) -> list[Note]:
        """Fill in the measurements. Only a test that passes with the probes is believed."""
        probes = [each for found in self.measurements.values() for each in found]
        by_file: dict[ParsedFile, dict[int, Formula]] = defaultdict(dict)
        for number, probe in enumerate(probes):
            by_file[probe.formula.file][number] = probe.formula
        written = {file.path: instrumented(file, found) for file, found in by_file.items()}
        edits = [edit for edit in written.values() if edit]
        self._left_out += [path for path, edit in written.items() if not edit]
        try:
            runs = self._run(edits) if edits and self._tests else []
        except Stopped:
            return [Note("unprobed", "The budget left no time to measure why mutants survived.")]
        passed = {test for run in runs for test in run.passed}
        for run in runs:
            for test, (number, *event) in run.records:
                if not test or test in passed:
                    probes[number].add(test, *event)
        for probe in probes:
            probe.unheard = probe.tests - passed
        lost = [self._suite.ids[test] for test in sorted(self._tests)] if runs else []
        notes = {
            "These tests did not pass with probes in the code, so hints leave them out": tuple(
                test for test in lost if test not in passed
            ),
            "Too many probes would be needed here, so hints say only that no test failed": tuple(
                self._left_out
            ),
        }
        return [Note("unprobed", text, items) for text, items in notes.items() if items]

    def _run(self, edits: list[Edit]) -> list[Run]:
        """Each worker takes a stretch of the suite, in the suite's order."""
        verifier, suite, tests = self._verifier, self._suite, sorted(self._tests)
        seconds = sum(suite.seconds[test] for test in tests)
        worth = int(seconds / max(_SECONDS_WORTH_A_WORKER, suite.start_seconds))
        size = -(-len(tests) // max(min(verifier.jobs, worth), 1))
        names = [suite.ids[test] for test in tests]
        parts = [names[start : start + size] for start in range(0, len(names), size)]
        verifier.progress.stage("measuring why mutants survived", len(names))
        return verifier.map(lambda part: verifier.run(edits, tests=part, keep_going=True), parts)
