"""The stages, in order."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_reqmut import select
from pytest_reqmut.cache.results import ResultCache
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Mutant, Note, Result, Verdict
from pytest_reqmut.run.contradictions import recheck
from pytest_reqmut.run.tree import Context, Tree

_LONG_SECONDS = 60


class Pipeline:
    """`result` grows stage by stage, so that an interrupt leaves something to report."""

    def __init__(
        self, context: Context, user: UserRun, say: Callable[[str], None], likely: Sequence[str]
    ) -> None:
        self.context, self.settings, self.user = context, context.invocation.settings, user
        self._say, self._likely_sources = say, likely
        self.result = Result()
        self._trees: list[Tree] = []
        self._results: ResultCache | None = None
        self._has_verdicts = False

    def add(self, *notes: Note, **fields: Any) -> None:
        self.result = replace(self.result, notes=(*self.result.notes, *notes), **fields)

    def _open(self, root: Path | None = None) -> Tree:
        self._trees.append(Tree(self.context, UserRun() if root else self.user, root))
        return self._trees[-1]

    def run(self) -> None:
        settings, context = self.settings, self.context
        context.deadline = time.monotonic() + settings.budget if settings.budget else None
        tree = self._open()
        results = ResultCache(context.store, tree.inputs, settings, tree.our_files, self.user)
        if not settings.log and (known := results.load()):
            self.result = known
            return
        tree.likely_sources = self._likely_sources
        if settings.gates.no_worse_than and not settings.plan:
            from pytest_reqmut.compare import compare

            self.result = compare(tree, self._open, settings)
        else:
            self.result = tree.plan(select.changed_sources(settings))
            if tree.is_usable:
                self.result = tree.narrow(self.result)
                self._judge(tree)
        self._results = results
        if not tree.is_observed:
            return
        self._take_verdicts(tree)
        if not settings.plan:
            self._follow_up(tree)
        # Past any budget, since no report may lack a contradiction.
        contradictions, notes = recheck(tree.root, tree.verifier)
        self.add(*notes, contradictions=contradictions)

    def _judge(self, tree: Tree) -> None:
        result, settings = self.result, self.settings
        mutants = [m for m in (*result.mutants, *result.variants) if m.verdict is None]
        every_killer = {m.id for m in (mutants if settings.matrix else result.variants)}
        waiting = tree.cache.open(mutants, every_killer)
        seconds = tree.verifier.estimate(waiting)
        if settings.plan:
            tree.verdicts.update({mutant.id: Verdict("planned") for mutant in result.mutants})
            self.add(scope=replace(result.scope, plan=True), expected_seconds=seconds)
            return
        if seconds > _LONG_SECONDS and not settings.budget:
            self._say(
                f"{len(waiting)} mutants for {len(result.requirements)} rows, at a guess "
                f"{seconds / 60:.0f} min. Ctrl-C shows what is done. To shorten it: "
                "--reqmut-budget=SECONDS, --reqmut-only=ID or --reqmut-diff=REF."
            )
        tree.judge(mutants, every_killer)
        if waiting and tree.verdicts.keys().isdisjoint(mutant.id for mutant in waiting):
            least = (settings.budget or 0) + tree.verifier.estimate(waiting[:20])
            text = f"The budget left no time to run a mutant; at a guess that takes {least:.0f} s."
            self.add(Note("budget", text))

    def _follow_up(self, tree: Tree) -> None:
        settings, progress = self.settings, self.context.progress
        self.result = tree.explain(self.result)
        tree.ignore_budget()
        if settings.audit:
            from pytest_reqmut.verify.audit import audit

            verdicts = self.result
            self.add(Note("audit", "The audit was interrupted, and has no result."))
            self.result = audit(verdicts, settings.audit, tree.verifier)
            if self.result.audit and self.result.audit.disagreed:
                tree.forget()
        if settings.suggest:
            from pytest_reqmut.search.suggest import write_suggestions

            progress.stage("looking for tests that kill the survivors")
            found = write_suggestions(self.result, tree.footprints, tree.verifier, settings)
            self.add(suggestions=found)

    def _take_verdicts(self, tree: Tree) -> None:
        """Mutants that have none are counted as pending."""
        result = self.result

        def judged(mutants: Sequence[Mutant]) -> tuple[Mutant, ...]:
            pairs = ((m, m.verdict or tree.verdicts.get(m.id)) for m in mutants)
            return tuple(replace(mutant, verdict=verdict) for mutant, verdict in pairs if verdict)

        pending = [m for m in result.mutants if not (m.verdict or m.id in tree.verdicts)]
        rows = Counter(row for mutant in pending for row in mutant.requirements or (mutant.rollup,))
        self.add(
            mutants=judged(result.mutants),
            variants=judged(result.variants),
            pending=result.pending + len(pending),
            pending_by_row=dict(rows + Counter(result.pending_by_row)),
            scope=replace(result.scope, budget=self.settings.budget),
        )
        self._has_verdicts = True

    def close(self) -> None:
        self.context.progress.stage("ending")
        for tree in self._trees:
            tree.close()

    def conclude(self) -> Result:
        """The result, with all that was learned about the tests on the way."""
        if not (self._trees and (tree := self._trees[0]).is_observed):
            return self.result
        if not self._has_verdicts:  # after an interrupt
            self._take_verdicts(tree)
        self.add(*tree.verifier.notes(), tests=tree.suite.checked_tests())
        if changed := tree.inputs.changed(tree.usage):
            text = "These files were changed during the run, so its verdicts may mix two versions"
            self.add(Note("changed", text, tuple(changed), broken=True))
            tree.forget()
        elif self._results:
            self._results.save(self.result, tree.usage)
            tree.remember()
        return self.result
