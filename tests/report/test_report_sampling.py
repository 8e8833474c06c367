"""Runs that a budget or an interrupt ended: intervals, and gates on them."""

import math
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from report_samples import flat, mutant, published, sampled, shown, unsettled, validate

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Report
from pytest_reqmut.report.figures import Figures
from pytest_reqmut.report.figures.sampling import Stratum, interval
from pytest_reqmut.report.stored import to_json


@pytest.mark.parametrize(
    ("whole", "run"), [(5, 1), (11, 10), (20, 3), (40, 20), (200, 12), (400, 1)]
)
def test_neither_end_is_wrong_more_often_than_one_time_in_forty(whole, run):
    """By the exact chance of each sample, for every true number of kills."""
    spans = [interval(k, run, whole - run, [Stratum(k, run, whole - run)]) for k in range(run + 1)]
    for true in range(whole + 1):
        ways = [math.comb(true, k) * math.comb(whole - true, run - k) for k in range(run + 1)]
        rate, pairs = Fraction(true, whole), list(zip(ways, spans, strict=True))
        assert sum(n for n, span in pairs if span.low > rate) / sum(ways) <= 0.025
        assert sum(n for n, span in pairs if span.high < rate) / sum(ways) <= 0.025


def test_the_interval_closes_as_the_last_mutants_are_run():
    spans = [interval(20, 40, left, [Stratum(20, 40, left)]) for left in (10_000, 40, 1)]
    assert (round(100 * spans[0].low), round(100 * spans[0].high)) == (34, 66)
    assert spans[0].low < spans[1].low < spans[2].low == Fraction(20, 41)
    assert spans[2].high == Fraction(21, 41)


def test_the_total_is_not_fooled_by_small_rows_that_took_as_many_turns_as_a_large_one():
    """The large row kills 100 of 500, so the whole run would kill 150 of 550."""
    chance = 0
    for killed in range(11):
        run = sampled(R0=(killed, 10 - killed, 490), **{f"R{n}": (10, 0, 0) for n in range(1, 6)})
        total = Figures(run).total
        assert total.tally.rate > 0.8
        if total.interval.low <= Fraction(150, 550) <= total.interval.high:
            chance += math.comb(100, killed) * math.comb(400, 10 - killed) / math.comb(500, 10)
    assert chance >= 0.95


def test_each_row_shows_its_sample_and_interval():
    run = sampled(R1=(18, 2, 80), R2=(5, 1, 0), R3=(0, 0, 7))
    out = shown(run)
    assert out.startswith("Sample: the budget of 60 s left 87 of 113 mutants to run.")
    assert re.search(r"^R1 .* 18/20 .* 80 +71-98% +~90%$", out, re.MULTILINE)
    assert re.search(r"^R2 .* 5/6 .* 0 +exact +83%$", out, re.MULTILINE)
    assert re.search(r"^R3 .* 0/0 .* 7 +0-100% +not run$", out, re.MULTILINE)
    assert max(map(len, out.splitlines())) <= 80
    validate(to_json(run))
    assert to_json(run)["requirements"][0]["interval"] == [0.71, 0.98]


@pytest.mark.parametrize("gate", ["fail_under", "fail_under_each"])
def test_a_threshold_passes_only_if_the_interval_clears_it(gate):
    run = sampled(R1=(18, 2, 80))
    assert published(run, **{gate: 71})[0]
    passed, out = published(run, **{gate: 80})
    assert not passed
    assert "71% to 98% (95% interval from 18/20, with 80 not run) does not clear 80%" in flat(out)
    interrupted = replace(run, interrupted=True)
    assert not published(interrupted, **{gate: 1})[0]
    assert "71-98%" in shown(interrupted)


def test_too_small_a_sample_shows_its_counts_and_no_estimate():
    out = shown(sampled(R1=(9, 0, 0), R2=(0, 0, 500)))
    assert re.search(r"^total .* 9/9 .* 500 +1-100% +9 of 9$", out, re.MULTILINE)
    assert Figures(sampled(R1=(50, 0, 50))).total.rate == "50 of 50"


def test_a_reviews_mutants_run_first_and_so_say_nothing_of_the_others():
    run = sampled(R1=(20, 0, 20))
    written = tuple(replace(each, clause=1) for each in run.mutants)
    assert Figures(run).total.interval.low > 0.8
    assert Figures(replace(run, mutants=written)).total.interval.low == Fraction(1, 2)


def test_provisional_survivors_are_shown_and_leave_no_rate_that_flatters():
    run = unsettled()
    out = shown(run)
    assert re.search(r"^R1 .* 8/8 .* 2 +80-100% +unsettled$", out, re.MULTILINE)
    assert re.search(r"^R2 .* 5/6 .* exact +83%$", out, re.MULTILINE)
    assert re.search(r"^total .* unsettled$", out, re.MULTILINE)
    assert "R1  shop.py:4  boundary  provisional  [ab04]" in out
    assert "2 provisional survivors, in no figure" in out
    report = to_json(run)
    assert [row["kill_rate"] for row in report["requirements"]] == [None, 5 / 6]
    assert (report["summary"]["kill_rate"], report["summary"]["survived"]) == (None, 1)
    assert published(run, fail_under_each=80)[0]
    assert not published(run, fail_under_each=81)[0]


def test_a_row_that_had_no_turn_clears_nothing():
    assert not published(sampled(R1=(50, 0, 0), R2=(0, 0, 3)), fail_under_each=10)[0]


def test_a_budget_that_ran_no_mutant_is_not_called_a_sample():
    note = model.Note("budget", "The budget left no time.")
    out = shown(replace(sampled(R1=(0, 0, 3)), notes=(note,)))
    assert out.startswith(f"{note.text}\nrequirement")
    assert out.count(note.text) == 1


def test_pending_code_with_no_owner_has_a_row():
    run = sampled(R1=(6, 0, 0))
    run = replace(run, mutants=(*run.mutants, mutant("ab", "killed")), pending=90)
    run = replace(run, pending_by_row={"": 90})
    assert re.search(r"^\(no owner\) .* 1/1 .* 90 ", shown(run), re.MULTILINE)
    assert not published(run, fail_under=50)[0]


def test_a_sample_neither_passes_nor_replaces_a_baseline(tmp_path):
    path, whole = tmp_path / "base.json", sampled(R1=(5, 1, 0))
    published(whole, Report("json", path))
    before = path.read_bytes()
    assert published(whole, baseline=path)[0]
    passed, out = published(sampled(R1=(5, 0, 1)), Report("json", path), baseline=path)
    assert not passed
    assert "may be among the 1 mutant not run" in out
    assert path.read_bytes() == before
    assert not published(replace(sampled(R1=(9, 0, 1)), scope=model.Scope()), fail_under=1)[0]


def test_a_long_table_leaves_out_the_rows_that_the_sample_has_not_reached():
    waiting = {f"R{number}": (0, 0, 50) for number in range(2, 60)}
    out = shown(sampled(R1=(3, 0, 47), **waiting))
    assert re.findall(r"(?m)^R\d+", out) == ["R1"]
    assert "1 of 59 requirements" in out
