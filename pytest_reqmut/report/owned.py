"""The code that a row owns, file by file, and where that knowledge comes from."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from pytest_reqmut.core.model import Mutant, OwnerKind
from pytest_reqmut.report.figures import Figures, Row, is_guess
from pytest_reqmut.report.text import line_ranges


@dataclass(frozen=True)
class OwnedCode:
    """Lines of one file whose owner is known in the same way."""

    path: str
    kind: OwnerKind
    lines: frozenset[int]

    @property
    def summary(self) -> str:
        return self.describe(4)

    def describe(self, most_ranges: int | None = None) -> str:
        return f"{self.path}:{line_ranges(self.lines, most_ranges)} ({self.kind})"


def owner_kind(mutant: Mutant) -> OwnerKind:
    return "guess" if is_guess(mutant) else mutant.owner_kind


def code_of(figures: Figures, row: Row) -> list[OwnedCode]:
    """The file with most lines first. A written patch does not make its lines owned."""
    if row.kind in ("unowned", "total"):
        return []
    reasons = figures.result.reasons
    kinds = {(m.path, m.line): owner_kind(m) for m in row.own_mutants if not m.name}
    for path, line in figures.owned_lines[row.id]:
        known = reasons.get(path, {}).get(line)
        kinds[path, line] = known[0] if known else kinds.get((path, line), "inferred")
    found: defaultdict[tuple[str, OwnerKind], set[int]] = defaultdict(set)
    for (path, line), kind in kinds.items():
        found[path, "inferred" if kind == "none" else kind].add(line)
    code = [OwnedCode(path, kind, frozenset(lines)) for (path, kind), lines in found.items()]
    return sorted(code, key=lambda each: (-len(each.lines), each.path))
