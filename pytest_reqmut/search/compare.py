"""A worker's job: runs checked scripts on whatever program is loaded, and tells which fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from pytest_reqmut.search.api import Api, ProjectFiles
from pytest_reqmut.search.guard import Refused, ScriptGuard
from pytest_reqmut.search.steps import Script, groups, needed, pick, statements
from pytest_reqmut.search.values import Definitions, Namespace

_MOST_REFUSALS = 3


@dataclass(frozen=True)
class ScriptBatch:
    """What `run` is to try."""

    project: ProjectFiles
    definitions: Definitions
    scripts: Sequence[Script]
    on_mutant: bool = False


def run(session: pytest.Session, job: ScriptBatch) -> dict[int, Script | str]:
    """Run each script, and return those that do not pass.

    The result has, by the script's index, the test that fails or why it was stopped.
    """
    guard = ScriptGuard(Api.in_worker(job.project, session.config, job.definitions))

    def failing_step(script: Script) -> int | None:
        variables = Namespace(job.definitions, pytestconfig=session.config)
        with guard.watch(slow=not job.on_mutant):
            for index, statement in enumerate(statements(script)):
                try:
                    variables.evaluate(statement)
                except (Exception, SystemExit, pytest.fail.Exception):
                    return index
        return None

    found: dict[int, Script | str] = {}
    refusals = 0
    for number, script in enumerate(job.scripts):
        try:
            if (index := failing_step(script)) is not None:
                tests = (test for test in _tests(script, index) if failing_step(test) is not None)
                if test := next(tests, ()) if job.on_mutant else script:
                    found[number] = test
        except Refused as refused:
            found[number] = str(refused)
            refusals += 1
            if job.on_mutant and refusals == _MOST_REFUSALS:
                break
    return found


def _tests(script: Script, failing: int) -> list[Script]:
    """Cut the script at its first check from step `failing` on, and assert only that.

    This gives two tests, of which the first does not look at an exception's message.
    """
    calls = tuple(step for step in script if step.role != "probe")
    related = set().union(*(group for group in groups(calls) if group & needed(script, failing)))
    checks = (
        n
        for n, step in enumerate(script)
        if n >= failing and (step.value or step.raises or step.warns)
    )
    for last in (n for n in checks if needed(script, n) & related):
        *before, step = pick(script, {n for n in related if n < last} | needed(script, last))
        before = [each._replace(value="", judge="") for each in before]
        loose = [s if s.raises == "Exception" else s._replace(message="") for s in (*before, step)]
        return [tuple(loose), (*loose[:-1], step)]
    return []
