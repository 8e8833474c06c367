"""Which functions were edited between two runs, and which tests that concerns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from pytest_reqmut.run.baseline import Baseline
from pytest_reqmut.run.outline import Outline, Outlines, Unit
from pytest_reqmut.run.suite import Suite
from pytest_reqmut.worker.calls import UNKNOWN, mark_of

Place = tuple[str, str]
"""A path, and the name of a unit in it."""


@dataclass(frozen=True)
class Version:
    """The code and the suite, as one run saw them."""

    outlines: Mapping[str, Outline]
    ids: tuple[str, ...]
    at_import: frozenset[Place]
    """Functions that run before any test does."""
    as_data: frozenset[str]
    """Files that are read as text, or run out of coverage's sight."""


def version_of(suite: Suite, outlines: Outlines) -> Version:
    as_data = frozenset((*suite.whole_file, *suite.unseen_at_import))
    ids = tuple(row.id for row in suite.rows)
    return Version(outlines.by_path, ids, called(suite.at_import, outlines), as_data)


def called(lines_by_path: Mapping[str, Iterable[int]], outlines: Outlines) -> frozenset[Place]:
    """The functions whose bodies hold any of these lines."""
    found = ((p, n, outlines.unit_at(p, n)) for p, lines in lines_by_path.items() for n in lines)
    return frozenset((p, u.name) for p, n, u in found if u.is_function and u.body <= n <= u.last)


def edited_units(old: Version, new: Version, paths: Iterable[str]) -> dict[Place, Unit] | None:
    """Changed, added and removed functions. None if the edit can reach beyond their callers."""
    edited = {}
    for path in paths:
        before, now = old.outlines.get(path), new.outlines.get(path)
        if not before or not now or before.skeleton != now.skeleton:
            return None
        if path in old.as_data or path in new.as_data:
            return None
        same = {(u.name, u.digest) for u in before.units} & {(u.name, u.digest) for u in now.units}
        units = (*before.units, *now.units)
        edited.update({(path, u.name): u for u in units if (u.name, u.digest) not in same})
    kept = set(old.ids).intersection(new.ids)
    in_order = [name for name in old.ids if name in kept] == [n for n in new.ids if n in kept]
    same_import = old.at_import == new.at_import and new.at_import.isdisjoint(edited)
    return edited if in_order and same_import else None


def named_tests(edited: Mapping[Place, Unit], baseline: Baseline) -> set[int]:
    """By name, since a skipped test runs none of its lines, and a new method may override one.

    A function's namesake in another file is left alone if it passed, and so showed what it runs.
    """
    tests = {(path, unit.plain_name) for (path, _), unit in edited.items() if unit.is_test}
    names = {name.rpartition(".")[2] for _, name in tests}
    methods = {name.rpartition(".")[2] for _, name in tests if "." in name}
    passed = {i for i, attempt in baseline.forward.attempts.items() if attempt.state == "passed"}
    found = set()
    for index, row in enumerate(baseline.survey.rows):
        name = row.id.partition("[")[0].rpartition("::")[2]
        if name in methods or (row.file, name) in tests or (name in names and index not in passed):
            found.add(index)
    return found


@dataclass(frozen=True)
class Reach:
    """What an edit touches."""

    tests: set[int]
    marks: set[int]
    """Of the edited functions."""
    unreached: set[int]
    """Of those among them that no test runs without a mutant."""


def reach_of(edited: Mapping[Place, Unit], suite: Suite, outlines: Outlines) -> Reach | None:
    """None if a function may run without being entered, as when a decorator compiles it."""
    if not edited:
        return Reach(set(), set(), set())
    tests = named_tests(edited, suite.baseline) | suite.unfollowed
    for index, test in enumerate(suite.baseline.survey.descriptions):
        if (test.path, outlines.unit_at(test.path, test.end_line or test.line).name) in edited:
            tests.add(index)
    unreached = []
    for (path, name), unit in edited.items():
        running = suite.running(path, range(unit.body, unit.last + 1))
        tests |= running
        if not running and not unit.is_test:
            if unit.is_decorated:
                return None
            unreached.append((path, name))
    return Reach(tests, _marks(edited), _marks(unreached))


def _marks(places: Collection[Place]) -> set[int]:
    marks = {mark_of(path, name.replace("'", "")) for path, name in places}
    return marks | {UNKNOWN} if marks else marks
