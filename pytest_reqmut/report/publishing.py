"""Check, show and write a result. Formats and libraries load only when they are asked for."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_reqmut.core.model import Result
from pytest_reqmut.core.settings import Gates, Report, Settings
from pytest_reqmut.report import stored
from pytest_reqmut.report.baseline import read_baseline
from pytest_reqmut.report.figures import Figures
from pytest_reqmut.report.files import obstacle, write_whole
from pytest_reqmut.report.gates import Outcome, check_gates

LAST_RUN = "last-run.json"


def check_early(settings: Settings) -> None:
    if settings.gates.baseline:
        read_baseline(settings.gates.baseline)
    kinds: dict[Path, str] = {}
    for report in settings.reports:
        if report.path:
            problem = obstacle(report.path)
            if kinds.setdefault(report.path, report.kind) != report.kind:
                problem = f"the {kinds[report.path]} report goes there too"
            if problem:
                raise pytest.UsageError(f"--reqmut-report={report.kind}:{report.path}: {problem}")


def preload() -> None:
    """For a moment with nothing else to do."""
    importlib.import_module("pytest_reqmut.report.terminal")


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
    """`write` gets whole lines, with their endings. False when a gate or a report fails."""
    from pytest_reqmut.report.screen import Screen
    from pytest_reqmut.report.terminal import draw_gates, draw_summary

    figures = Figures(result)
    outcomes = check_gates(figures, gates)
    succeeded = all(outcome.passed for outcome in outcomes)
    may_renew_baseline = succeeded and not figures.narrowed and not result.scope.limit
    screen = Screen(width, color)
    draw_summary(screen, figures, verbosity > 0)
    for report in dict.fromkeys(reports):
        if report.path is None:
            screen.commands(_render(report.kind, figures, outcomes, root))
            continue
        name = _from_here(report.path)
        if report.path == gates.baseline and not may_renew_baseline:
            screen.say(f"{name} is kept: only a whole run that passes replaces its own baseline")
            continue
        try:
            write_whole(report.path, _render(report.kind, figures, outcomes, root))
        except OSError as error:
            succeeded = False
            problem = f"cannot write the {report.kind} report to {name}: {error.strerror}"
            screen.verbatim(problem, "bold red")
        else:
            screen.verbatim(f"{report.kind} report: {name}")
    draw_gates(screen, outcomes, verbosity > 0)
    write(screen.text())
    return succeeded


def remember(result: Result, folder: Path) -> None:
    """A run that cannot be stored loses only `reqmut show`, which must not show an older one."""
    try:
        write_whole(folder / LAST_RUN, stored.dumps(stored.to_json(result, diffs=False)))
    except OSError:
        with suppress(OSError):
            (folder / LAST_RUN).unlink()


def _render(kind: str, figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    module = importlib.import_module(f"pytest_reqmut.report.formats.{kind}")
    text: str = module.render(figures, outcomes, root)
    return text


def _from_here(path: Path) -> str:
    with suppress(OSError, ValueError):
        return str(path.relative_to(os.getcwd()))
    return str(path)
