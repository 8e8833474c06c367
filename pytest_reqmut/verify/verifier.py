"""The one interface to the workers: it takes edits or new tests, and tells what pytest says."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from pytest_reqmut.core.model import Edit, How, Mutant, Note, Trace, Verdict
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.candidates import Candidates
from pytest_reqmut.verify.controls import Controls
from pytest_reqmut.verify.jobs import Jobs
from pytest_reqmut.verify.judge import Judge
from pytest_reqmut.verify.question import NewTests, Question
from pytest_reqmut.verify.scheduler import JudgingRequest, Scheduler
from pytest_reqmut.verify.whole_suite import batches
from pytest_reqmut.worker.events import CollectionFailed, Finished, Recorded, Returned, TestStarted
from pytest_reqmut.worker.messages import RETRY, Outcome, Route, Timeout
from pytest_reqmut.worker.pool import Pool

T = TypeVar("T")
R = TypeVar("R")

_NEW_TESTS = Timeout(10.0, 20.0, 10.0)


@dataclass(frozen=True)
class Failure:
    """A test that failed, or a file that could not be collected."""

    test: str
    how: How
    message: str
    raised_in: str = ""
    """In a run of `paths`: the project file in which the test's own call failed."""


@dataclass(frozen=True)
class Run:
    """What pytest said. A test in neither `passed` nor `failures` was skipped or not run."""

    status: Literal["passed", "failed", "timeout", "crashed", "skipped"]
    """`skipped`: it was stopped before it could do harm, and `detail` says what that was."""
    passed: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    records: tuple[tuple[str, Any], ...] = ()
    """Each value that was given to `worker.events.record`, after the test that was running."""
    detail: str = ""


class Verifier:
    """Judges mutants and runs tests, in private copies of the project.

    Its methods block, and may be called from several threads.
    """

    def __init__(self, suite: Suite, pool: Pool, trace: Trace, progress: Progress) -> None:
        self.suite, self.jobs, self.progress = suite, pool.size, progress
        self._jobs = Jobs(suite, pool)
        self._controls = Controls(self._jobs)
        numbers = suite.numbers
        tests_of = {r.id: {numbers[t] for t in r.tests if t in numbers} for r in trace.requirements}
        self._candidates = Candidates(suite, self._jobs.lessons, tests_of)
        self._judge = Judge(self._controls, self._candidates)
        self._scheduler = Scheduler(self._judge, progress)

    def judge(self, request: JudgingRequest) -> None:
        """Find the verdicts of the request's mutants, and put them into the request."""
        self._scheduler.run(request)

    def estimate(self, mutants: Sequence[Mutant]) -> float:
        """Guess how many seconds it takes to judge these mutants."""
        return self._scheduler.estimate(mutants).seconds

    def own_tests(self, mutant: Mutant) -> set[int]:
        """The numbers of the tests that are tagged with the mutant's requirements."""
        return self._candidates.own(mutant)

    def tests_to_try(self, mutant: Mutant) -> set[int]:
        """Return the numbers of the tests that may notice a mutant."""
        return self._candidates.all(mutant)

    def earlier_tests(self, mutant: Mutant, test: int) -> list[int]:
        """Return the tests that may leave state on which this test's verdict depends."""
        return self._candidates.earlier(mutant, test)

    def nearest_test(self, mutant: Mutant) -> str:
        return self._candidates.nearest(mutant)

    def prefer_as_nearest(self, tests: Iterable[str]) -> None:
        """Point survivors at these tests, which a change adds or edits, where they run the line."""
        numbers = self.suite.numbers
        self._candidates.of_the_change = {numbers[test] for test in tests if test in numbers}

    def try_first(self, mutant: Mutant, test: int) -> None:
        """Take this test for the likeliest killer of a mutant."""
        self._candidates.learn(mutant, test)

    @property
    def has_all_tests(self) -> bool:
        """Whether no test has been taken out of the run since the suite was observed."""
        lessons = self._jobs.lessons
        return not (lessons.has_lost_tests or lessons.held_back or lessons.halted)

    def can_swap(self, mutant: Mutant) -> bool:
        """Tell whether a mutant can be put into a process that has imported its file already."""
        return self._candidates.route(mutant) == "swap"

    def batches(self, mutants: Sequence[Mutant]) -> list[list[Mutant]]:
        """Group mutants so that the edits of each group can be applied together."""
        return batches(mutants, self._candidates.place)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Call a function on each item, side by side. Progress counts the tests that it runs."""
        with self._jobs.pool.counting(self.progress.advance):
            return self._jobs.pool.map(function, list(items))

    def audit(self, mutants: Sequence[Mutant]) -> list[Verdict]:
        """Judge each mutant with no shortcut: on disk, in a new interpreter that runs all tests."""

        def verdict(mutant: Mutant) -> Verdict:
            found = self._judge.whole_session(mutant, "fresh")
            self.progress.advance()
            return found or self._judge.survivor(mutant)

        self.progress.stage("audit", len(mutants))
        return self._jobs.pool.map(verdict, mutants)

    def run(
        self,
        edits: Sequence[Edit] = (),
        *,
        tests: Sequence[str] | None = None,
        paths: Sequence[str] | None = None,
        keep_going: bool = False,
        hash_seed: int | None = None,
        collected: Sequence[Edit] = (),
    ) -> Run:
        """Run tests with these edits. An edit of a missing file creates it.

        `paths` replace the user's selection of tests.
        With a `hash_seed`, the run gets a new interpreter. `collected` are new files at `paths`:
        they are collected once, and each run swaps its `edits` into a fork. If an edit cannot be
        swapped, the status is `crashed`.
        """
        route: Route = "cold" if hash_seed is None else "fresh"
        question = Question(route, None, tuple(edits), explains=True, keep_going=keep_going)
        if paths is not None:
            new = NewTests(tuple(paths), None if tests is None else tuple(tests), tuple(collected))
            question = replace(question, new_tests=new, timeout=_NEW_TESTS)
        else:
            chosen = None if tests is None else self._runnable(tests)
            question = replace(question, tests=chosen, timeout=RETRY.scaled(2))
        outcome = self._jobs.run(replace(question, hash_seed=hash_seed))
        if outcome.status == "blocked":
            return Run("skipped", detail=self._jobs.why_skipped(outcome.blocked))
        # A part of the suite may well miss what a plugin checks at the session's end.
        is_part = paths is not None and outcome.results and outcome.fails_at_end
        status: Any = outcome.status if outcome.status in ("failed", "timeout") else "crashed"
        return Run(
            "passed" if is_part or self._controls.passes(outcome) else status,
            tuple(result.id for result in outcome.results if result.state == "passed"),
            tuple(_failures(outcome)),
            tuple(_records(outcome)),
            outcome.detail,
        )

    def _runnable(self, names: Iterable[str]) -> tuple[int, ...]:
        numbers, held_back = self.suite.numbers, self._jobs.lessons.held_back
        return tuple(numbers[n] for n in names if n in numbers and numbers[n] not in held_back)

    def call(
        self, module: str, payload: object, *, edits: Sequence[Edit] = (), seconds: float
    ) -> Any:
        """Collect the tests with these edits, and return `module.run(session, payload)` from there.

        None after a collection error, a crash or a timeout.
        """
        suite, path = self.suite, edits[0].path if edits else ""

        def is_in_function(edit: Edit) -> bool:
            early = suite.at_import.get(edit.path, frozenset())
            is_loaded = edit.path in suite.used and edit.path not in suite.read_at_import
            return is_loaded and early.isdisjoint(range(edit.start, edit.end + 1))

        routes: list[Route] = ["swap", "import"] if all(map(is_in_function, edits)) else ["import"]
        timeout = Timeout(seconds * 8, seconds, 4.0)
        for route in routes:
            question = Question(route, (), tuple(edits), path, timeout=timeout)
            outcome = self._jobs.run(replace(question, call=(module, payload)))
            if outcome.status != "unswappable":
                break
        returned = [] if outcome.status == "blocked" else outcome.all(Returned)
        return pickle.loads(returned[0].pickled) if returned else None

    def notes(self) -> list[Note]:
        """Return what the user should know of the tests, and of how they were run."""
        return [*self.suite.notes(), *self._jobs.notes(), *self._controls.notes()]


def _failures(outcome: Outcome) -> Iterator[Failure]:
    yield from (Failure(name, "import", error) for name, error in outcome.all(CollectionFailed))
    yield from (Failure(f.id, f.how, f.message, f.raised_in) for f in outcome.failures)
    if len(started := outcome.all(TestStarted)) > len(outcome.results):
        yield Failure(started[-1].key[0], "crash", outcome.status)


def _records(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    test = ""
    for event in outcome.events:
        if isinstance(event, TestStarted):
            test = event.key[0]
        elif isinstance(event, Finished):
            test = ""
        elif isinstance(event, Recorded):
            yield test, event.value
