"""Which old kills a change puts in doubt, and which tests the merge base must run to tell.

A kill is in doubt if the mutant's function changed, if a test that reached it changed or is gone,
or if such a test no longer runs its line. A test also reaches the constants and the cached results
that it uses.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from pytest_reqmut.changes.blocks import words_in
from pytest_reqmut.changes.impact import Impact
from pytest_reqmut.changes.influence import Lines
from pytest_reqmut.changes.reach import Reach
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core.git import FileChange
from pytest_reqmut.core.model import Footprints, Mutant, Result, Verdict
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.report.figures import CAUGHT

_DECLARED = re.compile(r"\s*(\w+)\s*[:=]")
_QUOTED = re.compile(r"""["'](\w+)["']""")


def unconcerned_tests(
    now: Result, reach: Reach, impact: Impact, changed: Callable[[str], FileChange | None]
) -> frozenset[str]:
    """Find the tests that do now just what they did, so the merge base need not run them.

    The first test to run a file stays in. It fills caches and singletons, and without it another
    test would seem to run lines at the merge base that it does not run now. All stay in if the
    change is to cached code, since coverage does not tell which tests use its results.
    """
    if impact.rewires or impact.code.touches_cached:
        return frozenset()
    concerned = impact.disturbed | reach.running_any(impact.code.influenced)
    for mutant in now.mutants:
        if _may_be_newly_hidden(mutant, changed(mutant.path)):
            if lies_in(mutant, impact.code.cached):
                return frozenset()
            concerned |= reach.tests_of(mutant)
            if reach.acts_at_import(mutant):
                concerned |= reach.running_file(mutant.path)
    if concerned:
        concerned |= reach.first_to_run_each_file()
    for row in now.requirements:  # a tag that a test records shows only when it runs
        concerned.update(link.test for link in row.links if link.form == "property")
    return frozenset(
        test.id
        for test in now.tests
        if test.state == "valid" and test.id not in concerned and not changed(test.path)
    )


def files_of(tests: Iterable[str], footprints: Footprints) -> set[str]:
    """Find the files of code that these tests run."""
    return {path for test in tests for path in footprints.by_test.get(test, ())}


def _may_be_newly_hidden(mutant: Mutant, change: FileChange | None) -> bool:
    return bool(change and mutant.verdict and mutant.verdict.status == "ignored")


@dataclass(frozen=True)
class Recheck:
    """An old mutant that may have been killed, and may survive now."""

    mutant: Mutant
    is_required: bool
    """If not, it is tried only while the work stays in proportion to the change."""
    tests: int
    """How many are tried on it: those that run it now, or its file if it acts at import."""
    other_tests: int
    """How many of those are undisturbed, and so may well kill it still."""
    acts_at_import: bool


class Doubts:
    """The coverage of both versions, and the tests that may have lost a kill."""

    def __init__(self, versions: Versions, impact: Impact, then: Footprints, now: Footprints):
        self._impact, self._footprints = impact, (then, now)
        self._then, self._now = Reach(then), Reach(now)
        self._versions = versions
        before, present = usable_tests(versions.before), usable_tests(versions.now)
        self._gone = {test for test, state in before.items() if present.get(test) != state}
        """Deleted, renamed, deselected, or now skipped or failing."""
        self.weakened = self._gone | (impact.disturbed & before.keys())
        self._all_tests = set(present)
        self._lines_of = cache(split_lines)
        self._words = self._words_of_weakened_tests()
        self._values = impact.code.values_behind(self._words)
        """The lines whose results weakened tests may have checked, even without running them."""

    def _words_of_weakened_tests(self) -> set[str]:
        """Collect the words in those tests' old files and conftests, and in the lines they ran."""
        before, then = self._versions.before, self._footprints[0]
        files = {PurePosixPath(test.path) for test in before.tests if test.id in self.weakened}
        files.update([folder / "conftest.py" for file in files for folder in file.parents])
        texts = [self._text_at_base(str(file)) for file in files]
        for path in files_of(self.weakened, then) & before.sources.keys():
            lines, by_line = self._lines_of(before.sources[path].text), self._then.by_line(path)
            ran = (n for n, tests in by_line.items() if not tests.isdisjoint(self.weakened))
            texts += (lines[n - 1] for n in ran if 0 < n <= len(lines))
        return words_in("\n".join(texts))

    def files(self, known: Mapping[str, Verdict]) -> set[str]:
        """Find the files in which a kill may be in doubt. `known` is as for `rechecks`."""
        then, now = self._footprints
        found = {*self._impact.code.influenced, *self._values}
        for test, footprint in then.by_test.items():
            present = now.by_test.get(test, {})
            for path in footprint.keys() - found:
                if test in self.weakened or _runs_less(footprint[path], present.get(path, ())):
                    found.add(path)
        for mutant in self._versions.before.mutants:
            if mutant.id in known and not self.weakened.isdisjoint(known[mutant.id].killed_by):
                found.add(mutant.path)
        return found & self._versions.now.sources.keys()

    def rechecks(self, versions: Versions, known: Mapping[str, Verdict]) -> list[Recheck]:
        """List the old mutants in doubt, those that are likeliest to have lost their kill first.

        `known` holds the merge base's stored verdicts.
        """
        found = []
        for mutant in sorted(versions.now.mutants, key=lambda mutant: -mutant.specificity):
            old = versions.counterparts.get(mutant.id)
            if not old or old.verdict or mutant.verdict:
                continue
            if recheck := self._recheck(mutant, old, known.get(old.id)):
                found.append(recheck)
        return list(_in_turns(found, versions))

    def _recheck(self, mutant: Mutant, old: Mutant, verdict: Verdict | None) -> Recheck | None:
        """Decide if an old mutant must be tried again, may be, or need not be.

        `verdict` is the merge base's, if that is stored. Without it, any test that reached the
        mutant may have been its killer.
        """
        if verdict and verdict.status not in CAUGHT:
            return None
        then, now = self._then.tests_of(old), self._now.tests_of(mutant)
        at_import = self._now.acts_at_import(mutant)
        departed = then - now
        doubtful = departed | (then & self.weakened)
        others = now - self._impact.disturbed

        if lies_in(mutant, self._impact.code.edited_functions):
            is_required = True
        elif verdict:
            killers = set(verdict.killed_by)
            is_required = bool(killers & (departed | self.weakened))
            if not (is_required or lies_in(mutant, self._impact.code.influenced)):
                return None
        elif doubtful:
            # Its tests changed themselves, and not only through a fixture, a helper or data.
            is_direct = bool(doubtful & (departed | self._gone | self._impact.edited))
            # An edit to the code can disturb all tests, and still leave most as they are written.
            has_intact_test = bool(others or now - self._impact.rewritten)
            is_required = is_direct and not has_intact_test and not at_import
        elif lies_in(mutant, self._impact.code.influenced) or self._may_be_used(mutant):
            is_required = False
        else:
            return None
        tried = now
        if at_import:
            tried = self._now.running_file(mutant.path)
            # A test that named the value may have been the only one to check it.
            if not self._names_of(mutant).isdisjoint(self._impact.words_of_old_tests):
                others = set()
            elif others or not doubtful:  # it is costly, so it waits for those that are as likely
                others = self._all_tests
        return Recheck(mutant, is_required, len(tried), len(others), at_import)

    def _may_be_used(self, mutant: Mutant) -> bool:
        """Whether a weakened test may use the value or the default that a mutant changes."""
        is_named = mutant.function.rpartition(".")[2] in self._words
        return lies_in(mutant, self._values) or (is_named and self._now.acts_at_import(mutant))

    def _names_of(self, mutant: Mutant) -> set[str]:
        """Give the names of a mutant's constant or definition, and the keys on its line."""
        lines = self._lines_of(self._versions.now.sources[mutant.path].text)
        names = {*mutant.function.split("."), *_QUOTED.findall(lines[mutant.line - 1])}
        if declared := _DECLARED.match(lines[min(mutant.reach) - 1]):
            names.add(declared[1])
        return names

    def _text_at_base(self, path: str) -> str:
        for change in self._versions.changes:
            if change.old_path == path:
                return change.old.decode(errors="replace")
        file = self._versions.root / path
        return file.read_text("utf-8", "replace") if file.is_file() else ""


def usable_tests(result: Result) -> dict[str, str]:
    """Give the state of each test that can kill. One that skips itself may do so before that."""
    return {test.id: test.state for test in result.tests if test.state in ("valid", "skipped")}


def _runs_less(then: Collection[Sequence[int]], now: Collection[Sequence[int]]) -> bool:
    if then == now:
        return False
    return not {line for arc in then for line in arc} <= {line for arc in now for line in arc}


def lies_in(mutant: Mutant, lines: Lines) -> bool:
    """Whether one of a mutant's edits starts on one of these lines."""
    return any(edit.start in lines.get(edit.path, ()) for edit in mutant.edits)


def _in_turns(rechecks: Iterable[Recheck], versions: Versions) -> Iterator[Recheck]:
    """Put first the lines that fewest other tests run, and let their statements take turns."""
    turns: Counter[object] = Counter()
    ranked = []
    for recheck in rechecks:
        statement = versions.statement_of(recheck.mutant)
        rank = recheck.other_tests, turns[statement], recheck.tests
        ranked.append((rank, recheck))
        turns[statement] += 1
    return (recheck for _, recheck in sorted(ranked, key=lambda each: each[0]))
