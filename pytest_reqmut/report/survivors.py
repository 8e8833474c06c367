"""Which survivors a report shows, in which order, and which are folded into one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report.figures import (
    Figures,
    findings_first,
    is_guess,
    owners_of,
    verdict_of,
    weakest_first,
)
from pytest_reqmut.report.text import advice_parts, line_ranges, plural


@dataclass(frozen=True)
class SurvivorGroup:
    """Survivors that call for the same test. The first is shown for all of them."""

    mutants: tuple[Mutant, ...]

    @property
    def first(self) -> Mutant:
        return self.mutants[0]

    @property
    def owners(self) -> tuple[str, ...]:
        """A guess is marked."""
        names = {name: is_guess(m) for m in self.mutants for name in owners_of(m)}
        return tuple(f"{name} (guess)" if guess else name for name, guess in names.items())

    @property
    def advice_parts(self) -> tuple[str, ...]:
        first, count = self.first, len(self.mutants)
        if count == 1:
            return advice_parts(first)
        if _in_unrun_code(first):
            unrun = [mutant for mutant in self.mutants if _in_unrun_code(mutant)]
            lines, mutants = {mutant.line for mutant in unrun}, plural(len(unrun), "mutant")
            where = f"on {'line' if len(lines) == 1 else 'lines'} {line_ranges(lines)}"
            if where.count(",") > 2:
                where = f"between lines {min(lines)} and {max(lines)}"
            return (f"No test runs this code in `{first.function}`: {mutants} {where}.",)
        hint, *rest = advice_parts(first)
        return (
            hint,
            f"It stands for {plural(count - 1, 'more survivor')} with the same cure.",
            *rest,
        )

    @property
    def advice(self) -> str:
        return " ".join(filter(None, self.advice_parts))


def _in_unrun_code(mutant: Mutant) -> bool:
    return verdict_of(mutant).status == "uncovered" and bool(mutant.function) and not mutant.name


def fold(survivors: Iterable[Mutant]) -> list[SurvivorGroup]:
    """One group for each cure, and for each function's uncovered code. The order is kept."""
    groups: defaultdict[object, list[Mutant]] = defaultdict(list)
    by_id = {mutant.id: mutant for mutant in survivors}
    for mutant in by_id.values():
        cure, shown = mutant.same_cure_as or mutant.id, by_id.get(mutant.same_cure_as, mutant)
        groups[(shown.path, shown.function) if _in_unrun_code(shown) else cure].append(mutant)
    return [
        SurvivorGroup(tuple(sorted(mutants, key=lambda mutant: bool(mutant.same_cure_as))))
        for mutants in groups.values()
    ]


def ranked_survivors(figures: Figures, each: int | None = None) -> list[SurvivorGroup]:
    """Rows take turns, the weakest tested ones first, for at most `each` turns.

    Guesses come last, with rows whose tests were not selected.
    """
    rows = sorted(weakest_first(figures.rows), key=lambda r: (r.requirement is None, r.untested))
    offers = [
        (row.guess or bool(row.unselected and not row.tests), turn, rank, group)
        for rank, row in enumerate(rows)
        for turn, group in enumerate(fold(row.survivors()))
    ]
    offers.sort(key=lambda offer: offer[:3])
    chosen = {group.first.id for _, turn, _, group in offers if each is None or turn < each}
    groups = fold({m.id: m for *_, group in offers for m in group.mutants}.values())
    return [group for group in groups if any(mutant.id in chosen for mutant in group.mutants)]


def worst_survivors(
    figures: Figures, most: int | None, each: int | None = None
) -> list[SurvivorGroup]:
    """The first of `ranked_survivors`, in the order of the table."""
    order = {row.id: index for index, row in enumerate(findings_first(figures.rows))}

    def position(group: SurvivorGroup) -> tuple[int, str, int]:
        first = group.first
        return order.get(owners_of(first)[0], len(order)), first.path, first.line

    return sorted(ranked_survivors(figures, each)[:most], key=position)
