"""Judges a plan's mutants within the budget, and puts their verdicts into the result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pytest_reqmut import select
from pytest_reqmut.core.model import Mutant, Result, Verdict
from pytest_reqmut.run.tree import Tree

_LONG_SECONDS = 60
_ESTIMATED = 1000
"""The most mutants whose cost is worked out one by one."""
_LEAST_SAMPLE = 8
"""So many mutants are run anyway if a budget that covers one pass has yielded no verdict."""


def estimate_plan(tree: Tree, result: Result) -> Result:
    """Mark the mutants as planned, and guess how long they would take."""
    mutants, every_killer = _to_judge(tree, result)
    seconds = _estimate(tree, tree.unjudged(mutants, every_killer))
    tree.verdicts.update({mutant.id: Verdict("planned") for mutant in result.mutants})
    return replace(result, scope=replace(result.scope, plan=True), expected_seconds=seconds)


def judge_plan(tree: Tree, result: Result, say: Callable[[str], None]) -> None:
    """Judge as many mutants as the budget allows. The verdicts gather in `tree`."""
    mutants, every_killer = _to_judge(tree, result)
    waiting, budget = tree.unjudged(mutants, every_killer), tree.context.budget
    if not budget and (seconds := _estimate(tree, waiting)) > _LONG_SECONDS:
        say(
            f"{len(waiting)} mutants for {len(result.requirements)} rows, at a guess "
            f"{seconds / 60:.0f} min. Ctrl-C shows what is done. To shorten it: "
            "--reqmut-budget=SECONDS, --reqmut-only=ID or --reqmut-diff=REF."
        )
    tree.judge(mutants, every_killer)
    unjudged = {mutant.id for mutant in waiting}
    if budget and budget.covers_one_pass and unjudged.isdisjoint(tree.verdicts):
        first = [m for m in _fair_start(mutants, unjudged) if m.id not in tree.verdicts]
        with tree.beyond_budget():
            tree.judge(first, every_killer)


def _fair_start(mutants: Sequence[Mutant], unjudged: set[str]) -> Iterator[Mutant]:
    """Yield the mutants in turns, until a few that have no stored verdict are among them."""
    left = _LEAST_SAMPLE
    for mutant in select.in_turns(mutants):
        if mutant.id in unjudged:
            if not left:
                return
            left -= 1
        yield mutant


def _estimate(tree: Tree, mutants: Sequence[Mutant]) -> float:
    """Guess the seconds that these mutants take, from an even sample if they are many."""
    sample = mutants[:: len(mutants) // _ESTIMATED + 1]
    return tree.verifier.estimate(sample) * len(mutants) / len(sample) if sample else 0.0


def _to_judge(tree: Tree, result: Result) -> tuple[list[Mutant], set[str]]:
    """List the mutants that need a run, and the IDs of those whose every killer is wanted."""
    mutants = [m for m in (*result.mutants, *result.variants) if m.verdict is None]
    return mutants, {m.id for m in (mutants if tree.settings.matrix else result.variants)}


def with_verdicts(tree: Tree, result: Result) -> Result:
    """Keep the mutants that have a final verdict. The others are pending, and may be provisional.

    A second call changes nothing.
    """
    pending = [m for m in result.mutants if not m.verdict and m.id not in tree.verdicts]
    rows = Counter(result.pending_by_row)
    for mutant in pending:
        rows.update(mutant.requirements or [mutant.rollup])
    budget = tree.context.budget
    return replace(
        result,
        mutants=_judged(result.mutants, tree.verdicts),
        variants=_judged(result.variants, tree.verdicts),
        provisional=(*result.provisional, *_judged(pending, tree.provisional)),
        pending=result.pending + len(pending),
        pending_by_row=dict(rows),
        scope=replace(result.scope, budget=budget.seconds if budget else None),
    )


def _judged(mutants: Iterable[Mutant], verdicts: Mapping[str, Verdict]) -> tuple[Mutant, ...]:
    found = []
    for mutant in mutants:
        if mutant.verdict:
            found.append(mutant)
        elif mutant.id in verdicts:
            found.append(replace(mutant, verdict=verdicts[mutant.id]))
    return tuple(found)
