"""What one probe recorded, gathered over the tests."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_reqmut.explain.formulas import Formula
from pytest_reqmut.worker.runtime.probes import Sample

Watched = tuple[Sample, ...]
"""The values of a formula's `watched` expressions, in one evaluation."""


class Difference(NamedTuple):
    """An evaluation in which the mutant would have had another value."""

    old: Sample
    new: Sample
    watched: Watched


@dataclass
class Measurement:
    """All that one probe recorded, in tests that passed."""

    formula: Formula
    tests: set[str] = field(default_factory=set)
    """The tests that reach the probe."""
    unheard: set[str] = field(default_factory=set)
    """The part of `tests` that was not run with the probes, or did not pass."""
    differs: dict[str, Difference] = field(default_factory=dict)
    """The first difference in each test. The empty name stands for code outside the tests."""
    met: dict[Watched, float | None] = field(default_factory=dict)
    """Watched values for which nothing differed, and how far apart they lie."""
    same: bool = False
    """In some evaluation the mutant had the same value."""
    unknown: bool = False
    """In some evaluation the mutant's value could not be worked out."""
    cut: bool = False
    """Some test had more evaluations than a probe watches."""

    def add(self, test: str, event: str, *details: Any) -> None:
        if test:
            self.tests.add(test)
        if event == "differs":
            self.differs.setdefault(test, Difference(*details))
        elif event == "met":
            watched, gap = details
            self.met[watched] = gap
        elif event == "same":
            self.same = True
        elif event == "unknown":
            self.unknown = True
        elif event == "cut":
            self.cut = True

    @property
    def never_differs(self) -> bool:
        return self.same and not self.differs and not self.unknown


def telling(measured: list[Measurement]) -> Measurement | None:
    """Choose the one of a mutant's measurements that explains why it survived."""
    for each in measured:
        if each.formula.is_trait and each.never_differs:
            return each
    measured = [each for each in measured if not each.formula.is_trait]
    differing = [each for each in measured if each.differs]
    same = [each for each in measured if each.never_differs]
    if differing:
        widest = differing[-1].formula
        # A difference can be lost in a wider expression around it, but not at another reader.
        around = set(widest.file.upwards(widest.root))
        if not any(each.formula.root in around for each in same):
            return differing[-1]
    return same[0] if same else None
