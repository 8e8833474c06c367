"""Which survivors a report shows, in which order, and which are folded into one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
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
from pytest_reqmut.report.figures.rows import Tier, most_telling, tier
from pytest_reqmut.report.text import advice_parts, heading, line_ranges, plural

PROVISIONAL = "Provisional: the rest of the suite has not been run on it."


@dataclass(frozen=True)
class SurvivorGroup:
    """Survivors that call for the same test. The first is shown for all of them."""

    mutants: tuple[Mutant, ...]
    provisional: bool = False

    @property
    def first(self) -> Mutant:
        return self.mutants[0]

    @property
    def heading(self) -> str:
        return heading(self.first, "provisional" if self.provisional else "")

    @property
    def owners(self) -> tuple[str, ...]:
        """The names of the rows that hold them, with a mark on each that is a guess."""
        names = {name: is_guess(m) for m in self.mutants for name in owners_of(m)}
        return tuple(f"{name} (guess)" if guess else name for name, guess in names.items())

    @property
    def advice_parts(self) -> list[str]:
        """The sentences that say which test is missing."""
        parts = advice_parts(self.first)
        others = len(self.mutants) - 1
        if others and _in_unrun_code(self.first):
            parts = [self._unrun_code()]
        elif others:
            parts.insert(1, f"It stands for {plural(others, 'more survivor')} with the same cure.")
        if self.provisional:
            parts.append(PROVISIONAL)
        return parts

    @property
    def advice(self) -> str:
        return " ".join(self.advice_parts)

    def _unrun_code(self) -> str:
        unrun = [mutant for mutant in self.mutants if _in_unrun_code(mutant)]
        lines = {mutant.line for mutant in unrun}
        where = f"on {'line' if len(lines) == 1 else 'lines'} {line_ranges(lines)}"
        if where.count(",") > 2:
            where = f"between lines {min(lines)} and {max(lines)}"
        count = plural(len(unrun), "mutant")
        return f"No test runs this code in `{self.first.function}`: {count} {where}."


def _in_unrun_code(mutant: Mutant) -> bool:
    return verdict_of(mutant).status == "uncovered" and bool(mutant.function) and not mutant.name


def fold(survivors: Iterable[Mutant], provisional: bool = False) -> list[SurvivorGroup]:
    """Make one group for each cure, and for each function's uncovered code, in the same order."""
    groups: defaultdict[object, list[Mutant]] = defaultdict(list)
    by_id = {mutant.id: mutant for mutant in survivors}
    for mutant in by_id.values():
        shown = by_id.get(mutant.same_cure_as, mutant)
        if _in_unrun_code(shown):
            groups[shown.path, shown.function].append(mutant)
        else:
            groups[mutant.same_cure_as or mutant.id].append(mutant)
    for mutants in groups.values():
        mutants.sort(key=lambda mutant: bool(mutant.same_cure_as))
    return [SurvivorGroup(tuple(mutants), provisional) for mutants in groups.values()]


def ranked_survivors(figures: Figures) -> list[SurvivorGroup]:
    """List the survivors that have a final verdict, those most worth a test first.

    Within a tier, the rows take turns. Guesses come last, with the rows whose tests were not
    selected.
    """
    offers = []
    for weakness, row in enumerate(weakest_first(figures.rows)):
        is_doubtful = row.guess or row.no_code or bool(row.unselected and not row.tests)
        turns: Counter[Tier] = Counter()
        for group in fold(row.survivors()):
            worth = tier(group.first)
            turns[worth] += 1
            is_uncovered = verdict_of(group.first).status == "uncovered"
            within_turn = (row.untested, -group.first.specificity, is_uncovered, weakness)
            offers.append(((is_doubtful, worth, turns[worth], within_turn), group))
    offers.sort(key=lambda offer: offer[0])
    return fold(mutant for _, group in offers for mutant in group.mutants)


def provisional_survivors(figures: Figures) -> list[SurvivorGroup]:
    return fold(sorted(figures.result.provisional, key=most_telling), provisional=True)


def best_survivors(figures: Figures, failing: Sequence[Mutant] = ()) -> list[SurvivorGroup]:
    """Choose and rank the survivors for a short list, with at most one for a line of code.

    Those that fail a gate come first. Minor ones are left out unless there are no others.
    """
    failing_ids = {mutant.id for mutant in failing}
    urgent, usual, minor = [], [], []
    for group in ranked_survivors(figures) + provisional_survivors(figures):
        if any(mutant.id in failing_ids for mutant in group.mutants):
            urgent.append(group)
        elif figures.result.unselected and verdict_of(group.first).status == "uncovered":
            continue  # a test that was not selected may well run it
        elif tier(group.first) == Tier.MINOR:
            minor.append(group)
        else:
            usual.append(group)
    best: dict[object, SurvivorGroup] = {}
    for group in (urgent + usual) or minor:
        mutant = group.first
        # A written patch is a fault of its own, even on a line that has another.
        best.setdefault(mutant.name or (mutant.path, mutant.line), group)
    return list(best.values())


def every_survivor(figures: Figures) -> list[SurvivorGroup]:
    """List all survivors in the order of the table, and then the provisional ones."""
    order = {row.id: index for index, row in enumerate(findings_first(figures.rows))}

    def position(group: SurvivorGroup) -> tuple[int, str, int]:
        first = group.first
        return order.get(owners_of(first)[0], len(order)), first.path, first.line

    return sorted(ranked_survivors(figures), key=position) + provisional_survivors(figures)
