"""The counts and rates of a result, worked out once for every report and gate."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.model import DOUBTFUL, Mutant, Pair, Requirement, Result, Share, Verdict
from pytest_reqmut.report.sampling import Interval, Stratum, interval

CAUGHT = ("killed", "timeout")
MISSED = ("survived", "uncovered")
SHARED = "(shared)"
UNTRACED = "(untraced)"
NO_OWNER = "(no owner)"
HIGH_PERCENT = 80
LOW_PERCENT = 60
FEW_MUTANTS = 5
"""A row with fewer shows its counts in place of a percentage."""
MANY_REQUIREMENTS = 30
"""With more, in several specs, each spec gets a row that sums its requirements."""

RowKind = Literal["requirement", "parent", "spec", "unowned", "total"]
"""`parent` is an ID that requirements are parts of, but that is no requirement of this run."""

_NO_VERDICT = Verdict("error", reason="it was never run")


def verdict_of(mutant: Mutant) -> Verdict:
    return mutant.verdict or _NO_VERDICT


def owners_of(mutant: Mutant) -> tuple[str, ...]:
    """The names of the rows that hold it."""
    return mutant.requirements or (mutant.rollup or (UNTRACED if mutant.untraced else SHARED),)


def is_guess(mutant: Mutant) -> bool:
    return mutant.weak_link or mutant.owner_kind == "guess"


def is_unconfirmed(mutant: Mutant) -> bool:
    """A survivor that may be equivalent to the original, and so counts in no figure."""
    return mutant.unconfirmed and verdict_of(mutant).status in MISSED


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(part: float, whole: int) -> str:
    """A whole percentage that is 0% only for none and 100% only for all."""
    if not whole:
        return "-"
    value = round(100 * part / whole)
    return f"{min(max(value, 1), 99) if 0 < part < whole else value}%"


@dataclass(frozen=True)
class Tally:
    """Mutants counted by status. `mutants` are those in the kill rate; `killed` has timeouts."""

    mutants: int
    killed: int
    by_own: int
    survived: int
    uncovered: int
    ignored: int
    skipped: int
    errors: int
    unconfirmed: int
    planned: int

    @classmethod
    def of(cls, mutants: Sequence[Mutant]) -> Tally:
        verdicts = [verdict_of(mutant) for mutant in mutants if not is_unconfirmed(mutant)]
        count = Counter(verdict.status for verdict in verdicts)
        killed = count["killed"] + count["timeout"]
        return cls(
            mutants=killed + count["survived"] + count["uncovered"],
            killed=killed,
            by_own=sum(verdict.by_own and verdict.status in CAUGHT for verdict in verdicts),
            survived=count["survived"],
            uncovered=count["uncovered"],
            ignored=count["ignored"],
            skipped=count["skipped"],
            errors=count["error"],
            unconfirmed=len(mutants) - len(verdicts),
            planned=count["planned"],
        )

    @property
    def rate(self) -> float | None:
        return ratio(self.killed, self.mutants)


@dataclass(frozen=True)
class Row:
    """A line of the table. Its figures include those of its `parts`."""

    id: str
    kind: RowKind
    mutants: tuple[Mutant, ...]
    tally: Tally
    requirement: Requirement | None = None
    text: str = ""
    parts: tuple[str, ...] = ()
    """The requirements that it sums, at any depth."""
    valid: int = 0
    tests: int = 0
    unselected: int = 0
    lines: Share | None = None
    branches: Share | None = None
    pending: int = 0
    interval: Interval | None = None
    """Set while mutants are pending."""
    contradictions: tuple[Contradiction, ...] = ()

    @property
    def untested(self) -> bool:
        return self.requirement is not None and not self.valid

    @property
    def guess(self) -> bool:
        """It holds only guesses, so it is not measured."""
        live = self._live()
        return self.requirement is not None and bool(live) and all(map(is_guess, live))

    @property
    def all_skipped(self) -> bool:
        """Whether it has no kill rate because none of its mutants was safe to run."""
        return bool(self.tally.skipped) and not self.tally.mutants

    @property
    def declared(self) -> Share:
        live = self._live()
        return Share(sum(mutant.owner_kind == "declared" for mutant in live), len(live))

    def _live(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if verdict_of(mutant).status != "ignored"]

    @property
    def has_findings(self) -> bool:
        if self.untested and not self.unselected:
            return True
        if self.all_skipped:
            return True
        missed = self.tally.mutants - self.tally.killed + self.tally.unconfirmed
        return bool(self.contradictions or (missed and not self.guess and not self.untested))

    @property
    def obstacle(self) -> str:
        """Why it has no kill rate, or nothing."""
        if self.untested:
            return "none valid" if self.tests else "not selected" if self.unselected else "no tests"
        if self.guess:
            return "guess"
        if self.tally.planned:
            return "planned"
        if self.all_skipped:
            return "skipped"
        return "" if self.tally.mutants else "not run" if self.pending else "no mutants"

    @property
    def share_killed(self) -> float | None:
        """The kill rate, or an estimate of it while mutants are pending."""
        return self.interval.estimate if self.interval and self.tally.mutants else self.tally.rate

    @property
    def rate(self) -> str:
        if obstacle := self.obstacle:
            return obstacle
        if self.tally.mutants < FEW_MUTANTS:
            return f"{self.tally.killed} of {self.tally.mutants}"
        if self.interval:
            return f"~{percent(self.interval.estimate, 1)}"
        return percent(self.tally.killed, self.tally.mutants)

    @property
    def grade(self) -> str:
        """For colour only: low, middling, high, or none when too little is known."""
        if self.obstacle or self.share_killed is None:
            return "low" if self.untested and not self.unselected else "none"
        if (rate := 100 * self.share_killed) >= HIGH_PERCENT:
            is_solid = self.tally.mutants >= FEW_MUTANTS and not self.tally.skipped
            return "high" if is_solid else "none"
        return "middling" if rate >= LOW_PERCENT else "low"

    @property
    def own_mutants(self) -> list[Mutant]:
        """Without those of its parts."""
        return [mutant for mutant in self.mutants if not self.parts or self.id in owners_of(mutant)]

    def survivors(self) -> list[Mutant]:
        """Its own: the most telling first, and one for each line before a second for any."""
        missed = [mutant for mutant in self.own_mutants if verdict_of(mutant).status in MISSED]
        missed.sort(key=_worth)
        seen: Counter[tuple[str, int]] = Counter()

        def turn(mutant: Mutant) -> int:
            seen[mutant.path, mutant.line] += 1
            return seen[mutant.path, mutant.line]

        return sorted(missed, key=turn)


def _worth(mutant: Mutant) -> tuple[object, ...]:
    return (
        mutant.operator != "patch" or mutant.unconfirmed,
        mutant.specificity == DOUBTFUL,
        verdict_of(mutant).status != "survived",
        len(mutant.requirements) > 1,
        mutant.missing == "other",
        -mutant.specificity,
        mutant.path,
        mutant.line,
    )


def findings_first(rows: Iterable[Row]) -> list[Row]:
    """Requirements with findings, the other measured ones, guesses; then all other rows."""
    return sorted(rows, key=_section)


def _section(row: Row) -> tuple[bool, ...]:
    guess = row.guess and not row.contradictions
    return row.requirement is None, row.kind == "unowned", guess, not row.has_findings


def weakest_first(rows: Iterable[Row]) -> list[Row]:
    """Within the sections of `findings_first`: contradictions, no tests, then the lowest rates."""

    def weakness(row: Row) -> tuple[object, ...]:
        tally = row.tally
        rate = row.share_killed or 0.0
        if tally.mutants < FEW_MUTANTS:  # 0 of 1 is less alarming than 5 of 60
            rate = (tally.killed + 1) / (tally.mutants + 2)
        needs_tests = row.untested and not row.unselected
        first = not row.contradictions, not needs_tests, not row.all_skipped, not tally.mutants
        return *_section(row), *first, rate, -tally.planned

    return sorted(rows, key=weakness)


class Figures:
    """The rows of a result: `requirements`, `groups` (parents and specs), `unowned` and `total`."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.states = {test.id: test.state for test in result.tests}
        self.valid = {test.id for test in result.tests if test.state == "valid"}
        self._by_id = {each.id: each for each in result.requirements}
        self._pending = Counter(result.pending_by_row)
        self._owned: defaultdict[str, list[Mutant]] = defaultdict(list)
        for mutant in result.mutants:
            for owner in owners_of(mutant):
                self._owned[owner].append(mutant)
        self._owned[""] = [*self._owned[SHARED], *self._owned[UNTRACED]]

        self.owned_lines: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, lines in result.owners.items():
            for line, owners in lines.items():
                for owner in owners:
                    self.owned_lines[owner].append((path, line))

        parts = self._parts()
        self.requirements = [self._row(name, "requirement", parts[name]) for name in self._by_id]
        self.groups = self._groups(parts)
        if self._pending[""]:  # pending mutants are not known to be shared or untraced
            self.unowned = [replace(self._row("", "unowned"), id=NO_OWNER)]
        else:
            self.unowned = [self._row(n, "unowned") for n in (SHARED, UNTRACED) if self._owned[n]]
        tally = Tally.of(result.mutants)
        self.total = Row(
            "total",
            "total",
            result.mutants,
            tally,
            valid=len(self.valid),
            tests=len(result.tests),
            lines=result.lines,
            branches=result.branches,
            pending=result.pending,
            interval=self._interval(tally, result.pending, self._pending),
        )

    def _parts(self) -> defaultdict[str, list[str]]:
        parts: defaultdict[str, list[str]] = defaultdict(list)
        for requirement in self.result.requirements:
            seen, parent = {requirement.id}, requirement.parent
            while parent and parent not in seen:
                seen.add(parent)
                parts[parent].append(requirement.id)
                parent = self._by_id[parent].parent if parent in self._by_id else ""
        return parts

    def _groups(self, parts: dict[str, list[str]]) -> list[Row]:
        """Parents that are no requirements, and then specs."""
        result = self.result
        rollups = [*(m.rollup for m in result.mutants if not m.requirements), *self._pending]
        specs = dict.fromkeys(each.path for each in result.requirements if each.path)
        summed = len(specs) > 1 and len(result.requirements) > MANY_REQUIREMENTS
        sums = [] if self.narrowed else [*parts, *(specs if summed else ())]
        rows = []
        for name in dict.fromkeys(n for n in (*sums, *rollups) if n and n not in self._by_id):
            if name in specs or name in result.specs:
                inside = [r.id for r in result.requirements if r.path == name and name in sums]
                rows.append(self._row(name, "spec", inside))
            else:
                rows.append(self._row(name, "parent", parts.get(name, ())))
        return sorted(rows, key=lambda row: row.kind)

    def _row(self, name: str, kind: RowKind, parts: Sequence[str] = ()) -> Row:
        members = [self._by_id[each] for each in (name, *parts) if each in self._by_id]
        # A sum holds what is rolled up to the parents inside it, and no part that is only a guess.
        inner = [self._by_id[part].parent for part in parts] if kind == "spec" else []
        real = [n for n in (*parts, *inner) if n and not _only_guesses(self._owned[n])]
        names = dict.fromkeys([name, *real])
        mutants = tuple({m.id: m for each in names for m in self._owned[each]}.values())
        tests = {test for member in members for test in member.tests}
        requirement = self._by_id.get(name)
        headings = (member.parent_text for member in members if member.parent == name)
        tally = Tally.of(mutants)
        pending = min(sum(self._pending[each] for each in names), self.result.pending)
        return Row(
            name,
            kind,
            mutants,
            tally,
            requirement,
            requirement.text if requirement else next(headings, ""),
            tuple(parts),
            valid=len(self.valid & tests),
            tests=len(tests),
            unselected=sum(member.unselected for member in members),
            lines=_sum([member.lines for member in members]),
            branches=_sum([member.branches for member in members]),
            pending=pending,
            interval=self._interval(tally, pending, names),
            contradictions=tuple(c for c in self.result.contradictions if c.requirement == name),
        )

    def _interval(self, tally: Tally, pending: int, names: Iterable[str]) -> Interval | None:
        if not pending or not self._pending:
            return None
        samples = {name: Tally.of(self._owned[name]) for name in names}
        strata = [Stratum(s.killed, s.mutants, self._pending[name]) for name, s in samples.items()]
        return interval(tally.killed, tally.mutants, pending, strata)

    @property
    def rows(self) -> list[Row]:
        return [*self.requirements, *self.groups, *self.unowned]

    @property
    def pairs(self) -> list[Pair]:
        """Without the untested ones whose test may only have been left out of this run."""
        absent = {row.id for row in self.requirements if row.unselected and not row.tests}
        pairs = self.result.pairs
        return [
            pair for pair in pairs if pair.tests or absent.isdisjoint((pair.first, pair.second))
        ]

    @property
    def narrowed(self) -> bool:
        """Requirements that are missing from the result may just be out of scope."""
        return bool(self.result.scope.only or self.changed_since)

    @property
    def changed_since(self) -> str | None:
        """The git ref, in a run that checks only a change."""
        comparison = self.result.comparison
        return comparison.ref if comparison else self.result.scope.diff

    def with_status(self, *statuses: str) -> list[Mutant]:
        return [mutant for mutant in self.result.mutants if verdict_of(mutant).status in statuses]

    def errors(self) -> list[Mutant]:
        """Mutants and correct variants for which no verdict could be had."""
        programs = (*self.result.mutants, *self.result.variants)
        return [mutant for mutant in programs if verdict_of(mutant).status == "error"]


def _only_guesses(mutants: Sequence[Mutant]) -> bool:
    return bool(mutants) and all(map(is_guess, mutants))


def _sum(shares: Sequence[Share]) -> Share | None:
    return Share(sum(s.run for s in shares), sum(s.total for s in shares)) if shares else None
