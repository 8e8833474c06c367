"""The gate's steps: plan both versions, run the mutants that the change concerns, and compare."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pytest_reqmut.cache.analyses import kind_for_unchanged
from pytest_reqmut.changes.blocks import read_ahead
from pytest_reqmut.changes.changed_files import open_repository, sources_among
from pytest_reqmut.changes.impact import Impact
from pytest_reqmut.changes.reach import Reach
from pytest_reqmut.compare.base import base_folder
from pytest_reqmut.compare.chance import chance_kills
from pytest_reqmut.compare.doubts import Doubts, files_of, unconcerned_tests, usable_tests
from pytest_reqmut.compare.ignores import ignore_changes, newly_ignored
from pytest_reqmut.compare.merge_base import MergeBase
from pytest_reqmut.compare.requirements import (
    new_requirements,
    requirement_changes,
    review_gaps,
    unreviewed,
)
from pytest_reqmut.compare.review import for_the_reviewer
from pytest_reqmut.compare.sample import file_to_sample, sample_of
from pytest_reqmut.compare.survivors import verdict_changes
from pytest_reqmut.compare.suspects import idle_tests, source_readers
from pytest_reqmut.compare.unowned import newly_unowned, unowned_changes
from pytest_reqmut.compare.unread import is_unread, stored_plan_if_unread
from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.compare.waves import Waves
from pytest_reqmut.compare.written import new_patches, patch_changes, stale_patches
from pytest_reqmut.core.clauses import with_clause_statuses
from pytest_reqmut.core.comparison import STOP_IF_RED, Change, Comparison
from pytest_reqmut.core.git import FileChange, Repository, real_path
from pytest_reqmut.core.model import Mutant, Note, Result
from pytest_reqmut.core.settings import NO_BUDGET
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.own.mapfile import MAP_NAME
from pytest_reqmut.own.mapped import STALE_MAP
from pytest_reqmut.report.text import plural
from pytest_reqmut.run.contradictions import recheck, stored_files
from pytest_reqmut.run.tree import Tree
from pytest_reqmut.select.shard import in_order

_CACHE = re.compile(r"(^|/)(\.pytest_cache|d/reqmut)/")


def compare(head: Tree, open_tree: Callable[[Path], Tree], loaded: Sequence[str]) -> Result:
    """Compare the work tree with the merge base. The result holds the mutants that were run.

    `loaded` holds the files of code that the tests import.
    """
    repository = open_repository(head.settings)
    assert repository
    with ExitStack() as stack:
        gate = _Gate(head, open_tree, repository, stack)
        head.while_observing = list(gate.early_work(loaded))
        return gate.run()


@dataclass
class _Found:
    """What a comparison has found."""

    mutants: list[Mutant] = field(default_factory=list)
    """Those that the budget cut off have no verdict."""
    changes: list[Change] = field(default_factory=list)
    not_rechecked: str = ""
    to_review: tuple[str, ...] = ()


class _Gate:
    """One comparison."""

    def __init__(
        self,
        head: Tree,
        open_tree: Callable[[Path], Tree],
        repository: Repository,
        stack: ExitStack,
    ) -> None:
        self._head, self._settings, self._repository = head, head.settings, repository
        self._open_tree, self._stack = open_tree, stack
        self._changes = repository.changes()
        self._by_path = {change.path: change for change in self._changes}
        self._base: MergeBase | None = None
        self._extra_sources = sources_among(self._changes, self._settings)
        self._sample: list[Mutant] = []
        self._kept: list[str] = []
        """Files to mutate because the merge base did, whatever they look like now."""
        self._files = set(self._by_path)
        """The files whose mutants are needed, by their real paths."""

    def run(self) -> Result:
        """Plan both versions and search them, unless an earlier step already gives the answer."""
        head, settings, changes = self._head, self._settings, self._changes
        if unread := stored_plan_if_unread(head, self._open_base, changes):
            return self._conclude(*unread, _Found())
        if red := self._red_tests():
            text = "Nothing was compared, because these tests fail"
            return self._not_compared(Result(), Note("red", text, tuple(red), broken=True))
        now = self._plan_head()
        if any(note.broken for note in now.notes):
            return self._not_compared(now)
        impact = self._impact(now)
        if impact.is_none and self._has_unseen_effects(impact):
            now = self._plan_sample(now)
        elif is_unread(changes, impact, settings):
            return self._conclude(now, impact, _Found(self._judge_for_other_gates(now)))

        before = self._plan_base(now, impact)
        base = self._open_base()
        if base.tree.pool.stop.is_set():
            text = "--reqmut-budget ended before the merge base was run."
            return self._not_compared(now, Note("budget", text, broken=True))
        if dropped := self._dropped_sources(before, now):
            self._kept += dropped
            now = self._plan_head()
            impact = self._impact(now)
        versions = Versions(settings.root, changes, before, now)
        doubts = Doubts(versions, impact, base.footprints, head.footprints)
        if more := doubts.files(base.known) - self._files:
            self._files |= more
            now = self._plan_head()
            versions = Versions(settings.root, changes, before, now, versions.statements)

        found = self._search(versions, impact, doubts)
        base.remember()
        return self._conclude(now, impact, found)

    def early_work(self, loaded: Sequence[str]) -> Iterator[Callable[[], object]]:
        """Yield the work that is likely to be needed whatever the tests do, the surest first."""
        head, sources = self._head, self._extra_sources
        unchanged = [path for path in loaded if path not in self._by_path]
        yield from head.look_ahead(sources)
        yield from head.look_ahead(unchanged, kind_for_unchanged(self._settings.gates))
        if old := [c.old_path for c in self._changes if c.blob and c.path in sources]:
            base = self._open_base()
            yield from base.tree.look_ahead(old)
            if not base.snapshot:
                yield base.tree.pool.start
        if sources and head.pool.size > 1:  # the first kill is controlled on two workers
            yield partial(head.pool.start, 1)
        test_code = TestCode((), self._settings.python_files)
        tests = (path for path in head.project.files if path.endswith(".py") and path in test_code)
        yield from (partial(read_ahead, head.root, path) for path in (*loaded, *tests))

    def _plan_head(self) -> Result:
        """Plan the work tree's mutants: those of `_files`, or all if a threshold needs them."""
        head, extra, kept = self._head, [*self._extra_sources, *self._kept], self._kept
        if self._settings.gates.has_rates:
            return head.plan(extra, keep=kept)
        plan = head.plan(extra, only=self._files, keep=kept)
        # A stale entry moves mutants to other rows, which a comparison does not go by.
        notes = (replace(n, broken=False) if n.kind == STALE_MAP else n for n in plan.notes)
        return replace(plan, notes=tuple(notes))

    def _has_unseen_effects(self, impact: Impact) -> bool:
        """Whether a spec changed, or a file outside a sparse checkout: see `sample`."""
        return bool(self._repository.not_checked_out or impact.specs & self._by_path.keys())

    def _plan_sample(self, now: Result) -> Result:
        """Choose a few old mutants to try, and give a plan that has them."""
        reach = Reach(self._head.footprints)
        if path := file_to_sample(now, reach, lambda path: bool(self._change_of(path))):
            self._files.add(path)
            now = self._plan_head()
            self._sample = sample_of([m for m in now.mutants if m.path == path], reach)
        return now

    def _change_of(self, path: str) -> FileChange | None:
        return self._by_path.get(real_path(self._settings.root, path))

    def _red_tests(self) -> list[str]:
        """List the failing tests if `reqmut check` asks, by the user's own run if there was one."""
        head = self._head
        if STOP_IF_RED not in head.context.invocation.launch.env:
            return []
        if head.user.seconds or not head.is_usable:
            return sorted(head.user.failed)
        tests = head.suite.checked_tests()
        failing = [test.id for test in tests if test.state in ("failing", "flaky")]
        return [*failing, *head.suite.bad_collectors]

    def _impact(self, now: Result) -> Impact:
        head = self._head
        read, seen_using = head.usage.read, head.suite.seen_using
        return Impact(head.root, self._changes, now, read, [MAP_NAME], seen_using)

    def _open_base(self) -> MergeBase:
        if self._base is None:
            folder = self._stack.enter_context(base_folder(self._repository, self._changes))
            self._base = MergeBase(self._open_tree(folder))
        return self._base

    def _plan_base(self, now: Result, impact: Impact) -> Result:
        """Plan the merge base, with only the tests that the change concerns if those can run."""
        old = [change for change in self._changes if change.blob and change.path.endswith(".py")]
        files = [c.old_path for c in old if not impact.tests.is_test_code(c.old_path)]
        extra = [change.old_path for change in old if change.path in now.sources]
        reach = Reach(self._head.footprints)
        leave_out = unconcerned_tests(now, reach, impact, self._change_of)
        leave_out = leave_out.difference(*map(reach.tests_of, self._sample))
        base, head = self._open_base(), self._head
        in_doubt = files_of(impact.disturbed, head.footprints).union(impact.code.influenced)
        base.tree.while_observing = [lambda: head.cache, *head.look_ahead(sorted(in_doubt))]
        before = base.plan(files, extra, now, leave_out)
        if base.misses_left_out_tests(before, now):
            base.tree.close()
            self._base = base = MergeBase(self._open_tree(base.tree.root))
            before = base.plan(files, extra, now, frozenset())
        return before

    def _dropped_sources(self, before: Result, now: Result) -> list[str]:
        """Find the files that were mutated and are not now, say because their last test is gone."""
        moved = {change.old_path: change.path for change in self._changes if change.blob}
        found = []
        for old in before.sources:
            path = moved.get(old, old)
            joined_the_tests = path != old and path in TestCode(())  # the reviewer is told
            exists = (self._settings.root / path).exists()
            if exists and path not in now.sources and not joined_the_tests:
                found.append(path)
        return found

    def _judge_for_other_gates(self, now: Result) -> list[Mutant]:
        """Judge all mutants that the filters keep, if a threshold or baseline is given too."""
        if not self._settings.gates.has_rates:
            return []
        return self._judge(self._head.narrow(now).mutants)

    def _judge(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        head = self._head
        if unjudged := [m for m in mutants if not (m.verdict or m.id in head.verdicts)]:
            head.judge(unjudged)
        return [replace(m, verdict=m.verdict or head.verdicts.get(m.id)) for m in mutants]

    def _search(self, versions: Versions, impact: Impact, doubts: Doubts) -> _Found:
        """Run the mutants that the change concerns, and collect all findings."""
        head, base, now = self._head, self._open_base(), versions.now
        head.verifier.prefer_as_nearest(impact.rewritten)
        for_other_gates = self._judge_for_other_gates(now)
        new = [m for m in now.mutants if versions.in_new_code(m) and not m.verdict]
        new.sort(key=lambda mutant: -mutant.specificity)
        hidden = newly_ignored(versions)
        stale = stale_patches(versions)

        waves = Waves(versions, head, base, impact.code.cached)
        is_limited = self._settings.budget != NO_BUDGET
        rechecks = doubts.rechecks(versions, base.known)
        unowned = newly_unowned(versions)
        waves.run([*new, *self._sample], rechecks, is_limited, unowned)
        # A stale patch can hide a lost kill only if some test has changed.
        waves.ask_base([*hidden, *stale] if doubts.weakened else hidden)
        shown = [*for_other_gates, *hidden, *self._judge(new_patches(versions))]
        shown += _newly_faulty(versions, stale)
        shown += self._judge([mutant for mutant in now.mutants if mutant.id in head.verdicts])
        by_id = {mutant.id: mutant for mutant in shown}
        by_id.update((id, replace(mutant, verdict=None)) for id, mutant in waves.cut_off.items())
        mutants = list(by_id.values())

        changes = list(self._findings(versions, impact, waves, mutants, hidden, unowned))
        changes += patch_changes(versions, mutants, waves.before, doubts.weakened, self._settings)
        gaps = review_gaps(versions, now)
        if gaps and stored_files(head.root):
            gaps = review_gaps(versions, self._with_contradictions(now))
        if self._settings.gates.strict_review:
            changes += unreviewed(gaps, now)
        return _Found(mutants, changes, _not_rechecked(waves, changes), tuple(gaps))

    def _findings(
        self,
        versions: Versions,
        impact: Impact,
        waves: Waves,
        mutants: Sequence[Mutant],
        hidden: Sequence[Mutant],
        unowned: set[str],
    ) -> Iterator[Change]:
        head, gates = self._head, self._settings.gates
        known = self._open_base().known
        stored = {id: known[old.id] for id, old in versions.counterparts.items() if old.id in known}
        before = stored | waves.before
        by_chance = chance_kills(mutants, before, impact.rewritten, head)
        was_valid = {t for t, state in usable_tests(versions.before).items() if state == "valid"}
        newly_valid = {t.id for t in versions.now.tests if t.state == "valid"} - was_valid

        yield from requirement_changes(versions, impact.rewritten)
        yield from verdict_changes(versions, mutants, before, unowned, by_chance)
        yield from unowned_changes(versions, unowned, mutants)
        yield from ignore_changes(versions, hidden, before, gates.max_new_ignores)
        yield from for_the_reviewer(versions, impact.tests, self._repository, self._settings)
        yield from idle_tests(new_requirements(versions), versions, mutants, head)
        yield from source_readers(impact.rewritten | newly_valid, versions, head)

    def _with_contradictions(self, now: Result) -> Result:
        """Run the stored contradictions. A clause that has one is checked, even with no mutant."""
        contradictions, _ = recheck(self._head.root, self._head.verifier, now.requirements)
        return with_clause_statuses(replace(now, contradictions=contradictions))

    def _conclude(self, now: Result, impact: Impact, found: _Found) -> Result:
        """Make the result, with only the mutants that were run and the rows that they concern."""
        repository, mutants = self._repository, found.mutants
        findings = [*found.changes, *impact.config.listed()]
        committed = [c.path for c in self._changes if _CACHE.search(c.path) and c.exists]
        if committed:
            text = "the change commits pytest's cache, and with it verdicts that no run has given"
            findings.append(Change("worse", "cache", text, path=committed[0]))
        done = in_order(mutant for mutant in mutants if mutant.verdict)
        is_whole = self._settings.gates.has_rates and len(mutants) == len(now.mutants)
        rows = {change.requirement for change in findings}
        rows.update(name for mutant in mutants for name in (*mutant.requirements, mutant.rollup))
        not_rechecked = "" if is_whole else found.not_rechecked
        return replace(
            now,
            requirements=tuple(row for row in now.requirements if is_whole or row.id in rows),
            mutants=done,
            variants=(),
            pairs=tuple(p for p in now.pairs if is_whole or {p.first, p.second} <= rows),
            pending=len(mutants) - len(done),
            scope=replace(
                now.scope, diff=None if is_whole else repository.ref, planned=len(mutants)
            ),
            comparison=Comparison(
                repository.ref, repository.base, tuple(findings), not_rechecked, found.to_review
            ),
        )

    def _not_compared(self, now: Result, *notes: Note) -> Result:
        """Give a result with no mutants, on which a broken note fails every gate and says why."""
        notes = (*now.notes, *notes)
        empty = replace(now, requirements=(), mutants=(), variants=(), pairs=(), notes=notes)
        return replace(empty, comparison=Comparison(self._repository.ref, self._repository.base))


def _newly_faulty(versions: Versions, stale: Collection[Mutant]) -> Iterator[Mutant]:
    """Find the mutants that cannot run and could before, such as a malformed new patch."""
    for mutant in versions.now.mutants:
        old = versions.counterparts.get(mutant.id)
        was_faulty = old is not None and status(old.verdict) == "error"
        if status(mutant.verdict) == "error" and not was_faulty and mutant not in stale:
            yield mutant


def _not_rechecked(waves: Waves, changes: Sequence[Change]) -> str:
    """Say which mutants were not run, and whether some of them may be the next findings."""
    warning = ""
    parts = ["old kills whose function and tests did not change"]
    if waves.over_limit:
        parts.append(f"{plural(waves.over_limit, 'old mutant')} in doubt, past the limit on work")
    waiting = plural(waves.after_first, "more mutant")
    if waves.after_first and any(change.effect == "worse" and change.mutants for change in changes):
        warning = (
            "Expect more findings in these statements: each stopped at its first, "
            f"with {waiting} to run once that is mended. "
        )
    elif waves.after_first:
        parts.append(f"{waiting} of statements that are listed for the reviewer")
    return f"{warning}Not rechecked: {'; '.join(parts)}. A whole run covers them."
