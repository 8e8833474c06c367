"""--reqmut-only, --reqmut-limit and --reqmut-shard, and merging shards, on made-up plans."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_reqmut.core.model import (
    CheckedTest,
    Mutant,
    Note,
    Pair,
    Plan,
    Requirement,
    Result,
    Source,
    Trace,
    Verdict,
)
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.report.merge import merge_finished, merge_results
from pytest_reqmut.select import check_only, narrow

IDS = ("R1", "R2", "R10", "001-login:FR-001", "002-export:FR-001", "FR-020", "CAFE1")
TEST = CheckedTest("tests/test_app.py::test_one", path="tests/test_app.py")
NOWHERE = Path("/no/such/project")


def mutant(id, *owners, line=1, operator="number", **fields):
    return Mutant(id, "app.py", line, operator, (), requirements=owners, **fields)


def plan_of(mutants, ids=IDS):
    pairs = (Pair("R1", "R2"), Pair("R1", "R10"))
    return Plan(tuple(map(Requirement, ids)), tuple(mutants), pairs=pairs)


PLAN = plan_of(
    [
        *(mutant(f"a{number}f09b", id, line=number) for number, id in enumerate(IDS)),
        mutant("beef01", "R1", "R2"),
        mutant("beef02"),
    ]
)


def narrowed(plan=PLAN, root=NOWHERE, code="x = 1\n", tests=(TEST,), **options):
    sources = {"app.py": Source(code)}
    trace = Trace(plan.requirements)
    return narrow(plan, trace, tests, sources, ("number",), Settings(root, **options))


def ids(items):
    return {item.id for item in items}


@pytest.mark.parametrize(
    ("only", "rows", "mutants"),
    [
        (["R1"], {"R1"}, {"a0f09b", "beef01"}),
        (["r10"], {"R10"}, {"a2f09b"}),
        (["[R10] cafe1"], {"R10", "CAFE1"}, {"a2f09b", "a6f09b"}),
        (["fr-001"], set(IDS[3:5]), {"a3f09b", "a4f09b"}),
        (["001-Login:FR-001"], {IDS[3]}, {"a3f09b"}),
        (["FR-0*"], set(IDS[3:6]), {"a3f09b", "a4f09b", "a5f09b"}),
        (["A2F0"], {"R10"}, {"a2f09b"}),
        (["[beef01]", "R10"], {"R1", "R2", "R10"}, {"beef01", "a2f09b"}),
        (["(shared)"], set(), {"beef02"}),
    ],
)
def test_only_keeps_what_is_named(only, rows, mutants):
    plan, scope = narrowed(only=tuple(only))
    assert (ids(plan.requirements), ids(plan.mutants)) == (rows, mutants)
    assert scope.planned == len(mutants)


def test_only_keeps_the_pairs_within_scope():
    assert narrowed(only=("R1", "R2"))[0].pairs == (Pair("R1", "R2"),)


@pytest.mark.parametrize(
    ("entry", "message"),
    [("FR20", "did you mean FR-020?"), ("R100", "R10"), ("XYZ-*", "there are R1, R2")],
)
def test_an_unknown_requirement_is_refused_before_there_is_a_plan(entry, message):
    with pytest.raises(pytest.UsageError, match=message):
        check_only(Settings(NOWHERE, only=(entry,)), Trace(PLAN.requirements))


@pytest.mark.parametrize(("entry", "message"), [("beef", "beef01, beef02"), ("abcdef", "no such")])
def test_a_mutant_id_must_fit_exactly_one(entry, message):
    check_only(Settings(NOWHERE, only=(entry,)), Trace(PLAN.requirements))
    with pytest.raises(pytest.UsageError, match=message):
        narrowed(only=(entry,))


# REQ-33
def test_limit_takes_the_most_specific_and_then_varies():
    plan = plan_of(
        [
            mutant("ignored", "R1", specificity=10, verdict=Verdict("ignored")),
            mutant("best", "R1", specificity=9),
            mutant("same line", "R1", specificity=8, operator="boundary"),
            mutant("same operator", "R1", specificity=7, line=2),
            mutant("different", "R1", specificity=6, line=3, operator="drop-rule"),
        ]
    )
    assert ids(narrowed(plan, limit=1)[0].mutants) == {"best"}
    assert ids(narrowed(plan, limit=2)[0].mutants) == {"best", "different"}


# REQ-33
def test_limit_hides_no_error_and_no_named_mutant():
    plan = plan_of([*PLAN.mutants, mutant("bad", "R1", verdict=Verdict("error"))])
    found = narrowed(plan, limit=1, only=("R1", "beef01"))[0]
    assert {"bad", "beef01"} <= ids(found.mutants)


# REQ-33
@pytest.mark.parametrize("seed", range(60))
def test_limit_gives_every_row_at_least_one_and_at_most_n(seed):
    pick = random.Random(seed)
    mutants = [
        mutant(f"m{n}", *pick.sample(IDS, pick.choice([0, 1, 2, 2, 3])), specificity=pick.random())
        for n in range(pick.randrange(1, 25))
    ]
    offered = {row for m in mutants for row in m.requirements or ["shared"]}
    for limit in (1, 2, 5):
        kept = narrowed(plan_of(mutants), limit=limit)[0].mutants
        sizes = Counter(row for m in kept for row in m.requirements or ["shared"])
        assert set(sizes) == offered
        assert max(sizes.values()) <= limit
        assert kept == narrowed(plan_of(reversed(mutants)), limit=limit)[0].mutants
    assert len(narrowed(plan_of(mutants), limit=25)[0].mutants) == len(mutants)


# REQ-34
def test_shards_are_even_and_hold_each_mutant_once():
    shards = [narrowed(shard=(k, 4))[0].mutants for k in range(1, 5)]
    assert sorted(map(len, shards)) == [2, 2, 2, 3]
    assert ids(sum(shards, ())) == ids(PLAN.mutants)
    assert shards[1] == narrowed(plan_of(reversed(PLAN.mutants)), shard=(2, 4))[0].mutants


def test_the_fingerprint_follows_content_and_not_path_or_line_endings(tmp_path):
    def fingerprint(name, newline="\n", code="x = 1\n", **files):
        (tmp_path / name / "tests").mkdir(parents=True)
        for stem, text in {"test_app": "pass\n", **files}.items():
            (tmp_path / name / "tests" / f"{stem}.py").write_text(text, newline=newline)
        return narrowed(root=tmp_path / name, code=code.replace("\n", newline))[1].fingerprint

    assert fingerprint("here") == fingerprint("there", newline="\r\n")
    others = [
        fingerprint("same"),
        fingerprint("code", code="x = 2\n"),
        fingerprint("test", test_app="assert 1\n"),
        fingerprint("conftest", conftest="y = 1\n"),
        fingerprint("helper", helpers="y = 1\n"),
    ]
    assert len(set(others)) == len(others)


def result(shard=None, **options):
    plan, scope = narrowed(shard=shard, **options)
    killed = Verdict("killed", killed_by=(TEST.id,))
    return Result(
        plan.requirements,
        tuple(replace(m, verdict=killed) for m in plan.mutants),
        variants=(mutant("variant", verdict=Verdict("survived")),),
        tests=(TEST,),
        sources={"app.py": Source(options.get("code", "x = 1\n"))},
        notes=(Note("specs", "Read SPEC.md."),),
        scope=scope,
    )


def merged(*results):
    return merge_results([(f"{number}.json", each) for number, each in enumerate(results, 1)])


# REQ-34
@pytest.mark.parametrize("count", [1, 3, 12])
def test_merged_shards_equal_one_run(count):
    assert merged(*(result((k, count)) for k in range(count, 0, -1))) == result()


# REQ-34
@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([], "shard 2/2 is missing"),
        ([result((1, 2)), result((2, 2))], "shard 1/2 is repeated: 1.json and 2.json"),
        ([result((2, 3))], "2.json is one of 3 shards"),
        ([result()], "2.json is not a shard"),
        ([result((2, 2), code="x = 2\n")], r"different code \(app.py\)"),
        ([result((2, 2), limit=1)], "--reqmut-limit differs"),
        ([replace(result((2, 2)), mutants=())], "each of the run's 9 mutants once"),
    ],
)
def test_merge_refuses_shards_that_are_not_one_run(others, message):
    with pytest.raises(pytest.UsageError, match=message):
        merged(result((1, 2)), *others)


# REQ-34
def test_an_interrupted_or_absent_shard_makes_the_whole_partial():
    stopped = replace(result((2, 2)), mutants=(), pending=4, interrupted=True)
    for whole in (merged(result((1, 2)), stopped), merge_finished([result((1, 2))])):
        assert (whole.interrupted, whole.pending, len(whole.mutants)) == (True, 4, 5)


# REQ-34
def test_a_test_that_fails_on_one_machine_kills_on_none():
    failing = replace(result((2, 2)), tests=(replace(TEST, state="failing"),))
    whole = merged(result((1, 2)), failing)
    assert whole.tests[0].state == "flaky"
    assert {m.verdict.status for m in whole.mutants} == {"error"}
    assert [note.items for note in whole.notes if note.kind == "flaky"] == [(TEST.id,)]
