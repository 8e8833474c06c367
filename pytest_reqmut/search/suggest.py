"""From survivors to a file of tests, of which plain pytest has confirmed every claim."""

from __future__ import annotations

import os
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from pytest_reqmut.core.harmless import harmless_in
from pytest_reqmut.core.model import Edit, Footprints, Mutant, Result, Suggestions
from pytest_reqmut.core.node_ids import name_of
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.search.api import ProjectFiles
from pytest_reqmut.search.explore import Exploration
from pytest_reqmut.search.render import Suggested, file_text, suggested_tests
from pytest_reqmut.search.rounds import DISPUTED, TIME_UP, UNSTEADY, InputSearch
from pytest_reqmut.search.sites import SearchSite, Sites

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Verifier

NOT_COLLECTED = "pytest cannot import the project from the file; put it beside your tests"
NOT_CONFIRMED = "the test that was found does not fail on the mutant under pytest"

_SEARCH_SHARE = 0.7
_OVERTIME = 2.0
"""Verifying may go on until this many budgets are spent, as the search is worthless without it."""


@dataclass(frozen=True)
class Found:
    """A verified file of tests that is yet to be written."""

    text: str = ""
    tests: int = 0
    killed: Mapping[str, str] = field(default_factory=dict)
    left: Mapping[str, str] = field(default_factory=dict)
    problem: str = ""
    """Why a hook or an answer was of no use."""


def write_suggestions(
    result: Result, footprints: Footprints, verifier: Verifier, settings: Settings
) -> Suggestions:
    path = settings.suggest
    assert path is not None
    if path.is_relative_to(settings.root):
        shown = place = path.relative_to(settings.root).as_posix()
    else:  # workers hold only the project, so it is verified beside the other tests
        beside = PurePosixPath(next((test.path for test in result.tests), "")).parent
        shown, place = path.as_posix(), str(beside / "test_reqmut_suggested.py")
    found = _find(result, footprints, verifier, settings, place)
    try:
        if found.tests:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(found.text)
    except OSError as error:
        unwritten = dict.fromkeys(found.killed, f"cannot write the file: {error}")
        return Suggestions(shown, left={**found.left, **unwritten})
    return Suggestions(shown, found.tests, found.killed, found.left)


def try_inputs(
    source: str,
    requirement: str,
    path: str,
    result: Result,
    footprints: Footprints,
    verifier: Verifier,
    settings: Settings,
) -> Found:
    """Searches with an answer to the `inputs` task, for tests that would lie at `path`."""
    found = _find(result, footprints, verifier, settings, path, source)
    if found.problem:
        return Found(problem=f"It cannot be used: {found.problem}.")
    if not found.tests:
        reasons = "; ".join(f"{n}: {why}" for why, n in Counter(found.left.values()).most_common())
        return replace(
            found, problem=f"It kills no survivor of {requirement} ({reasons or 'it has none'})."
        )
    return found


def _find(
    result: Result,
    footprints: Footprints,
    verifier: Verifier,
    settings: Settings,
    path: str,
    answer: str = "",
) -> Found:
    started, seconds = time.monotonic(), settings.suggest_seconds
    finder = Sites(result, footprints)
    sites = {mutant: finder.of(mutant) for mutant in _survivors(result)}
    folders = (settings.root, Path(tempfile.gettempdir()), Path.home())
    project = ProjectFiles(
        frozenset(result.sources),
        TestCode({test.path for test in result.tests}),
        tuple(repr(f"{folder}{os.sep}")[1:-1] for folder in folders if len(folder.parts) > 1),
    )
    variants = [v.edits for v in result.variants if v.verdict and v.verdict.status != "error"]
    found = Exploration(project, _useful_tests(result, footprints, sites), answer)
    search = InputSearch(verifier, found, variants, started + seconds * _SEARCH_SHARE)
    draft = _Draft(search, path, suggested_tests(search.run(sites), result))
    draft.verify(started + seconds * _OVERTIME)
    tests = suggested_tests({test.script: test.kills for test in draft.tests}, result)
    killed = {mutant.id: search.kinds[mutant] for test in tests for mutant in test.kills}
    left = {mutant.id: why for mutant, why in search.reasons.items() if mutant.id not in killed}
    text = file_text(tests, search.found.definitions)
    problem = search.found.problem
    if detail := search.found.detail:
        problem += f": {harmless_in(settings.root).including([answer]).text(detail)}"
        left = {name: why.replace(search.found.problem, problem) for name, why in left.items()}
    return Found(text, len(tests), killed, left, problem)


def _survivors(result: Result) -> list[Mutant]:
    """List the survivors: covered ones first, and each requirement's most specific in turn."""
    turns: Counter[object] = Counter()
    ranks = {}
    for mutant in sorted(result.mutants, key=lambda mutant: -mutant.specificity):
        if mutant.verdict and (status := mutant.verdict.status) in ("survived", "uncovered"):
            turns[status, mutant.requirements] += 1
            ranks[mutant] = status, not mutant.requirements, turns[status, mutant.requirements]
    return sorted(ranks, key=ranks.__getitem__)


def _useful_tests(
    result: Result, footprints: Footprints, sites: Mapping[Mutant, SearchSite]
) -> list[str]:
    """List the valid tests, with those that are most worth recording first.

    As time may run out, two for each line come first, and then the owners' tests.
    """
    valid = [test.id for test in result.tests if test.state == "valid"]
    owners = {name for mutant in sites for name in mutant.requirements}
    own = {test for each in result.requirements if each.id in owners for test in each.tests}
    wanted = Counter(dict.fromkeys((line for site in sites.values() for line in site.lines), 2))
    first = set()
    for test in valid:
        arcs = footprints.by_test.get(test, {})
        if lines := [(path, n) for path in arcs for _, n in arcs[path] if wanted[path, n] > 0]:
            first.add(test)
            wanted.subtract(set(lines))
    return sorted(valid, key=lambda test: (test not in first, test not in own))


class _Draft:
    """Takes tests and claims out of the file until the verifier has seen all the rest hold."""

    def __init__(self, search: InputSearch, path: str, tests: list[Suggested]) -> None:
        self.search, self.path, self.tests = search, path, tests

    def verify(self, deadline: float) -> None:
        self._keep_passing(UNSTEADY)
        for hash_seed in (1, 2):  # the order of a set may differ from one process to the next
            self.tests.reverse()
            self._keep_passing(UNSTEADY, hash_seed=hash_seed)
        for edits in self.search.variants:
            self._keep_passing(DISPUTED, edits)
        killers = {mutant: test for test in self.tests for mutant in test.kills}

        def confirm(mutant: Mutant) -> None:
            if time.monotonic() > deadline:
                why = TIME_UP
            else:
                run = self.search.verifier.run(
                    self._edits([killers[mutant]], mutant.edits), paths=[self.path]
                )
                if any(failure.how in ("assertion", "exception") for failure in run.failures):
                    return
                why = NOT_CONFIRMED
            self.search.reasons[mutant] = why
            killers[mutant].kills.remove(mutant)

        self.search.verifier.map(confirm, killers)
        self.tests = [test for test in self.tests if test.kills]

    def _edits(self, tests: Sequence[Suggested], edits: Sequence[Edit]) -> list[Edit]:
        return [*edits, Edit(self.path, 1, 0, file_text(tests, self.search.found.definitions))]

    def _keep_passing(
        self, why: str, edits: Sequence[Edit] = (), hash_seed: int | None = None
    ) -> None:
        if not self.tests:
            return
        edits = self._edits(self.tests, edits)
        run = self.search.verifier.run(
            edits, paths=[self.path], keep_going=True, hash_seed=hash_seed
        )
        passed = {name_of(test) for test in run.passed}
        if why == UNSTEADY and any(failure.how == "import" for failure in run.failures):
            why = NOT_COLLECTED
        for test in self.tests:
            if test.name not in passed:
                self.search.reasons |= dict.fromkeys(test.kills, why)
        self.tests = [test for test in self.tests if test.name in passed]
