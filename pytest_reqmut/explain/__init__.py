"""Explains why each survivor survived, and which survivors are most worth a test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pytest_reqmut.core.harmless import harmless_in
from pytest_reqmut.core.model import DOUBTFUL, Footprints, Mutant, Note, Result
from pytest_reqmut.explain import hints
from pytest_reqmut.explain.changes import NodeChange, ParsedFile, find_change
from pytest_reqmut.explain.cures import missing_assertion, missing_input, same_cures
from pytest_reqmut.explain.formulas import Formula, formulas
from pytest_reqmut.explain.measurements import Measurement, telling
from pytest_reqmut.explain.mocks import mock_notes
from pytest_reqmut.explain.probing import ProbeRun, reaching
from pytest_reqmut.explain.ranking import worth
from pytest_reqmut.explain.ties import tie
from pytest_reqmut.explain.unrun import UnrunCode
from pytest_reqmut.explain.values import ValueWriter
from pytest_reqmut.mutate.advice import UNMEASURED
from pytest_reqmut.verify.verifier import Verifier


def explain(
    result: Result, footprints: Footprints, verifier: Verifier, deadline: float | None = None
) -> Result:
    """Set `hint`, `specificity` and `same_cure_as`, and add notes. No verdict changes.

    The tests that reach survivors run once more, until `deadline`, a time by `time.monotonic`.
    """
    try:
        return _Explainer(result, verifier).explained(footprints, deadline)
    except RecursionError:
        note = Note("unprobed", "Some code is nested too deeply to measure why mutants survived.")
        return replace(result, notes=(*result.notes, note))


class _Explainer:
    """The steps that explain one result."""

    def __init__(self, result: Result, verifier: Verifier) -> None:
        self._result, self._verifier, self._suite = result, verifier, verifier.suite
        self._root = Path(verifier.suite.project.root)
        self._parse = cache(self._parse_source)
        self._values = ValueWriter(harmless_in(self._root))
        self._unrun = UnrunCode(self._suite, result)
        # A written patch has its author's own words for a hint.
        self._missed = [
            mutant
            for mutant in result.mutants
            if _status(mutant) in ("survived", "uncovered") and not mutant.name
        ]
        self._changes: dict[str, NodeChange] = {}
        self._formulas: dict[str, list[Formula]] = {}
        for mutant in self._missed:
            self._read(mutant)

    def explained(self, footprints: Footprints, deadline: float | None) -> Result:
        result = self._result
        run = ProbeRun(self._verifier, self._in_order_of_showing(), self._formulas)
        notes = run.measure(deadline)

        found: dict[str, Mutant] = {}
        cures: dict[str, Hashable] = {}
        for mutant in self._missed:
            told = telling(run.measurements.get(mutant.id, []))
            found[mutant.id], cures[mutant.id] = self._finding(mutant, told)
        for id, shown in same_cures(list(found.values()), self._changes, cures).items():
            found[id] = replace(found[id], same_cure_as=shown)
        notes += mock_notes(result, footprints, self._root, self._parse)
        mutants = tuple(found.get(mutant.id, mutant) for mutant in result.mutants)
        return replace(result, mutants=mutants, notes=(*result.notes, *notes))

    def _parse_source(self, path: str) -> ParsedFile | None:
        with suppress(KeyError, SyntaxError, ValueError, RecursionError):
            return ParsedFile(path, self._result.sources[path].text)
        return None

    def _read(self, mutant: Mutant) -> None:
        """Find the node that a mutant changes and, for a survivor, what to measure there."""
        file = self._parse(mutant.path)
        change = find_change(mutant, file) if file else None
        if change is None:
            return
        self._changes[mutant.id] = change
        # Code can be too deep, and an integer too long, to write out.
        with suppress(RecursionError, ValueError):
            if _status(mutant) == "survived":
                self._formulas[mutant.id] = formulas(mutant, change, self._parse)

    def _in_order_of_showing(self) -> list[Mutant]:
        """Order the survivors as a report is likely to: the best cure of each row in turn."""
        result = self._result
        survivors = [mutant for mutant in self._missed if _status(mutant) == "survived"]
        if result.comparison and result.scope.diff:  # the pull-request gate shows no old survivor
            named = {id for change in result.comparison.changes for id in change.mutants}
            survivors = [mutant for mutant in survivors if mutant.id in named]
        unmeasured = [self._finding(mutant, None) for mutant in survivors]
        cures = {mutant.id: cure for mutant, cure in unmeasured}
        ranked = sorted((mutant for mutant, _ in unmeasured), key=lambda m: -m.specificity)
        hidden = same_cures(ranked, self._changes, cures)
        taken: Counter[Hashable] = Counter()
        places = {}
        for mutant in ranked:
            row = mutant.requirements, mutant.rollup
            is_last = mutant.id in hidden or mutant.specificity < 0
            places[mutant.id] = is_last, taken[row], -mutant.specificity
            if not is_last:
                taken[row] += 1
        return sorted(survivors, key=lambda mutant: places[mutant.id])

    def _finding(self, mutant: Mutant, told: Measurement | None) -> tuple[Mutant, Hashable]:
        """Give the mutant its hint and its rank, and name its cure."""
        change = self._changes.get(mutant.id)
        rank = worth(mutant, change, told)
        cure: Hashable
        if name := self._unrun.function_never_run(mutant, self._parse(mutant.path)):
            hint = f"{self._unrun.no_test} runs `{name}`. Try a first test of it."
            cure = mutant.path, name
            if _status(mutant) == "survived":  # such as a default: the body says more
                rank = min(rank, 0)
        elif _status(mutant) == "uncovered":
            hint, cure = self._unrun.hint(mutant), (mutant.path, mutant.function or mutant.id)
        elif change and (comparison := tie(change)):
            hint, cure, rank = hints.of_tie(comparison), mutant.id, DOUBTFUL
        elif change and (tests := self._tests_of_handler(mutant, change)) is not None:
            if tests:
                hint = hints.of_handler(tests, self._own_tests(mutant), self._values)
            else:
                hint = mutant.hint.replace(UNMEASURED, f"{self._unrun.no_test} runs this handler.")
            cure = change.handler
        else:
            hint, cure = self._measured(mutant, change, told)
        return replace(mutant, hint=hint, specificity=rank), cure

    def _measured(
        self, mutant: Mutant, change: NodeChange | None, told: Measurement | None
    ) -> tuple[str, Hashable]:
        if change is None or told is None:
            narrowest = next(iter(self._formulas.get(mutant.id, ())), None)
            return mutant.hint, missing_input(mutant, change, narrowest)
        if told.never_differs:
            hint = hints.of_sameness(mutant, change, told, self._values)
            return hint, missing_input(mutant, change, told.formula)
        own = self._own_tests(mutant)
        nearest = mutant.verdict.nearest if mutant.verdict else ""
        test = min(told.differs, key=lambda t: (t not in own, not t, t != nearest, t))
        hint = hints.of_difference(told, test, self._values)
        return hint, missing_assertion(mutant, change, told.formula, test)

    def _tests_of_handler(self, mutant: Mutant, change: NodeChange) -> list[str] | None:
        """List the tests that run the `except` that a mutant takes out, if coverage can tell."""
        handler = change.handler
        if not (handler and mutant.function and self._unrun.is_all_seen(mutant.path)):
            return None
        first = handler.body[0].lineno
        if first == handler.lineno:  # that line runs for other exceptions too
            return None
        return list(reaching(self._suite, mutant.path, range(first, (handler.end_lineno or 0) + 1)))

    def _own_tests(self, mutant: Mutant) -> set[str]:
        return {self._suite.ids[test] for test in self._verifier.own_tests(mutant)}


def _status(mutant: Mutant) -> str:
    return mutant.verdict.status if mutant.verdict else ""
