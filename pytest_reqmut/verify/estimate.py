"""How long the mutants that are left will take: a guess at first, and scaled by what is seen."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping


def sessions_for(size: int) -> float:
    """Guess how many whole sessions a round of this size needs."""
    return min(1 + size / 12, 4 + size / 100)


class Estimate:
    """Guesses the time that is left, and corrects the guess by the time that was spent.

    `costs` holds each mutant's guessed seconds, and `session` those of the whole suite.
    """

    def __init__(
        self, costs: Mapping[str, float], sizes: Iterable[int], session: float, workers: int
    ) -> None:
        self.costs, self._workers = costs, workers
        self._total, self._guessed, self._spent = sum(costs.values()), 0.0, 0.0
        self._later = list(map(sessions_for, sizes))
        self._batches, self._checks, self._session = 0, list[float](), session

    def searched(self, mutant: str, seconds: float) -> None:
        self._guessed += self.costs[mutant]
        self._spent += seconds

    def round_ended(self, batches: int) -> None:
        self._later = self._later[1:]
        self._batches += batches

    def checked(self, seconds: float) -> None:
        self._checks.append(seconds)

    @property
    def seconds(self) -> float:
        scale = self._spent / self._guessed if self._guessed else 1.0
        session = sum(self._checks) / len(self._checks) if self._checks else self._session
        sessions = sum(self._later) + self._batches - len(self._checks)
        search = scale * (self._total - self._guessed) / self._workers
        return search + session * math.ceil(sessions / self._workers)
