"""An errand: runs the file as it was written, through pytest, on the original and on mutants."""

from __future__ import annotations

import ast
import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_reqmut.core.model import Edit
from pytest_reqmut.propose.search.cases import Project, Target
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.programs import Programs
from pytest_reqmut.worker.execute import attempt_item

_HASH_SEEDS = 4
_SECONDS_PER_MUTANT = 0.15
"""What each is granted even when the time is up: a search without this step is worth nothing."""
_PATIENCE = 10.0


@dataclass(frozen=True)
class VerifyOrder:
    project: Project
    targets: tuple[tuple[Target, str], ...]
    """Each with the name of the test that should kill it."""
    deadline: float
    original: bool = False
    """Whether to run the original, too."""
    hash_seeds: bool = False
    served: bool = False
    """The errand was started with the only target's edits."""


@dataclass
class Verified:
    rejected: set[str] = field(default_factory=set)
    """Tests that do not always pass on the original."""
    failures: dict[str, set[str]] = field(default_factory=dict)
    """By mutant ID, the tests that fail on it. Mutants that were not run are left out."""
    needs_start: list[str] = field(default_factory=list)
    """Mutants that need a new pytest process, as the project cannot be imported twice."""


class _Runner:
    def __init__(self, items: Sequence[pytest.Item], prepare: Callable[[], object] | None) -> None:
        self.items = items
        if prepare:
            prepare()

    def states(self) -> list[str]:
        following = [*self.items[1:], None]
        return [attempt_item(*pair).state for pair in zip(self.items, following, strict=True)]


def _named(
    state: str, items: Sequence[pytest.Item], prepare: Callable[[], object] | None = None
) -> set[str] | None:
    """The tests that end in this state, in a new fork; None if it hangs or dies."""
    with Child(partial(_Runner, items, prepare)) as child:
        states = child.call("states", seconds=_PATIENCE + len(items) / 10)
    if states is None:
        return None
    return {item.name for item, found in zip(items, states, strict=True) if found == state}


def run(session: pytest.Session, order: VerifyOrder) -> Verified | None:
    items = sorted(session.items, key=lambda item: item.location[1] or 0)
    names = [item.name for item in items]
    if not items:
        return None
    if order.served:
        return Verified(failures={order.targets[0][0].mutant.id: _named("failed", items) or set()})
    programs = Programs(order.project)
    gc.freeze()
    found = Verified()
    if order.original:
        for group in (items, items[::-1], *([item] for item in items)):
            found.rejected |= {item.name for item in group} - (_named("passed", group) or set())
        if order.hash_seeds:
            found.rejected |= _depend_on_hashes(items[0].path, order)
        if found.rejected:
            return found
    can_import_twice = None
    deadline = max(order.deadline, time.time() + 1 + _SECONDS_PER_MUTANT * len(order.targets))
    for target, test in order.targets:
        if time.time() > deadline:
            break
        mutant = target.mutant
        prepare = programs.swap(mutant.edits, target.at_import)
        if prepare is None:
            if can_import_twice is None:
                control = partial(_import_again, programs, (), items[0])
                can_import_twice = _named("passed", items, control) == set(names)
            if not can_import_twice:
                found.needs_start.append(mutant.id)
                continue
            prepare = partial(_import_again, programs, mutant.edits, items[0])
        up_to_its_own = items[: names.index(test) + 1] if test in names else items
        found.failures[mutant.id] = _named("failed", up_to_its_own, prepare) or set()
    return found


def _import_again(programs: Programs, edits: Sequence[Edit], item: pytest.Item) -> None:
    """The file holds only imports and tests, so running its imports again is all that it takes."""
    programs.forget(edits)
    tree = ast.parse(item.path.read_bytes())
    tree.body = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    assert isinstance(item, pytest.Function)
    exec(compile(tree, item.path, "exec"), vars(item.module))


def _depend_on_hashes(file: Path, order: VerifyOrder) -> set[str]:
    """Forks share one order of sets, so this takes new interpreters.

    They run without the project's conftest.py and plugins. A test that needs those fails in the
    same way each time, and is not blamed.
    """
    report = Path(order.project.scratch, "hash-seeds.xml")
    command = [sys.executable, "-B", "-m", "pytest", str(file), f"--junitxml={report}"]
    command += ["-c", os.devnull, f"--rootdir={file.parent}", "--noconftest", "-pno:cacheprovider"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {"PYTHONPATH": os.pathsep.join(sys.path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    endings: dict[str, set[str]] = {}
    for seed in range(_HASH_SEEDS):
        with suppress(OSError, subprocess.TimeoutExpired, ElementTree.ParseError):
            env["PYTHONHASHSEED"] = str(seed)
            subprocess.run(command, env=env, capture_output=True, timeout=_PATIENCE, check=False)
            for case in ElementTree.parse(report).iter("testcase"):
                message = "".join(each.get("message", "") for each in case)
                endings.setdefault(case.get("name", ""), set()).add(message)
    return {
        name
        for name, messages in endings.items()
        if len(messages) > 1 or any(each.startswith("AssertionError") for each in messages)
    }
