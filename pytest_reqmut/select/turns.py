"""The order in which mutants run, so that a run that stops early has a fair sample of each row."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from pytest_reqmut.core.model import Mutant


def in_turns(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Rows take turns, and each row's own order is that of a hash of the IDs.

    A mutant of several rows waits until it is next in all of them. Taken any earlier, it would
    crowd the sample of the larger row with the mutants that it shares.
    """
    last_turn: Counter[str] = Counter()
    turns = []
    for mutant in sorted(mutants, key=lambda m: hashlib.sha256(m.id.encode()).digest()):
        rows = mutant.requirements or (mutant.rollup,)
        turn = 1 + max(last_turn[row] for row in rows)
        for row in rows:
            last_turn[row] = turn
        turns.append((turn, mutant))
    return [mutant for _, mutant in sorted(turns, key=lambda each: each[0])]
