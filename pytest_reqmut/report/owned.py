"""The code that a row owns, file by file, and where that knowledge comes from."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from pytest_reqmut.core.model import OwnerKind
from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.text import first_of, line_ranges


@dataclass(frozen=True)
class OwnedCode:
    """Lines of one file whose owner is known in the same way."""

    path: str
    kind: OwnerKind
    lines: frozenset[int]
    functions: tuple[str, ...]
    """Those that hold its mutants, the one with most first."""

    @property
    def summary(self) -> str:
        """Its file and main functions, with a mark unless its owner is inferred."""
        what = f" {', '.join(first_of(self.functions, 2))}" if self.functions else ""
        mark = "" if self.kind == "inferred" else f" ({self.kind})"
        return f"{self.path.rpartition('/')[2]}:{what or line_ranges(self.lines, 3)}{mark}"

    @property
    def in_full(self) -> str:
        inside = f" in {', '.join(self.functions)}" if self.functions else ""
        return f"{self.path}:{line_ranges(self.lines, None)}{inside} ({self.kind})"


def code_of(figures: Figures, row: Row) -> list[OwnedCode]:
    """List a row's code, the file with most lines first. A patch does not make its lines owned."""
    if row.kind in ("unowned", "total"):
        return []
    reasons = figures.result.reasons
    mutants = [mutant for mutant in row.own_mutants if not mutant.name]
    kinds = {(mutant.path, mutant.line): mutant.owner_kind for mutant in mutants}
    for path, line in figures.owned_lines[row.id]:
        known = reasons.get(path, {}).get(line)
        kinds[path, line] = known[0] if known else kinds.get((path, line), "inferred")
    found: defaultdict[tuple[str, OwnerKind], set[int]] = defaultdict(set)
    for (path, line), kind in kinds.items():
        found[path, "inferred" if kind == "none" else kind].add(line)
    code = []
    for (path, kind), lines in found.items():
        names = Counter(m.function for m in mutants if m.path == path and m.line in lines)
        functions = tuple(name for name, _ in names.most_common() if name)
        code.append(OwnedCode(path, kind, frozenset(lines), functions))
    return sorted(code, key=lambda each: (-len(each.lines), each.path))
