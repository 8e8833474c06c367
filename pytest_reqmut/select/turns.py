"""The order in which mutants run, so that a run that stops early has a fair sample of each row."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from pytest_reqmut.core.model import Mutant


def in_turns(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Order the mutants so that rows take turns, each row in the order of a hash of the IDs.

    The mutants that a review wrote against a row's clauses come first in that row.

    A mutant of several rows waits until it is next in all of them. Taken any earlier, it would
    crowd the sample of the larger row with the mutants that it shares.
    """
    last_turn: Counter[str] = Counter()
    turns = []
    for mutant in sorted(mutants, key=_lot):
        rows = mutant.requirements or (mutant.rollup,)
        turn = 1 + max(last_turn[row] for row in rows)
        for row in rows:
            last_turn[row] = turn
        turns.append((turn, mutant))
    return [mutant for _, mutant in sorted(turns, key=lambda each: each[0])]


def _lot(mutant: Mutant) -> tuple[bool, bytes]:
    return mutant.clause is None, hashlib.sha256(mutant.id.encode()).digest()
