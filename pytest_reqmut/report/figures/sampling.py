"""What a sample of verdicts says about the kill rate of all the mutants, run or not."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

_TAIL = 0.025  # 95%, two-sided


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
    """Estimate and bound the kill rate of all the mutants, from the `run` that have a verdict.

    Only the pending mutants are uncertain, so the interval closes as they are run.

    Rows take turns, so small rows are over-represented among the verdicts: each stratum is
    weighted by its pending mutants instead. Those of a stratum with no verdict could go either way.
    """
    sampled = [each for each in strata if each.pending and each.run]
    weight = sum(each.pending for each in sampled)
    unseen = min(sum(each.pending for each in strata if not each.run), pending)
    left, whole = pending - unseen, run + pending
    rate = killed / run if run else 0.0
    least, most = 0, left
    if weight and left:
        rate = sum(each.pending * each.killed / each.run for each in sampled) / weight
        # Kish's effective sample size: one plain sample this large would say as much.
        size = _whole(1 / sum((each.pending / weight) ** 2 / each.run for each in sampled))
        least = _fewest_left(_whole(rate * size), size, left)
        most = left - _fewest_left(_whole((1 - rate) * size), size, left)
    return Interval(
        (killed + rate * pending) / whole,
        Fraction(killed + least, whole),
        Fraction(killed + most + unseen, whole),
    )


def _whole(number: float) -> int:
    return math.floor(round(number, 6))


def _fewest_left(hits: int, size: int, left: int) -> int:
    """Give the exact (hypergeometric) lower bound on the hits among the `left` not drawn."""

    def chance_of_so_many(more: int) -> float:
        good, bad = hits + more, size - hits + left - more
        draws = _log_comb(good + bad, size)
        return sum(
            math.exp(_log_comb(good, drawn) + _log_comb(bad, size - drawn) - draws)
            for drawn in range(hits, min(good, size) + 1)
            if size - drawn <= bad
        )

    return bisect_right(range(left), _TAIL, key=chance_of_so_many)


def _log_comb(whole: int, part: int) -> float:
    return math.lgamma(whole + 1) - math.lgamma(part + 1) - math.lgamma(whole - part + 1)
