"""The counts and rates of a result, worked out once for every report and gate."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_reqmut.core.model import Mutant, Requirement, Result, Share, Verdict

CAUGHT = ("killed", "timeout")
MISSED = ("survived", "uncovered")
SHARED = "(shared)"
UNTRACED = "(untraced)"
COLUMNS = ("tests", "lines", "branches", "killed", "by own", "kill rate")
HIGH_PERCENT = 80
LOW_PERCENT = 60

_NO_VERDICT = Verdict("error", reason="it was never run")


def verdict_of(mutant: Mutant) -> Verdict:
    return mutant.verdict or _NO_VERDICT


def owners_of(mutant: Mutant) -> tuple[str, ...]:
    """The names of the rows that it counts in."""
    return mutant.requirements or (UNTRACED if mutant.untraced else SHARED,)


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(part: int, whole: int) -> str:
    """A whole percentage that is 0% only for none and 100% only for all."""
    if not whole:
        return "-"
    value = round(100 * part / whole)
    return f"{min(max(value, 1), 99) if 0 < part < whole else value}%"


@dataclass(frozen=True)
class Tally:
    """`mutants` are those with a verdict, and `killed` includes timeouts."""

    mutants: int
    killed: int
    by_own: int
    survived: int
    uncovered: int
    ignored: int
    errors: int

    @classmethod
    def of(cls, mutants: Iterable[Mutant]) -> Tally:
        verdicts = [verdict_of(mutant) for mutant in mutants]
        count = Counter(verdict.status for verdict in verdicts)
        killed = count["killed"] + count["timeout"]
        return cls(
            mutants=killed + count["survived"] + count["uncovered"],
            killed=killed,
            by_own=sum(verdict.by_own and verdict.status in CAUGHT for verdict in verdicts),
            survived=count["survived"],
            uncovered=count["uncovered"],
            ignored=count["ignored"],
            errors=count["error"],
        )

    @property
    def rate(self) -> float | None:
        return ratio(self.killed, self.mutants)


@dataclass(frozen=True)
class Row:
    """A line of the table. `requirement` is None for shared code, untraced code and the total."""

    id: str
    mutants: tuple[Mutant, ...]
    tally: Tally
    requirement: Requirement | None = None
    valid: int = 0
    tests: int = 0
    lines: Share | None = None
    branches: Share | None = None

    @property
    def text(self) -> str:
        return self.requirement.text if self.requirement else ""

    @property
    def untested(self) -> bool:
        return self.requirement is not None and not self.valid

    @property
    def rate(self) -> str:
        if self.untested:
            return "none valid" if self.tests else "no tests"
        return (
            percent(self.tally.killed, self.tally.mutants) if self.tally.mutants else "no mutants"
        )

    @property
    def grade(self) -> str:
        """For colour only: low, middling, high, or none when there is no rate."""
        if self.untested:
            return "low"
        if self.tally.rate is None:
            return "none"
        rate = 100 * self.tally.rate
        return "high" if rate >= HIGH_PERCENT else "middling" if rate >= LOW_PERCENT else "low"

    @property
    def cells(self) -> tuple[str, ...]:
        """The figures under COLUMNS."""
        killed = f"{self.tally.killed}/{self.tally.mutants}"
        if self.lines is None or self.branches is None:
            return "", "", "", killed, "", self.rate
        tests = f"{self.valid}/{self.tests}" if self.tests else "0"
        shares = (
            percent(share.run, share.total) if self.valid else "-"
            for share in (self.lines, self.branches)
        )
        return tests, *shares, killed, str(self.tally.by_own), self.rate

    def survivors(self) -> list[Mutant]:
        """The most telling first, and one for each line before a second for any."""
        missed = [mutant for mutant in self.mutants if verdict_of(mutant).status in MISSED]
        missed.sort(key=_worth)
        seen: Counter[tuple[str, int]] = Counter()

        def turn(mutant: Mutant) -> int:
            seen[mutant.path, mutant.line] += 1
            return seen[mutant.path, mutant.line]

        return sorted(missed, key=turn)


def _worth(mutant: Mutant) -> tuple[object, ...]:
    return (
        mutant.operator != "patch",
        verdict_of(mutant).status != "survived",
        len(mutant.requirements) > 1,
        mutant.missing == "other",
        -mutant.specificity,
        mutant.path,
        mutant.line,
    )


def weakest_first(rows: Iterable[Row]) -> list[Row]:
    """Untested requirements, then the lowest kill rates; rows with no rate or no owner last."""

    def weakness(row: Row) -> tuple[object, ...]:
        rate = row.tally.rate
        missed = row.tally.mutants - row.tally.killed
        return row.requirement is None, not row.untested, rate is None, rate or 0, -missed

    return sorted(rows, key=weakness)


class Figures:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.states = {test.id: test.state for test in result.tests}
        self.valid = {test.id for test in result.tests if test.state == "valid"}
        owned: defaultdict[str, list[Mutant]] = defaultdict(list)
        for mutant in result.mutants:
            for owner in owners_of(mutant):
                owned[owner].append(mutant)
        self.requirements = [self._row(each, owned[each.id]) for each in result.requirements]
        self.unowned = [
            Row(name, tuple(owned[name]), Tally.of(owned[name]))
            for name in (SHARED, UNTRACED)
            if owned[name]
        ]
        self.total = Row(
            "total",
            result.mutants,
            Tally.of(result.mutants),
            valid=len(self.valid),
            tests=len(result.tests),
            lines=result.lines,
            branches=result.branches,
        )

    def _row(self, requirement: Requirement, mutants: list[Mutant]) -> Row:
        tests = requirement.tests
        return Row(
            requirement.id,
            tuple(mutants),
            Tally.of(mutants),
            requirement,
            valid=len(self.valid.intersection(tests)),
            tests=len(tests),
            lines=requirement.lines,
            branches=requirement.branches,
        )

    @property
    def rows(self) -> list[Row]:
        return [*self.requirements, *self.unowned]

    @property
    def narrowed(self) -> bool:
        """Requirements that are missing from the result may just be out of scope."""
        return bool(self.result.scope.only or self.result.scope.diff)

    def weakest(self, most: int) -> list[Row]:
        """Requirements with no test are also listed as a gap, so they are the first left out."""
        ranked = weakest_first(self.requirements)
        kept = {row.id for row in sorted(ranked, key=lambda row: not row.tests)[:most]}
        return [row for row in ranked if row.id in kept]

    def with_status(self, *statuses: str) -> list[Mutant]:
        return [mutant for mutant in self.result.mutants if verdict_of(mutant).status in statuses]

    def ranked_survivors(self, each: int | None = None) -> list[Mutant]:
        """Rows take turns, the weakest first, for at most `each` turns. None is repeated."""
        offers = [
            (turn, rank, mutant)
            for rank, row in enumerate(weakest_first(self.rows))
            for turn, mutant in enumerate(row.survivors()[:each])
        ]
        offers.sort(key=lambda offer: offer[:2])
        return list({mutant.id: mutant for _, _, mutant in offers}.values())

    def worst_survivors(self, most: int | None, each: int | None = None) -> list[Mutant]:
        """The first of `ranked_survivors`, in the order of the table."""
        order = {row.id: index for index, row in enumerate(self.rows)}
        chosen = self.ranked_survivors(each)[:most]
        return sorted(chosen, key=lambda m: (order.get(owners_of(m)[0], 0), m.path, m.line))

    def errors(self) -> list[Mutant]:
        """Mutants and correct variants for which no verdict could be had."""
        programs = (*self.result.mutants, *self.result.variants)
        return [mutant for mutant in programs if verdict_of(mutant).status == "error"]
