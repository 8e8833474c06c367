"""Checks an answer, item by item, and keeps what holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pytest_reqmut.agents.accept.mutants import accept_mutants
from pytest_reqmut.agents.accept.owners import accept_owners
from pytest_reqmut.agents.accept.spec import accept_spec
from pytest_reqmut.agents.accept.tests import accept_inputs, accept_tests
from pytest_reqmut.agents.accept.workspace import Workspace
from pytest_reqmut.agents.answers import Reply

ACCEPT: dict[str, Callable[[Workspace, Sequence[Any]], list[Reply]]] = {
    "spec": accept_spec,
    "owners": accept_owners,
    "mutants": accept_mutants,
    "inputs": accept_inputs,
    "tests": accept_tests,
}
