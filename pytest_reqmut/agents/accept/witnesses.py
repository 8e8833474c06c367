"""Adds the witnesses of missed mutants to the suite, in one file for each spec and folder."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from pytest_reqmut.agents.accept.merging import merged
from pytest_reqmut.agents.accept.new_file import witness_path
from pytest_reqmut.agents.accept.trial import (
    READS_SOURCE,
    SuiteTrial,
    check_variants,
    disguised,
    failures,
)
from pytest_reqmut.agents.answers import Rejected
from pytest_reqmut.agents.files import write_over
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core import ids
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.model import Edit, Mutant, Requirement
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.core.sources import read_source, split_lines

_OPENING = '"""Tests of single clauses'
"""How a file of witnesses starts. No other file is added to."""


@dataclass(eq=False)
class Witness:
    """A test that passes on the original and fails on a mutant that the suite missed."""

    requirement: Requirement
    mutant: Mutant
    file: Edit
    """The witness as it was tried, in a file of its own."""
    stands_alone: bool = False
    """It does not work in one file with others."""
    path: str = ""
    """The file that it joins, where its tests have the IDs in `tests`."""
    tests: list[str] = field(default_factory=list)
    warning: str = ""
    problem: str = ""
    """Why it could not join the suite."""


def join_suite(space: TaskWorkspace, witnesses: Sequence[Witness]) -> None:
    """Write the witnesses that hold together, and give each of the others its `problem`."""
    if not witnesses:
        return
    joining = _Joining(space)
    joining.add(witnesses)
    joining.files(joining.kept)  # a later attempt that failed may have changed their names
    for file in joining.written:
        write_over(space.root, file.path, file.text)


class _Joining:
    def __init__(self, space: TaskWorkspace) -> None:
        self.space = space
        self.suite = SuiteTrial(space)
        self.kept: list[Witness] = []
        self.written: list[Edit] = []

    def add(self, group: Sequence[Witness]) -> None:
        """Try the group at once, which is quickest. If that fails, halve it to find the culprit."""
        try:
            files = self.files([*self.kept, *group])
            self._check(files, group)
        except Rejected as rejection:
            if len(group) > 1:
                self.add(group[: len(group) // 2])
                self.add(group[len(group) // 2 :])
            elif not group[0].stands_alone and self._shares_its_file(group[0]):
                group[0].stands_alone = True
                self.add(group)
            else:
                group[0].problem = str(rejection)
        else:
            self.kept += group
            self.written = files

    def _shares_its_file(self, witness: Witness) -> bool:
        is_on_disk = bool(witness.path) and os.path.lexists(self.space.root / witness.path)
        return is_on_disk or any(other.path == witness.path for other in self.kept)

    def files(self, witnesses: Sequence[Witness]) -> list[Edit]:
        """Merge each witness into the first file that can take it, and note where it went."""
        texts: dict[str, str] = {}
        closed: set[str] = set()
        for witness in witnesses:
            for path in self._paths(witness, list(texts)):
                text = texts.get(path) or self._on_disk(path)
                is_taken = bool(text) or os.path.lexists(self.space.root / path)
                if is_taken and (witness.stands_alone or path in closed or not text):
                    continue
                if found := merged(text or self._docstring(witness), witness.file.text):
                    texts[path], witness.path = found.text, path
                    witness.tests = [f"{path}::{name}" for name in found.tests]
                    break
            if witness.stands_alone:
                closed.add(witness.path)
        return [Edit(p, 1, len(split_lines(self._on_disk(p))), text) for p, text in texts.items()]

    def _paths(self, witness: Witness, new_paths: Collection[str]) -> Iterator[str]:
        """Name files after the spec. Under pytest's default import mode, no name may repeat."""
        spec = ids.split(self.space.written_id(witness.requirement))[0]
        stem = "_".join([*re.findall(r"[a-z0-9]+", spec.lower()), "clauses"])[-80:]
        folder = posixpath.dirname(witness.file.path)
        others = [
            path for path in (*self._test_files, *new_paths) if posixpath.dirname(path) != folder
        ]
        elsewhere = set(map(posixpath.basename, others))
        for number in count(1):
            name = stem if number == 1 else f"{stem}_{number}"
            path = witness_path(self.space.settings, folder, name)
            if posixpath.basename(path) not in elsewhere:
                yield path

    @cached_property
    def _test_files(self) -> list[str]:
        return [path for path in project_files(self.space.root) if "clauses" in path]

    def _on_disk(self, path: str) -> str:
        """The text of a file of witnesses. Nothing, if there is none or it is another file."""
        file = self.space.root / path
        with suppress(OSError, SyntaxError, UnicodeError):
            source = read_source(file)
            if _OPENING in source.text and source.encoding == "utf-8" and not file.is_symlink():
                return source.text
        return ""

    def _docstring(self, witness: Witness) -> str:
        spec = re.sub(r"[^\w ./-]", "_", witness.requirement.path) or "the requirements"
        return (
            f"{_OPENING} of {spec}.\n\n"
            "Each takes its expected values from the text, and fails on a fault that the suite\n"
            'once missed. Those faults are kept in reqmut-patches/.\n"""\n'
        )

    def _check(self, files: Sequence[Edit], group: Sequence[Witness]) -> None:
        self.space.verifier.progress.stage("gathering the witnesses")
        self._check_behaviour(files, group)
        check_variants(self.space, files)
        run = self.suite.run(files)
        self.suite.check(run)
        for witness in group:
            witness.warning = self.suite.selection_warning(run, witness.path, witness.tests)

    def _check_behaviour(self, files: Sequence[Edit], group: Sequence[Witness]) -> None:
        """Check that each witness passes and kills in its new file, with the source disguised."""
        verifier, paths = self.space.verifier, [file.path for file in files]
        mutants = [witness.mutant for witness in group]

        def changes(applied: Sequence[Mutant]) -> list[Edit]:
            if is_disguised:
                return disguised(self.space, mutants, applied)
            return [edit for mutant in applied for edit in mutant.edits]

        def killed(applied: Sequence[Mutant]) -> set[str]:
            run = verifier.run([*files, *changes(applied)], paths=paths, keep_going=True)
            failed = {without_parameters(failure.test) for failure in run.failures}
            return {w.mutant.id for w in group if w.mutant in applied and failed & set(w.tests)}

        is_disguised = True
        if verifier.run([*files, *changes(())], paths=paths).status != "passed":
            if (plain := verifier.run(files, paths=paths)).status != "passed":
                raise Rejected(f"It fails beside the other witnesses: {failures(plain)}")
            if not self.suite.needs_source(mutants):
                raise Rejected(READS_SOURCE)
            is_disguised = False
        # Mutants run together where they can. One that another has masked runs again by itself.
        dead = set[str]().union(*verifier.map(killed, verifier.batches(mutants)))
        for mutant in mutants:
            if mutant.id not in dead and not killed([mutant]):
                raise Rejected(READS_SOURCE)
