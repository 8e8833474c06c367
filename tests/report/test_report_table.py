"""The terminal summary."""

import io
import random
import re
import sys
from dataclasses import replace

import pytest
from report_samples import (
    CONTRADICTION,
    flat,
    hostile,
    large,
    many,
    mutant,
    requirement,
    result,
    shop,
    shown,
)
from rich.cells import cell_len

from pytest_reqmut.core import model
from pytest_reqmut.report.figures import percent
from pytest_reqmut.report.stored import to_json


def test_table_survivors_and_gaps():
    assert shown(shop()) == (
        """\
requirement                tests  lines  branches  killed  by own  kill rate
R1  Free from $75.           1/1   100%       50%     2/3       2     2 of 3
R2  Heavy costs $5 more.     1/2   100%         -     1/2       1     1 of 2
R3  Free wins over heavy.      0      -         -     0/0       0   no tests
(shared)                                              2/2             2 of 2
(untraced)                                            0/1             0 of 1
total                        2/3    83%       75%     4/7       2        57%
No row is reviewed (next: R2). With operators only, even 100% can hide faults.

R1  shop.py:3  boundary  survived  [bb0003]
    - if total >= 75:
    + if total > 75:
    No test sits on the threshold. Nearest: test_free

R2  shop.py:6  drop-rule  uncovered  [cc0004]
    - rate += 5
    + pass
    No test runs this code.

(untraced)  shop.py:7  boundary  uncovered  [ff0008]
    - return rate
    + return None
    No test runs this code.

1 requirement with no test: R3
never tested together: R1+R2
Notes (-v): 1 ignored mutant, 1 skipped test
Next: have an agent try R2 against its own words:
    reqmut task review R2
"""
    )


def test_verbose_adds_links_owners_and_reasons():
    out = shown(shop(untagged=("t.py::test_other",)), verbosity=1)
    assert "t.py::test_later  (comment, t.py:3; skipped)" in out
    assert "Owner: It shares 75 with the text." in out
    assert "[dd0005]: same for whole dollars" in out
    assert "t.py::test_other" in out


@pytest.mark.parametrize(
    ("part", "whole", "text"),
    [(999, 1000, "99%"), (1, 1000, "1%"), (0, 5, "0%"), (5, 5, "100%"), (0, 0, "-")],
)
def test_only_all_is_100_percent_and_only_none_is_0(part, whole, text):
    assert percent(part, whole) == text


def test_a_large_project_stays_short_and_verbose_shows_everything():
    big = large(500, 2000)
    out = shown(big)
    assert len(out.splitlines()) <= 48
    assert " of 500 requirements: the weakest" in out
    everything = shown(big, verbosity=1)
    assert len(re.findall(r"^FR-\d+ .* of 4$", everything, re.MULTILINE)) == 500
    missed = {m.id for m in big.mutants if m.verdict.status != "killed"}
    assert set(re.findall(r"\[(\w{8})\]", everything)) == missed


def test_any_names_and_texts_fit_the_width():
    dice = random.Random(1)

    def words(most):
        return "".join(dice.choices("abc_ 要件é\t", k=dice.randrange(1, most))) + "x"

    for _ in range(25):
        names = list({words(120) for _ in range(4)})
        requirements = [requirement(name, words(150), text=words(200)) for name in names]
        mutants = [mutant("abc123", "survived", *names, becomes=words(300), hint=words(300))]
        notes = (model.Note("odd", words(300), (words(200),)),)
        out = shown(result(requirements, mutants, notes=notes), verbosity=1, fail_under_each=50)
        *lines, command = out.splitlines()
        assert [line for line in lines if cell_len(line) > 80] == []
        assert command.startswith("    reqmut task")


def test_a_path_and_a_setting_stay_whole_so_that_they_can_be_copied():
    path, setting = "a_folder/" * 12 + "test_it.py::test_it", "`reqmut_disposable = db.test:5432`"
    for padding in range(0, 80, 7):
        note = model.Note("odd", f"{'x' * padding} see {path} and then add the line {setting}.")
        out = shown(shop(notes=(note,)), verbosity=1)
        assert path in out
        assert setting in out


def test_long_ids_stay_distinct():
    names = [f"tests/{kind}/with/a/long/path/test_api.py" for kind in ("unit", "integration")]
    names.append("tests/unit/with/a/long/path/test_cli.py")
    out = shown(result([requirement(name, "test") for name in names], stand_ins=True))
    assert {names[0], names[1]} <= set(out.splitlines())
    assert re.search(r"^…/.*/path/test_cli.py +1/1", out, re.MULTILINE)
    assert "such as `# R1`, so each test file is a row" in flat(out)


def test_the_change_in_a_long_line_stays_in_view():
    line = f"x = [{'1, ' * 60}limit >= 75]\n"
    change = mutant("abc123", "survived", line=1, becomes=line.replace(">=", ">"))
    out = shown(result(mutants=[change], sources={"shop.py": model.Source(line)}))
    assert "limit >= 75" in out
    assert "limit > 75" in out


def test_ascii_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    out = shown(result([requirement("R1", "test", text="Größe " * 30)], many("R1", 1, 1)))
    assert out.isascii()
    assert "..." in out
    assert max(map(len, out.splitlines())) <= 80


def test_colour_changes_no_text():
    coloured = shown(shop(), color=True, fail_under=99)
    assert "\x1b[31m" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == shown(shop(), fail_under=99)


@pytest.mark.parametrize("width", [40, 61, 80, 200])
def test_users_text_stays_text(width):
    out = shown(hostile(), verbosity=1, width=width, fail_under_each=50)
    assert "[bold]x[/bold] [/nope] :smile:" in flat(out)
    assert "\\x1b[31mred" in out
    assert all(line.isprintable() for line in out.split("\n"))
    assert not re.search(r"^\s*::|##\[", out, re.MULTILINE)


def test_an_empty_result_still_shows_its_notes():
    note = model.Note("source", "Found no code to mutate in", ("src", "lib"), broken=True)
    assert shown(model.Result(notes=(note,))).startswith(
        "Found no code to mutate in:\n    src\n    lib\n"
    )


def test_errors_and_partial_runs_are_shown():
    stale = mutant(
        "abc123", "error", "R1", name="R1-x.patch", edits=(), verdict={"reason": "stale"}
    )
    out = shown(shop(mutants=(*shop().mutants, stale), interrupted=True, pending=3))
    assert out.startswith("Partial result: the run was interrupted with 3 mutants still to run.")
    assert "R1-x.patch [abc123]: stale" in out
    assert " 4/7 " in out


def test_stray_tags_and_invalid_tests_are_named():
    link = model.Link("t.py::test_x", "t.py", 9, "comment")
    stray = (
        model.StrayTag("R11", "unknown", link, ("R1",)),
        model.StrayTag("FR-1", "ambiguous", link, ("a:FR-1", "b:FR-1")),
    )
    run = result([requirement("R1", "test_x")], states={"test_x": "flaky"}, stray=stray)
    assert "Notes (-v): 1 flaky test, 1 unknown tag, 1 ambiguous tag\n" in shown(run)
    out = shown(run, verbosity=1)
    assert "R11 at t.py:9 (did you mean R1?)" in out
    assert "FR-1 at t.py:9 (did you mean a:FR-1 or b:FR-1?)" in out
    assert "1 flaky test left out:\n    t.py::test_x" in out
    assert "none valid" in out


def test_precision_recall_and_strict_tests():
    patches = [
        mutant(f"abc00{n}", status, "R1", operator="patch", name=f"R1-{n}.patch")
        for n, status in enumerate(["killed", "survived", "survived", "error"])
    ]
    variants = (
        mutant("def001", "survived", name="a.ok.patch"),
        mutant("def002", "killed", name="b.ok.patch", verdict={"killed_by": ("t.py::test_free",)}),
    )
    out = shown(shop(mutants=(*shop().mutants, *patches), variants=variants))
    assert "precision 50%: 2 of 4 accepted programs correct" in out
    assert "recall 67%: 2 of 3 correct programs accepted" in out
    assert "t.py::test_free rejects b.ok.patch" in out
    doubted = shop(mutants=tuple(patches[:1]), contradictions=(CONTRADICTION,))
    assert "no precision or recall" in shown(doubted)
    assert to_json(doubted)["programs"]["precision"] is None


def test_matrix():
    others = [f"other{n}" for n in range(5)]

    def killed(name, *tests):
        return mutant(name, "killed", "R1", verdict={"killed_by": [f"t.py::{t}" for t in tests]})

    run = result(
        [requirement("R1", "sharp", "idle"), requirement("R2", *others)],
        [killed("a1", "sharp"), killed("a2", "sharp", "other0"), killed("a3", "other0", "other1")],
    )
    assert "exactly one" not in shown(run)
    out = shown(replace(run, scope=model.Scope(matrix=True)), verbosity=1)
    assert "killed by exactly one test: 1 of 3 killed mutants (33%)" in out
    assert "1 blunt mutant, killed by over 20% of unrelated tests:\n    shop.py:3 [a3]" in out
    assert "that they claim:\n    t.py::idle (R1)\n" in out


def test_suggestions():
    left = {"cc0004": "no difference found", "ff0008": "no difference found"}
    made = model.Suggestions("test_new.py", 1, {"bb0003": "aimed"}, left)
    out = flat(shown(shop(suggestions=made)))
    assert "Wrote 1 test to test_new.py, killing 1 of 3 survivors (by input: 1 aimed)" in out
    assert "2: no difference found" in out
