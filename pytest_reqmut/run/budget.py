"""How long a run may take, and how that time is shared out."""

from __future__ import annotations

import time
from dataclasses import dataclass

from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.settings import NO_BUDGET, Settings

_LEAST_DEFAULT = 60
_PASSES_BY_DEFAULT = 10
_PASSES_TO_EXPLAIN = 0.5
_MOST_SHARE_TO_EXPLAIN = 0.1
_GRACE = 0.08
"""The share of the budget by which judging may pass it, and the least that explaining gets."""


@dataclass(frozen=True)
class Budget:
    """The time limit of one run. Moments are by `time.monotonic`."""

    seconds: float
    judging_ends: float
    """The verdicts should be in by then, which leaves time to explain the survivors."""
    judging_stops: float
    """Tests that still run on mutants then are stopped."""
    covers_one_pass: bool
    """The tests fit into it once. Such a budget yields verdicts, even if that takes longer."""

    def explaining_stops(self) -> float:
        """Give the moment at which explaining must end, if it starts now."""
        return max(self.judging_stops, time.monotonic() + _GRACE * self.seconds)


def start_budget(settings: Settings, user: UserRun) -> Budget | None:
    """Start the clock, now that the user's own tests have run. None stands for no limit."""
    in_tests = sum(user.seconds.values())
    one_pass = user.start_seconds + in_tests
    if settings.plan or settings.budget == NO_BUDGET:
        return None
    if settings.budget:
        seconds = left = settings.budget
    elif settings.is_first_look:
        # The default bounds the whole command, so the user's own pass is a part of it.
        seconds = max(_LEAST_DEFAULT, round(_PASSES_BY_DEFAULT * one_pass))
        left = seconds - one_pass
    else:
        return None
    ends = time.monotonic() + left
    to_explain = min(_PASSES_TO_EXPLAIN * one_pass, _MOST_SHARE_TO_EXPLAIN * seconds)
    return Budget(seconds, ends - to_explain, ends + _GRACE * seconds, seconds >= in_tests)
