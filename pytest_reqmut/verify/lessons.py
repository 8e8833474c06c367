"""What has been learned about the suite since it was observed. All workers share it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Literal

from pytest_reqmut.core.model import Note
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.shortcuts import Shortcut
from pytest_reqmut.worker.messages import NO_TEST

Need = Literal["the machine", "earlier tests", "a new session"]
"""What a test needs in order to pass."""

_MOST_UNFORKABLE = 3


class Lessons:
    """What failed controls have taught about the suite, such as which tests need earlier ones.

    `version` changes whenever the same question would become another job.

    A failure and its control count together only if it is the same for both. Each collection is
    replaced and never changed, so that other threads can go on reading it.
    """

    def __init__(self, suite: Suite) -> None:
        self._suite, self._versions = suite, itertools.count(1)
        self.version = 0
        self.runnable = list(suite.usable)
        """The tests that may run on mutants, in the suite's order."""
        self.held_back: dict[int, str] = {}
        """Those that may not, each with the server that it needs."""
        self.has_lost_tests = False
        """A test that passed when it was observed has turned out to be flaky."""
        self.switched_off: frozenset[Shortcut] = frozenset()
        self.halted = ""
        """Why no further mutant can be judged."""
        alone = suite.having("write", "port")
        if suite.outside.has("write", "port"):
            alone.add(NO_TEST)
        self._needs: dict[Need, frozenset[int]] = {
            "the machine": frozenset(alone),
            "earlier tests": frozenset(),
            "a new session": frozenset(),
        }

    def changed(self) -> None:
        self.version = next(self._versions)

    def needing(self, need: Need) -> frozenset[int]:
        """Return the tests with this need. NO_TEST stands for all."""
        return self._needs[need]

    def any_needs(self, need: Need, tests: Iterable[int] | None) -> bool:
        """Tell whether one of these tests, or with None any at all, has this need."""
        needy = self._needs[need]
        if need == "a new session" and len(needy) >= _MOST_UNFORKABLE:
            return True
        return bool(needy) and (tests is None or not needy.isdisjoint((*tests, NO_TEST)))

    def add_need(self, need: Need, test: int) -> None:
        self._needs[need] |= {test}
        self.changed()

    def switch_off(self, shortcut: Shortcut) -> None:
        self.switched_off |= {shortcut}
        self.changed()

    def hold_back(self, servers: dict[int, str]) -> None:
        self.held_back = self.held_back | servers
        self.runnable = [test for test in self.runnable if test not in servers]
        self.changed()

    def leave_out(self, test: int) -> None:
        """Take a flaky test out of the run."""
        self._suite.states[test], self.has_lost_tests = "flaky", True
        self.runnable = [other for other in self.runnable if other != test]
        self.changed()

    def up_to(self, last: int) -> list[int]:
        return [test for test in self.runnable if test <= last]

    def notes(self, workers: int) -> Iterator[Note]:
        def names(need: Need) -> tuple[str, ...]:
            needy = self._needs[need]
            return tuple(self._suite.ids[t] for t in self.runnable if needy & {t, NO_TEST})

        if self.halted:
            yield Note("halted", self.halted, broken=True)
        if tests := names("earlier tests"):
            yield Note("order", "Order-dependent, so run only in the suite's order", tests)
        if tests := names("a new session"):
            text = "Run in a new pytest session, which is slower, as they fail in a forked process"
            yield Note("unforkable", text, tests)
        if workers > 1 and (tests := names("the machine")):
            text = "Run with no other job, as they use a port, or a file outside the project"
            yield Note("serial", text, tests)
