"""How sure a row is: guesses, declared owners, sums, and what is folded or left out."""

import re
from dataclasses import replace

import pytest
from report_samples import (
    flat,
    many,
    mutant,
    published,
    requirement,
    result,
    shop,
    shown,
    validate,
    written,
)

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Report
from pytest_reqmut.report.stored import to_json


def line_of(out, name):
    return flat(re.search(rf"^{re.escape(name)} .*", out, re.MULTILINE)[0])


def guessed(status="survived", **fields):
    mutants = [mutant("ab01", status, "R1", owner_kind="guess"), *many("R2", 6, 0)]
    rows = [requirement(name, f"test_{name}") for name in ("R1", "R2", "R3")]
    return result(rows, [*mutants, *many("R3", 5, 1)], **fields)


def test_rows_with_findings_come_first_and_guesses_last():
    out = shown(guessed())
    assert re.findall(r"^(R\d) .* (\S+)$", out, re.MULTILINE)[:3] == [
        ("R3", "83%"),
        ("R2", "100%"),
        ("R1", "guess"),
    ]
    out = shown(guessed(), verbosity=1)
    assert out.index("R3  shop.py:3") < out.index("R1 (guess)  shop.py:3")
    assert "not measured, since their code is a guess (declare it with `reqmut map`): R1" in out


def test_a_guess_is_listed_by_threshold_gates_and_fails_only_strict_ones():
    for status in ("survived", "killed"):
        for gate in ("fail_under", "fail_under_each"):
            passed, out = published(guessed(status), **{gate: 80})
            assert passed
            assert "1 requirement not measured, with only a guess for code: R1" in out
            assert not published(guessed(status), strict_owners=True, **{gate: 80})[0]
    assert published(guessed(), strict_owners=True, thresholds=(("R1", 0), ("R*", 80)))[0]


def test_a_baseline_does_not_fail_because_a_guess_moved(tmp_path):
    path, limited = tmp_path / "base.json", model.Scope(limit=6)
    moved = (replace(guessed().mutants[0], id="cd02"), *guessed().mutants[1:])
    published(guessed(scope=limited), Report("json", path))
    assert published(replace(guessed(scope=limited), mutants=moved), baseline=path)[0]
    published(guessed("killed"), Report("json", path))
    assert not published(guessed("survived"), baseline=path)[0]


def test_the_declared_share_appears_once_something_is_declared():
    assert "declared" not in shown(guessed()).splitlines()[0]
    mutants = [replace(m, owner_kind="declared") for m in many("R1", 3, 0)]
    out = shown(result([requirement("R1", "a")], [*mutants, mutant("ab", "killed", "R1")]))
    assert line_of(out, "requirement").startswith("requirement tests lines branches declared")
    assert line_of(out, "R1") == "R1 1/1 - - 75% 4/4 4 4 of 4"


def family():
    rows = [
        requirement("FR-1", path="SPEC.md"),
        requirement("FR-1a", "a", parent="FR-1"),
        requirement("FR-1b", "b", parent="FR-1"),
        requirement("FR-1c", "c", parent="FR-1"),
        requirement("2.1", "d", parent="2", parent_text="Search"),
    ]
    mutants = [
        *many("FR-1a", 4, 1),
        *many("2.1", 5, 0),
        mutant("b1", "killed", "FR-1a", "FR-1b"),
        mutant("c1", "survived", "FR-1c", owner_kind="guess"),
        mutant("d1", "killed", rollup="FR-1"),
        mutant("e1", "survived", rollup="2"),
        mutant("f1", "survived", rollup="SPEC.md"),
    ]
    return result(rows, mutants, specs=("SPEC.md",))


def test_parents_sum_their_parts_and_what_is_rolled_up_to_them(tmp_path):
    out = shown(family(), width=100)
    assert line_of(out, "FR-1") == "FR-1 (with 3 parts) 3/3 - - 6/7 5 86%"
    assert line_of(out, "2") == "2 (sum of 1) Search 1/1 - - 5/6 5 83%"
    assert line_of(out, "SPEC.md") == "SPEC.md (no single requirement) 0/1 0 of 1"
    assert "(shared)" not in out
    assert "with no test" not in out
    assert published(family(), fail_under_each=80)[0]
    assert "\r\n2,Search," in written(family(), "csv", tmp_path)
    document = to_json(family())
    validate(document)
    assert [(g["id"], g["mutants"]) for g in document["groups"]] == [("2", 6), ("SPEC.md", 1)]


def test_specs_sum_their_requirements_where_there_are_many_and_long_ids_leave_the_text():
    text = "The system shall export each conversation as Markdown"
    rows = [
        requirement(f"{spec}:FR-{n}", f"{spec}{n}", text=text, path=f"specs/{spec}/spec.md")
        for spec in ("001-login-and-the-sessions", "002-export")
        for n in range(16)
    ]
    out = shown(result(rows, [m for row in rows for m in many(row.id, 1, 1)]))
    assert " 16/16 - - 16/32 16 50%" in line_of(out, "002-export/spec.md")
    assert re.search(r"^001-login.*…:FR-1 .*\n    export each conversation as Markdown$", out, re.M)


@pytest.mark.parametrize(
    ("text", "caption"),
    [
        ("THE Search_Service SHALL rank by date", "rank by date"),
        ("WHEN it rains, THE Shop SHALL close", "WHEN it rains, close"),
        ("Search. The system shall rank by date", "Search. Rank by date"),
        ("System MUST NOT log keys", "System MUST NOT log keys"),
        ("The admin shall approve it", "The admin shall approve it"),
        ("The billing system must wait", "The billing system must wait"),
    ],
)
def test_boilerplate_goes_unless_it_carries_meaning(text, caption):
    assert f"R1  {caption}  " in shown(result([requirement("R1", text=text)]), width=120)


def test_a_test_file_keeps_the_end_of_its_path_and_its_guess_is_explained():
    name = "tests/integration/of/the/policies/csp/__init__.py"
    guess = mutant("ab", "killed", name, owner_kind="guess")
    out = shown(result([requirement(name, "a")], [guess], stand_ins=True), verbosity=1)
    assert "\n…/policies/csp/__init__.py " in out
    assert "not measured, since their code is a guess (tag the tests)" in out


def test_a_traceback_is_not_wrapped():
    line = f'  File "{"/a folder" * 12}/conftest.py", line 3'
    assert line in shown(shop(notes=(model.Note("x", "It fails", (line,), broken=True),)))


def test_the_footer_stays_short():
    names = [f"a-spec-with-a-long-name:FR-{n}" for n in range(40)]
    run = result(list(map(requirement, names)), notes=(model.Note("odd", "Odd", tuple(names)),))
    assert len(shown(run).partition("40 requirements with no test")[2].splitlines()) <= 8
    assert flat(shown(run, verbosity=1)).count(names[-1]) >= 2


def test_tests_that_were_not_selected_are_not_called_missing():
    run = result([requirement("R1", "a"), requirement("R2", unselected=2)], many("R1", 1, 0))
    out = shown(replace(run, pairs=(model.Pair("R1", "R2"),)))
    assert line_of(out, "R2").endswith("not selected")
    assert "never tested" not in out
    assert "no test" not in out
    passed, out = published(run, fail_under_each=50)
    assert not passed
    assert "R2: no selected tests" in out


def test_rows_with_tests_get_the_few_places_for_survivors():
    rows = [requirement("A", unselected=1), *(requirement(f"N{n}") for n in range(10))]
    rows += [requirement(f"R{n}", f"t{n}") for n in range(10)]
    mutants = [replace(many(row.id, 0, 1)[0], line=n) for n, row in enumerate(rows, 1)]
    owners = re.findall(r"^(\w+)  shop.py", shown(result(rows, mutants)), re.MULTILINE)
    assert owners[:3] == ["R0", "R1", "R2"]


@pytest.mark.parametrize(("untested", "first"), [(5, "N0"), (6, "R1")])
def test_many_untested_requirements_do_not_bury_the_tested_ones(untested, first, tmp_path):
    rows = [*(requirement(f"N{n}") for n in range(untested)), requirement("R1", "a")]
    text = written(result(rows, many("R1", 5, 1)), "markdown", tmp_path)
    assert re.search(r"^\| \*\*(\w+)", text, re.MULTILINE)[1] == first


def test_uncovered_code_is_one_finding_for_each_function():
    mutants = [
        mutant(f"ab0{line}", "uncovered", owner, line=line, function=function)
        for line, owner, function in (
            (2, "R1", "f"),
            (3, "R1", "f"),
            (6, "R2", "f"),
            (7, "R1", "g"),
        )
    ]
    out = shown(result([requirement("R1", "a"), requirement("R2", "b")], mutants))
    assert re.findall(r"^(.*)  shop.py:(\d)", out, re.MULTILINE) == [("R1, R2", "2"), ("R1", "7")]
    assert "No test runs this code in `f`: 3 mutants on lines 2-3, 6." in out
    assert "-v shows all" not in out


def test_survivors_with_one_cure_are_folded_and_still_count():
    mutants = [
        mutant("ab01", "survived", "R1", same_cure_as="ab02"),
        mutant("ab02", "survived", "R1", line=4),
        mutant("ab03", "survived", "R1", same_cure_as="left out of this run"),
    ]
    run = result([requirement("R1", "a")], mutants)
    assert re.findall(r"survived  \[(\w+)\]", shown(run)) == ["ab02", "ab03"]
    assert "It stands for 1 more survivor with the same cure." in shown(run)
    assert " 0/3 " in shown(run)
    assert "Also: [ab01]" in shown(run, verbosity=1)


def test_an_unconfirmed_survivor_is_shown_and_counts_in_no_gate(tmp_path):
    path = tmp_path / "base.json"
    published(shop(), Report("json", path))
    patch = mutant("ab01", "survived", "R1", operator="patch", name="R1-x.patch", unconfirmed=True)
    gates = {"fail_under": 57, "thresholds": (("R1", 66),), "baseline": path}
    passed, out = published(shop(mutants=(*shop().mutants, patch)), **gates)
    assert passed
    assert "[ab01]" in out
    assert "Unconfirmed: it may equal the original" in out
    kept = replace(patch, unconfirmed=False)
    assert published(shop(mutants=(*shop().mutants, kept)), **gates)[1].count("gate FAILED") == 3
