"""Chooses the mutants that the change can affect, runs them on both sides, and compares."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from pytest_reqmut.changes.changed_files import open_repository, sources_among
from pytest_reqmut.compare.base import base_folder
from pytest_reqmut.compare.chance import chance_kills
from pytest_reqmut.compare.ignores import ignore_changes, newly_ignored
from pytest_reqmut.compare.impact import Impact, reached_by, usable_tests
from pytest_reqmut.compare.merge_base import MergeBase, judged
from pytest_reqmut.compare.requirements import new_requirements, requirement_changes
from pytest_reqmut.compare.review import for_the_reviewer
from pytest_reqmut.compare.survivors import verdict_changes
from pytest_reqmut.compare.suspects import idle_tests, source_readers
from pytest_reqmut.compare.unowned import newly_unowned, unowned_changes
from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.comparison import Change, Comparison
from pytest_reqmut.core.git import FileChange, Repository, real_path
from pytest_reqmut.core.model import Mutant, Note, Result, Verdict
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.own.mapfile import MAP_NAME
from pytest_reqmut.report.figures import MISSED
from pytest_reqmut.run.contradictions import stored_files
from pytest_reqmut.run.tree import Tree
from pytest_reqmut.select.shard import in_order
from pytest_reqmut.trace import parse_spec

_CACHE = re.compile(r"(^|/)(\.pytest_cache|d/reqmut)/")


def compare(head: Tree, open_tree: Callable[[Path], Tree], settings: Settings) -> Result:
    """The mutants that were run in the work tree, and `comparison`."""
    repository = open_repository(settings)
    assert repository
    changes = repository.changes()
    with ExitStack() as stack:

        @cache
        def open_base() -> MergeBase:
            return MergeBase(open_tree(stack.enter_context(base_folder(repository, changes))))

        return _compare(head, open_base, repository, changes)


def _compare(
    head: Tree,
    open_base: Callable[[], MergeBase],
    repository: Repository,
    changes: list[FileChange],
) -> Result:
    settings = head.settings
    if unaffected := _plan_if_unaffected(head, open_base, changes):
        return _conclude(*unaffected, repository, changes, settings)
    changed = sources_among(changes, settings)
    now = head.plan(changed)
    if any(note.broken for note in now.notes):
        return _not_compared(now, repository)
    impact = Impact(settings.root, changes, now, head.usage.read)
    if _is_unread(changes, impact, settings):
        also = _for_other_gates(head, now, settings)
        return _conclude(now, impact, repository, changes, settings, also, judged(head, also))
    base = open_base()
    before = base.plan([c.old_path for c in changes if c.blob and c.path in now.sources], now)
    if base.tree.pool.stop.is_set():
        text = "--reqmut-budget ended before the merge base was run."
        return _not_compared(now, repository, Note("budget", text, broken=True))
    # A file whose last test is gone is no longer loaded, and must not drop out of sight.
    left = [path for path in before.sources if path not in now.sources]
    left += [change.path for change in changes if change.old_path in left]
    if any((settings.root / path).exists() for path in left):
        now = head.plan([*changed, *left])
        impact = Impact(settings.root, changes, now, head.usage.read)
    comparer = _Comparer(Versions(settings.root, changes, before, now), impact, head, base)
    also = _for_other_gates(head, now, settings)
    mutants, findings = comparer.run(also, settings)
    base.remember()
    return _conclude(now, impact, repository, changes, settings, also, mutants, findings)


def _plan_if_unaffected(
    head: Tree, open_base: Callable[[], MergeBase], changes: Sequence[FileChange]
) -> tuple[Result, Impact] | None:
    """The merge base's stored plan, if nothing that its tests or this plugin read has changed.

    A file that comes or goes may matter without having been read, so it does not qualify.
    """
    settings = head.settings
    if settings.audit or settings.suggest or _has_rate_gates(settings) or stored_files(head.root):
        return None  # these need the work tree's workers
    ours = {real_path(head.root, path) for path in head.our_files}
    if any(not c.blob or c.path.endswith(".py") or c.path in ours for c in changes):
        return None
    snapshot, user = open_base().snapshot, head.user
    if not snapshot or snapshot.unloaded or user.failed or user.uncollected:
        return None
    if user.seconds.keys() != {test.id for test in snapshot.plan.tests}:
        return None
    impact = Impact(head.root, changes, snapshot.plan, snapshot.usage.read)
    return (snapshot.plan, impact) if _is_unread(changes, impact, settings) else None


def _conclude(
    now: Result,
    impact: Impact,
    repository: Repository,
    changes: Sequence[FileChange],
    settings: Settings,
    for_other_gates: Sequence[Mutant] = (),
    mutants: Sequence[Mutant] = (),
    found: Sequence[Change] = (),
) -> Result:
    findings = [*found, *impact.config.listed()]
    if cached := next((c.path for c in changes if _CACHE.search(c.path) and c.exists), ""):
        text = "the change commits pytest's cache, and with it verdicts that no run has given"
        findings.append(Change("worse", "cache", text, path=cached))
    done = in_order(mutant for mutant in mutants if mutant.verdict)
    rows = {change.requirement for change in findings}
    rows.update(name for mutant in mutants for name in (*mutant.requirements, mutant.rollup))
    is_whole = len(for_other_gates) == len(now.mutants) and _has_rate_gates(settings)
    return replace(
        now,
        requirements=tuple(row for row in now.requirements if is_whole or row.id in rows),
        mutants=done,
        variants=(),
        pairs=tuple(p for p in now.pairs if is_whole or {p.first, p.second} <= rows),
        pending=len(mutants) - len(done),
        scope=replace(now.scope, diff=None if is_whole else repository.ref, planned=len(mutants)),
        comparison=Comparison(repository.ref, repository.base, tuple(findings)),
    )


class _Comparer:
    """One comparison. The merge base goes first, since its verdicts are the likelier to be cached.

    A mutant that survived there cannot get worse, nor can one whose killer is undisturbed.
    """

    def __init__(self, versions: Versions, impact: Impact, head: Tree, base: MergeBase) -> None:
        self.versions, self.impact, self.head, self.base = versions, impact, head, base
        self.before: dict[str, Verdict] = {}
        """Verdicts at the merge base, by the IDs of the present mutants."""
        self.unanswered: set[str] = set()

    def run(self, also: Iterable[Mutant], settings: Settings) -> tuple[list[Mutant], list[Change]]:
        versions, impact = self.versions, self.impact
        known = usable_tests(versions.before)
        newly_valid = (t for t in usable_tests(versions.now) - known if t[1] == "valid")
        improved = impact.rewritten | {id for id, _ in newly_valid}
        hidden = newly_ignored(versions)
        findings = list(requirement_changes(versions, impact.rewritten))
        reworded = {change.requirement for change in findings if change.kind == "reworded"}
        chosen = (
            *also,
            *hidden,
            *self._at_risk({id for id, _ in known}),
            *filter(versions.is_touched, versions.now.mutants),
            *impact.in_edited_functions(versions.now.mutants),
            *reached_by(improved, self.head.footprints, versions.now.mutants, in_doubt=False),
            *(m for m in versions.now.mutants if not reworded.isdisjoint(m.requirements)),
        )
        mutants = judged(self.head, {mutant.id: mutant for mutant in chosen}.values())
        self._ask_base([*hidden, *(m for m in mutants if _may_differ(m, improved))])
        unowned = newly_unowned(versions)
        by_chance = chance_kills(mutants, self.before, impact.rewritten, self.head)
        findings += verdict_changes(versions, mutants, self.before, unowned, by_chance)
        findings += unowned_changes(versions, unowned, mutants)
        findings += ignore_changes(versions, hidden, self.before, settings.gates.max_new_ignores)
        findings += for_the_reviewer(versions, impact.suite, settings)
        findings += idle_tests(new_requirements(versions), versions, mutants, self.head)
        findings += source_readers(improved, versions, self.head)
        unanswered = [
            replace(m, verdict=None) for m in versions.now.mutants if m.id in self.unanswered
        ]
        return [m for m in mutants if m.id not in self.unanswered] + unanswered, findings

    def _at_risk(self, known: set[str]) -> Iterator[Mutant]:
        """Those that were killed by a test that may now behave otherwise."""
        versions, counterparts = self.versions, self.versions.counterparts
        if not known or not counterparts:
            return
        then = self.base.footprints
        safe = self.impact.undisturbed(versions.before, then, self.head.footprints)
        reached = {
            m.id for m in reached_by(known - safe, then, counterparts.values(), in_doubt=True)
        }
        present = (m for m in versions.now.mutants if m.id in counterparts and not m.verdict)
        mutants = [mutant for mutant in present if counterparts[mutant.id].id in reached]
        self._ask_base(mutants)
        for mutant in mutants:
            verdict = self.before.get(mutant.id)
            if verdict and verdict.status not in MISSED and safe.isdisjoint(verdict.killed_by):
                yield mutant

    def _ask_base(self, mutants: Iterable[Mutant]) -> None:
        counterparts = self.versions.counterparts
        asked = [m.id for m in mutants if m.id in counterparts and m.id not in self.before]
        for id, old in zip(
            asked, self.base.judged(map(counterparts.__getitem__, asked)), strict=True
        ):
            if old.verdict:
                self.before[id] = old.verdict
            else:
                self.unanswered.add(id)


def _not_compared(now: Result, repository: Repository, *notes: Note) -> Result:
    """A broken note fails every gate, and says why."""
    empty = replace(now, requirements=(), mutants=(), variants=(), pairs=())
    comparison = Comparison(repository.ref, repository.base)
    return replace(empty, notes=(*now.notes, *notes), comparison=comparison)


def _may_differ(mutant: Mutant, improved: set[str]) -> bool:
    """A survivor may be an old one, and what a new or rewritten test kills may have been one."""
    killers = mutant.verdict.killed_by if mutant.verdict else ()
    return status(mutant.verdict) in MISSED or not improved.isdisjoint(killers)


def _is_unread(changes: Iterable[FileChange], impact: Impact, settings: Settings) -> bool:
    return impact.is_none and not any(_is_read(change, impact, settings) for change in changes)


def _is_read(change: FileChange, impact: Impact, settings: Settings) -> bool:
    """Is it a file that pytest or this plugin reads, or may have read before?"""
    return (
        change.path.endswith((".py", ".patch", ".diff", MAP_NAME))
        or impact.config.differ
        or change.path in impact.specs
        or change.path != change.old_path
        or not change.exists
        or bool(parse_spec(settings.root / change.path, change.old, settings))
    )


def _has_rate_gates(settings: Settings) -> bool:
    gates = settings.gates
    rates = gates.fail_under, gates.fail_under_each, gates.baseline, gates.thresholds or None
    return any(rate is not None for rate in rates)


def _for_other_gates(head: Tree, now: Result, settings: Settings) -> Sequence[Mutant]:
    """A threshold is about all that the filters keep, not about what this gate happens to run."""
    return head.narrow(now).mutants if _has_rate_gates(settings) else ()
