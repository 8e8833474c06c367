"""The rows of a result: which mutants and tests each one sums."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Mutant, Pair, Result, Share
from pytest_reqmut.report.figures.rows import Row, RowKind
from pytest_reqmut.report.figures.sampling import Interval, Stratum, interval
from pytest_reqmut.report.figures.tally import (
    SHARED,
    UNTRACED,
    Tally,
    is_guess,
    owners_of,
    verdict_of,
)

NO_OWNER = "(no owner)"
MANY_REQUIREMENTS = 30
"""With more, in several specs, each spec gets a row that sums its requirements."""


class Figures:
    """The rows of a result: `requirements`, `groups` (parents and specs), `unowned` and `total`."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.states = {test.id: test.state for test in result.tests}
        self.valid = {test.id for test in result.tests if test.state == "valid"}
        self.change_only = bool(result.comparison and result.comparison.not_rechecked)
        """Whether the pull-request gate ran only what it needed, so that no rate means anything."""
        self._by_id = {each.id: each for each in result.requirements}
        self._pending = Counter(result.pending_by_row)
        self._owned = _by_owner(result.mutants)
        self._provisional = _by_owner(result.provisional)

        self.owned_lines: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, lines in result.owners.items():
            for line, owners in lines.items():
                for owner in owners:
                    self.owned_lines[owner].append((path, line))

        parts = self._parts()
        self.requirements = [self._row(name, "requirement", parts[name]) for name in self._by_id]
        self.groups = self._groups(parts)
        self.unowned = self._unowned()
        self.total = self._total()

    def _parts(self) -> defaultdict[str, list[str]]:
        """Map each parent to the requirements below it, at any depth."""
        parts: defaultdict[str, list[str]] = defaultdict(list)
        for requirement in self.result.requirements:
            seen = {requirement.id}
            parent = requirement.parent
            while parent and parent not in seen:
                seen.add(parent)
                parts[parent].append(requirement.id)
                parent = self._by_id[parent].parent if parent in self._by_id else ""
        return parts

    def _groups(self, parts: dict[str, list[str]]) -> list[Row]:
        """Make the rows of parents that are no requirements, and then those of specs."""
        result = self.result
        specs = dict.fromkeys(each.path for each in result.requirements if each.path)
        sums: list[str] = []
        if not self.narrowed:  # a sum of some of its parts would pass for the whole
            sums += parts
            if len(specs) > 1 and len(result.requirements) > MANY_REQUIREMENTS:
                sums += specs
        rollups = [mutant.rollup for mutant in result.mutants if not mutant.requirements]
        rows = []
        for name in dict.fromkeys([*sums, *rollups, *self._pending]):
            if not name or name in self._by_id:
                continue
            if name not in specs and name not in result.specs:
                rows.append(self._row(name, "parent", parts.get(name, ())))
            elif name in sums:
                inside = [each.id for each in result.requirements if each.path == name]
                rows.append(self._row(name, "spec", inside))
            else:
                rows.append(self._row(name, "spec"))
        return sorted(rows, key=lambda row: row.kind)

    def _unowned(self) -> list[Row]:
        if self._pending[""]:  # pending mutants are not known to be shared or untraced
            return [replace(self._row("", "unowned"), id=NO_OWNER)]
        return [self._row(name, "unowned") for name in (SHARED, UNTRACED) if self._owned[name]]

    def _total(self) -> Row:
        result = self.result
        tally = Tally.of(result.mutants)
        return Row(
            "total",
            "total",
            result.mutants,
            tally,
            valid=len(self.valid),
            tests=len(result.tests),
            lines=result.lines,
            branches=result.branches,
            pending=result.pending,
            provisional=len(result.provisional),
            change_only=self.change_only,
            interval=self._interval(tally, result.pending, len(result.provisional), self._pending),
        )

    def _row(self, name: str, kind: RowKind, parts: Sequence[str] = ()) -> Row:
        requirement = self._by_id.get(name)
        members = [self._by_id[each] for each in (name, *parts) if each in self._by_id]
        headings = (member.parent_text for member in members if member.parent == name)
        tests = {test for member in members for test in member.tests}
        owners = self._summed_owners(name, kind, parts)
        mutants = _each_once(self._owned[owner] for owner in owners)
        tally = Tally.of(mutants)
        pending = min(sum(self._pending[owner] for owner in owners), self.result.pending)
        provisional = len(_each_once(self._provisional[owner] for owner in owners))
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
            provisional=provisional,
            change_only=self.change_only,
            interval=self._interval(tally, pending, provisional, owners),
            contradictions=tuple(c for c in self.result.contradictions if c.requirement == name),
        )

    def _summed_owners(self, name: str, kind: RowKind, parts: Sequence[str]) -> list[str]:
        """List the owners whose mutants a row holds. A part that is only a guess adds none."""
        inside = list(parts)
        if kind == "spec":  # also what is rolled up to the parents inside it
            inside += [self._by_id[part].parent for part in parts if self._by_id[part].parent]
        measured = [owner for owner in inside if not _only_guesses(self._owned[owner])]
        return list(dict.fromkeys([name, *measured]))

    def _interval(
        self, tally: Tally, pending: int, provisional: int, owners: Collection[str]
    ) -> Interval | None:
        """Bound a row's final kill rate. Its provisional survivors may still go either way."""
        if not pending or not self._pending:
            return None
        provisional = min(provisional, pending)

        def bounds(they_are_killed: bool) -> Interval:
            strata = [self._stratum(owner, they_are_killed) for owner in owners]
            killed = tally.killed + provisional if they_are_killed else tally.killed
            return interval(killed, tally.mutants + provisional, pending - provisional, strata)

        if_they_survive = bounds(they_are_killed=False)
        if not provisional:
            return if_they_survive
        return replace(if_they_survive, high=bounds(they_are_killed=True).high)

    def _stratum(self, owner: str, provisional_are_killed: bool) -> Stratum:
        """Count an owner's random sample. A review's mutants run first, so they are not in it."""
        final = Tally.of([mutant for mutant in self._owned[owner] if not mutant.clause])
        waiting = sum(not mutant.clause for mutant in self._provisional[owner])
        killed = final.killed + waiting if provisional_are_killed else final.killed
        untried = max(self._pending[owner] - len(self._provisional[owner]), 0)
        return Stratum(killed, final.mutants + waiting, untried)

    @property
    def rows_are_modules(self) -> bool:
        """Whether no test has a tag, and the source's modules stand in for requirements."""
        result = self.result
        rows = (each for each in result.requirements if each.id in result.sources)
        return result.stand_ins and any(each.is_module for each in rows)

    @property
    def noun(self) -> str:
        """What to call one of the `requirements`."""
        return "module" if self.rows_are_modules else "requirement"

    @property
    def rows(self) -> list[Row]:
        return [*self.requirements, *self.groups, *self.unowned]

    @property
    def pairs(self) -> list[Pair]:
        """The pairs, without untested ones whose test may only have been left out of this run."""
        if self.result.unselected:
            return [pair for pair in self.result.pairs if pair.tests]
        absent = {row.id for row in self.requirements if row.unselected and not row.tests}
        pairs = self.result.pairs
        return [
            pair for pair in pairs if pair.tests or absent.isdisjoint((pair.first, pair.second))
        ]

    @property
    def narrowed(self) -> bool:
        """Whether a requirement that is missing from the result may just be out of scope."""
        return bool(self.result.scope.only or self.changed_since)

    @property
    def changed_since(self) -> str | None:
        """The git ref, in a run that checks only a change."""
        comparison = self.result.comparison
        return comparison.ref if comparison else self.result.scope.diff

    def with_status(self, *statuses: str) -> list[Mutant]:
        return [mutant for mutant in self.result.mutants if verdict_of(mutant).status in statuses]

    def errors(self) -> list[Mutant]:
        """List the mutants and correct variants for which no verdict could be had."""
        programs = (*self.result.mutants, *self.result.variants)
        return [mutant for mutant in programs if verdict_of(mutant).status == "error"]


def _by_owner(mutants: Iterable[Mutant]) -> defaultdict[str, list[Mutant]]:
    """Group mutants by row. As in `Result.pending_by_row`, "" holds all that have no owner."""
    owned: defaultdict[str, list[Mutant]] = defaultdict(list)
    for mutant in mutants:
        for owner in owners_of(mutant):
            owned[owner].append(mutant)
    owned[""] = owned[SHARED] + owned[UNTRACED]
    return owned


def _each_once(lists: Iterable[Sequence[Mutant]]) -> tuple[Mutant, ...]:
    by_id = {mutant.id: mutant for mutants in lists for mutant in mutants}
    return tuple(by_id.values())


def _only_guesses(mutants: Sequence[Mutant]) -> bool:
    return bool(mutants) and all(map(is_guess, mutants))


def _sum(shares: Sequence[Share]) -> Share | None:
    if not shares:
        return None
    return Share(sum(share.run for share in shares), sum(share.total for share in shares))
