"""Proposed tests: each must pass on correct code and fail on a survivor, by behaviour alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_reqmut.agents.accept.new_file import checked_source, new_test_path
from pytest_reqmut.agents.accept.trial import (
    READS_SOURCE,
    SuiteTrial,
    Trial,
    check_passes,
    check_variants,
    contradiction,
    disguised,
)
from pytest_reqmut.agents.answers import ProposedFile, Rejected, Reply, each, typed
from pytest_reqmut.agents.files import confirm_patch, write_new
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.model import Edit, Mutant, Requirement
from pytest_reqmut.report.text import first_of

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Run

_MOST_SHOWN = 10
_MOST_DISGUISED = 3
"""Mutants that are tried in disguise, of which a file must kill one."""


@dataclass(frozen=True)
class PendingTestFile:
    """A test file that holds by itself, and has yet to run with the suite."""

    file: Edit
    requirement: str
    killed: Sequence[Mutant]
    left: Sequence[Mutant]
    untried: Sequence[Mutant] = ()


def accept_tests(space: TaskWorkspace, items: Sequence[object]) -> list[Reply]:
    judge_named_rows(space, items)
    checker = Checker(space)
    return checker.keep(each("tests", items, checker.check))


def judge_named_rows(space: TaskWorkspace, items: Sequence[object]) -> None:
    """Find the survivors of every row that these proposed files name."""
    rows = set()
    for item in items:
        with suppress(Rejected):
            rows.add(space.row(typed("tests", item).requirement).id)
    space.judge_rows(rows)


class Checker:
    """Checks the test files of one answer, first each by itself and then with the suite."""

    def __init__(self, space: TaskWorkspace) -> None:
        self.space = space
        self._suite = SuiteTrial(space)
        self._paths: set[str] = set()
        self._killed: set[Mutant] = set()

    def check(self, item: ProposedFile) -> PendingTestFile | Reply:
        space = self.space
        requirement = space.row(item.requirement)
        path = new_test_path(space.settings, item.path)
        file = Edit(path, 1, 0, checked_source(path, item.source, space.tag_for(requirement)))
        self.check_path(path)
        space.verifier.progress.stage(f"checking {path}")
        trial = Trial(space, [file])
        run = trial.on_original(file)
        if found := contradiction(space, requirement, file, run):
            return found
        check_passes(space, run)
        return self.approve(self._find_kills(trial, file, requirement))

    def check_path(self, path: str) -> None:
        if path in self._paths:
            raise Rejected(f"An earlier item of this answer has the path {path}.")

    def approve(self, candidate: PendingTestFile) -> PendingTestFile:
        """Check that a file accepts correct programs, and kills by behaviour."""
        check_variants(self.space, [candidate.file])
        self._check_behaviour(candidate.file, candidate.killed)
        self._paths.add(candidate.file.path)
        self._killed.update(candidate.killed)
        return candidate

    def _passes(self, file: Edit, edits: Sequence[Edit]) -> bool:
        run = self.space.verifier.run([file, *edits], paths=[file.path])
        return run.status not in ("failed", "timeout", "crashed")

    def _targets(self, requirement: Requirement) -> list[Mutant]:
        """List the mutants to kill: the survivors, or any for a requirement's first test."""
        wanted = {"survived", "uncovered"}
        if self.space.tag_for(requirement) and not self.space.valid(requirement.tests):
            wanted.add("killed")
        mutants = self.space.mutants_of(requirement.id)
        return [m for m in mutants if m.verdict and m.verdict.status in wanted]

    def _find_kills(self, trial: Trial, file: Edit, requirement: Requirement) -> PendingTestFile:
        """Try the file on each target that can be swapped in, and on others until it has a kill.

        One new kill is enough, so after it only patches that await a kill get a pytest run each.
        """
        targets = self._targets(requirement)
        quick = [mutant for mutant in targets if trial.can_swap(file, mutant)]
        runs = self.space.verifier.map(lambda mutant: trial.swapped(file, mutant), quick)
        statuses = dict(zip(quick, (run.status for run in runs), strict=True))
        killed = [mutant for mutant in quick if statuses[mutant] in ("failed", "timeout")]
        left = [mutant for mutant in quick if statuses[mutant] == "passed"]
        if not killed:  # a swap comes too late for what the file computes at import
            for batch in self.space.verifier.batches(left):
                if not self._passes(file, [edit for mutant in batch for edit in mutant.edits]):
                    left = [mutant for mutant in left if mutant not in batch]
        untried = []
        for mutant in [m for m in targets if m not in killed and m not in left]:
            if not mutant.unconfirmed and not self._killed.issuperset(killed):
                untried.append(mutant)
            elif self._passes(file, mutant.edits):
                left.append(mutant)
            else:
                killed.append(mutant)
        if not killed:
            raise Rejected(self._no_kill(requirement.id, targets))
        return PendingTestFile(file, requirement.id, killed, _survivors(left), _survivors(untried))

    def _no_kill(self, name: str, targets: Sequence[Mutant]) -> str:
        reason = f"It passes, but kills no survivor of {name}."
        if not self.space.mutants_of(name):
            return f"{reason} No code is known to serve it: answer its review task first."
        return reason if targets else f"{reason} It has none left."

    def _check_behaviour(self, file: Edit, killed: Sequence[Mutant]) -> None:
        """Reject a file unless it still passes, and kills, when the source is disguised."""
        if self._passes(file, disguised(self.space, killed)):
            for mutant in killed[:_MOST_DISGUISED]:
                if not self._passes(file, disguised(self.space, killed, [mutant])):
                    return
        elif self._suite.needs_source(killed):
            return
        raise Rejected(READS_SOURCE)

    def keep(self, outcomes: Sequence[PendingTestFile | Reply]) -> list[Reply]:
        """Run the files with the whole suite, at once or else in turn, and write those that fit."""
        files = [outcome.file for outcome in outcomes if isinstance(outcome, PendingTestFile)]
        together = self._suite.run(files) if files else None
        kept: list[Edit] = []
        killed: defaultdict[str, set[Mutant]] = defaultdict(set)

        def keep(candidate: PendingTestFile) -> Reply:
            if killed[candidate.requirement].issuperset(candidate.killed):
                return Reply("rejected", "It kills only what earlier items of this answer kill.")
            run = together
            if run is None or self._suite.broken(run):
                run = self._suite.run([*kept, candidate.file])
            try:
                self._suite.check(run)
                reply = self._accepted(candidate, run)
                write_new(self.space.root, candidate.file.path, candidate.file.text)
            except Rejected as rejection:
                return Reply("rejected", str(rejection))
            kept.append(candidate.file)
            killed[candidate.requirement].update(candidate.killed)
            for mutant in candidate.killed:
                confirm_patch(self.space.root, mutant)
            return reply

        return [keep(one) if isinstance(one, PendingTestFile) else one for one in outcomes]

    def _accepted(self, candidate: PendingTestFile, run: Run) -> Reply:
        path, killed, left = candidate.file.path, candidate.killed, candidate.left
        new = len(_survivors(killed))
        reason = f"It kills {new} of {new + len(left)} survivors of {candidate.requirement}."
        if new < len(killed):
            reason += f" It also kills {len(killed) - new} that only others' tests killed."
        if candidate.untried:
            reason += f" The next run tries {len(candidate.untried)} more, which are slow to try."
        details = [
            f"{label}: {mutant.id} at {mutant.path}:{mutant.line}"
            for label, mutants in (("still survives", left), ("not tried", candidate.untried))
            for mutant in mutants
            if mutant not in self._killed
        ]
        warning = self._suite.selection_warning(run, path)
        return Reply("accepted", reason, path, warning, first_of(details, _MOST_SHOWN))


def _survivors(mutants: Sequence[Mutant]) -> list[Mutant]:
    return [mutant for mutant in mutants if mutant.verdict and mutant.verdict.status != "killed"]
