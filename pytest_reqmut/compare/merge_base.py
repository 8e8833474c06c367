"""The merge base's plan and verdicts. Its suite is run only for what no earlier run has left."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import pytest

from pytest_reqmut.cache.snapshots import Snapshot
from pytest_reqmut.core.model import Footprints, Mutant, Note, Result
from pytest_reqmut.run.tree import Tree


class MergeBase:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.snapshot: Snapshot | None = None
        with suppress(pytest.UsageError):  # `plan` tells of it
            self.snapshot = tree.snapshots.load()

    @property
    def footprints(self) -> Footprints:
        return self.snapshot.footprints if self.snapshot else self.tree.footprints

    def plan(self, extra_sources: Sequence[str], now: Result) -> Result:
        """`now` is the work tree's plan."""
        if self.snapshot and self.snapshot.fits(set(extra_sources), now):
            return self.snapshot.plan
        self.snapshot, tree = None, self.tree
        try:
            plan = tree.plan(extra_sources)
        except pytest.UsageError as error:  # the change may be the one that mends a spec or the map
            return Result(notes=(Note("unusable", str(error), broken=True),))
        return replace(plan, notes=(*plan.notes, *tree.suite.notes())) if tree.is_usable else plan

    def judged(self, mutants: Iterable[Mutant]) -> list[Mutant]:
        known = self.snapshot.verdicts if self.snapshot else {}
        return judged(
            self.tree, (replace(m, verdict=m.verdict or known.get(m.id)) for m in mutants)
        )

    def remember(self) -> None:
        """The work tree's snapshot is about to replace the one that the main branch left."""
        self.tree.remember(self.snapshot)


def judged(tree: Tree, mutants: Iterable[Mutant]) -> list[Mutant]:
    """Those that the budget or an interrupt cuts off stay without a verdict."""
    mutants = list(mutants)
    to_run = [mutant for mutant in mutants if not mutant.verdict]
    verdicts = tree.judge(to_run) if to_run and tree.is_usable else {}
    return [replace(m, verdict=m.verdict or verdicts.get(m.id)) for m in mutants]
