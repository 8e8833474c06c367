"""The merge base's plan and verdicts. Its tests run only for what no earlier run has left."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import pytest

from pytest_reqmut.cache.snapshots import OF_THE_BASE, Snapshot
from pytest_reqmut.compare.versions import status
from pytest_reqmut.core.model import Footprints, Mutant, Note, Result, Verdict
from pytest_reqmut.report.figures import CAUGHT
from pytest_reqmut.run.tree import Tree


class MergeBase:
    """The version that the work tree is compared with."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.snapshot: Snapshot | None = None
        """What is known of it: at first from the cache, and after `plan` from this run too."""
        with suppress(pytest.UsageError):  # `plan` tells of it
            self.snapshot = tree.snapshots.load()

    @property
    def footprints(self) -> Footprints:
        return self.snapshot.footprints if self.snapshot else Footprints({}, {})

    @property
    def known(self) -> dict[str, Verdict]:
        """The verdicts that need no run."""
        return dict(self.snapshot.verdicts) if self.snapshot else {}

    def plan(
        self, files: Collection[str], extra: Collection[str], now: Result, leave_out: frozenset[str]
    ) -> Result:
        """Plan the mutants of `files`, with `extra` as sources even if no test loads them.

        `now` is the work tree's plan, and `leave_out` holds tests that need not be run.
        """
        tree, stored = self.tree, self.snapshot
        if stored and stored.fits(set(extra), now) and stored.covers(files, leave_out):
            tree.leave_out = stored.left_out or leave_out
            return stored.plan
        self.snapshot, tree.leave_out = None, leave_out
        try:
            plan = tree.plan(extra, only=files)
        except pytest.UsageError as error:  # the change may be the one that mends a spec or the map
            return Result(notes=(Note("unusable", str(error), broken=True),))
        if not tree.is_usable:
            return plan
        plan = replace(plan, notes=(*plan.notes, *tree.suite.notes()))
        unloaded = frozenset(extra) - tree.suite.used
        self.snapshot = Snapshot(
            tree.usage, plan, unloaded, tree.footprints, {}, leave_out, frozenset(files)
        )
        return plan

    def misses_left_out_tests(self, plan: Result, now: Result) -> bool:
        """Whether a test fails here that may only need one of those that were left out."""
        passing = {test.id for test in now.tests if test.state == "valid"}
        failing = (test.id for test in plan.tests if test.state in ("failing", "flaky"))
        return bool(self.tree.leave_out) and not passing.isdisjoint(failing)

    def verdicts(self, mutants: Sequence[Mutant], cached: Collection[str]) -> dict[str, Verdict]:
        """Judge them by the tests that reach them. Those that the budget cuts off are missing.

        The `cached` ones meet the whole suite, since any test may use the result that they change.
        """
        tree = self.tree
        found = self.known | {mutant.id: mutant.verdict for mutant in mutants if mutant.verdict}
        if unknown := [mutant for mutant in mutants if mutant.id not in found]:
            if tree.is_usable:
                self._judge(unknown, cached)
            elif not tree.pool.stop.is_set():
                failure = Verdict("error", reason="the merge base cannot be run")
                found.update((mutant.id, failure) for mutant in unknown)
        return tree.provisional | tree.verdicts | found

    def _judge(self, mutants: Sequence[Mutant], cached: Collection[str]) -> None:
        """Check the kills in the suite's order, since only a kill can make a finding."""
        tree = self.tree
        first = tree.judge(mutants, final_checks=False)
        unsure = [m for m in mutants if status(first.get(m.id)) in CAUGHT or m.id in cached]
        for mutant in unsure:
            tree.verdicts.pop(mutant.id, None)
            tree.provisional.pop(mutant.id, None)
        if unsure:
            tree.judge(unsure)

    def remember(self) -> None:
        """Store what is known, since the work tree's snapshot may replace the main branch's."""
        tree, snapshot = self.tree, self.snapshot
        if snapshot:
            # A survivor of some tests says nothing to a later check that asks about others.
            survivors = tree.provisional if tree.leave_out == snapshot.left_out else {}
            verdicts = {**survivors, **snapshot.verdicts, **tree.verdicts}
            tree.snapshots.save(OF_THE_BASE, replace(snapshot, verdicts=verdicts))
