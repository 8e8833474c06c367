"""Joining the results of shards into the result of one run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pytest

from pytest_reqmut.core.clauses import with_clause_statuses
from pytest_reqmut.core.comparison import Comparison
from pytest_reqmut.core.model import Audit, Mutant, Note, Result, Verdict
from pytest_reqmut.core.provenance import Provenance
from pytest_reqmut.select.shard import in_order

_OPTIONS = ("operators", "only", "limit", "matrix", "plan")


def merge_results(results: Sequence[tuple[str, Result]]) -> Result:
    """Join shards, each given with its file name. Refuse those that do not add up to one run."""
    if not results:
        raise pytest.UsageError("no reports to merge")
    if len(results) == 1 and results[0][1].scope.shard is None:
        return results[0][1]
    _check_one_run(results)
    merged = _join([result for _, result in results])
    distinct = {mutant.id for mutant in merged.mutants}
    if len(distinct) != len(merged.mutants) or merged.pending != sum(r.pending for _, r in results):
        raise pytest.UsageError(
            f"the shards do not hold each of the run's {merged.scope.planned} mutants once; "
            "run them again"
        )
    return merged


def merge_finished(shards: Sequence[Result]) -> Result:
    """Join what there is of a run that was interrupted before its other shards came back."""
    return replace(_join(shards) if shards else Result(), interrupted=True)


def _join(shards: Sequence[Result]) -> Result:
    shards = sorted(shards, key=lambda shard: shard.scope.shard or ())
    whole = shards[0]
    unsteady = _unsteady_tests(shards)
    mutants = in_order(_doubt(m, unsteady) for shard in shards for m in shard.mutants)
    notes = [note for shard in shards for note in shard.notes]
    if unsteady:
        text = "These tests were valid in some shards only, and count as flaky"
        notes.append(Note("flaky", text, tuple(sorted(unsteady))))
    variants = {variant.id: variant for shard in shards for variant in shard.variants}
    audits = [shard.audit for shard in shards if shard.audit]
    disagreed = tuple(name for audit in audits for name in audit.disagreed)
    costs = [shard.expected_seconds for shard in shards if shard.expected_seconds is not None]
    joined = replace(
        whole,
        mutants=mutants,
        variants=tuple(variants.values()),
        tests=tuple(replace(t, state="flaky") if t.id in unsteady else t for t in whole.tests),
        sources={path: text for shard in shards for path, text in shard.sources.items()},
        notes=_join_notes(notes),
        scope=replace(
            whole.scope, shard=None, budget=max(s.scope.budget or 0 for s in shards) or None
        ),
        pending=whole.scope.planned - len(mutants),
        pending_by_row=dict(sum((Counter(s.pending_by_row) for s in shards), Counter())),
        provisional=tuple(mutant for shard in shards for mutant in shard.provisional),
        expected_seconds=sum(costs) if costs else None,
        audit=Audit(sum(audit.checked for audit in audits), disagreed) if audits else None,
        comparison=_join_comparisons([shard.comparison for shard in shards]),
        contradictions=tuple(dict.fromkeys(c for shard in shards for c in shard.contradictions)),
        provenance=_join_provenance(shards),
        interrupted=any(shard.interrupted for shard in shards),
        suggestions=None,
        seconds=max(shard.seconds for shard in shards),
    )
    return with_clause_statuses(joined)  # a clause's mutants may lie in several shards


def _join_comparisons(comparisons: Sequence[Comparison | None]) -> Comparison | None:
    changes = [change for each in comparisons if each for change in each.changes]
    if comparisons[0] is None:
        return None
    to_review = [name for each in comparisons if each for name in each.to_review]
    return replace(
        comparisons[0],
        changes=tuple(dict.fromkeys(changes)),
        to_review=tuple(dict.fromkeys(to_review)),
    )


def _join_provenance(shards: Sequence[Result]) -> Provenance | None:
    """Take the earliest. It counts as clean only if each shard ran on that very commit."""
    records = [shard.provenance for shard in shards if shard.provenance]
    if not records:
        return None
    first = min(records, key=lambda record: record.time)
    same = all(record.clean and record.commit == first.commit for record in records)
    return replace(first, clean=first.clean and same)


def _check_one_run(results: Sequence[tuple[str, Result]]) -> None:
    first_name, first = results[0]
    names: dict[int, str] = {}
    count = first.scope.shard[1] if first.scope.shard else 0
    for name, result in results:
        if result.scope.shard is None:
            raise pytest.UsageError(f"{name} is not a shard: it was run without --reqmut-shard")
        number, of = result.scope.shard
        if of != count:
            raise pytest.UsageError(f"{name} is one of {of} shards, {first_name} one of {count}")
        if not result.scope.fingerprint:
            raise pytest.UsageError(f"{name} stopped before it had any mutants; run it again")
        if difference := _difference(first, result):
            raise pytest.UsageError(
                f"{first_name} and {name} are not shards of one run: {difference}"
            )
        if number in names:
            raise pytest.UsageError(
                f"shard {number}/{count} is repeated: {names[number]} and {name}"
            )
        names[number] = name
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if number not in names]:
        subject = "shard {} is" if len(missing) == 1 else "shards {} are"
        raise pytest.UsageError(f"{subject.format(', '.join(missing))} missing")


def _difference(one: Result, other: Result) -> str:
    for option in _OPTIONS:
        if getattr(one.scope, option) != getattr(other.scope, option):
            return f"--reqmut-{option} differs"
    if len({each.comparison and each.comparison.commit for each in (one, other)}) > 1:
        return "--reqmut-no-worse-than differs, or its merge base does"
    if one.scope.fingerprint == other.scope.fingerprint:
        return ""
    for path in sorted(one.sources.keys() & other.sources.keys()):
        if one.sources[path].text.splitlines() != other.sources[path].text.splitlines():
            return f"they come from different code ({path})"
    if tests := {test.id for test in one.tests} ^ {test.id for test in other.tests}:
        return f"they ran different tests ({min(tests)})"
    if one.scope.diff != other.scope.diff:
        return "--reqmut-diff differs"
    return "they come from different code, tests, specs or patches"


def _unsteady_tests(shards: Sequence[Result]) -> set[str]:
    """Find the tests that are valid in one shard and not in another."""
    valid: defaultdict[str, set[bool]] = defaultdict(set)
    for shard in shards:
        for test in shard.tests:
            valid[test.id].add(test.state == "valid")
    return {test for test, answers in valid.items() if len(answers) > 1}


def _doubt(mutant: Mutant, unsteady: Collection[str]) -> Mutant:
    """Void a kill that rests on unsteady tests alone, since only valid tests can kill."""
    killers = mutant.verdict.killed_by if mutant.verdict else ()
    if killers and all(test in unsteady for test in killers):
        reason = f"only {killers[0]} caught it, and that test is not valid in every shard"
        return replace(mutant, verdict=Verdict("error", reason=reason))
    return mutant


def _join_notes(notes: Iterable[Note]) -> tuple[Note, ...]:
    items: dict[Note, dict[str, None]] = {}
    for note in notes:
        items.setdefault(replace(note, items=()), {}).update(dict.fromkeys(note.items))
    return tuple(replace(note, items=tuple(found)) for note, found in items.items())
