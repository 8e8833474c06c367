"""How long a run may take, and what it has to show for that time."""

import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from project import SHIPPING

from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Mutant, Result, Verdict
from pytest_reqmut.core.settings import NO_BUDGET, Gates, Report, Settings
from pytest_reqmut.run.budget import start_budget
from pytest_reqmut.run.judging import with_verdicts


def budget_for(suite_seconds, **settings):
    user = UserRun({"test": suite_seconds - 1}, start_seconds=1)
    return start_budget(Settings(Path(), **settings), user)


# REQ-13
@pytest.mark.parametrize("suite, seconds", [(2, 60), (6, 60), (45, 450)])
def test_the_default_is_a_minute_or_ten_times_the_suite(monkeypatch, suite, seconds):
    monkeypatch.setattr(time, "monotonic", lambda: suite)
    budget = budget_for(suite, gates=Gates(strict_owners=True))
    assert budget.seconds == seconds
    assert 0.8 * seconds <= budget.judging_ends < seconds < budget.judging_stops
    monkeypatch.setattr(time, "monotonic", lambda: budget.judging_stops)
    assert budget.judging_stops < budget.explaining_stops() < 1.2 * seconds


# REQ-13
@pytest.mark.parametrize(
    "settings",
    [
        {"gates": Gates(fail_under=0)},
        {"gates": Gates(no_worse_than="main")},
        {"reports": (Report("github", None),)},
        {"shard": (1, 2)},
        {"budget": NO_BUDGET},
    ],
)
def test_a_gate_a_report_a_shard_or_none_runs_everything(settings):
    assert budget_for(2, **settings) is None


def test_only_a_budget_shorter_than_the_tests_may_end_without_verdicts():
    assert budget_for(30, budget=30).covers_one_pass
    assert not budget_for(30, budget=20).covers_one_pass


# REQ-13
def test_a_budget_that_is_spent_on_observing_still_yields_verdicts_and_the_next_run_more(project):
    project.copy(SHIPPING)
    first = project.reqmut("--reqmut-budget=0.2", "--cache-clear")
    second = project.reqmut("--reqmut-budget=0.2")
    assert first.verdicts()
    assert "--cache-clear" not in first.out
    assert first.verdicts().items() < second.verdicts().items()
    assert re.search(r"budget of 0\.2 s", " ".join(first.out.split()))


def test_an_unchecked_survivor_is_provisional_and_pending_and_in_no_figure():
    ids = "killed", "unchecked", "unrun"
    mutants = tuple(Mutant(id, "a.py", 1, "number", (), requirements=("R1",)) for id in ids)
    tree = SimpleNamespace(
        verdicts={"killed": Verdict("killed")},
        provisional={"unchecked": Verdict("survived")},
        context=SimpleNamespace(budget=None),
    )
    result = with_verdicts(tree, Result(mutants=mutants))
    assert [mutant.id for mutant in result.mutants] == ["killed"]
    assert [mutant.id for mutant in result.provisional] == ["unchecked"]
    assert (result.pending, result.pending_by_row) == (2, {"R1": 2})
    assert with_verdicts(tree, result) == result
