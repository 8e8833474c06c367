"""Gates and the baseline."""

import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from report_samples import CODE, flat, many, mutant, published, requirement, result, shop

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Report


def gated(run, *reports, **gates):
    passed, out = published(run, *reports, **gates)
    return passed, flat(out[out.index("gate ") :])


def one(killed, survived):
    return result([requirement("R1", "test")], many("R1", killed, survived))


@pytest.fixture
def baseline(tmp_path):
    path = tmp_path / "base.json"
    published(shop(), Report("json", path))
    return path


def test_survivors_alone_fail_nothing():
    passed, out = published(shop())
    assert passed
    assert "gate" not in out


# REQ-30
@pytest.mark.parametrize(
    ("killed", "survived", "threshold", "passes", "text"),
    [
        (2, 1, 99, False, "kill rate 66.6% (2/3) is below 99%"),
        (2, 1, 66.7, False, "kill rate 66.6% (2/3) is below 66.7%"),
        (2, 1, 66.66, True, "kill rate 66.66% (2/3) meets 66.66%"),
        (29, 71, 29, True, "kill rate 29% (29/100) meets 29%"),
        (2999, 1, 100, False, "kill rate 99.9% (2999/3000) is below 100%"),
        (0, 1, 0, True, "kill rate 0% (0/1) meets 0%"),
    ],
)
def test_total_is_compared_exactly(killed, survived, threshold, passes, text):
    passed, out = gated(one(killed, survived), fail_under=threshold)
    assert passed == passes
    assert text in out


# REQ-30
def test_the_rate_shown_is_on_the_same_side_as_the_verdict():
    dice = random.Random(2)
    for _ in range(40):
        killed, survived = dice.randrange(40), dice.randrange(1, 40)
        threshold = round(100 * killed / (killed + survived), dice.randrange(5))
        passed, out = gated(one(killed, survived), fail_under=threshold)
        rate, limit = map(Fraction, re.findall(r"([\d.]+)%", out))
        assert passed == (rate >= limit) == (Fraction(100 * killed, killed + survived) >= limit)


# REQ-30
def test_each_names_the_requirement_its_figure_and_the_threshold():
    passed, out = gated(shop(), fail_under_each=60)
    assert not passed
    assert "R2: kill rate 50% (1/2) is below 60%" in out
    assert "R3: no tests, and needs a kill rate of 60%" in out
    assert "R1" not in out
    assert not gated(shop(), fail_under_each=0)[0]


# REQ-30
def test_a_tested_requirement_with_no_mutants_has_no_rate_to_pass_with():
    run = result([requirement("R1", "a"), requirement("R2", "b")], many("R1", 1, 0))
    assert "R2: no mutants" in gated(run, fail_under_each=50)[1]
    assert gated(replace(run, scope=model.Scope(diff="main", planned=1)), fail_under_each=50)[0]


# REQ-30
def test_own_thresholds():
    thresholds = (("r2", 50), ("R3", 0), ("R*", 66))
    assert gated(shop(), fail_under_each=100, thresholds=thresholds)[0]
    passed, out = gated(shop(), thresholds=(("R1", 70),))
    assert not passed
    assert "1 of 1 requirement" in out
    scoped = result([requirement("login:FR-1", "a")], many("login:FR-1", 1, 1))
    assert "login:FR-1: kill rate 50%" in gated(scoped, thresholds=(("FR-*", 90),))[1]


# REQ-30
def test_a_threshold_that_matches_nothing():
    passed, out = gated(shop(), thresholds=(("FR-*", 10),))
    assert not passed
    assert "no requirement matches FR-*" in out
    passed, out = gated(shop(scope=model.Scope(only=("R*",))), thresholds=(("FR-*", 10),))
    assert passed
    assert "FR-*" in out


def test_min_tests_counts_valid_tests():
    passed, out = gated(shop(), min_tests=2)
    assert not passed
    assert "R2: 1 valid test, and needs 2" in out
    assert gated(one(1, 1), min_tests=1)[0]


def test_strict_tags():
    tag = model.StrayTag("R9", "unknown", model.Link("t.py::a", "t.py", 4, "comment"))
    assert gated(shop(), strict_tags=True)[0]
    passed, out = gated(shop(stray=(tag,)), strict_tags=True)
    assert not passed
    assert "unknown R9 at t.py:4" in out


GOOD = one(1, 0)
BROKEN = (model.Note("collection", "t.py cannot be collected", broken=True),)
UNFIT = {
    "there are no tests": replace(GOOD, tests=()),
    "no test is valid": replace(GOOD, tests=(model.CheckedTest("t.py::test", "failing"),)),
    "there are no mutants": replace(GOOD, mutants=()),
    "no mutants with a verdict": replace(GOOD, mutants=(mutant("a", "ignored", "R1"),)),
    "t.py cannot be collected": replace(GOOD, notes=BROKEN),
    "cannot be collected": model.Result(notes=BROKEN, scope=model.Scope(diff="main")),
    "1 mutant had an error": replace(GOOD, mutants=(*GOOD.mutants, mutant("b", "error"))),
    "had an error": replace(GOOD, variants=(mutant("b", "error"),)),
    "was interrupted": model.Result(interrupted=True, scope=model.Scope(diff="main")),
    "2 mutants still to run": replace(GOOD, pending=2),
    "reqmut merge": replace(GOOD, scope=model.Scope(shard=(1, 2), planned=2)),
}


def test_a_broken_run_is_not_said_to_have_no_tests():
    assert "there are no" not in gated(model.Result(notes=BROKEN), fail_under=0)[1]


# REQ-31
@pytest.mark.parametrize("reason", UNFIT)
def test_no_gate_passes_on_an_empty_partial_or_broken_run(reason, baseline):
    gates = {
        "fail_under": 0,
        "fail_under_each": 0,
        "thresholds": (("R1", 0),),
        "min_tests": 1,
        "strict_tags": True,
        "baseline": baseline,
    }
    for name, value in gates.items():
        passed, out = gated(UNFIT[reason], **{name: value})
        assert not passed
        assert reason in out
    assert published(UNFIT[reason])[0]


# REQ-31
def test_the_only_shard_is_a_whole_run():
    assert gated(replace(GOOD, scope=model.Scope(shard=(1, 1), planned=1)), fail_under=100)[0]


def test_a_diff_with_nothing_to_check_passes_and_says_so(baseline):
    empty = model.Result(scope=model.Scope(diff="main"))
    gates = {"fail_under": 100, "fail_under_each": 100, "min_tests": 2, "baseline": baseline}
    assert gated(empty, **gates) == (True, "gate passed: nothing to check since main")


def test_a_diff_that_adds_an_untested_requirement_has_something_to_check():
    run = result([requirement("R7")], scope=model.Scope(diff="main"))
    assert gated(run, fail_under=100)[0]
    assert not gated(run, fail_under_each=50)[0]


def changed(mutant_id, **fields):
    return tuple(replace(m, **fields) if m.id == mutant_id else m for m in shop().mutants)


# REQ-32
def test_baseline_accepts_old_survivors_and_fails_new_ones(baseline):
    assert gated(shop(), baseline=baseline)[0]
    worse = shop(mutants=changed("aa0001", verdict=model.Verdict("survived")))
    passed, out = gated(worse, baseline=baseline)
    assert not passed
    assert out.startswith("gate FAILED: 1 new survivor since base.json R1: shop.py:3 [aa0001] ")


# REQ-32
def test_baseline_holds_when_code_moves_but_not_when_it_is_copied(baseline):
    sources = {**shop().sources, "new.py": model.Source(f"\n\n{CODE}")}
    moved = mutant("999999", "survived", "R1", path="new.py", line=5)
    others = [m for m in shop().mutants if m.id != "bb0003"]
    assert gated(shop(mutants=(*others, moved), sources=sources), baseline=baseline)[0]
    assert not gated(shop(mutants=(*shop().mutants, moved), sources=sources), baseline=baseline)[0]
    in_diff = shop(mutants=(moved,), sources=sources, scope=model.Scope(diff="main", planned=1))
    assert not gated(in_diff, baseline=baseline)[0]


# REQ-32
def test_baseline_names_a_survivor_in_old_code_that_it_never_tried(baseline):
    """As after an upgrade that brings more mutants, or when an inferred owner moves."""
    extra = mutant("999999", "survived", "R1", becomes="    if total >= 76:\n")
    run = shop(mutants=(*shop().mutants, extra))
    passed, out = gated(run, baseline=baseline)
    assert passed
    assert "1 survivor in old code that base.json never tried" in out
    for failing in (
        replace(run, sources={"shop.py": model.Source(f"{CODE}more = 1\n")}),
        replace(run, mutants=(replace(extra, name="R1-x.patch"),)),
        replace(run, scope=model.Scope(limit=9, planned=9)),
    ):
        assert not gated(failing, baseline=baseline)[0]
    for scope in (model.Scope(planned=9), model.Scope(planned=8, diff="main")):
        published(shop(scope=scope), Report("json", baseline))
        assert not gated(run, baseline=baseline)[0]


# REQ-32
def test_baseline_fails_on_lost_tests(baseline):
    first, second, third = shop().requirements
    passed, out = gated(shop(requirements=(replace(first, links=()), third)), baseline=baseline)
    assert not passed
    assert "R1: had 1 valid test, and has none R2: had 1 valid test, and has none" in out
    withdrawn_from_spec = shop(requirements=(second, third))
    assert gated(withdrawn_from_spec, baseline=baseline)[0]
    out_of_scope = shop(requirements=(first,), scope=model.Scope(only=("R1",)))
    assert gated(out_of_scope, baseline=baseline)[0]


def test_a_failed_run_does_not_overwrite_its_own_baseline(baseline):
    before = baseline.read_bytes()
    worse = shop(mutants=changed("aa0001", verdict=model.Verdict("survived")))
    assert not published(worse, Report("json", baseline), baseline=baseline)[0]
    part = shop(scope=model.Scope(only=("R*",)))
    assert published(part, Report("json", baseline), baseline=baseline)[0]
    assert baseline.read_bytes() == before
    better = shop(mutants=changed("bb0003", verdict=model.Verdict("killed")))
    assert published(better, Report("json", baseline), baseline=baseline)[0]
    assert not published(shop(), baseline=baseline)[0]
