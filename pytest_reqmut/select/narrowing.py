"""The filters that cut a plan down to what one run covers, in their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec

import pytest

from pytest_reqmut.changes.changed_files import open_repository
from pytest_reqmut.core.git import Repository
from pytest_reqmut.core.model import CheckedTest, Plan, Scope, Source, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.select.diff import keep_changed
from pytest_reqmut.select.limit import keep_limit
from pytest_reqmut.select.only import keep_only
from pytest_reqmut.select.shard import fingerprint, in_order, keep_shard


def check_early(settings: Settings) -> None:
    """Refuse a bad git ref, and options that do not go together."""
    if settings.diff:
        Repository(settings.root, settings.diff)
    if settings.gates.no_worse_than:
        if settings.shard or settings.cluster:
            other = "shard" if settings.shard else "cluster"
            raise pytest.UsageError(
                f"--reqmut-no-worse-than cannot be combined with --reqmut-{other}"
            )
        open_repository(settings)
    if settings.cluster and not find_spec("distributed"):
        raise pytest.UsageError("--reqmut-cluster needs Dask: install pytest-reqmut[cluster]")


def narrow(
    plan: Plan,
    trace: Trace,
    tests: Sequence[CheckedTest],
    sources: Mapping[str, Source],
    operator_names: Sequence[str],
    settings: Settings,
) -> tuple[Plan, Scope]:
    """Apply --reqmut-only, -diff, -limit and -shard, and describe what is left."""
    named: set[str] = set()
    if settings.only:
        plan, named = keep_only(plan, trace, settings.only)
    if settings.diff:
        changes = Repository(settings.root, settings.diff).changes()
        plan = keep_changed(plan, trace, tests, sources, changes, settings)
    if settings.limit:
        plan = keep_limit(plan, settings.limit, named)
    if settings.only or settings.diff:
        rows = {row.id for row in plan.requirements}
        plan = replace(plan, pairs=tuple(p for p in plan.pairs if {p.first, p.second} <= rows))
    scope = Scope(
        operators=tuple(operator_names),
        only=settings.only,
        limit=settings.limit,
        diff=settings.diff,
        shard=settings.shard,
        planned=len(plan.mutants),
        fingerprint=fingerprint(plan, tests, sources, settings.root),
        matrix=settings.matrix,
    )
    mutants = (
        keep_shard(plan.mutants, *settings.shard) if settings.shard else in_order(plan.mutants)
    )
    return replace(plan, mutants=mutants), scope
