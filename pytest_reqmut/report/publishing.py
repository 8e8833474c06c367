"""Check, show and write a result. Formats and libraries load only when they are asked for."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_reqmut.core.model import Note, Result
from pytest_reqmut.core.node_ids import file_of
from pytest_reqmut.core.settings import Gates, Report, Settings
from pytest_reqmut.report import stored
from pytest_reqmut.report.baseline import read_baseline
from pytest_reqmut.report.figures import Figures
from pytest_reqmut.report.files import obstacle, replaced_input, write_whole
from pytest_reqmut.report.gates import GateOutcome, check_gates

LAST_RUN = "last-run.json"


def check_early(settings: Settings, specs: Iterable[Path] = ()) -> None:
    """Refuse a bad baseline, and a report or log that cannot be written or would replace input."""
    inputs = [*settings.specs, *specs]
    if settings.log and (problem := obstacle(settings.log) or replaced_input(settings.log, inputs)):
        raise pytest.UsageError(f"--reqmut-log={settings.log}: {problem}")
    if settings.gates.baseline:
        read_baseline(settings.gates.baseline)
    kinds = {settings.log: "log"}
    for report in settings.reports:
        if report.path:
            problem = obstacle(report.path) or replaced_input(report.path, inputs)
            what = f"{report.kind} report"
            if kinds.setdefault(report.path, what) != what:
                problem = f"the {kinds[report.path]} goes there too"
            if problem:
                raise pytest.UsageError(f"--reqmut-report={report.kind}:{report.path}: {problem}")


def publish(
    result: Result,
    reports: Sequence[Report],
    gates: Gates,
    *,
    root: Path,
    write: Callable[[str], None],
    verbosity: int,
    width: int,
    color: bool,
) -> bool:
    """Check the gates, write the reports and show the summary. False if a gate or a report fails.

    `write` gets whole lines, with their endings.
    """
    from pytest_reqmut.report.terminal import Summary

    figures = Figures(result)
    outcomes = check_gates(figures, gates)
    passed = all(outcome.passed for outcome in outcomes)
    may_renew_baseline = passed and not figures.narrowed and not result.scope.limit
    commands, written = "", []
    for report in dict.fromkeys(reports):
        if report.path is None:
            commands += _render(report.kind, figures, outcomes, root)
        elif report.path == gates.baseline and not may_renew_baseline:
            reason = "only a whole run that passes replaces its own baseline"
            written.append(Note("report", f"{_from_here(report.path)} is kept: {reason}"))
        else:
            written.append(_write_report(report.kind, report.path, figures, outcomes, root))
    screen = Summary(figures, outcomes, written, verbosity > 0).draw(width, color)
    screen.commands(commands)
    write(screen.text())
    return passed and not any(note.broken for note in written)


def _write_report(
    kind: str, path: Path, figures: Figures, outcomes: Sequence[GateOutcome], root: Path
) -> Note:
    """Write one report, and say where it is or why it could not be written."""
    result = figures.result
    tests = {file_of(test.id) for test in result.tests}
    inputs = [root / name for name in (*result.specs, *result.sources, *tests)]
    problem = replaced_input(path, inputs)
    if not problem:
        try:
            write_whole(path, _render(kind, figures, outcomes, root))
        except OSError as error:
            problem = str(error.strerror)
    name = _from_here(path)
    if problem:
        return Note("report", f"cannot write the {kind} report to {name}: {problem}", broken=True)
    return Note("report", f"{kind} report: {name}")


def remember(result: Result, folder: Path) -> None:
    """Store the result for `reqmut show`. If that fails, leave no older one to be shown."""
    try:
        write_whole(folder / LAST_RUN, stored.dumps(Figures(result), diffs=False))
    except OSError:
        with suppress(OSError):
            (folder / LAST_RUN).unlink()


def _render(kind: str, figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    module = importlib.import_module(f"pytest_reqmut.report.formats.{kind}")
    text: str = module.render(figures, outcomes, root)
    return text


def _from_here(path: Path) -> str:
    with suppress(OSError, ValueError):
        return str(path.relative_to(os.getcwd()))
    return str(path)
