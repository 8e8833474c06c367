"""Entries to propose for the map, from the inferred owners and shortlists of a run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_reqmut.core.model import Mutant, Result
from pytest_reqmut.mutate.unit import Unit
from pytest_reqmut.own.address import Address, address_of, covered, units_of

_SHORTLIST = 5
_OF_TWO_RULES = ("order", "combination")


@dataclass(frozen=True)
class Proposal:
    """A function, constant or statement that has no declared owner."""

    address: Address
    line: int
    mutants: int
    requirements: tuple[str, ...]
    """Its inferred owners. Empty if there are none, or if they hold too little of it."""
    shortlist: tuple[str, ...]
    why: str


def proposals(result: Result) -> list[Proposal]:
    """By function or constant, most mutants first. After a function come its exceptions."""
    by_path: dict[str, list[Mutant]] = defaultdict(list)
    for mutant in result.mutants:
        ignored = mutant.verdict is not None and mutant.verdict.status == "ignored"
        written = mutant.name or mutant.operator in _OF_TWO_RULES
        is_copy = mutant.owner_kind == "guess" and not mutant.shortlist  # of a declared one
        if mutant.owner_kind != "declared" and not (ignored or written or is_copy):
            by_path[mutant.path].append(mutant)
    groups = []
    for path, mutants in by_path.items():
        units = units_of(result.sources[path].text)
        for whole, statements in _by_function(units, mutants).items():
            size = sum(map(len, statements.values()))
            groups.append((size, list(_propose(path, units, whole, statements))))
    return [each for _, group in sorted(groups, key=lambda group: -group[0]) for each in group]


def _by_function(
    units: Sequence[Unit], mutants: Sequence[Mutant]
) -> dict[int, dict[int, list[Mutant]]]:
    """By the unit of their function, or outside any their own, and then by statement."""
    at_line = {n: i for i, u in reversed([*enumerate(units)]) if u.kind != "part" for n in u.lines}
    found: dict[int, dict[int, list[Mutant]]] = defaultdict(lambda: defaultdict(list))
    for mutant in mutants:
        index = at_line.get(mutant.line)
        if index is not None and units[index].kind != "class":
            unit = units[index]
            whole = index if unit.kind == "def" or unit.function < 0 else unit.function
            found[whole][index].append(mutant)
    return found


def _propose(
    path: str, units: Sequence[Unit], whole: int, statements: dict[int, list[Mutant]]
) -> Iterator[Proposal]:
    """One entry for the whole, and one for each statement in it that serves another requirement."""
    owners = {index: _agreed(mutants) for index, mutants in statements.items()}
    votes = Counter(owners[index] for index, mutants in statements.items() for _ in mutants)
    main, count = votes.most_common(1)[0]
    if 2 * count <= votes.total():
        main = ()
    entries = {whole: main}
    entry_of = dict.fromkeys(statements, whole)
    if len(votes.keys() - {()}) > 1:
        for index in sorted(statements.keys() - {whole}):
            if not set(owners[index]) <= set(entries[entry_of[index]]):
                entries[index] = owners[index]
                entry_of |= dict.fromkeys(covered(units, index), index)
    addresses = {index: address_of(path, units, index) for index in entries}
    for index, requirements in entries.items():
        mutants = [m for at, found in statements.items() if entry_of[at] == index for m in found]
        # Statements that read the same share an address, which would not tell them apart.
        if mutants and (index == whole or len(addresses[index].find(units)) == 1):
            why = next((m.why for m in mutants if m.requirements == requirements), "")
            shortlist = _shortlist(mutants)
            line = units[index].start
            yield Proposal(addresses[index], line, len(mutants), requirements, shortlist, why)


def _agreed(mutants: Sequence[Mutant]) -> tuple[str, ...]:
    found = {mutant.requirements for mutant in mutants if mutant.owner_kind == "inferred"}
    return found.pop() if len(found) == 1 else ()


def _shortlist(mutants: Sequence[Mutant]) -> tuple[str, ...]:
    votes: dict[str, float] = defaultdict(float)
    for mutant in mutants:
        for name in mutant.requirements if mutant.owner_kind == "inferred" else ():
            votes[name] += 1
        for place, name in enumerate(mutant.shortlist, 1):
            votes[name] += 1 / place
    return tuple(sorted(votes, key=lambda name: -votes[name])[:_SHORTLIST])
