"""Which mutants of a changed file are the same as those of its old version."""

import keyword
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from pytest_reqmut.changes.pairing import pair
from pytest_reqmut.changes.statements import Statement, Statements, TwoVersions
from pytest_reqmut.core.model import Mutant, Source
from pytest_reqmut.core.sources import split_lines

_TOKEN = re.compile(r"(?<=\s)#.*|\w+|[^\w\s(),'\"\\]")

InFile = tuple[Mutant, TwoVersions]
"""A generated mutant, and the changed file that it lies in."""


@dataclass(frozen=True)
class _Texts:
    """Two versions of a file."""

    path: str
    old_path: str
    old: bytes
    new: bytes


@dataclass(frozen=True)
class _Placed:
    """A mutant, with what it may be recognised by."""

    mutant: Mutant
    statements: tuple[Statement, ...]
    """The statements that it changes, as they are in the old version."""
    path: str
    """Where its file is now."""
    removed: str
    added: str

    @property
    def position(self) -> tuple[int, int]:
        """The line, and the offset of the first character that differs."""
        pairs = enumerate(zip(self.removed, self.added, strict=False))
        shorter = min(len(self.removed), len(self.added))
        return self.mutant.line, next((at for at, (a, b) in pairs if a != b), shorter)

    @property
    def effect(self) -> Hashable:
        """The keywords, numbers and signs that it takes out and puts in."""
        old, new = Counter(_syntax(self.removed)), Counter(_syntax(self.added))
        return self.mutant.operator, frozenset((old - new).items()), frozenset((new - old).items())


def same_mutants(
    statements: Statements,
    old: Iterable[InFile],
    old_sources: Mapping[str, Source],
    new: Iterable[InFile],
    new_sources: Mapping[str, Source],
) -> dict[str, Mutant]:
    """Find the old mutant for the ID of each present one, unless its statement changed."""
    lines_of = cache(split_lines)

    def placed(mutant: Mutant, at: tuple[Statement, ...], path: str, source: Source) -> _Placed:
        lines = lines_of(source.text)
        removed = "".join(line for e in mutant.edits for line in lines[e.start - 1 : e.end])
        return _Placed(mutant, at, path, removed, "".join(edit.text for edit in mutant.edits))

    before, now = [], []
    for mutant, file in old:
        at = statements.old.at(file.old_path, mutant.line)
        before.append(placed(mutant, at, file.path, old_sources[mutant.path]))
    for mutant, file in new:
        at = statements.origins(file.path, mutant.line)
        now.append(placed(mutant, at, file.path, new_sources[mutant.path]))
    # A mutant in a new or changed statement has no `statements`, so the first three keys skip it.
    pairs = pair(
        sorted(before, key=lambda each: each.position),
        sorted(now, key=lambda each: each.position),
        [
            lambda p: p.statements and (p.statements, p.removed, p.added),
            lambda p: p.statements and (p.statements, p.effect),
            lambda p: p.statements and (p.statements, p.mutant.operator),
            # The unchanged lines of a changed statement, such as the other rows of a table.
            lambda p: p.mutant.id,
            lambda p: (p.path, p.mutant.function, p.removed.strip(), p.added.strip()),
        ],
    )
    return {present.mutant.id: was.mutant for was, present in pairs}


def same_mutants_by_sources(
    old: Iterable[Mutant],
    old_sources: Mapping[str, Source],
    new: Iterable[Mutant],
    new_sources: Mapping[str, Source],
) -> dict[str, Mutant]:
    """Do as `same_mutants` for two stored results, between which git knows no renames."""

    def contents(sources: Mapping[str, Source], path: str) -> bytes:
        source = sources.get(path, Source(""))
        return source.text.encode(source.encoding, "replace")

    files = {
        path: _Texts(path, path, contents(old_sources, path), contents(new_sources, path))
        for path in sorted({*old_sources, *new_sources})
        if old_sources.get(path) != new_sources.get(path)
    }

    def placed(mutants: Iterable[Mutant], sources: Mapping[str, Source]) -> list[InFile]:
        generated = (mutant for mutant in mutants if mutant.operator != "patch")
        return [(m, files[m.path]) for m in generated if m.path in files and m.path in sources]

    before, now = placed(old, old_sources), placed(new, new_sources)
    return same_mutants(Statements(files.values()), before, old_sources, now, new_sources)


def _syntax(text: str) -> Iterator[str]:
    for token in _TOKEN.findall(text):
        if keyword.iskeyword(token) or not (token.isidentifier() or token.startswith("#")):
            yield token
