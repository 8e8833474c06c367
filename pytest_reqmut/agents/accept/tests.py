"""Proposed tests: each must pass on correct code and fail on a survivor, by behaviour alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname
from typing import TYPE_CHECKING, Any

import msgspec

from pytest_reqmut.agents.accept.new_file import checked_source, new_test_path
from pytest_reqmut.agents.accept.workspace import Workspace, each
from pytest_reqmut.agents.answers import ProposedFile, Rejected, Reply, listed, typed
from pytest_reqmut.agents.files import write_new
from pytest_reqmut.core.model import Edit, Mutant, Requirement
from pytest_reqmut.core.sources import apply_edits, split_lines
from pytest_reqmut.mutate.patches import KEPT, UNCONFIRMED
from pytest_reqmut.run import contradictions

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Run

_MOST_SHOWN = 10


@dataclass(frozen=True)
class _Candidate:
    """A test file that holds by itself, and has yet to run with the suite."""

    file: Edit
    requirement: str
    killed: Sequence[Mutant]
    left: Sequence[Mutant]
    untried: Sequence[Mutant]


def accept_tests(space: Workspace, items: Sequence[object]) -> list[Reply]:
    names = set()
    for item in items:
        with suppress(Rejected):
            names.add(space.requirement(typed("tests", item).requirement).id)
    # Together, since each pass over survivors runs the whole suite.
    space.judge_all(m for m in space.result.mutants if names.intersection(m.requirements))
    checker = _Checker(space)
    return checker.keep(each("tests", items, checker.check))


def accept_inputs(space: Workspace, items: Sequence[object]) -> list[Reply]:
    """The input search turns generators into tests, and has verified those."""
    from pytest_reqmut.search.suggest import try_inputs

    def accept(item: ProposedFile) -> Reply:
        name = space.requirement(item.requirement).id
        path = new_test_path(space.settings, item.path)
        checked_source(path, item.source, "")
        space.judged(name)
        found = try_inputs(
            item.source, name, path, space.result, space.footprints, space.verifier, space.settings
        )
        if found.problem:
            raise Rejected(found.problem)
        write_new(space.root, path, found.text)
        _confirm(space, [m for m in space.result.mutants if m.id in found.killed])
        total = len(found.killed) + len(found.left)
        reason = f"Its tests kill {len(found.killed)} of {total} survivors of {name}."
        return Reply("accepted", reason, path, "They record what the code does today.")

    return each("inputs", items, accept)


class _Checker:
    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.paths: set[str] = set()
        self.killed: set[Mutant] = set()

    def check(self, item: ProposedFile) -> _Candidate | Reply:
        space = self.space
        requirement = space.requirement(item.requirement)
        path = new_test_path(space.settings, item.path)
        if path in self.paths:
            raise Rejected(f"An earlier item of this answer has the path {path}.")
        tag = "" if space.result.stand_ins else requirement.id
        file = Edit(path, 1, 0, checked_source(path, item.source, tag))

        space.verifier.progress.stage(f"checking {path}")
        second = self._run(file, keep_going=True, hash_seed=1)
        first = self._in_fork(file, keep_going=True)
        if not (can_fork := _agree(first, second)):
            first = self._run(file, keep_going=True)
        if not _agree(first, second):
            raise Rejected(f"It is flaky: {_failures(second if second.failures else first)}")
        if found := contradictions.keep(space.root, requirement.id, file, first):
            reason = (
                "It fails on the unchanged code, so the code or the test is wrong: tell a person. "
                "Do not change the expected value to fit. Send the file's other tests again."
            )
            return Reply("contradiction", reason, found[0].path, details=msgspec.to_builtins(found))
        if first.failures or first.status in ("timeout", "crashed"):
            reason = "It fails on the unchanged code, but by no assertion of its own: "
            reason += _failures(first)
            if any(failure.raised_in in space.result.sources for failure in first.failures):
                reason += "\nIf the requirement forbids that, catch it and call `pytest.fail`."
            raise Rejected(reason)
        if not first.passed:
            raise Rejected("It has no test that runs and passes.")
        killed, left, untried = self._kills(file, requirement, can_fork)
        for variant in space.result.variants:
            if variant.edits and (run := self._run(file, variant.edits)).status != "passed":
                raise Rejected(f"It rejects the correct variant {variant.name}: {_failures(run)}")
        self._check_behaviour(file, killed)
        self.paths.add(path)
        self.killed.update(killed)
        return _Candidate(file, requirement.id, killed, left, untried)

    def _in_fork(self, file: Edit, edits: Sequence[Edit] = (), **options: Any) -> Run:
        return self.space.verifier.run(edits, paths=[file.path], collected=[file], **options)

    def _run(self, file: Edit, edits: Sequence[Edit] = (), **options: Any) -> Run:
        return self.space.verifier.run([file, *edits], paths=[file.path], **options)

    def _kills(
        self, file: Edit, requirement: Requirement, can_fork: bool
    ) -> tuple[list[Mutant], list[Mutant], list[Mutant]]:
        """The survivors that it kills, those that it does not, and those that were not tried.

        One new kill is enough, so after it only patches that await a kill get a pytest run each.
        """
        name, space = requirement.id, self.space
        wanted = {"survived", "uncovered"}
        if not space.valid(requirement.tests):  # a first test adds something with any kill
            wanted.add("killed")
        mutants = space.judged(name)
        targets = [m for m in mutants if m.verdict and m.verdict.status in wanted]
        quick = (mutant for mutant in targets if can_fork and space.verifier.can_swap(mutant))
        status = {mutant: self._in_fork(file, mutant.edits).status for mutant in quick}
        killed = [mutant for mutant in status if status[mutant] in ("failed", "timeout")]
        left = [mutant for mutant in status if status[mutant] == "passed"]
        if left and not killed:  # a swap comes too late for what the file computes at import
            for batch in space.verifier.batches(left):
                if self._run(file, [e for m in batch for e in m.edits]).status != "passed":
                    left = [mutant for mutant in left if mutant not in batch]
        for mutant in [m for m in targets if m not in killed and m not in left]:
            if mutant.unconfirmed or self.killed.issuperset(killed):
                passes = self._run(file, mutant.edits).status == "passed"
                (left if passes else killed).append(mutant)
        if not killed:
            why = "" if targets else " It has none left."
            if not mutants:
                why = " No code is known to serve it: answer its owners or mutants task first."
            raise Rejected(f"It passes, but kills no survivor of {name}.{why}")
        alive = [m for m in targets if m not in killed and not _was_killed(m)]
        return killed, [m for m in alive if m in left], [m for m in alive if m not in left]

    def _check_behaviour(self, file: Edit, killed: Sequence[Mutant]) -> None:
        """It must pass whatever the source reads like, and still kill when it cannot be read."""
        paths = {edit.path for mutant in killed for edit in mutant.edits}
        decoys = "".join(edit.text for mutant in killed for edit in mutant.edits)
        control = self._run(file, self._disguised(paths, (), decoys))
        if control.status == "passed":
            for mutant in killed[:3]:
                if self._run(file, self._disguised(paths, mutant.edits)).status != "passed":
                    return
        else:
            suite = self.space.verifier.run(self._disguised(paths, ()))
            if suite.status == "failed" and self._broken(suite):  # a timeout shows nothing
                return  # the project itself needs its source, as some decorators do
        raise Rejected("It depends on the text of the source. Test what the code does.")

    def _disguised(self, paths: set[str], edits: Sequence[Edit], decoys: str = "") -> list[Edit]:
        """These files, so that they behave as with `edits`, and hold only `decoys` to be read."""
        comments = "".join(f"# {line.rstrip()}\n" for line in split_lines(decoys) if line.isascii())
        disguises = []
        for path in sorted(paths):
            text = self.space.result.sources[path].text
            code = apply_edits(text, [edit for edit in edits if edit.path == path]).encode().hex()
            line = f"exec(compile(bytes.fromhex('{code}').decode(), __file__, 'exec'))\n"
            disguises.append(Edit(path, 1, len(split_lines(text)), f"{line}\n{comments}"))
        return disguises

    def keep(self, outcomes: Sequence[_Candidate | Reply]) -> list[Reply]:
        """The third pass is with the whole suite: all files at once, or if that fails, in turn."""
        files = [each.file for each in outcomes if isinstance(each, _Candidate)]
        self.space.verifier.progress.stage("running the suite with the new tests")
        together = self.space.verifier.run(files, keep_going=True) if files else None
        kept: list[Edit] = []
        killed: defaultdict[str, set[Mutant]] = defaultdict(set)

        def keep(candidate: _Candidate) -> Reply:
            if killed[candidate.requirement].issuperset(candidate.killed):
                return Reply("rejected", "It kills only what earlier items of this answer kill.")
            run = together
            if run is None or self._broken(run):
                run = self.space.verifier.run([*kept, candidate.file], keep_going=True)
            try:
                if broken := self._broken(run):
                    raise Rejected(f"With it in the suite, these fail: {listed(broken)}.")
                reply = self._accepted(candidate, run)
                write_new(self.space.root, candidate.file.path, candidate.file.text)
            except Rejected as rejection:
                return Reply("rejected", str(rejection))
            kept.append(candidate.file)
            killed[candidate.requirement].update(candidate.killed)
            _confirm(self.space, candidate.killed)
            return reply

        return [keep(each) if isinstance(each, _Candidate) else each for each in outcomes]

    def _broken(self, run: Run) -> list[str]:
        """What fails in this run of the suite, and does not without the new files."""
        return [name for name in _failed(run) if name not in self._failing]

    @cached_property
    def _failing(self) -> set[str]:
        unsteady = {test.id for test in self.space.result.tests if test.state != "valid"}
        return {*unsteady, *_failed(self.space.verifier.run(keep_going=True))}

    def _accepted(self, candidate: _Candidate, run: Run) -> Reply:
        path, killed, left = candidate.file.path, candidate.killed, candidate.left
        warning = ""
        if not any(test.startswith(f"{path}::") for test in run.passed):
            folders = sorted({dirname(test.path) or "." for test in self.space.result.tests})
            if (dirname(path) or ".") not in folders:
                raise Rejected(f"The suite would not run it there. Put it in {listed(folders)}.")
            warning = "The pytest arguments select other tests, so it counts once they select it."
        new = sum(not _was_killed(mutant) for mutant in killed)
        places = [
            f"{'still survives' if m in left else 'not tried'}: {m.id} at {m.path}:{m.line}"
            for m in (*left, *candidate.untried)
            if m not in self.killed
        ]
        details, more = places[:_MOST_SHOWN], len(places) - _MOST_SHOWN
        details += [f"and {more} more"] * (more > 0)
        reason = f"It kills {new} of {new + len(left)} survivors of {candidate.requirement}."
        if new < len(killed):
            reason += f" It also kills {len(killed) - new} that only others' tests killed."
        if candidate.untried:
            reason += f" The next run tries {len(candidate.untried)} more, which are slow to try."
        return Reply("accepted", reason, path, warning, details)


def _confirm(space: Workspace, killed: Sequence[Mutant]) -> None:
    """A test has told these from the original, so gates may count them from now on."""
    for mutant in killed:
        patch = space.root / KEPT / mutant.name
        if mutant.unconfirmed and patch.is_file() and not patch.is_symlink():
            patch.write_bytes(patch.read_bytes().removeprefix(f"{UNCONFIRMED}\n".encode()))


def _was_killed(mutant: Mutant) -> bool:
    return mutant.verdict is not None and mutant.verdict.status == "killed"


def _agree(first: Run, second: Run) -> bool:
    return (first.status, set(first.passed)) == (second.status, set(second.passed))


def _failed(run: Run) -> list[str]:
    session = [] if run.status == "passed" else [f"the session ({run.status})"]
    return [failure.test for failure in run.failures] or session


def _failures(run: Run) -> str:
    lines = [f"{failure.test}: {failure.message[-600:]}" for failure in run.failures[:5]]
    return "\n".join(lines) or f"{run.status}. {run.detail[-600:]}"
