"""One screen: its length, the findings on it, and the next step."""

import math
import re
from dataclasses import replace

import pytest
from report_samples import (
    CHANGES,
    CONTRADICTION,
    compared,
    flat,
    large,
    many,
    mutant,
    planned,
    requirement,
    result,
    reviewed,
    sampled,
    shop,
    shown,
)

from pytest_reqmut.core import model
from pytest_reqmut.report.stored import to_json
from pytest_reqmut.report.terminal import MOST_LINES

SERVERS = model.Note("servers", "Add `reqmut_disposable = db.test:5432`", ("t.py::a",), broken=True)


def crowded():
    """Hundreds of reviewed rows, with contradictions and notes of every weight."""
    run = large(300, 900)
    review = {"clauses": reviewed().requirements[2].clauses, "first_try": model.FirstTry(1, 2)}
    items = tuple(f"tests/test_{n}.py" for n in range(50))
    notes = [model.Note(f"kind-{n}", "Words. " * 30, items, broken=n < 15) for n in range(30)]
    return replace(
        run,
        requirements=tuple(replace(row, **review) for row in run.requirements),
        contradictions=tuple(replace(CONTRADICTION, requirement=r.id) for r in run.requirements),
        notes=(*notes, SERVERS),
    )


def large_plan():
    run = large(300, 900)
    mutants = tuple(replace(each, verdict=model.Verdict("planned")) for each in run.mutants)
    return replace(run, mutants=mutants, scope=model.Scope(plan=True))


@pytest.mark.parametrize("width", [50, 80, 160])
@pytest.mark.parametrize("build", [shop, lambda: large(300, 900), large_plan, crowded])
def test_any_run_fits_on_one_screen_and_ends_with_one_command(build, width):
    for gates in ({}, {"fail_under": 90, "fail_under_each": 90, "min_tests": 2}):
        out = shown(build(), width=width, **gates)
        height = sum(max(math.ceil(len(line) / width), 1) for line in out.splitlines())
        assert height <= MOST_LINES
        assert out.count("Next: ") == 1 or "a plan runs no mutant" in flat(out)
        assert re.fullmatch(r"    (reqmut|pytest) .*", out.splitlines()[-1])


def test_the_line_that_names_a_server_is_the_next_step_however_full_the_screen():
    out = shown(crowded(), fail_under=1)
    assert "\nNext: Add `reqmut_disposable = db.test:5432`" in out
    assert "(more with -v)" in out


def test_a_large_run_still_has_room_for_findings():
    assert len(re.findall(r"survived  \[", shown(large(300, 900)))) >= 3


def test_notes_take_one_line_until_verbose():
    notes = tuple(model.Note(f"kind-{n}", f"Remark {n}", ("an item",)) for n in range(40))
    plain, out = shown(shop()), shown(shop(notes=notes))
    assert len(out.splitlines()) == len(plain.splitlines())
    assert re.search(r"^Notes \(-v\): 1 ignored mutant, .* and \d+ more$", out, re.MULTILINE)
    assert all(f"{note.text}:" in shown(shop(notes=notes), verbosity=1) for note in notes)


@pytest.mark.parametrize("kind", ["left-out", "selection", "restored"])
def test_what_the_figures_leave_out_is_never_folded(kind):
    assert "\nA remark" in shown(shop(notes=(model.Note(kind, "A remark", ("an item",)),)))


def findings_of(*mutants):
    out = shown(result([requirement("R1", "a"), requirement("R2", "b")], mutants))
    return re.findall(r"survived  \[(\w+)\]", out)


def test_findings_go_by_worth_and_rows_take_turns():
    assert findings_of(
        mutant("a", "survived", "R1", line=1, specificity=1),
        mutant("b", "survived", "R2", line=2, specificity=3),
        mutant("c", "survived", "R2", line=3, specificity=2.5),
        mutant("d", "survived", "R1", line=4, specificity=2),
        mutant("e", "survived", "R1", line=5, operator="patch", name="R1-x.patch"),
    ) == ["e", "b", "d", "c", "a"]


def test_a_line_gets_one_finding_and_minor_ones_wait_until_no_other_is_left():
    minor = mutant("a", "survived", "R1", line=1, specificity=-0.5)
    twins = [mutant(name, "survived", "R2", specificity=1) for name in "bc"]
    assert findings_of(minor, *twins) == ["b"]
    assert findings_of(minor) == ["a"]


def test_nothing_is_called_untested_that_the_rest_of_the_suite_may_cover():
    out = shown(shop(unselected=3))
    assert "[bb0003]" in out
    assert "No test runs this code" not in out
    assert "never tested together" not in out


def test_the_change_in_a_long_statement_stays_in_view():
    table = "".join(f"    {n},\n" for n in range(200))
    edit = model.Edit("shop.py", 1, 200, table.replace(" 100,", " 999,"))
    run = result(
        mutants=[mutant("ab", "survived", edits=(edit,))], sources={"shop.py": model.Source(table)}
    )
    assert "99, - 100, + 999, 101," in flat(shown(run))


def untagged(*mutants):
    return result([requirement("shop.py", "a")], mutants, stand_ins=True)


@pytest.mark.parametrize(
    ("run", "gates", "command"),
    [
        (shop(), {}, "reqmut task review R2"),
        (reviewed(), {}, "reqmut task tests R3"),
        (shop(contradictions=(CONTRADICTION,)), {}, "reqmut show R2"),
        (shop(), {"fail_under_each": 60}, "reqmut task tests R3"),
        (compared(*CHANGES), {}, "pytest --reqmut -k 'not slow' --reqmut-no-worse-than=main"),
        (planned(), {}, "pytest --reqmut -k 'not slow'"),
        (shop(interrupted=True), {}, "pytest --reqmut -k 'not slow'"),
        (sampled(R1=(9, 0, 9)), {"fail_under": 99}, "pytest --reqmut --reqmut-budget=none"),
        (untagged(mutant("ab", "survived", "shop.py")), {}, "pytest --reqmut --reqmut-only=ab"),
        (untagged(*many("shop.py", 3, 0)), {}, "reqmut task spec"),
        (result([requirement("a b;", "a", text="Text.")]), {}, "reqmut task review 'a b;'"),
    ],
)
def test_the_next_step(run, gates, command):
    assert shown(run, **gates).endswith(f":\n    {command}\n")


def test_rows_that_are_modules_are_called_so():
    run = untagged(mutant("ab", "planned", "shop.py", owner_kind="declared"))
    link = model.Link("t.py::test_a", "t.py", 3, model.RUNS_IT)
    rows = (model.Requirement("shop.py", links=(link,)),)
    out = shown(replace(run, requirements=rows, scope=model.Scope(plan=True)))
    assert re.search(r"^module +tests +lines +branches +mutants +state$", out, re.MULTILINE)
    assert "Owned code" not in out


def test_a_change_that_passes_has_no_next_step():
    assert "Next:" not in shown(compared())


def test_a_comparison_that_left_mutants_out_gives_no_rate_and_leads_to_the_review():
    run = compared()
    comparison = replace(run.comparison, not_rechecked="Not rechecked: kills.", to_review=("R2",))
    run = replace(run, comparison=comparison)
    out = shown(run)
    assert "kill rate" not in out
    assert "\nNot rechecked: kills.\n" in out
    assert out.endswith("reqmut task review R2\n")
    assert re.search(r"^total .* change only$", shown(run, verbosity=1), re.MULTILINE)
    assert to_json(run)["summary"]["kill_rate"] is None
    assert "gate FAILED: this report holds only a change" in shown(run, fail_under=1)
