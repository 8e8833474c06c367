"""The plans of the merge base and of the work tree, side by side."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pytest_reqmut.changes.mutants import InFile, same_mutants
from pytest_reqmut.changes.statements import Statements
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import Mutant, Result, Verdict


class Versions:
    """Two plans, the files in which they differ, and which of their mutants are the same.

    `before` needs to hold mutants only for the changed files and the written patches.
    """

    def __init__(
        self,
        root: Path,
        changes: Sequence[FileChange],
        before: Result,
        now: Result,
        statements: Statements | None = None,
    ) -> None:
        self.root, self.changes, self.before, self.now = root, changes, before, now
        self.statements = statements or Statements(changes)
        self.real = cache(lambda path: real_path(root, path))
        self._by_path = {change.path: change for change in changes}
        self._by_old_path = {change.old_path: change for change in changes if change.blob}
        self.counterparts = self._find_counterparts()
        """For the ID of a present mutant, the same mutant at the merge base."""

    def change_of(self, path: str) -> FileChange | None:
        return self._by_path.get(self.real(path))

    def in_new_code(self, mutant: Mutant) -> bool:
        """Whether a generated mutant alters a statement that is new or changed.

        An old statement can have a mutant with no counterpart too, say one of two rules at once.
        """
        change = self.change_of(mutant.path)
        if mutant.id in self.counterparts or mutant.name or not change:
            return False
        for edit in mutant.edits:
            for line in range(edit.start, max(edit.start, edit.end) + 1):
                holds_code = line == edit.start or self.statements.new.at(change.path, line)
                is_old = line not in change.lines or self.statements.origins(change.path, line)
                if holds_code and not is_old:
                    return True
        return False

    def statement_of(self, mutant: Mutant) -> object:
        """Give a key that is equal for the mutants of one statement. A patch stands alone."""
        if mutant.name:
            return mutant.name
        statements = self.statements.new.at(self.real(mutant.path), mutant.line)
        return statements or (mutant.path, min(mutant.reach, default=mutant.line))

    def _find_counterparts(self) -> dict[str, Mutant]:
        """Match the mutants of changed files by their statements, and all others by their IDs."""
        by_id: dict[str, Mutant] = {}
        old: list[InFile] = []
        for mutant in self.before.mutants:
            change = None if mutant.name else self._by_old_path.get(self.real(mutant.path))
            if not change:
                by_id[mutant.id] = mutant
            elif not change.old_path.startswith("../"):  # both versions share what lies there
                old.append((mutant, change))
        found: dict[str, Mutant] = {}
        new: list[InFile] = []
        for mutant in self.now.mutants:
            change = None if mutant.name else self.change_of(mutant.path)
            if change:
                new.append((mutant, change))
            elif mutant.id in by_id:
                found[mutant.id] = by_id[mutant.id]
            elif not mutant.name:  # its file is the same, so it fits both versions
                found[mutant.id] = mutant
        moved = same_mutants(self.statements, old, self.before.sources, new, self.now.sources)
        return found | moved


def status(verdict: Verdict | None) -> str:
    return verdict.status if verdict else ""
