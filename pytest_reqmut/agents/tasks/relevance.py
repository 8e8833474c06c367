"""Guesses which code a reader of a requirement needs to see. Nothing but a task depends on it."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pytest_reqmut.agents.tasks.source_files import SourceFiles
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.model import OwnerKind, Requirement
from pytest_reqmut.core.outline import Function, last_line
from pytest_reqmut.core.syntax import defines
from pytest_reqmut.trace.words import language_of, stems

_WEIGHTS = {"declared": 4.0, "inferred": 1.0, "guess": 0.5, "none": 0.0}
"""What an owner counts for. Each of the other four signs counts for at most 1."""


@dataclass(eq=False)
class Place:
    """A function, a method, a constant, or a class's fields."""

    path: str
    name: str
    line: int
    words: frozenset[str]
    owners: dict[str, tuple[OwnerKind, int]] = field(default_factory=dict)
    """By requirement, the firmest kind of owner and a line that it owns."""
    ranks: dict[str, int] = field(default_factory=dict)
    """By requirement, its best place on a shortlist of owners, from 0."""
    tests: set[str] = field(default_factory=set)

    @property
    def address(self) -> str:
        return f"{self.path}::{self.name}"

    def kind(self, requirement: Requirement) -> OwnerKind:
        return self.owners[requirement.id][0] if requirement.id in self.owners else "none"


class Relevance:
    """Ranks the project's code by its owners, their shortlists, its tests and its words."""

    def __init__(self, space: TaskWorkspace, files: SourceFiles) -> None:
        result = space.result
        self._language = language_of(each.text for each in result.requirements)
        self._at: dict[tuple[str, int], Place] = {}
        for path in result.sources:
            self._index(path, files[path].lines, files[path].body)
        for (path, line), place in self._at.items():
            kind = result.reasons.get(path, {}).get(line, ("guess", ""))[0]
            for name in result.owners.get(path, {}).get(line, ()):
                if name not in place.owners or kind == "declared":
                    place.owners[name] = kind, line
        for mutant in result.mutants:
            if found := self._at.get((mutant.path, mutant.line)):
                for rank, name in enumerate(mutant.shortlist):
                    found.ranks[name] = min(rank, found.ranks.get(name, rank))
        for test, arcs_by_file in space.tree.footprints.by_test.items():
            for path, arcs in arcs_by_file.items():
                for line in {end for _, end in arcs}:
                    if (found := self._at.get((path, line))) and line > found.line:
                        found.tests.add(test)
        self._places = list(dict.fromkeys(self._at.values()))
        self._uses = Counter(word for place in self._places for word in place.words)

    def _index(self, path: str, lines: Sequence[str], body: Sequence[ast.stmt]) -> None:
        for name, first, last in _definitions(body, ""):
            words = stems(f"{path} {name} {''.join(lines[first - 1 : last])}", self._language)
            place = Place(path, name, first, words)
            self._at.update({(path, line): place for line in range(first, last + 1)})

    def ranked(self, requirement: Requirement) -> list[Place]:
        """List the places with any sign of serving the requirement, the likeliest first."""
        wanted = stems(requirement.text, self._language)
        shared = {place: self._shared_words(place, wanted) for place in self._places}
        most = max(shared.values(), default=0.0) or 1.0
        own_tests = set(requirement.tests)
        scores = {}
        for place in self._places:
            score = _WEIGHTS[place.kind(requirement)] + shared[place] / most
            if requirement.id in place.ranks:
                score += 1 / (2 + place.ranks[requirement.id])
            if name := stems(place.name, self._language):
                score += len(name & wanted) / len(name)
            if place.tests:
                score += math.sqrt(len(own_tests & place.tests) / len(place.tests))
            if score:
                scores[place] = score
        return sorted(scores, key=lambda place: -scores[place])

    def _shared_words(self, place: Place, wanted: frozenset[str]) -> float:
        """Score the words that a place shares with the wanted ones.

        Rare words count for more, and so do those of a short function.
        """
        total = len(self._places)
        rarity = sum(math.log(1 + total / self._uses[word]) for word in place.words & wanted)
        return rarity / math.log(10 + len(place.words))


@lru_cache(maxsize=1)
def relevance(space: TaskWorkspace, files: SourceFiles) -> Relevance:
    """Index the project once, however many attempts a task needs."""
    return Relevance(space, files)


def _definitions(body: Sequence[ast.stmt], prefix: str) -> Iterator[tuple[str, int, int]]:
    """Each place's dotted name, first line and last line."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            methods = [member for member in node.body if isinstance(member, Function)]
            if any(isinstance(member, ast.Assign | ast.AnnAssign) for member in node.body):
                last = methods[0].lineno - 1 if methods else last_line(node)
                yield prefix + node.name, node.lineno, last
            yield from _definitions(methods, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.Import | ast.ImportFrom) and (names := defines(node)):
            yield prefix + names[0], node.lineno, last_line(node)
