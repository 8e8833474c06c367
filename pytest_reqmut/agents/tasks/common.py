"""What the tasks that go by requirement share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytest_reqmut.agents.tasks.material import Material
from pytest_reqmut.agents.tasks.relevance import Place
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.report.text import first_of

MOST_NEXT = 30
_NEAREST = 4
"""Tests of a requirement whose source is shown."""


def in_order(requirements: Sequence[Requirement], order: Sequence[str]) -> list[Requirement]:
    """Sort requirements as `order` lists their IDs, with the others last."""
    rank = {name: number for number, name in enumerate(order)}
    return sorted(requirements, key=lambda each: rank.get(each.id, len(rank)))


def entry(space: TaskWorkspace, requirement: Requirement, **fields: Any) -> dict[str, Any]:
    """Describe a requirement with these fields, less the empty ones."""
    parents = (each.text for each in space.result.requirements if each.id == requirement.parent)
    fields = {"part_of": next(parents, requirement.parent_text), **fields}
    present = {key: value for key, value in fields.items() if value}
    return {"id": requirement.id, "text": requirement.text, **present}


def addresses(places: Sequence[Place], most: int = 12) -> list[str]:
    return first_of(list(dict.fromkeys(place.address for place in places)), most)


def show_tests(space: TaskWorkspace, material: Material, tests: Sequence[str]) -> None:
    """Show the first few of these tests, with the fixtures that they use."""
    valid = [space.valid_tests[name] for name in space.valid(tests)]
    for path, line in list(dict.fromkeys((test.path, test.end_line) for test in valid))[:_NEAREST]:
        if not material.add(path, line):
            material.add_alone(path, line)


def names_of_tests(space: TaskWorkspace, requirement: Requirement) -> list[str]:
    names = dict.fromkeys(map(without_parameters, space.valid(requirement.tests)))
    return first_of(list(names), 10)
