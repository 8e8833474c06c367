"""Why each survivor survived, measured in one more run of the tests that reach survivors."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pytest_reqmut.core.model import DOUBTFUL, Footprints, Mutant, Note, Result
from pytest_reqmut.explain.changes import ParsedFile, find_change
from pytest_reqmut.explain.cures import is_doubtful, same_cures
from pytest_reqmut.explain.hints import explanation, of_handler
from pytest_reqmut.explain.mocks import mock_notes
from pytest_reqmut.explain.probing import ProbeRun
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.verifier import Verifier

_UNCOVERED = {True: "No test runs this code.", False: "No passing test was seen to run this code."}


def explain(result: Result, footprints: Footprints, verifier: Verifier) -> Result:
    """Set `hint` and `same_cure_as`, and add notes. No verdict changes."""
    try:
        return _explained(result, footprints, verifier)
    except RecursionError:
        note = Note("unprobed", "Some code is nested too deeply to measure why mutants survived.")
        return replace(result, notes=(*result.notes, note))


def _explained(result: Result, footprints: Footprints, verifier: Verifier) -> Result:
    @cache
    def parsed(path: str) -> ParsedFile | None:
        with suppress(KeyError, SyntaxError, ValueError, RecursionError):
            return ParsedFile(path, result.sources[path].text)
        return None

    survivors, uncovered = (
        [m for m in result.mutants if m.verdict and m.verdict.status == status and not m.name]
        for status in ("survived", "uncovered")
    )
    changes = {
        mutant.id: change
        for mutant in (*survivors, *uncovered)
        if (file := parsed(mutant.path)) and (change := find_change(mutant, file))
    }
    run = ProbeRun(verifier, _shown(survivors, result), changes, parsed)
    notes = run.measure()

    is_all_seen = cache(lambda path: _is_all_seen(path, verifier.suite))
    explained = {m.id: replace(m, hint=_UNCOVERED[is_all_seen(m.path)]) for m in uncovered}
    cures: dict[str, Hashable] = {m.id: m.function or m.id for m in uncovered}
    for mutant in survivors:
        measured, change = run.measurements.get(mutant.id, []), changes.get(mutant.id)
        hint, cure = explanation(mutant, change, measured, run.own_tests(mutant))
        body = change.handler_body if change and mutant.function else None
        if body and is_all_seen(mutant.path):
            hint = of_handler(mutant, run.reaching(mutant.path, body), run.own_tests(mutant))
        doubtful = change and is_doubtful(mutant, change, any(each.differs for each in measured))
        rank = DOUBTFUL if doubtful else mutant.specificity
        explained[mutant.id], cures[mutant.id] = replace(mutant, hint=hint, specificity=rank), cure
    for id, mutant in explained.items():
        name = _function_never_run(mutant, parsed(mutant.path), verifier.suite)
        if name and is_all_seen(mutant.path):
            explained[id] = replace(mutant, hint=f"No test runs `{name}`. Try a first test of it.")
            cures[id] = name
    for id, shown in same_cures(list(explained.values()), changes, cures).items():
        explained[id] = replace(explained[id], same_cure_as=shown)
    root = Path(verifier.suite.project.root)
    return replace(
        result,
        mutants=tuple(explained.get(mutant.id, mutant) for mutant in result.mutants),
        notes=(*result.notes, *notes, *mock_notes(result, footprints, root, parsed)),
    )


def _shown(survivors: list[Mutant], result: Result) -> list[Mutant]:
    """The pull-request gate shows no old survivor, so those are not worth a run."""
    if not (result.comparison and result.scope.diff):
        return survivors
    named = {id for change in result.comparison.changes for id in change.mutants}
    return [mutant for mutant in survivors if mutant.id in named]


def _is_all_seen(path: str, suite: Suite) -> bool:
    """Whether a line of this file that has no coverage was indeed run by no test."""
    left_out = (test for test, state in enumerate(suite.states) if state in ("failing", "flaky"))
    is_hidden = suite.untraceable or path in suite.readers
    return not is_hidden and not any(path in suite.activity[test].arcs for test in left_out)


def _function_never_run(mutant: Mutant, file: ParsedFile | None, suite: Suite) -> str:
    """Its name, if the mutant lies in one. Its decorators and defaults count as a part of it."""
    function = file.outline.function_at(mutant.line) if file else None
    if function:
        body = [-function.first, *range(function.node.body[0].lineno, function.last + 1)]
        at_import = suite.at_import.get(mutant.path, frozenset())
        if not suite.running(mutant.path, body) and at_import.isdisjoint(body):
            return function.name
    return ""
