"""Logs a few lines on each job. What a job prints may hold secrets, and is left out."""

from __future__ import annotations

import logging
from collections.abc import Iterator

from pytest_reqmut.worker.events import Patched
from pytest_reqmut.worker.messages import Job, Outcome

log = logging.getLogger(__name__)


class JobLog:
    def __init__(self) -> None:
        self._patches: set[str] = set()

    @property
    def is_on(self) -> bool:
        return log.isEnabledFor(logging.INFO)

    def add(self, job: Job, outcome: Outcome) -> None:
        if not self.is_on:
            return
        for patch in outcome.all(Patched):
            if patch.name not in self._patches:
                self._patches.add(patch.name)
                log.info("patch applied: %s", patch.name)
        log.info("\n    ".join(_lines(job, outcome)))


def _lines(job: Job, outcome: Outcome) -> Iterator[str]:
    edits = ", ".join(f"{edit.path}:{edit.start}" for edit in job.edits) or "no edit"
    tests = "the whole suite" if job.tests is None else f"{len(job.tests)} tests"
    ways = [f"on route {job.route}"]
    if job.pauses and job.pauses[-1].at == "test":
        ways.append("from the trunk")
    if job.rights.alone:
        ways.append("alone")
    times = f"{outcome.wall:.3f} s ({outcome.seconds:.3f} s in tests)"
    yield f"{outcome.status} in {times}: {edits}; {tests} {', '.join(ways)}"
    if job.tests is not None:
        yield from (result.id for result in outcome.results)
    if outcome.status == "blocked":
        yield f"BLOCKED: {outcome.blocked.harm}"
    yield from (f"FAILED {each.id} ({each.message[:200]})" for each in outcome.failures)
    yield from outcome.detail.splitlines()
