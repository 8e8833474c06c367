"""The planned project that tasks are made from and answers are checked against."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_reqmut.agents.answers import Rejected, sentence
from pytest_reqmut.core import ids
from pytest_reqmut.core.model import CheckedTest, Mutant, Requirement
from pytest_reqmut.core.node_ids import file_of
from pytest_reqmut.own.mapped import KnownIds
from pytest_reqmut.report.figures.tally import SHARED, UNTRACED, owners_of

if TYPE_CHECKING:
    from pytest_reqmut.run.tree import Tree
    from pytest_reqmut.verify.verifier import Verifier

_ONE_OF_A_SERIES = re.compile(r"(^|/)specs/")


class TaskWorkspace:
    """A plan, and the means to run it."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.root = tree.root
        self.settings = tree.settings
        self.result = tree.plan()
        """It gains the verdicts that were needed, and the mutants that were accepted."""
        self.explained: set[str] = set()
        """The rows whose survivors have their hints."""

    @property
    def verifier(self) -> Verifier:
        return self.tree.verifier

    @cached_property
    def _known(self) -> KnownIds:
        return KnownIds(self.result.requirements)

    def requirement(self, name: str) -> Requirement:
        """Find a requirement by any spelling of its ID. Raises `Rejected`."""
        if problem := self._known.problem(name.strip()):
            raise Rejected(sentence(problem))
        (found,) = self._known.matches(name.strip())
        return next(each for each in self.result.requirements if each.id == found)

    def row(self, name: str) -> Requirement:
        """Find a requirement, or a row of code that has no single owner, such as `(shared)`."""
        if name in (SHARED, UNTRACED) or any(name == m.rollup for m in self.result.mutants if name):
            rows = (each for each in self.result.requirements if each.id == name)
            return next(rows, Requirement(name))
        return self.requirement(name)

    def written_id(self, requirement: Requirement) -> str:
        """The ID to write into the project. It carries its spec, since another may gain the number.

        Only a project's single spec goes without, unless it lies in a folder of specs.
        """
        specs, name = self.tree.context.specs(self.settings), ids.bare(requirement.id)
        if len(self.result.specs) < 2 and not _ONE_OF_A_SERIES.search(requirement.path):
            return requirement.id
        for entry in specs.entries.get(ids.key(name), ()):
            if entry.path == requirement.path and name == requirement.id:
                return ids.qualified(entry.spec.name, name)
        return requirement.id

    def tag_for(self, requirement: Requirement) -> str:
        """What a new test of this row is tagged with. Nothing, if the row is no requirement."""
        is_real = any(each.id == requirement.id for each in self.result.requirements)
        return self.written_id(requirement) if is_real and not self.result.stand_ins else ""

    @cached_property
    def valid_tests(self) -> dict[str, CheckedTest]:
        return {test.id: test for test in self.result.tests if test.state == "valid"}

    def valid(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if test in self.valid_tests]

    def test_folder(self, requirement: Requirement) -> str:
        """The folder with most of its tests, or else of its spec's tests, or else of all tests."""
        siblings = (each for each in self.result.requirements if each.path == requirement.path)
        of_its_spec = [test for each in siblings for test in each.tests]
        tests = self.valid(requirement.tests) or self.valid(of_its_spec) or list(self.valid_tests)
        files = [file_of(test) for test in tests]
        folders = Counter(posixpath.dirname(file) for file in files if file.endswith(".py"))
        return max(folders, key=folders.__getitem__, default="") or "."

    def mutants_of(self, row: str) -> list[Mutant]:
        return [mutant for mutant in self.result.mutants if row in owners_of(mutant)]

    def judge_rows(self, rows: Iterable[str]) -> None:
        """Give the mutants of these rows their verdicts, together, since a pass runs the suite."""
        mutants = {mutant.id: mutant for row in rows for mutant in self.mutants_of(row)}
        if due := [mutant for mutant in mutants.values() if not mutant.verdict]:
            found = self.tree.judge(due)
            judged = (replace(m, verdict=found.get(m.id, m.verdict)) for m in self.result.mutants)
            self.result = replace(self.result, mutants=tuple(judged))
