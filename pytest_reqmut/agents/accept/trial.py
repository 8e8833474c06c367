"""The runs that every new test must pass, whether it is a witness or stands by itself."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from pytest_reqmut.agents.answers import Rejected, Reply, listed, sentence
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.model import Edit, Mutant, Requirement
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.core.sources import apply_edits, split_lines
from pytest_reqmut.run import contradictions

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Run

READS_SOURCE = "It depends on the text of the source. Test what the code does."


class Trial:
    """Runs of new test files that are not in the project yet.

    They are collected once, and each run is a fork of that collection.
    """

    def __init__(self, space: TaskWorkspace, files: Sequence[Edit]) -> None:
        self._verifier = space.verifier
        self._unforkable: set[str] = set()
        self._collected = list(files)
        self._first = self._in_new_interpreter(files)
        broken = {failure.test for failure in self._first.failures if failure.how == "import"}
        if broken and len(files) > 1:  # an error in collecting one file stops them all
            self._collected = [file for file in files if file.path not in broken]
            self._first = self._in_new_interpreter(self._collected or files)

    def _in_new_interpreter(self, files: Sequence[Edit]) -> Run:
        paths = [file.path for file in files]
        return self._verifier.run(files, paths=paths, keep_going=True, hash_seed=1)

    def _alone(self, file: Edit, edits: Sequence[Edit] = ()) -> Run:
        return self._verifier.run([file, *edits], paths=[file.path], keep_going=not edits)

    def _in_fork(self, file: Edit, edits: Sequence[Edit] = ()) -> Run:
        return self._verifier.run(
            edits,
            tests=_tests_in(self._first, file),
            paths=[each.path for each in self._collected],
            collected=self._collected,
            keep_going=not edits,
        )

    def on_original(self, file: Edit) -> Run:
        """Run a file twice, under different hash seeds. Raises `Rejected` if the runs differ."""
        if _tests_in(self._first, file):
            run = self._in_fork(file)
            if _outcomes(run, file) == _outcomes(self._first, file):
                return run
        self._unforkable.add(file.path)
        run = self._alone(file)
        if not run.passed and not any(failure.how == "assertion" for failure in run.failures):
            return run
        again = self._in_new_interpreter([file])
        if _outcomes(run, file) != _outcomes(again, file):
            raise Rejected(f"It is flaky: {failures(again if again.failures else run)}")
        return run

    def can_swap(self, file: Edit, mutant: Mutant) -> bool:
        return file.path not in self._unforkable and self._verifier.can_swap(mutant)

    def swapped(self, file: Edit, mutant: Mutant) -> Run:
        """Run a file on a mutant quickly. What the file computes at import stays unmutated."""
        return self._in_fork(file, mutant.edits)

    def on_mutant(self, file: Edit, mutant: Mutant) -> Run:
        """Run a file that has passed on the original on this mutant."""
        if self.can_swap(file, mutant) and (run := self.swapped(file, mutant)).status == "failed":
            return run
        run = self._alone(file, mutant.edits)
        if run.status not in ("passed", "failed", "timeout"):
            raise Rejected(f"It could not be run: {failures(run)}")
        return run


def _tests_in(run: Run, file: Edit) -> list[str]:
    tests = [*run.passed, *(failure.test for failure in run.failures)]
    return [test for test in tests if test.startswith(f"{file.path}::")]


def _outcomes(run: Run, file: Edit) -> dict[str, bool]:
    return {test: test in run.passed for test in _tests_in(run, file)}


def contradiction(
    space: TaskWorkspace,
    requirement: Requirement,
    file: Edit,
    run: Run,
    clause: str = "",
    name: str = "",
) -> Reply | None:
    """Keep the file as a contradiction, if a test of it failed by its own assertion."""
    written_id = space.written_id(requirement)
    found = contradictions.keep(space.root, written_id, file, run, clause, name)
    if not found:
        return None
    reason = (
        "It fails on the unchanged code, so the code or the test is wrong: tell a person. "
        "Do not change the expected value to fit."
    )
    if run.passed:
        reason += " Send the file's other tests again."
    details = [replace(each, requirement=requirement.id) for each in found]
    return Reply("contradiction", reason, found[0].path, details=msgspec.to_builtins(details))


def check_passes(space: TaskWorkspace, run: Run) -> None:
    """Raise `Rejected` unless a test passed in this run on the unchanged code, and none failed."""
    if run.status == "skipped":
        raise Rejected(f"It was stopped before it could do harm: {sentence(run.detail)}")
    if run.failures or run.status in ("timeout", "crashed"):
        reason = f"It fails on the unchanged code, but by no assertion of its own: {failures(run)}"
        if any(failure.raised_in in space.result.sources for failure in run.failures):
            reason += "\nIf the requirement forbids that, catch it and call `pytest.fail`."
        raise Rejected(reason)
    if not run.passed:
        raise Rejected(f"It has no test that runs and passes. {run.detail[-300:]}".strip())


def check_variants(space: TaskWorkspace, files: Sequence[Edit]) -> None:
    """Raise `Rejected` unless the files pass on every correct variant."""
    for variant in space.result.variants:
        if variant.edits:
            run = space.verifier.run([*files, *variant.edits], paths=[f.path for f in files])
            if run.status != "passed":
                raise Rejected(f"It rejects the correct variant {variant.name}: {failures(run)}")


def disguised(
    space: TaskWorkspace, mutants: Sequence[Mutant], applied: Sequence[Mutant] = ()
) -> list[Edit]:
    """Rewrite the mutants' files so that a test learns nothing by reading them.

    They behave as they would with the `applied` mutants. With none applied, they hold the mutants'
    text in comments, which fails a test that looks for that text.
    """
    decoys = [] if applied else [edit.text for mutant in mutants for edit in mutant.edits]
    lines = split_lines("".join(decoys))
    comments = "".join(f"# {line.rstrip()}\n" for line in lines if line.isascii())
    disguises = []
    for path in sorted({edit.path for mutant in mutants for edit in mutant.edits}):
        text = space.result.sources[path].text
        edits = [edit for mutant in applied for edit in mutant.edits if edit.path == path]
        code = apply_edits(text, edits).encode().hex()
        line = f"exec(compile(bytes.fromhex('{code}').decode(), __file__, 'exec'))\n"
        disguises.append(Edit(path, 1, len(split_lines(text)), f"{line}\n{comments}"))
    return disguises


class SuiteTrial:
    """Runs of the user's suite with new or changed files in it."""

    def __init__(self, space: TaskWorkspace) -> None:
        self._space = space

    def run(self, files: Sequence[Edit]) -> Run:
        self._space.verifier.progress.stage("running the suite with the new tests")
        return self._space.verifier.run(files, keep_going=True)

    def broken(self, run: Run) -> list[str]:
        """List what fails in this run of the suite, and does not without the new files."""
        return [without_parameters(name) for name in _failed(run) if name not in self._failing]

    def check(self, run: Run) -> None:
        if broken := self.broken(run):
            raise Rejected(f"With it in the suite, these fail: {listed(broken)}.")

    @cached_property
    def _failing(self) -> set[str]:
        unsteady = {test.id for test in self._space.result.tests if test.state != "valid"}
        return {*unsteady, *_failed(self._space.verifier.run(keep_going=True))}

    def needs_source(self, mutants: Sequence[Mutant]) -> bool:
        """Whether the project itself reads these files, as some decorators do."""
        run = self._space.verifier.run(disguised(self._space, mutants))
        return run.status == "failed" and bool(self.broken(run))  # a timeout shows nothing

    def selection_warning(self, run: Run, path: str, tests: Collection[str] = ()) -> str:
        """Warn if the run left out this file or these tests of it. Refuse a folder it skips."""
        passed = {without_parameters(test) for test in run.passed if test.startswith(f"{path}::")}
        if passed and passed.issuperset(tests):
            return ""
        folders = sorted({posixpath.dirname(test.path) or "." for test in self._space.result.tests})
        if (posixpath.dirname(path) or ".") not in folders:
            raise Rejected(f"The suite would not run it there. Put it in {listed(folders)}.")
        return "The pytest arguments select other tests, so it counts once they select it."


def _failed(run: Run) -> list[str]:
    if run.failures or run.status == "passed":
        return [failure.test for failure in run.failures]
    return [f"the session ({run.status})"]


def failures(run: Run) -> str:
    """Say why a run did not pass. The verifier has taken secrets out of its messages."""
    lines = [f"{without_parameters(f.test)}: {f.message[-600:]}" for f in run.failures[:5]]
    return "\n".join(lines) or f"{run.status}. {run.detail[-600:]}"
