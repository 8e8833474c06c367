"""Runs a question as a job, with the least rights that it needs."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile

from pytest_reqmut.core.model import Note
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.lessons import Lessons
from pytest_reqmut.verify.question import Question
from pytest_reqmut.verify.routes import Routes
from pytest_reqmut.verify.servers import Servers
from pytest_reqmut.worker.events import BackedUp, Blocked
from pytest_reqmut.worker.guard.rights import Place, Rights
from pytest_reqmut.worker.messages import NO_TEST, Job, Outcome
from pytest_reqmut.worker.pool import Pool
from pytest_reqmut.worker.pool.supervisor import CannotPause

_MOST_WIDENINGS = 3


class Jobs:
    """Runs each question as a job on a worker.

    A job that the guard stops is run again with more rights, if it may have them.
    """

    def __init__(self, suite: Suite, pool: Pool) -> None:
        self.suite, self.pool = suite, pool
        pool.shared.index, pool.shared.usual = suite.index, self._usual
        self.lessons = Lessons(suite)
        self.routes = Routes(suite, self.lessons)
        self.servers = Servers(
            suite, self.lessons, pool.shared.disposable, pool.size, self._explore
        )
        disposable, in_use = self.servers.disposable.on_this_machine()
        self._usual_rights = Rights(
            limited=True,
            new_addresses=disposable,
            old_addresses=in_use,
            files=frozenset(suite.touched("write")),
            logs=frozenset(suite.touched("append")),
            commands=frozenset(suite.touched("command")),
        )
        self._restored: set[str] = set()
        self.plain_seconds = dict(suite.baseline.plain_seconds)
        """By ID, the time that a test took with no mutant and no coverage, where that is known."""
        self.passed_under_a_name: set[int] = set()
        """The tests that have passed on a worker which goes by an xdist name."""

    def _usual(self, test: int) -> float:
        """Give the time from which a test's limits follow. Coverage may have slowed it tenfold."""
        suite = self.suite
        if test == NO_TEST:
            return suite.start_seconds
        seconds = min(suite.seconds[test], self.plain_seconds.get(suite.ids[test], math.inf))
        return seconds + suite.fixture_seconds(test)

    def run(self, question: Question) -> Outcome:
        """Run a question on a free worker, and return how it ended.

        The outcome is `blocked` only if the job tried something that it may never do.
        """
        with self.pool.worker() as worker:
            outcome = self._run(question, worker)
            if outcome.status != "blocked" or question.is_unchanged or question.tests is None:
                return outcome
            # The unchanged tests may do the same, under a name that differs from run to run.
            control = self._run(Question(question.route, question.tests), worker, learns=False)
            return self._run(question, worker) if self._learn(worker, control) else outcome

    def _run(self, question: Question, worker: int, learns: bool = True) -> Outcome:
        places, widenings = self._places(question, worker), 0
        while True:
            job = self._job(question, worker, places)
            try:
                with self.servers.turn(worker, places):
                    outcome = self.pool.run(job)
            except CannotPause as error:
                self.routes.refuse(job, error)
                continue
            if job.xdist_name:
                self.passed_under_a_name.update(
                    r.test for r in outcome.results if r.state == "passed"
                )
            if places and question.edits:
                self.servers.have_met_mutants = self.servers.may_be_broken = True
            self._restored.update(each.path for each in outcome.all(BackedUp) if question.edits)
            if outcome.status == "incomplete":
                question = replace(question, items=None)
            elif outcome.status == "blocked" and outcome.blocked.harm == "alone":
                question = replace(question, exclusive=True)
            elif widenings < _MOST_WIDENINGS and (more := self._more(outcome, worker, places)):
                places, widenings = more, widenings + 1
            else:
                if question.is_unchanged and learns:
                    self._learn(worker, outcome)
                return outcome

    def _places(self, question: Question, worker: int) -> frozenset[Place]:
        return self.servers.places(worker, None if question.call else question.tests)

    def _job(self, question: Question, worker: int, places: frozenset[Place]) -> Job:
        needs_machine = self.lessons.any_needs("the machine", question.tests)
        rights = self._usual_rights._replace(
            mutated=not question.is_unchanged,
            alone=question.exclusive or needs_machine or self.pool.size == 1,
            places=places,
        )
        name = "" if "xdist name" in question.without else self.servers.xdist_name(worker)
        return replace(self.routes.job(question), rights=rights, xdist_name=name)

    def _more(
        self, outcome: Outcome, worker: int, had: frozenset[Place]
    ) -> frozenset[Place] | None:
        """Return the places with which a blocked job may try again, unless it asks for too much."""
        if outcome.status != "blocked":
            return None
        blocked = outcome.blocked
        wanted = blocked.subject, blocked.database
        if blocked.harm not in ("server", "database") or wanted[0] not in self.servers.disposable:
            return None
        more = had | self.servers.places(worker, None) | {(blocked.subject, "")}
        return more if wanted in more and more != had else None

    def _explore(self, tests: Sequence[int], places: frozenset[Place], xdist_name: str) -> Outcome:
        job = self.routes.job(Question("cold", tuple(tests)))
        rights = self._usual_rights._replace(places=places)
        return self.pool.run(replace(job, rights=rights, xdist_name=xdist_name))

    def _learn(self, worker: int, unchanged: Outcome) -> bool:
        """Let mutants do what the unchanged code has done. Return whether any of it is new."""
        self.plain_seconds.update(
            {r.id: r.seconds for r in unchanged.results if r.state == "passed"}
        )
        if unchanged.status == "blocked" and unchanged.blocked.harm == "server":
            tests = (
                self.lessons.runnable if unchanged.stopped_at == NO_TEST else [unchanged.stopped_at]
            )
            self.lessons.hold_back(dict.fromkeys(tests, unchanged.blocked.subject))
        before = self._usual_rights
        self._usual_rights = before._replace(
            files=before.files.union(unchanged.subjects("write")),
            commands=before.commands.union(unchanged.subjects("command")),
        )
        return self.servers.learn(worker, unchanged) or self._usual_rights != before

    @contextmanager
    def one_turn(self, question: Question) -> Iterator[None]:
        """Let no other worker use this question's servers between the jobs in this block."""
        with (
            self.pool.worker() as worker,
            self.servers.turn(worker, self._places(question, worker)),
        ):
            yield

    def why_skipped(self, blocked: Blocked) -> str:
        """Say what a job was stopped from doing."""
        server = (
            self.servers.disposable.as_typed(blocked.subject) if blocked.harm == "server" else ""
        )
        database = self.pool.harmless.text(blocked.database)
        return {
            "server": f"it would reach the server {server}, which is not named as disposable",
            "database": f"it would use the database {database}, which the unchanged tests do not",
            "file": f"it would change {self._shown(blocked.subject)}, outside the project, and "
            "that cannot be undone safely",
            "program": "it would run a new command, whose effects cannot be watched on this system",
            "signal": "it would signal a process that the tests did not start",
        }[blocked.harm]

    def _shown(self, path: str) -> str:
        """Leave out the parts of a path that may have come from the environment."""
        parts = path.split(os.sep)
        harmless = list(takewhile(lambda part: self.pool.harmless.text(part) == part, parts[::-1]))
        return path if len(harmless) == len(parts) else os.sep.join(["...", *harmless[::-1]])

    def notes(self) -> Iterator[Note]:
        yield from self.servers.notes()
        yield from self.lessons.notes(self.pool.size)
        yield from self.routes.notes()
        made = (path for path in self._restored if not path.startswith("/dev/shm/"))
        if restored := sorted(set(made) - self._usual_rights.files):
            text = "A mutant made these files outside the project, and they were removed"
            yield Note("restored", text, tuple(dict.fromkeys(map(self._shown, restored))))
