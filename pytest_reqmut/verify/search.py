"""Looks for the tests that kill one mutant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pytest_reqmut.core.model import Verdict
from pytest_reqmut.verify.decide import not_caught
from pytest_reqmut.verify.mutant_run import MutantRun, StartOver
from pytest_reqmut.verify.routes import FEW
from pytest_reqmut.worker.events import StateChanged, Warned
from pytest_reqmut.worker.messages import FIRST_TRY, NO_TEST, Outcome

_MANY = 100
"""With more tests, a job that collects them anew first tries a few, and makes no other items."""


class KillerSearch(MutantRun):
    """Chooses which tests to run on the mutant, and in what order."""

    def find_killer(self) -> Verdict:
        """Try the likeliest tests first, and stop at the first that kills."""
        mutant, evidence, sharing = self.mutant, self.evidence, self.candidates.sharing
        candidates, seconds = self.candidates.all(mutant), 0.0
        is_in_doubt = False
        for tests in self._searches(candidates - evidence.tests):
            tests, outcome = self._search(tests)
            seconds += outcome.seconds
            if outcome.status != "passed":
                if verdict := self.confirm(tests, outcome):
                    return verdict
                is_in_doubt = True
                break
            evidence.leaks |= self._leaks(tests, outcome)
            evidence.whole |= tests == self.lessons.runnable and sharing.is_small
        is_tried = bool(candidates) or self.candidates.acts_at_import(mutant)
        if is_in_doubt or (sharing.is_small and is_tried and not evidence.whole):
            verdict = self._try_all()
        elif not candidates and self.base.route == "import":
            verdict = self.try_in_order([])  # the collection may fail
        else:
            verdict = self._try_later_tests(candidates)
        return verdict or self.survivor(seconds)

    def _try_all(self) -> Verdict | None:
        self.evidence.whole = True
        return self.try_in_order(self.lessons.runnable)

    def _try_later_tests(self, tried: set[int]) -> Verdict | None:
        """Try the tests that do not run its lines, but may find what it leaves in a fixture."""
        later = self.candidates.sharing.later(tried).intersection(self.lessons.runnable)
        if later <= tried | self.evidence.tests:
            return None
        tests = sorted(tried | later)
        outcome = self.run_patiently(tests)
        if outcome.status == "passed":
            return None
        return self.confirm(tests, outcome) or self._try_all()

    def _searches(self, tests: set[int]) -> Iterator[list[int]]:
        """Yield the lists of tests to run on the mutant, one for each job.

        The owner's tests come first. One that needs those before it brings them along.
        """
        ordered, ranked = self.lessons.needing("earlier tests"), list[int]()
        for group in (tests & self.own, tests - self.own):
            ranked += self.candidates.ranked(self.mutant, group - ordered)
            if group & ordered:
                if ranked:
                    yield ranked
                yield self.lessons.up_to(max(group & ordered))
                ranked = []
        if ranked and self.base.route == "import" and len(self.suite.ids) > _MANY:
            yield ranked[:FEW]
            ranked = ranked[FEW:]
        if ranked:
            yield ranked

    def _search(self, tests: list[int]) -> tuple[list[int], Outcome]:
        """Run tests with short limits. One that seems to hang gets more time, and goes first."""
        watch_state = not self.candidates.sharing.is_small
        if self.jobs.servers.users(tests):  # to cut a job short there takes time, and has risks
            return tests, self.run_patiently(tests, watch_state=watch_state)
        outcome = self.run(self.ask(tests, timeout=FIRST_TRY, watch_state=watch_state))
        if outcome.status == "timeout":
            slow = outcome.stopped_at
            if slow in tests and not self.lessons.any_needs("earlier tests", tests):
                tests = tests[tests.index(slow) :]
                if self.suite.ids[slow] not in self.jobs.plain_seconds:
                    self.jobs.run(self.ask([slow]).control())  # which sets its limit
            outcome = self.run_patiently(tests, watch_state=watch_state)
        return tests, outcome

    def _leaks(self, tests: list[int], outcome: Outcome) -> bool:
        """Tell whether a survivor leaves something behind that its tests as a rule do not."""

        def changes(outcome: Outcome) -> set[str]:
            files = set(filter(None, map(outcome.mirror.project_path, outcome.changed)))
            files = {f for f in files if ".hypothesis" not in f} - {e.path for e in edits}
            return files.union(*(each.names for each in outcome.all(StateChanged)))

        if not self.suite.warnings.issuperset(outcome.all(Warned)):
            return True
        edits, usual, key = self.mutant.edits, self.controls.usual_changes, frozenset(tests)
        changed = changes(outcome) - self.suite.changing_variables
        if self.candidates.sharing.is_small or not changed:
            return False
        if key not in usual:
            control = replace(self.ask(tests).control(), watch_state=True)
            usual[key] = changes(self.jobs.run(control))
        return not changed <= usual[key]

    def find_every_killer(self) -> Verdict:
        """Run all its tests in order. After one that ends the process, the rest get a new one."""
        mutant, lessons = self.mutant, self.lessons
        self.evidence.whole = True
        found = self.candidates.all(mutant)
        if self.candidates.acts_at_import(mutant):
            found.update(lessons.runnable)
        last_ordered = max(lessons.needing("earlier tests") & found, default=NO_TEST)
        for test in list(found):
            found.update(self.candidates.sharing.earlier(test))
        found.update(lessons.up_to(last_ordered))
        tests = sorted(found.intersection(lessons.runnable))
        left, killers, first = tests, list[int](), None
        while left and (outcome := self.run_patiently(left, keep_going=True)).status != "passed":
            first = first or outcome
            if self.controls.check(self.ask(tests), self.version) != "passed":
                raise StartOver
            failed = [*(failure.test for failure in outcome.failures), outcome.stopped_at]
            if outcome.collected:
                killers += [test for test in failed if test != NO_TEST]
            else:  # every test fails with the collection
                killers += left
            done = {*killers, *(result.test for result in outcome.results)}
            if done.isdisjoint(left):
                break  # another job would get no further
            left = [test for test in left if test not in done]
        if first is None or not self.weigh(tests, first, is_alone=True):
            return self.survivor()
        return self.caught(first, killers)

    def survivor(self, seconds: float = 0.0, ran: bool = False) -> Verdict:
        """Give the verdict for the case that no test has failed."""
        mutant, suite, candidates = self.mutant, self.suite, self.candidates
        paths = {edit.path for edit in mutant.edits}
        if mutant.reach:
            ran = ran or candidates.acts_at_import(mutant) or bool(candidates.all(mutant))
        else:
            ran = ran or not suite.used.isdisjoint(paths)
        server = candidates.missing_server(mutant)
        verdict = not_caught(
            is_loaded=paths.isdisjoint(suite.uncopied),
            is_reached=ran,
            needs_server=server and self.jobs.servers.disposable.as_typed(server),
        )
        if verdict.reason:
            return verdict
        return replace(verdict, nearest=candidates.nearest(mutant), seconds=seconds)
