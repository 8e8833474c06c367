"""Chooses the tests at which mutants leave the trunk, so that they find costly fixtures set up.

A mutant may leave at any test before its function first runs. Until then, a session with the
mutant does just what the trunk has done.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping

from pytest_reqmut.observe.suite import Suite

_COSTLY_SECONDS = 0.05


def choose_stations(
    suite: Suite, latest: Mapping[str, int], first: Mapping[str, int]
) -> dict[str, int]:
    """Return the station of each mutant that gains by one.

    `latest` is the last test at which each may leave, and `first` the first of its own tests.
    """
    stations, detour, known = [], 0.0, set[str]()
    for test in suite.usable:
        activity = suite.activity[test]
        new, known = set(activity.fixtures) - known, set(activity.fixtures)
        if activity.seconds > _COSTLY_SECONDS:
            costly = {name for name in new if name in suite.fixtures and _is_costly(suite, name)}
            users = sum(
                latest[mutant] >= test and not costly.isdisjoint(suite.activity[own].fixtures)
                for mutant, own in first.items()
            )
            # Each user would set the fixtures up once more for its control, or for a second try.
            if (2 * users - 1) * activity.seconds > detour:
                stations.append(test)
                detour = 0.0
        detour += suite.seconds[test]
    places = {mutant: bisect_right(stations, test) for mutant, test in latest.items()}
    return {mutant: stations[place - 1] for mutant, place in places.items() if place}


def _is_costly(suite: Suite, fixture: str) -> bool:
    return suite.fixtures[fixture].seconds > _COSTLY_SECONDS / 2
