"""Earlier versions of the project, to find where code has gone that a stored file still names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import pytest

from pytest_reqmut.changes.statements import Statement, Statements
from pytest_reqmut.core.git import FileChange, Repository

_MOST_EDITS = 30
"""Code is followed through this many commits that touch its file."""


class History:
    """The commits of the repository around a rootdir. Without one, it is empty."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._commits = cache(self._find_commits)
        self._revisions: dict[str, Revision] = {}

    def of(self, path: str) -> Iterator[Revision]:
        """List the last commit, and the one before each edit of a file or folder, newest first."""
        if repository := self._repository:
            for commit in self._commits(repository, path):
                yield self._revisions.setdefault(commit, Revision(repository, commit))

    @cached_property
    def _repository(self) -> Repository | None:
        try:
            return Repository(self._root, "HEAD")
        except pytest.UsageError:  # no git, no repository, or no commit yet
            return None

    @staticmethod
    def _find_commits(repository: Repository, path: str) -> list[str]:
        return [repository.base, *repository.before_each_edit(path, _MOST_EDITS)]


class Revision:
    """One earlier commit, compared with the work tree when that is first needed."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._root, self._commit = repository.root, commit
        self.read = cache(lambda path: repository.old_contents(commit, path))
        """Give a file as it was then; nothing if it was not there."""

    @cached_property
    def changes(self) -> list[FileChange]:
        return Repository(self._root, self._commit).changes()

    @cached_property
    def statements(self) -> Statements:
        return Statements(self.changes)

    def file_now(self, path: str) -> str:
        """Find the file that a file has become: by git's rename, or by most of its statements."""
        for change in self.changes:
            if change.old_path == path and change.exists:
                return change.path
        home = self._new_home(self.statements.old.in_file.get(path, []), by_definition=False)
        return home[0] if home else ""

    def definition_now(self, path: str, name: str) -> tuple[str, str] | None:
        """Find the file and dotted name that a function or class has now."""
        in_file = self.statements.old.in_file.get(path, [])
        own = [statement for statement in in_file if statement.definition == name]
        if not own:
            return None
        header = self.statements.successors.get(own[0])
        if header and header.definition.rpartition(".")[2] == name.rpartition(".")[2]:
            return header.path, header.definition
        if methods := self._members_home(in_file, name):
            return methods
        home = self._new_home(own, by_definition=True)
        return home if home and home[1] and home not in self._old_definitions else None

    def statement_now(self, old: Statement, path: str) -> Statement | None:
        """Find what a statement of this old file is now, unless it may be only a look-alike."""
        new = self.statements.successors.get(old)
        if new is None:
            return None
        place = new.path, new.definition
        is_where_it_was = place == (old.path, old.definition)
        if is_where_it_was or place == self.definition_now(path, old.definition):
            return new
        # It has gone to another function or file, as when a helper is extracted.
        neighbours = zip(old.neighbours, new.neighbours, strict=True)
        keeps_a_neighbour = any(was and was == now for was, now in neighbours)
        keeps_its_names = bool(old.words) and old.words == new.words
        return new if keeps_a_neighbour or keeps_its_names else None

    def _members_home(self, in_file: list[Statement], name: str) -> tuple[str, str] | None:
        """Find the class that most statements of a class's methods now lie in."""
        members = [each for each in in_file if each.definition.startswith(f"{name}.")]
        homes: Counter[tuple[str, str]] = Counter()
        for old in members:
            if new := self.statements.successors.get(old):
                depth = old.definition.count(".") - name.count(".")
                homes[new.path, new.definition.rsplit(".", depth)[0]] += 1
        home = _majority(homes, len(members))
        return home if home not in self._old_definitions else None

    def _new_home(self, old: list[Statement], by_definition: bool) -> tuple[str, str] | None:
        """Find the file, and if asked the definition, that most of these statements now lie in."""
        kept = filter(None, map(self.statements.successors.get, old))
        homes = Counter((each.path, each.definition if by_definition else "") for each in kept)
        return _majority(homes, len(old))

    @cached_property
    def _old_definitions(self) -> set[tuple[str, str]]:
        files = self.statements.old.in_file.items()
        return {(path, statement.definition) for path, found in files for statement in found}


def _majority(votes: Counter[tuple[str, str]], voters: int) -> tuple[str, str] | None:
    return next((home for home, count in votes.items() if 2 * count > voters), None)
