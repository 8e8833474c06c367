"""Which tests could notice a mutant, by what was observed, and which to try first.

These are guesses that save time. The whole suite has the last word on every survivor.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from pathlib import Path

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.outline import Outline, shared_outline
from pytest_reqmut.core.sources import read_source, split_lines
from pytest_reqmut.observe.suite import Suite, lines_of
from pytest_reqmut.verify.lessons import Lessons
from pytest_reqmut.verify.sharing import Sharing
from pytest_reqmut.worker.messages import Route

_RANKED = 4
_CONTEXT = 3
_NAMESAKES = 3
"""A name that more files than these declare, such as `id`, does not tell who reads a variable."""
_DECLARED = re.compile(r"^\s*(\w+)\s*[:=]")

Span = tuple[str, int, int]
"""A function's file, first line and last line. Coverage negates the first to say it is entered."""


class Candidates:
    """Tells which tests can kill a mutant, in what order to try them, and by which route.

    `tests_of` holds the tests that are tagged with each requirement.
    """

    def __init__(
        self, suite: Suite, lessons: Lessons, tests_of: Mapping[str, Collection[int]]
    ) -> None:
        self.suite, self._lessons, self._tests_of = suite, lessons, tests_of
        self.sharing = Sharing(suite)
        self.unswappable: set[str] = set()
        self.of_the_change: set[int] = set()
        """The tests that the change under review adds or edits."""
        self._kills: defaultdict[object, Counter[int]] = defaultdict(Counter)
        self._file = cache(self._read)
        self._users = cache(self._users_of)
        self._variables = cache(self._variables_of)

    def _read(self, path: str) -> tuple[list[str], Outline]:
        try:
            text = read_source(Path(self.suite.project.root, path)).text
            return split_lines(text), shared_outline(text)
        except (OSError, SyntaxError, ValueError, RecursionError):
            return [], Outline("")

    def place(self, mutant: Mutant) -> Span:
        """Return the function that it lies in, or else its own line."""
        function = self._file(mutant.path)[1].function_at(mutant.line)
        span = (function.first, function.last) if function else (mutant.line, mutant.line)
        return mutant.path, *span

    def acts_at_import(self, mutant: Mutant) -> bool:
        """Tell whether it may change what happens before the first test."""
        lines = self.suite.at_import.get(mutant.path, frozenset())
        unseen = not mutant.reach or mutant.path in self.suite.read_at_import
        return unseen or not lines.isdisjoint(_signs(mutant))

    def route(self, mutant: Mutant) -> Route:
        """Return the fastest route that is right for it."""
        # After a swap the other functions keep their old line numbers, which readers would notice.
        shifts = any(e.text.count("\n") != e.end - e.start + 1 for e in mutant.edits)
        misleads = shifts and mutant.path in self.suite.readers
        swappable = not (self.acts_at_import(mutant) or misleads or mutant.id in self.unswappable)
        return "swap" if swappable else "import"

    def own(self, mutant: Mutant) -> set[int]:
        return {test for name in mutant.requirements for test in self._tests_of.get(name, ())}

    def near(self, mutant: Mutant) -> set[int]:
        """Return the tests that run its lines, or lines that read what it changes."""
        suite = self.suite
        tests = suite.running(mutant.path, _signs(mutant))
        return tests.union(*(suite.running(path, [line]) for path, line in mutant.readers))

    def _callers(self, mutant: Mutant) -> set[int]:
        """Return the tests that call its function. To import the file runs only the `def` line."""
        function = self._file(mutant.path)[1].function_at(mutant.line)
        return self.suite.running(mutant.path, [-function.first if function else mutant.line])

    def _likely(self, mutant: Mutant) -> set[int]:
        """Return the near tests, and for a declaration those that use its function or variable."""
        tests = self.near(mutant)
        if mutant.reach and self.acts_at_import(mutant):
            tests |= self._callers(mutant)
            statement = "".join(self._file(mutant.path)[0][min(mutant.reach) - 1 :][:1])
            names = (n for n in _DECLARED.findall(statement) if self._declared[n] <= _NAMESAKES)
            tests.update(*map(self._users, names))
        return tests

    @cached_property
    def _declared(self) -> Counter[str]:
        """Count the files in which each name is declared."""
        files = (self._file(path)[0] for path in self.suite.by_file)
        return Counter(
            name for lines in files for name in set[str]().union(*map(_DECLARED.findall, lines))
        )

    def all(self, mutant: Mutant) -> set[int]:
        """Return the tests to try on it."""
        tests = self._able_to_notice(mutant)
        if self.acts_at_import(mutant):
            tests.update(list(self._kills[mutant.path]))
        elif tests:
            tests.update(list(self._kills[self.place(mutant)]))
        return tests.intersection(self._lessons.runnable)

    def missing_server(self, mutant: Mutant) -> str:
        """Return the address of a server for want of which a test is not tried on it, if any."""
        held_back = self._lessons.held_back
        if not held_back:
            return ""
        # Any test may read what a file has set at import, without running a line of that file.
        concerns_all = self.acts_at_import(mutant) or not self._lessons.runnable
        tests = held_back if concerns_all else self._able_to_notice(mutant)
        return min((held_back[test] for test in tests if test in held_back), default="")

    def _able_to_notice(self, mutant: Mutant) -> set[int]:
        suite = self.suite
        tests = self._likely(mutant) | suite.untraceable | suite.readers.get(mutant.path, set())
        if not mutant.reach:
            tests = set(suite.usable)
        elif self.acts_at_import(mutant):
            tests |= self.own(mutant) | suite.by_file.get(mutant.path, set())
        return tests

    def earlier(self, mutant: Mutant, test: int) -> list[int]:
        """Return the tests that may leave state for this one, or for the mutated function."""
        users = set[int]().union(*map(self._users, self._variables(self.place(mutant))))
        naming = sorted(other for other in users if other < test)
        found = {*naming[:1], *naming[-_CONTEXT:], *self.sharing.earlier(test)}
        return sorted(found.intersection(self._lessons.runnable))

    def first_use(self, mutant: Mutant) -> tuple[int, bool] | None:
        """Return the first test that may run its function, and if that may be before its pause."""
        suite, (path, first, last) = self.suite, self.place(mutant)
        unseen = suite.untraceable | suite.readers.get(path, set())
        test = min(self._callers(mutant) | self.near(mutant) | unseen, default=None)
        if test is None:
            return None
        activity = suite.activity[test]
        early = [suite.fixtures[name].arcs for name in suite.fixtures.keys() & activity.fixtures]
        early.append(activity.arcs_before)
        lines = (line for arcs in early for line in lines_of(arcs.get(path, frozenset())))
        return test, test in unseen or any(first <= abs(line) <= last for line in lines)

    def _variables_of(self, place: Span) -> set[str]:
        path, first, last = place
        words = re.findall(r"\w+", "".join(self._file(path)[0][first - 1 : last]))
        return self.suite.changing_variables.intersection(words)

    def _users_of(self, variable: str) -> set[int]:
        word, tests = re.compile(rf"\b{re.escape(variable)}\b"), set[int]()
        for path in self.suite.by_file:
            lines = enumerate(self._file(path)[0], 1)
            naming = [number for number, text in lines if variable in text and word.search(text)]
            tests |= self.suite.running(path, naming)
        return tests

    def learn(self, mutant: Mutant, killer: int) -> None:
        """Remember a kill, so that the killer is tried early on the mutant's neighbours."""
        for key in (mutant.id, (mutant.path, mutant.line), self.place(mutant), mutant.path):
            self._kills[key][killer] += 1

    def ranked(self, mutant: Mutant, tests: Collection[int]) -> list[int]:
        """Sort tests: one that killed a neighbour comes first, and then a quick and narrow one.

        After the first few, tests of like speed keep the suite's order, so that wide fixtures last.
        """
        suite, near = self.suite, self._likely(mutant)
        keys = mutant.id, (mutant.path, mutant.line), self.place(mutant), mutant.path
        same, line, function, file = (self._kills[key] for key in keys)

        def rank(test: int) -> tuple[float, ...]:
            score = 1000 * same.get(test, 0) + 4 * line.get(test, 0) + function.get(test, 0)
            seconds = suite.seconds[test] + suite.fixture_seconds(test) + 0.002
            likely = -score / seconds, test not in near, -file.get(test, 0) / seconds
            return *likely, seconds * suite.size[test], test

        ranked, count = sorted(tests, key=rank), max(_RANKED, len(function))

        def in_order(test: int) -> tuple[int, ...]:
            return test not in near, int(math.log10(max(suite.seconds[test] / 0.01, 1))), test

        return ranked[:count] + sorted(ranked[count:], key=in_order)

    def nearest(self, mutant: Mutant) -> str:
        """Name the test that comes closest to a survivor.

        The owner's tests are preferred, then those of the change under review, then one that takes
        its branch, then one that runs little.
        """
        suite, own = self.suite, self.own(mutant)
        tests = self.near(mutant) or self._callers(mutant) or self._likely(mutant) or own
        spans = [(edit.path, edit.start, edit.end) for edit in mutant.edits]
        spans += [(path, line, line) for path, line in mutant.readers]
        places = {(path, line) for path, start, end in spans for line in range(start, end + 2)}
        lines = Counter(test for path, line in places for test in suite.running(path, [line]))

        def distance(test: int) -> tuple[int, ...]:
            is_old = test not in self.of_the_change
            return test not in own, is_old, -lines[test], suite.size[test], test

        best = min(tests.intersection(self._lessons.runnable), key=distance, default=None)
        return "" if best is None else suite.ids[best]


def _signs(mutant: Mutant) -> tuple[int, ...]:
    """Return the lines whose running shows that a mutant may matter.

    A lambda's line runs when the lambda is made, so its body must be entered as well.
    """
    return (-mutant.in_lambda,) if mutant.in_lambda else mutant.reach
