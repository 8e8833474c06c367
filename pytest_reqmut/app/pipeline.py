"""The stages of a run, in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_reqmut import select
from pytest_reqmut.core.clauses import with_clause_statuses
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Note, Result, Suggestions
from pytest_reqmut.run import ending, judging
from pytest_reqmut.run.budget import start_budget
from pytest_reqmut.run.context import Context
from pytest_reqmut.run.tree import Tree


class Pipeline:
    """One run. `result` grows stage by stage, so that an interrupt leaves something to report."""

    def __init__(self, context: Context, user: UserRun, say: Callable[[str], None]) -> None:
        self.context, self.settings, self.user = context, context.invocation.settings, user
        self.result = Result()
        self._say = say
        self._trees: list[Tree] = []

    def run(self, likely_sources: Sequence[str]) -> None:
        settings = self.settings
        self.context.budget = start_budget(settings, self.user)
        tree = self._open()
        if stored := ending.result_cache(tree).load():
            self.result = stored
            return
        if settings.gates.no_worse_than and not settings.plan:
            from pytest_reqmut.compare import compare

            self.result = compare(tree, self._open, likely_sources)
        else:
            tree.while_observing = tree.look_ahead(likely_sources)
            self._plan_and_judge(tree)
        if tree.is_observed:
            self._follow_up(tree)

    def _plan_and_judge(self, tree: Tree) -> None:
        self.result = tree.plan(select.changed_sources(self.settings))
        if tree.is_usable:
            self.result = tree.narrow(self.result)
            if self.settings.plan:
                self.result = judging.estimate_plan(tree, self.result)
            else:
                judging.judge_plan(tree, self.result, self._say)

    def _follow_up(self, tree: Tree) -> None:
        settings = self.settings
        self.result = judging.with_verdicts(tree, self.result)
        if not settings.plan:
            self.result = tree.explain(self.result)
        with tree.beyond_budget():
            if settings.audit and not settings.plan:
                unaudited = self.result
                self.add(ending.AUDIT_INTERRUPTED)
                self.result = ending.with_audit(tree, unaudited, settings.audit)
            if settings.suggest and not settings.plan:
                self.add(suggestions=self._suggest(tree))
            self.result = ending.with_contradictions(tree, self.result)

    def _suggest(self, tree: Tree) -> Suggestions:
        from pytest_reqmut.search.suggest import write_suggestions

        self.context.progress.stage("looking for tests that kill the survivors")
        return write_suggestions(self.result, tree.footprints, tree.verifier, self.settings)

    def conclude(self) -> Result:
        """Finish the result, however far the run came. Call it after `close`."""
        result = self.result
        if self._trees and (tree := self._trees[0]).is_observed:
            result = ending.with_test_health(tree, judging.with_verdicts(tree, result))
            result = ending.keep_for_next_run(tree, result)
        return with_clause_statuses(result)

    def add(self, *notes: Note, **fields: Any) -> None:
        self.result = replace(self.result, notes=(*self.result.notes, *notes), **fields)

    def _open(self, root: Path | None = None) -> Tree:
        self._trees.append(Tree(self.context, UserRun() if root else self.user, root))
        return self._trees[-1]

    def close(self) -> None:
        self.context.progress.stage("ending")
        for tree in self._trees:
            tree.close()
