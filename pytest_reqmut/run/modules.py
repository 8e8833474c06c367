"""Rows for a project with no tags: its modules, where those read better than its test files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import RUNS_IT, Link, Plan, Requirement, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.mutate.patches import patch_files
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.own.address import Address
from pytest_reqmut.own.mapfile import MapEntry
from pytest_reqmut.own.mapped import ProjectMap

_LEAST_MODULES = 4
"""With fewer, the test files divide the code more finely than the modules do."""
_DEFINES_A_FUNCTION = re.compile(rb"(?m)^[ \t]*(async )?def ")
_WHY = "No test has a tag, so each module is a row."


def with_module_rows(
    trace: Trace, paths: Sequence[str], suite: Suite, settings: Settings, project_map: ProjectMap
) -> Trace:
    """Put the modules in the place of the test files that stand in for requirements.

    The test files stay if the user's settings or files name one of them as a row.
    """
    if not trace.stand_ins:
        return trace
    test_files = [row.id for row in trace.requirements if not row.path]
    modules = [path for path in paths if _has_functions(settings.root / path)]
    if len(modules) < _LEAST_MODULES or _are_named(test_files, settings, project_map):
        return trace
    links = [Link(t.id, t.path, max(t.line, 1), RUNS_IT) for t in suite.descriptions]
    rows = [row for row in trace.requirements if row.path]
    for path in modules:
        tests = sorted(suite.by_file.get(path, ()))
        rows.append(Requirement(path, links=tuple(links[test] for test in tests)))
    return replace(trace, requirements=tuple(rows))


def module_rows(trace: Trace, paths: Iterable[str]) -> set[str]:
    """Pick the paths that are rows as modules. One with doctests can be a row as a test file."""
    rows = {row.id for row in trace.requirements if trace.stand_ins and row.is_module}
    return rows.intersection(paths)


def with_module_owners(project_map: ProjectMap, modules: Iterable[str]) -> ProjectMap:
    """Give each module its own code. The user's entries come later, and so win."""
    entries = (MapEntry(Address(path), (path,)) for path in sorted(modules))
    return replace(project_map, entries=(*entries, *project_map.entries))


def with_module_reasons(plan: Plan, modules: set[str]) -> Plan:
    """Say why a module owns its code, which no entry of the user's map declares."""
    mutants = tuple(
        replace(mutant, why=_WHY) if mutant.requirements == (mutant.path,) else mutant
        for mutant in plan.mutants
    )
    reasons = {path: dict(by_line) for path, by_line in plan.reasons.items()}
    for path in modules & reasons.keys():
        for line, owners in plan.owners[path].items():
            if owners == (path,):
                reasons[path][line] = "declared", _WHY
    return replace(plan, mutants=mutants, reasons=reasons)


def _has_functions(file: Path) -> bool:
    with suppress(OSError):
        return bool(_DEFINES_A_FUNCTION.search(file.read_bytes()))
    return False


def _are_named(test_files: Sequence[str], settings: Settings, project_map: ProjectMap) -> bool:
    names = [*settings.only, *(name for name, _ in settings.gates.thresholds)]
    names += (name for entry in project_map.entries for name in entry.requirements)
    patches = "\n".join(_patch_headers(settings))
    for row in test_files:
        if any(fnmatchcase(row, name.removeprefix("./")) for name in names):
            return True
        if re.search(rf"\b{re.escape(PurePosixPath(row).stem)}(?![a-z0-9/])", patches):
            return True
    return False


def _patch_headers(settings: Settings) -> Iterator[str]:
    """Yield each written mutant's name and the text before its diff, which name its rows."""
    for name, file in patch_files(settings).items():
        yield name
        with suppress(OSError):
            yield re.split(r"(?m)^(?:---|diff) ", file.read_text("utf-8", "replace"))[0]
