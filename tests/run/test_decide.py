"""The rules of a verdict."""

import pytest

from pytest_reqmut.verify.decide import Suspicion, decide, how_caught, is_recent, not_caught
from pytest_reqmut.worker.messages import RETRY
from pytest_reqmut.worker.pool.stopwatch import Overtime, is_over

CONTROLLED = {"alone": "failed", "control": "passed"}
BY_CHANCE = {**CONTROLLED, "must_recur": True}


@pytest.mark.parametrize(
    "known, expected",
    [
        ({}, "run alone"),
        ({"alone": "passed"}, "no kill"),
        ({"alone": "failed"}, "run the control"),
        ({"alone": "failed", "control": "learned"}, "start over"),
        (CONTROLLED, "caught"),
        ({**CONTROLLED, "alone": "timeout"}, "caught"),
        ({**CONTROLLED, "alone": "crashed"}, "run again"),
        (BY_CHANCE, "run again"),
        ({**BY_CHANCE, "again": "failed"}, "caught"),
        ({**BY_CHANCE, "again": "passed"}, "doubt the test"),
        ({**BY_CHANCE, "again": "passed", "doubt": "learned"}, "start over"),
        ({**BY_CHANCE, "again": "passed", "doubt": "passed"}, "run once more"),
        ({**BY_CHANCE, "again": "passed", "doubt": "passed", "once_more": "failed"}, "caught"),
        ({**BY_CHANCE, "again": "passed", "doubt": "passed", "once_more": "passed"}, "no kill"),
    ],
)
def test_what_follows_from_the_runs_so_far(known, expected):
    assert decide(Suspicion(**known)) == expected


@pytest.mark.parametrize(
    "facts, expected",
    [
        (("failed", "assertion", True), ("killed", "assertion")),
        (("timeout", "exception", True), ("killed", "exception")),
        (("timeout", None, True), ("timeout", None)),
        (("crashed", None, True), ("killed", "crash")),
        (("failed", None, True), ("killed", "exception")),
        (("failed", None, False), ("killed", "import")),
    ],
)
def test_the_kind_of_a_kill(facts, expected):
    verdict = how_caught(*facts)
    assert (verdict.status, verdict.how) == expected


@pytest.mark.parametrize(
    "is_loaded, is_reached, server, expected",
    [
        (True, True, "", "survived"),
        (True, False, "", "uncovered"),
        (True, True, "db:5432", "skipped"),
        (False, True, "", "error"),
    ],
)
def test_a_mutant_that_no_test_fails(is_loaded, is_reached, server, expected):
    verdict = not_caught(is_loaded=is_loaded, is_reached=is_reached, needs_server=server)
    assert (verdict.status, server in verdict.reason) == (expected, True)


def test_a_control_counts_for_a_second_or_five_times_its_cost():
    ages_and_costs = (0.99, 0.01), (1.0, 0.01), (9.9, 2.0), (10.0, 2.0)
    assert [is_recent(*each) for each in ages_and_costs] == [True, False, True, False]


@pytest.mark.parametrize(
    "seconds, overtime, expected",
    [
        (5, Overtime(0.0, 0, True), True),
        (5, Overtime(1.6, 0, False), True),
        (11, Overtime(0.1, 500, False), False),
        (13, Overtime(0.1, 500, False), True),
        (44, Overtime(0.0, 3, False), False),
        (46, Overtime(0.0, 3, False), True),
    ],
    ids=["deadlock", "a child spins", "polls", "polls on", "sleeps", "sleeps on"],
)
def test_when_a_slow_test_is_a_timeout(seconds, overtime, expected):
    assert is_over(RETRY, 0.0, seconds, overtime) is expected
