"""Runs the unchanged code once more, with a probe at each survivor."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pytest_reqmut.core.model import Edit, Mutant, Note
from pytest_reqmut.explain.changes import ParsedFile
from pytest_reqmut.explain.formulas import Formula
from pytest_reqmut.explain.instrument import instrumented
from pytest_reqmut.explain.measurements import Measurement
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.verifier import Run, Verifier
from pytest_reqmut.worker.pool.supervisor import Stopped

_MOST_TESTS = 300
"""How many tests one probe may add to the run."""
_MOST_PROBES = 5000
# Probes on one expression nest, and Python allows 200 brackets.
_MOST_ON_A_LINE = 24
_SECONDS_WORTH_A_WORKER = 2.0
_LEADING_SURVIVORS = 12
_LEADING_TESTS = 10
"""When time is short, this many tests of each leading survivor run before all others."""
_SAFE_SHARE = 0.6
"""The part of the remaining time that a run is planned to fill. One that overruns is lost."""


def reaching(suite: Suite, path: str, lines: range) -> dict[str, int]:
    """Find the passing tests that run any of these lines, each with its number."""
    return {suite.ids[t]: t for t in suite.running(path, lines) if suite.states[t] == "valid"}


class ProbeRun:
    """The probes of some survivors, and what they record. Earlier survivors are served first."""

    def __init__(
        self,
        verifier: Verifier,
        survivors: Sequence[Mutant],
        formulas: Mapping[str, Sequence[Formula]],
    ) -> None:
        self._verifier, self._suite = verifier, verifier.suite
        self.measurements: dict[str, list[Measurement]] = {}
        self._wanted: list[list[int]] = []
        """For each survivor, its tests, with the most telling first."""
        self._left_out: list[str] = []
        self._on_line: Counter[tuple[str, int]] = Counter()
        for mutant in survivors:
            if formulas.get(mutant.id):
                self._add(mutant, formulas[mutant.id])

    def _add(self, mutant: Mutant, formulas: Sequence[Formula]) -> None:
        lines = [(each.file.path, each.root.lineno) for each in formulas]
        is_crowded = any(self._on_line[line] >= _MOST_ON_A_LINE for line in lines)
        if is_crowded or len(self.measurements) >= _MOST_PROBES:
            self._left_out.append(f"{mutant.path}:{mutant.line} [{mutant.id}]")
            return
        self._on_line.update(lines)
        own, suite = self._verifier.own_tests(mutant), self._suite
        nearest = mutant.verdict and suite.numbers.get(mutant.verdict.nearest)

        def rank(test: int) -> tuple[int, ...]:
            """Put a case of each test function before a second case of any."""
            _, case = suite.index.keys[test]
            return test != nearest, case, test not in own, test

        wanted = []
        for formula in formulas:
            span = range(formula.root.lineno, (formula.root.end_lineno or 0) + 1)
            tests = reaching(suite, formula.file.path, span)
            wanted += sorted(tests.values(), key=rank)[:_MOST_TESTS]
            self.measurements.setdefault(mutant.id, []).append(Measurement(formula, set(tests)))
        self._wanted.append(wanted)

    def measure(self, deadline: float | None) -> list[Note]:
        """Fill in the measurements. Only a test that passes with the probes is believed."""
        probes = [each for found in self.measurements.values() for each in found]
        edits = self._write(probes)
        waiting = self._tests_in_order() if edits else []
        tried: list[int] = []
        runs: list[Run] = []
        while tests := self._next_tests(waiting, deadline, is_first=not runs):
            try:
                runs += self._run(edits, sorted(tests))
            except Stopped:
                break
            tried += tests
            waiting = waiting[len(tests) :]

        passed = {test for run in runs for test in run.passed}
        for run in runs:
            for test, (number, *event) in run.records:
                if not test or test in passed:
                    probes[number].add(test, *event)
        for probe in probes:
            probe.unheard = probe.tests - passed
        lost = [name for test in sorted(tried) if (name := self._suite.ids[test]) not in passed]
        return self._notes(lost, is_cut_short=bool(waiting))

    def _write(self, probes: Sequence[Measurement]) -> list[Edit]:
        by_file: dict[ParsedFile, dict[int, Formula]] = defaultdict(dict)
        for number, probe in enumerate(probes):
            by_file[probe.formula.file][number] = probe.formula
        edits = []
        for file, formulas in by_file.items():
            if edit := instrumented(file, formulas):
                edits.append(edit)
            else:
                self._left_out.append(file.path)
        return edits

    def _tests_in_order(self) -> list[int]:
        leading = self._wanted[:_LEADING_SURVIVORS]
        order = []
        for turn in range(_LEADING_TESTS):
            order += [tests[turn] for tests in leading if turn < len(tests)]
        for tests in self._wanted:
            order += tests
        return list(dict.fromkeys(order))

    def _next_tests(self, waiting: list[int], deadline: float | None, is_first: bool) -> list[int]:
        """Take as many of the waiting tests as one run is expected to finish in time."""
        if deadline is None:
            return waiting
        suite, left = self._suite, deadline - time.monotonic()
        count = self._fitting(waiting, left * _SAFE_SHARE - suite.usual_start)
        if is_first and left > 0:
            # The start-up is only guessed, and these few tests give the hints that are shown.
            count = max(count, self._fitting(waiting[:_LEADING_SURVIVORS], left * _SAFE_SHARE))
        return waiting[:count]

    def _fitting(self, tests: list[int], seconds: float) -> int:
        """Count the first tests that take less than this time, with their wide fixtures."""
        suite, fixtures = self._suite, set[str]()
        for count, test in enumerate(tests):
            new = (suite.fixtures.keys() & suite.activity[test].fixtures) - fixtures
            fixtures |= new
            seconds -= suite.seconds[test] + sum(suite.fixtures[name].seconds for name in new)
            if seconds < 0:
                return count
        return len(tests)

    def _run(self, edits: list[Edit], tests: list[int]) -> list[Run]:
        """Give each worker a stretch of the tests, in the suite's order."""
        verifier, suite = self._verifier, self._suite
        seconds = sum(suite.seconds[test] for test in tests)
        worthwhile = int(seconds / max(_SECONDS_WORTH_A_WORKER, suite.usual_start))
        workers = max(min(verifier.jobs, worthwhile), 1)
        size = math.ceil(len(tests) / workers)
        names = [suite.ids[test] for test in tests]
        parts = [names[start : start + size] for start in range(0, len(names), size)]
        verifier.progress.stage("measuring why mutants survived", len(names))
        return verifier.map(lambda part: verifier.run(edits, tests=part, keep_going=True), parts)

    def _notes(self, lost: Iterable[str], is_cut_short: bool) -> list[Note]:
        notes = []
        if is_cut_short:
            text = "The budget ended before it was measured why each mutant survived."
            notes.append(Note("unprobed", text))
        if lost := tuple(lost):
            text = "These tests did not pass with probes in the code, so hints leave them out"
            notes.append(Note("unprobed", text, lost))
        if self._left_out:
            text = "Too many probes would be needed here, so hints say only that no test failed"
            notes.append(Note("unprobed", text, tuple(self._left_out)))
        return notes
