"""Why each survivor survived, measured in one more run of the tests that reach survivors."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pytest_reqmut.core.model import Footprints, Mutant, Result
from pytest_reqmut.verify.explain.changes import ParsedFile, find_change
from pytest_reqmut.verify.explain.cures import same_cures
from pytest_reqmut.verify.explain.hints import explanation
from pytest_reqmut.verify.explain.mocks import mock_notes
from pytest_reqmut.verify.explain.probing import ProbeRun
from pytest_reqmut.verify.verifier import Verifier


def explain(result: Result, footprints: Footprints, verifier: Verifier) -> Result:
    """Set `hint` and `same_cure_as`, and add notes. No verdict changes."""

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
        for mutant in survivors
        if (file := parsed(mutant.path)) and (change := find_change(mutant, file))
    }
    run = ProbeRun(verifier, survivors, changes, parsed)
    notes = run.measure()

    hints: dict[str, str] = {}
    cures: dict[str, Hashable] = {}
    for mutant in survivors:
        measured = run.measurements.get(mutant.id, [])
        hints[mutant.id], cure = explanation(mutant, measured, run.own_tests(mutant))
        if mutant.id in changes:
            cures[mutant.id] = changes[mutant.id].statement, cure
    for mutant in uncovered:
        hints[mutant.id] = _first_test(mutant, parsed(mutant.path), verifier)
        cures[mutant.id] = mutant.function or mutant.id
    shown = same_cures([*survivors, *uncovered], changes, cures)
    root = Path(verifier.suite.project.root)
    return replace(
        result,
        mutants=tuple(
            replace(m, hint=hints[m.id], same_cure_as=shown.get(m.id, "")) if m.id in hints else m
            for m in result.mutants
        ),
        notes=(*result.notes, *notes, *mock_notes(result, footprints, root, parsed)),
    )


def _first_test(mutant: Mutant, file: ParsedFile | None, verifier: Verifier) -> str:
    suite, function = verifier.suite, file.outline.function_at(mutant.line) if file else None
    if function:
        body = range(function.node.body[0].lineno, function.last + 1)
        at_import = suite.at_import.get(mutant.path, frozenset())
        if not suite.running(mutant.path, body) and at_import.isdisjoint(body):
            return f"No test runs `{function.name}`. Try a first test of it."
    return "No test runs this code."
