"""The last steps of a run: the audit, known contradictions, and what is kept for the next run."""

from __future__ import annotations

from dataclasses import replace

from pytest_reqmut.cache.observations import OBSERVATION
from pytest_reqmut.cache.results import ResultCache
from pytest_reqmut.core.model import Note, Result
from pytest_reqmut.run.contradictions import recheck
from pytest_reqmut.run.tree import Tree

AUDIT_INTERRUPTED = Note("audit", "The audit was interrupted, and has no result.")


def result_cache(tree: Tree) -> ResultCache:
    """Open the store of the last whole result, for the question that this run asks."""
    invocation = tree.context.invocation
    may_be_narrowed = tree.shows_only_reached and invocation.may_select
    store, read = tree.context.store, tree.our_files
    return ResultCache(store, tree.inputs, tree.settings, read, tree.user, may_be_narrowed)


def with_audit(tree: Tree, result: Result, count: int) -> Result:
    """Check some verdicts under a new plain pytest. A disagreement empties the cache."""
    from pytest_reqmut.verify.audit import audit

    result = audit(result, count, tree.verifier)
    if result.audit and result.audit.disagreed:
        tree.forget()
    return result


def with_contradictions(tree: Tree, result: Result) -> Result:
    """Run the tests that are known to contradict a requirement, and list those that still do."""
    contradictions, notes = recheck(tree.root, tree.verifier, tree.trace.requirements)
    return replace(result, notes=(*result.notes, *notes), contradictions=contradictions)


def with_test_health(tree: Tree, result: Result) -> Result:
    """Add what was learned about the tests on the way, such as which are flaky."""
    notes = (*result.notes, *tree.verifier.notes())
    return replace(result, notes=notes, tests=tree.suite.checked_tests())


def keep_for_next_run(tree: Tree, result: Result) -> Result:
    """Store the result, unless files changed during the run. Then say so."""
    if changed := tree.inputs.changed(tree.usage):
        tree.forget()
        text = "These files were changed during the run, so its verdicts may mix two versions"
        note = Note("changed", text, tuple(changed), broken=True)
        return replace(result, notes=(*result.notes, note))
    if any(test.state == "flaky" for test in result.tests):
        tree.context.store.remove(OBSERVATION)
    if not (result.interrupted or tree.suite.servers):
        result_cache(tree).save(result, tree.usage)
        tree.remember()
    return replace(result, notes=(*result.notes, *tree.cache_notes()))
