"""What a sample of verdicts says about the kill rate of all the mutants, run or not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

_Z = 1.96  # 95%, two-sided


@dataclass(frozen=True)
class Stratum:
    """The mutants of one row, from which a random sample was run."""

    killed: int
    run: int
    pending: int


@dataclass(frozen=True)
class Interval:
    """An estimate of the kill rate that a whole run would give, and its 95% bounds."""

    estimate: float
    low: Fraction
    high: Fraction


def interval(killed: int, run: int, pending: int, strata: Sequence[Stratum]) -> Interval:
    """Only the pending mutants are uncertain, so the interval closes as they are run.

    Rows take turns, so small rows are over-represented among the verdicts: each stratum is
    weighted by its pending mutants instead. Those of a stratum with no verdict could go either way.
    """
    sampled = [each for each in strata if each.pending and each.run]
    weight = sum(each.pending for each in sampled)
    unseen = min(sum(each.pending for each in strata if not each.run), pending)
    left, whole = pending - unseen, run + pending
    rate, low, high = killed / run if run else 0.0, 0.0, 1.0
    if weight and left:
        rate = sum(each.pending * each.killed / each.run for each in sampled) / weight
        # The variance of the difference between the sample's rate and that of the pending mutants.
        spread = sum((each.pending / weight) ** 2 / each.run for each in sampled) + 1 / left
        low, high = _wilson_low(rate, 1 / spread), 1 - _wilson_low(1 - rate, 1 / spread)
    return Interval(
        (killed + rate * pending) / whole,
        Fraction(killed + math.floor(low * left), whole),
        Fraction(killed + math.ceil(high * left) + unseen, whole),
    )


def _wilson_low(rate: float, size: float) -> float:
    """The lower end of Wilson's score interval, with the continuity correction."""
    rate -= 1 / (2 * size)
    if rate <= 0:
        return 0.0
    margin = _Z * math.sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2)
    return (rate + _Z**2 / (2 * size) - margin) / (1 + _Z**2 / size)
