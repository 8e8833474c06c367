"""The material of the tasks that ask for faults: `review`, and its short form `mutants`."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from pytest_reqmut.agents.answers import MAX_REQUIREMENTS, Rejected
from pytest_reqmut.agents.tasks.common import (
    MOST_NEXT,
    addresses,
    entry,
    in_order,
    names_of_tests,
    show_tests,
)
from pytest_reqmut.agents.tasks.material import Material
from pytest_reqmut.agents.tasks.relevance import Place, relevance
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.clauses import review_gap
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.core.outline import Function
from pytest_reqmut.core.request import Request
from pytest_reqmut.core.syntax import uses
from pytest_reqmut.report.text import first_of
from pytest_reqmut.run.contradictions import contradicted_clauses

_LEAST_ROOM = 3500
"""Characters for each requirement. Past that, one joins only if all its likely code fits."""
_LIKELY = 6
"""The places that are named as its likely code, and shown with what they refer to."""
_CANDIDATES = 25
"""The places of a requirement that are shown if there is room, and else named."""

Describe = Callable[[TaskWorkspace, Requirement, Sequence[Place]], dict[str, Any]]


def review_task(space: TaskWorkspace, material: Material, request: Request) -> dict[str, Any]:
    """Make the task that asks for reviews.

    It takes the requirements named, or else those that lack a review, and shows no test's
    assertions.
    """
    waiting = _named(space, request)
    if textless := [each.id for each in waiting if not each.text]:
        raise Rejected(f"No spec gives {textless[0]} a text to review. Take the `spec` task first.")
    if not waiting:
        with_text = [each for each in space.result.requirements if each.text]
        if not with_text:
            raise Rejected("No requirement has a text to review. Take the `spec` task first.")
        waiting = [each for each in in_order(with_text, request.order) if _is_due(space, each)]
        waiting.sort(key=lambda each: not each.review_is_stale)
    return _Builder(space, material, _for_review, _show_set_up).body(waiting)


def mutants_task(space: TaskWorkspace, material: Material, request: Request) -> dict[str, Any]:
    """Make the task that asks for mutants, of the requirements named or those that have none."""
    waiting = _named(space, request)
    if not waiting:
        ordered = in_order(space.result.requirements, request.order)
        waiting = [each for each in ordered if not (_written(space, each) or each.no_code)]
    return _Builder(space, material, _for_mutants, _show_own_tests).body(waiting)


def _named(space: TaskWorkspace, request: Request) -> list[Requirement]:
    return list({each.id: each for each in map(space.requirement, request.ids)}.values())


def _is_due(space: TaskWorkspace, requirement: Requirement) -> bool:
    if requirement.clauses:
        return bool(_unchecked(space, requirement))
    return bool(review_gap(requirement))


def _unchecked(space: TaskWorkspace, requirement: Requirement) -> list[int]:
    contradicted = contradicted_clauses(space.root, space.written_id(requirement))
    return [
        number
        for number, clause in enumerate(requirement.clauses, 1)
        if not clause.confirmed and clause.text not in contradicted
    ]


def _written(space: TaskWorkspace, requirement: Requirement) -> list[str]:
    return [mutant.name for mutant in space.mutants_of(requirement.id) if mutant.name]


def _for_review(
    space: TaskWorkspace, requirement: Requirement, places: Sequence[Place]
) -> dict[str, Any]:
    declared = [place for place in places if place.kind(requirement) == "declared"]
    return entry(
        space,
        requirement,
        declared_code=addresses(declared),
        likely_code=addresses([place for place in places[:_LIKELY] if place not in declared]),
        folder=space.test_folder(requirement),
        clauses=[clause.text for clause in requirement.clauses],
        unchecked_clauses=_unchecked(space, requirement),
        written=first_of(_written(space, requirement), 20),
    )


def _for_mutants(
    space: TaskWorkspace, requirement: Requirement, places: Sequence[Place]
) -> dict[str, Any]:
    return entry(
        space,
        requirement,
        code=addresses([place for place in places if requirement.id in place.owners]),
        tests=names_of_tests(space, requirement),
        written=first_of(_written(space, requirement), 20),
    )


def _show_own_tests(
    space: TaskWorkspace, material: Material, chosen: Sequence[Requirement]
) -> None:
    for requirement in chosen:
        show_tests(space, material, requirement.tests)


def _show_set_up(space: TaskWorkspace, material: Material, chosen: Sequence[Requirement]) -> None:
    """Show what it takes to write a test: fixtures, imports, and one test about something else."""
    folders = dict.fromkeys(map(space.test_folder, chosen))
    own = dict.fromkeys(test for each in chosen for test in space.valid(each.tests))
    beside = [
        t for t in space.valid_tests.values() if (posixpath.dirname(t.path) or ".") in folders
    ]
    nearest = [test for test in beside if test.id in own] or beside[:1]
    functions = (node for t in nearest for node in material.files[t.path].around(t.end_line))
    used = {name for node in functions if isinstance(node, Function) for name in uses(node.args)}
    with material.at_most(0.75):
        for folder in folders:
            material.add_fixtures(folder, used)
    paths = list(dict.fromkeys(test.path for test in nearest))[:2]
    for path in paths:
        material.add_set_up(path)
    tagged = {test for each in space.result.requirements for test in each.tests}
    examples = [t for t in beside if t.id in tagged and t.id not in own and "[" not in t.id]
    if examples:
        example = min(examples, key=lambda test: test.path not in paths)
        material.add(example.path, example.end_line)


class _Builder:
    """Fills a task: first each requirement's likeliest code, then test code, then more code."""

    def __init__(
        self,
        space: TaskWorkspace,
        material: Material,
        describe: Describe,
        show_test_code: Callable[[TaskWorkspace, Material, Sequence[Requirement]], None],
    ) -> None:
        self.space, self.material = space, material
        self._describe, self._show_test_code = describe, show_test_code
        self._relevance = relevance(space, material.files)
        self._places: dict[str, list[Place]] = {}
        self._entries: list[dict[str, Any]] = []

    def body(self, waiting: Sequence[Requirement]) -> dict[str, Any]:
        material = self.material
        most = max(material.left // _LEAST_ROOM, 1)
        with material.at_most(0.5):
            for number, requirement in enumerate(waiting[:MAX_REQUIREMENTS]):
                if not self._add(requirement, 1 if number < most else _LIKELY):
                    break
        count = len(self._entries)
        left_out = first_of([each.id for each in waiting[count:]], MOST_NEXT)
        material.take(left_out)
        with material.at_most(0.3):
            self._show_test_code(self.space, material, waiting[:count])
        with material.at_most(0.93):
            unseen = self._add_more_code()
        return {"requirements": self._entries, "next": left_out, "other_code": self._names(unseen)}

    def _add(self, requirement: Requirement, needed: int) -> bool:
        """Add a requirement if this many of its likeliest places fit. The first is always added."""
        material = self.material
        places = self._relevance.ranked(requirement)
        described = self._describe(self.space, requirement, places)

        def show() -> bool:
            material.take(described)
            return all(material.add_alone(place.path, place.line) for place in places[:needed])

        if not material.if_it_fits(show):
            if self._entries:
                return False
            material.take(described)
            for place in places[:1]:
                _, line = place.owners.get(requirement.id, ("none", place.line))
                material.add_part(place.path, line)
        self._entries.append(described)
        self._places[requirement.id] = places[:_CANDIDATES]
        return True

    def _add_more_code(self) -> list[Place]:
        """Let the requirements take turns at the room that is left. Give what did not fit."""
        turns = (place for turn in zip_longest(*self._places.values()) for place in turn if place)
        places = list(dict.fromkeys(turns))
        likely = places[: _LIKELY * len(self._places)]
        for place in likely:
            with self.material.at_most(0.35):  # so that one long function cannot crowd out the rest
                self.material.add_alone(place.path, place.line)
        with self.material.at_most(0.5):
            for place in likely:
                self.material.add(place.path, place.line)
        with self.material.at_most(0.5):
            self.material.add_templates()
        return [place for place in places if not self.material.add_alone(place.path, place.line)]

    def _names(self, places: Sequence[Place]) -> dict[str, str]:
        names = defaultdict(list)
        for place in places:
            if self.material.left > len(place.address):
                self.material.take(place.name if place.path in names else place.address)
                names[place.path].append(place.name)
        return {path: ", ".join(found) for path, found in names.items()}
