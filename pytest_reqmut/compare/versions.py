"""The plans of the merge base and of the work tree, and which of their mutants are the same."""

import keyword
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

from pytest_reqmut.compare.pairing import pair
from pytest_reqmut.compare.statements import Statement, Statements
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import Mutant, Result, Verdict
from pytest_reqmut.core.sources import split_lines

_TOKEN = re.compile(r"(?<=\s)#.*|\w+|[^\w\s(),'\"\\]")


@dataclass(frozen=True)
class _Placed:
    """A mutant in a changed file, with what it may be recognised by."""

    mutant: Mutant
    statements: tuple[Statement, ...]
    """The statements that it changes, as they are at the merge base."""
    path: str
    old: str
    new: str

    @property
    def position(self) -> tuple[int, int]:
        same = takewhile(lambda chars: chars[0] == chars[1], zip(self.old, self.new, strict=False))
        return self.mutant.line, len(list(same))

    @property
    def effect(self) -> Hashable:
        """The keywords, numbers and signs that it takes out and puts in."""
        old, new = Counter(_syntax(self.old)), Counter(_syntax(self.new))
        return self.mutant.operator, frozenset((old - new).items()), frozenset((new - old).items())


class Versions:
    """`before` and `now` are plans: no mutant in them has been run."""

    def __init__(
        self, root: Path, changes: Sequence[FileChange], before: Result, now: Result
    ) -> None:
        self.root, self.changes, self.before, self.now = root, changes, before, now
        self.statements = Statements(changes)
        self.real = cache(lambda path: real_path(root, path))
        self._by_path = {change.path: change for change in changes}
        self._by_old_path = {change.old_path: change for change in changes if change.blob}
        self.counterparts = {new.id: old for old, new in self._pairs()}
        """For the ID of a present mutant, the same mutant at the merge base."""

    def change_of(self, path: str) -> FileChange | None:
        return self._by_path.get(self.real(path))

    def is_touched(self, mutant: Mutant) -> bool:
        """Did it move, or did its statement change?"""
        old = self.counterparts.get(mutant.id)
        if status(mutant.verdict) == "error":
            return not old or status(old.verdict) != "error"
        if mutant.name:
            return not old or old.unconfirmed != mutant.unconfirmed
        if not (change := self.change_of(mutant.path)):
            return False
        is_edited = mutant.line in change.lines or self.in_new_code(mutant)
        return is_edited or (old is not None and old.id != mutant.id)

    def in_new_code(self, mutant: Mutant) -> bool:
        """An old statement can have a mutant with no counterpart too, say from a new operator."""
        change = self.change_of(mutant.path)
        if mutant.id in self.counterparts or mutant.name or not change:
            return False
        return any(
            line in change.lines and not self.statements.origins(change.path, line)
            for edit in mutant.edits
            for line in range(edit.start, max(edit.start, edit.end) + 1)
            if line == edit.start or self.statements.new.at(change.path, line)
        )

    def _pairs(self) -> Iterator[tuple[Mutant, Mutant]]:
        old, new = [], []
        lines = cache(split_lines)
        unmoved = {}

        def place(mutant: Mutant, result: Result, at: tuple[Statement, ...], path: str) -> _Placed:
            text = lines(result.sources[mutant.path].text)
            was = "".join(line for e in mutant.edits for line in text[e.start - 1 : e.end])
            return _Placed(mutant, at, path, was, "".join(edit.text for edit in mutant.edits))

        for mutant in self.before.mutants:
            if not mutant.name and (change := self._by_old_path.get(self.real(mutant.path))):
                at = self.statements.old.at(change.old_path, mutant.line)
                if not change.old_path.startswith("../"):  # both versions share what lies there
                    old.append(place(mutant, self.before, at, change.path))
            else:
                unmoved[mutant.id] = mutant
        for mutant in self.now.mutants:
            if not mutant.name and (change := self.change_of(mutant.path)):
                at = self.statements.origins(change.path, mutant.line)
                new.append(place(mutant, self.now, at, change.path))
            elif mutant.id in unmoved:
                yield unmoved[mutant.id], mutant
        pairs = pair(
            sorted(old, key=lambda placed: placed.position),
            sorted(new, key=lambda placed: placed.position),
            [
                lambda p: p.statements and (p.statements, p.old, p.new),
                lambda p: p.statements and (p.statements, p.effect),
                lambda p: p.statements and (p.statements, p.mutant.operator),
                # The unchanged lines of a changed statement, such as the other rows of a table.
                lambda p: p.mutant.id,
                lambda p: (p.path, p.mutant.function, p.old.strip(), p.new.strip()),
            ],
        )
        yield from ((was.mutant, now.mutant) for was, now in pairs)


def status(verdict: Verdict | None) -> str:
    return verdict.status if verdict else ""


def _syntax(text: str) -> Iterator[str]:
    for token in _TOKEN.findall(text):
        if keyword.iskeyword(token) or not (token.isidentifier() or token.startswith("#")):
            yield token
