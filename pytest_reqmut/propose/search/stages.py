"""Record, search, emit and verify, within the time budget."""

from __future__ import annotations

import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_reqmut.core.model import Footprints, Mutant, Result, Suggestions
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.propose.search.cases import (
    CRASHED,
    Project,
    SearchOrder,
    Target,
)
from pytest_reqmut.propose.search.draft import Draft

if TYPE_CHECKING:
    from pytest_reqmut.run.engine import Engine

NO_FORK = "suggesting needs os.fork, which this system lacks"

_SEARCH_SHARE = 0.85
_GRACE = 30.0
"""For an errand to start, and to finish what it is doing at its deadline."""


def write_suggestions(
    result: Result, footprints: Footprints, engine: Engine, settings: Settings
) -> Suggestions:
    assert settings.suggest is not None
    started, seconds, path = time.time(), settings.suggest_seconds, settings.suggest
    shown = path.relative_to(settings.root) if path.is_relative_to(settings.root) else path
    targets = _targets(result, footprints)
    if not targets or not hasattr(os, "fork"):
        return Suggestions(shown.as_posix(), left={t.mutant.id: NO_FORK for t in targets})

    project = _project(result, footprints, engine, settings)
    tests = tuple(_useful_tests(result, footprints, targets))
    variants = tuple(v.edits for v in result.variants if v.verdict and v.verdict.status != "error")
    deadline = started + seconds * _SEARCH_SHARE
    order = SearchOrder(project, tuple(targets), variants, tests, engine.jobs, deadline)
    findings = engine.errand(f"{__package__}.errand", order, seconds=seconds + _GRACE)
    if not isinstance(findings, list):
        return Suggestions(shown.as_posix(), left={t.mutant.id: CRASHED for t in targets})

    draft = Draft(path, result, targets, findings)
    draft.verify(engine, project, started + seconds)
    return Suggestions(shown.as_posix(), len(draft.tests), draft.killed, draft.left)


def _targets(result: Result, footprints: Footprints) -> list[Target]:
    """Covered survivors first, and of those each requirement's most specific in turn."""
    at_import = {path: _lines(arcs) for path, arcs in footprints.at_import.items()}
    ranks: Counter[object] = Counter()
    ranked = []
    for mutant in sorted(result.mutants, key=lambda m: -m.specificity):
        if mutant.verdict and mutant.verdict.status in ("survived", "uncovered"):
            uncovered = mutant.verdict.status == "uncovered"
            ranks[uncovered, mutant.requirements] += 1
            rank = uncovered, not mutant.requirements, ranks[uncovered, mutant.requirements]
            early = not at_import.get(mutant.path, set()).isdisjoint(mutant.reach)
            ranked.append((rank, Target(mutant, early or not mutant.reach)))
    return [target for _, target in sorted(ranked, key=lambda pair: pair[0])]


def _lines(arcs: Iterable[tuple[int, int]]) -> set[int]:
    return {line for arc in arcs for line in arc if line > 0}


def _project(result: Result, footprints: Footprints, engine: Engine, settings: Settings) -> Project:
    run = {path for paths in footprints.by_test.values() for path in paths}
    folders = (settings.root, Path(tempfile.gettempdir()), Path.home())
    return Project(
        sources={path: source.text for path, source in result.sources.items()},
        imported=frozenset(run & set(result.sources)),
        test_files=frozenset(test.path for test in result.tests),
        root=str(settings.root),
        scratch=str(engine.scratch),
        local_folders=tuple(f"{folder}{os.sep}" for folder in folders if len(folder.parts) > 1),
    )


def _useful_tests(result: Result, footprints: Footprints, targets: list[Target]) -> Iterator[str]:
    """Valid tests: first one for each line that matters, then a second for each, then the rest."""
    valid = [test.id for test in result.tests if test.state == "valid"]
    reaching: dict[tuple[str, int], list[str]] = {
        place: [] for target in targets for place in _places(target.mutant)
    }
    for test in valid:
        for path, arcs in footprints.by_test.get(test, {}).items():
            for line in _lines(arcs):
                if len(tests := reaching.get((path, line), [])) < 4:
                    tests.append(test)
    first = filter(None, chain.from_iterable(zip_longest(*reaching.values())))
    yield from dict.fromkeys([*first, *valid])


def _places(mutant: Mutant) -> list[tuple[str, int]]:
    return [*((mutant.path, line) for line in mutant.reach or [mutant.line]), *mutant.readers]
