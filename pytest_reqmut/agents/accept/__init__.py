"""Checks an answer, item by item, and keeps what holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_reqmut.agents.accept.inputs import accept_inputs
from pytest_reqmut.agents.accept.mutants import accept_mutants
from pytest_reqmut.agents.accept.owners import accept_owners
from pytest_reqmut.agents.accept.reviews import OpenReviews
from pytest_reqmut.agents.accept.spec import accept_spec
from pytest_reqmut.agents.accept.tests import accept_tests
from pytest_reqmut.agents.answers import Reply
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.run.contradictions import move_into_repository


def accept_answer(
    space: TaskWorkspace, answer: Mapping[str, Sequence[object]]
) -> dict[str, object]:
    """Check the lists in the order in which they build on each other.

    Mutants come before tests, so that an answer's own tests have no part in its first try.
    """
    move_into_repository(space.root)
    replies: dict[str, list[Reply]] = {}
    if spec := answer.get("spec"):
        replies["spec"] = accept_spec(space, spec)
    if owners := answer.get("owners"):
        replies["owners"] = accept_owners(space, owners)
        if any(answer.get(kind) for kind in ("clauses", "inputs", "tests")):
            space.result = space.tree.plan()  # new owners change which mutants are whose
    reviews = OpenReviews(space, answer.get("clauses", ()))
    if mutants := answer.get("mutants"):
        replies["mutants"] = accept_mutants(space, reviews, mutants)
    if clauses := reviews.close():
        replies["clauses"] = clauses
    if inputs := answer.get("inputs"):
        replies["inputs"] = accept_inputs(space, inputs)
    if tests := answer.get("tests"):
        replies["tests"] = accept_tests(space, tests)
    if summary := reviews.summary(reply for items in replies.values() for reply in items):
        return {"summary": summary, **replies}
    return {**replies}
