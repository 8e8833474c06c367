"""Comparisons, plans, audits, contradictions and provenance, in every format."""

import csv
import io
import re
import subprocess
from dataclasses import replace

import pytest
from report_samples import (
    CHANGES,
    CONTRADICTION,
    FILE_KINDS,
    PROVENANCE,
    compared,
    flat,
    mutant,
    planned,
    published,
    requirement,
    result,
    sampled,
    shop,
    shown,
    written,
)

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Gates, Report, Settings
from pytest_reqmut.report import check_early
from pytest_reqmut.report.merge import merge_results

KINDS = [*FILE_KINDS, "github"]


def rendered(run, kind, folder):
    if kind != "github":
        return written(run, kind, folder).replace("\\_", "_")
    _, out = published(run, Report(kind, None), root=folder)
    return "\n".join(re.findall("^::.*", out, re.MULTILINE))


def test_changes_lead_the_output():
    passed, out = published(compared(*CHANGES), no_worse_than="main")
    assert not passed
    assert out.startswith(
        """\
Worse than main:
  R1: 1 new survivor (shop.py:3)
    R1  shop.py:3  boundary  survived  [bb0003]
        - if total >= 75:
        + if total > 75:
        No test sits on the threshold. Nearest: test_free
  R3: its text changed
      was: Heavy wins.
      now: Free wins.

For the reviewer:
  R2: a new ignore (shop.py:5)

Better than main:
  R2: 1 survivor is now killed

requirement """
    )
    assert "cc0004" not in out
    assert "gate FAILED: 2 changes for the worse since main" in out


def test_a_comparison_says_above_its_table_that_the_rows_are_not_whole():
    out = shown(compared(*CHANGES, run=shop(scope=model.Scope(diff="main"))))
    assert out.startswith("Worse than main:")
    assert "so these are not whole rows.\nrequirement " in out


def test_changes_in_markdown_and_annotations(tmp_path):
    parts = (
        "gate FAILED",
        "1 new survivor",
        "+ if total > 75:",
        "was: Heavy wins.",
        "a new ignore",
        "now killed",
    )
    text = rendered(compared(*CHANGES), "markdown", tmp_path)
    assert sorted(parts, key=text.index) == list(parts)
    assert text.count("1 new survivor") == 1
    commands = rendered(compared(*CHANGES), "github", tmp_path)
    assert "::warning file=shop.py,line=5,title=For the reviewer::R2: a new ignore" in commands
    assert re.search(r"::error file=shop.py,line=3,.*%0A\+ if total > 75:", commands)
    assert "::notice title=Better than main::" in commands
    assert "cc0004" not in text + commands


def test_a_line_to_paste_is_not_wrapped():
    line = f'R3 = "{"word " * 30}."'
    assert line in shown(compared(replace(CHANGES[3], details=(line,))))


def test_junit_holds_every_change_for_the_worse(tmp_path):
    more = (
        replace(CHANGES[1], text="lost a kill"),
        replace(CHANGES[1], requirement="", text="new file"),
    )
    text = rendered(compared(*CHANGES, *more), "junit", tmp_path)
    assert 'message="1 new survivor; lost a kill"' in text
    assert "new file" in text.partition("(whole run)")[2]


def test_only_what_is_worse_fails_the_comparison():
    harmless = [change for change in CHANGES if change.effect != "worse"]
    passed, out = published(compared(*harmless), no_worse_than="main")
    assert passed
    assert out.startswith("For the reviewer:")
    assert published(compared(run=model.Result()), no_worse_than="main", fail_under=90)[0]
    for run in (
        compared(CHANGES[3], run=model.Result()),
        compared(run=model.Result(interrupted=True)),
        compared(run=model.Result(notes=(model.Note("x", "no tests ran", broken=True),))),
        compared(run=sampled(R1=(9, 0, 1))),
        compared(run=planned()),
        shop(),
    ):
        assert not published(run, no_worse_than="main")[0]


def test_a_plan_shows_code_gaps_and_cost():
    out = shown(planned(expected_seconds=600))
    assert out.startswith("Plan: 8 mutants, none run. A run would take about 10 min (a guess).")
    assert re.search(r"^R1 .* 1/1 +100% +50% +3$", out, re.MULTILINE)
    assert "inferred unless marked (-v):\n  R1  shop.py:3-4\n" in out
    assert "1 requirement with no test: R3" in out
    assert "kill" not in out
    named = tuple(replace(mutant, function="cost") for mutant in planned().mutants)
    assert "R1  shop.py: cost\n" in shown(replace(planned(), mutants=named))
    assert "shop.py:3-4 in cost (inferred)" in shown(replace(planned(), mutants=named), verbosity=1)


def test_no_kill_rate_gate_passes_on_a_plan(tmp_path):
    path = tmp_path / "base.json"
    published(shop(), Report("json", path))
    for gate in ({"fail_under": 0}, {"thresholds": (("R1", 0),)}, {"baseline": path}):
        assert not published(planned(), **gate)[0]
    assert published(planned(), strict_tags=True)[0]
    published(planned(), Report("json", path))
    with pytest.raises(pytest.UsageError, match="a plan has no verdicts"):
        check_early(Settings(tmp_path, gates=Gates(baseline=path)))


def test_an_audit_that_disagrees_fails_every_gate():
    passed, out = published(shop(audit=model.Audit(20)), fail_under=1)
    assert passed
    assert "\naudit: 20 of 20" in out
    assert "audit: nothing was checked" in shown(planned(audit=model.Audit()))
    doubted = shop(audit=model.Audit(20, ("bb0003",)))
    assert "audit: 19 of 20" in shown(doubted)
    assert "shop.py:3 [bb0003] is now survived" in shown(doubted)
    assert not published(doubted, fail_under=1)[0]
    assert not published(doubted, strict_tags=True)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_tells_of_plans_samples_guesses_and_evidence(kind, tmp_path):
    assert re.search('Plan: 8 mutants|"plan": true', rendered(planned(), kind, tmp_path))
    assert "budget" in rendered(sampled(R1=(3, 1, 9)), kind, tmp_path)
    assert re.search(
        r'only R1|"only": \["R1', rendered(shop(scope=model.Scope(only=("R1",))), kind, tmp_path)
    )
    guess = result([requirement("R1", "a")], [mutant("ab", "survived", "R1", owner_kind="guess")])
    assert "guess" in rendered(guess, kind, tmp_path)
    run = shop(contradictions=(CONTRADICTION,), provenance=PROVENANCE, audit=model.Audit(2, ("a",)))
    text = rendered(run, kind, tmp_path)
    facts = PROVENANCE.commit, PROVENANCE.time, "0.1.0", "not slow", "clean", "audit"
    for fact in (*facts, "test_five_more", "cost(80, True)"):
        assert fact in text


def test_a_contradiction_stands_under_its_requirement():
    assert (
        "R2 Heavy costs $5 more. contradiction: test_five_more (kept/test_r2.py) fails on the "
        "unchanged code input: cost(80, True) expected: 15 actual: 5"
    ) in flat(shown(shop(contradictions=(CONTRADICTION,))))


def test_the_table_counts_doubts_only_where_there_are_any():
    table = shown(shop(contradictions=(CONTRADICTION,))).splitlines()
    (head,) = (line for line in table if "kill rate" in line and "doubts" in line)
    row = next(line for line in table if line.startswith("R2"))
    assert row[: head.index("doubts") + 6].endswith(" 1")
    assert "doubts" not in shown(shop())


def test_the_csv_matrix_runs_from_requirement_to_kills(tmp_path):
    first, *rest = shop().requirements
    text = "Free from $75.\n\n- by courier\n  - not abroad"
    run = shop(
        requirements=(replace(first, text=text), *rest),
        mutants=(*shop().mutants, mutant("ab01", "ignored", verdict={"reason": "only a log"})),
        reasons={"shop.py": {3: ("declared", "The map says so.")}},
    )
    one, two, *_, shared = csv.DictReader(io.StringIO(written(run, "csv", tmp_path)))
    assert one["text"] == text
    assert one["code"] == "shop.py:3 (declared)\nshop.py:4 (inferred)"
    assert one["owner_source"] == "declared, inferred"
    assert (one["test"], one["killed_by_test"]) == ("t.py::test_free", "shop.py:3 [aa0001]")
    assert one["survivors"] == "shop.py:3 [bb0003]"
    assert two["ignores"] == "shop.py:3 [dd0005]: same for whole dollars"
    assert (shared["requirement"], shared["ignores"]) == (
        "(shared)",
        "shop.py:3 [ab01]: only a log",
    )


def test_merging_keeps_what_each_shard_found():
    def shard(number, **fields):
        scope = model.Scope(shard=(number, 2), planned=12, fingerprint="abc", budget=5)
        mutants = shop().mutants[number - 1 :: 2]
        more = {"pending": 2, "pending_by_row": {"R1": 2}, "contradictions": (CONTRADICTION,)}
        run = shop(mutants=mutants, scope=scope, **more, **fields)
        return f"{number}.json", compared(CHANGES[0], CHANGES[number], run=run)

    dirty = replace(PROVENANCE, time="2027", clean=False)
    one = shard(1, provenance=PROVENANCE, audit=model.Audit(3))
    merged = merge_results([one, shard(2, provenance=dirty, audit=model.Audit(2, ("a",)))])
    assert merged.provenance == replace(PROVENANCE, clean=False)
    assert merged.audit == model.Audit(5, ("a",))
    assert merged.comparison.changes == CHANGES[:3]
    assert (merged.pending_by_row, merged.contradictions) == ({"R1": 4}, (CONTRADICTION,))
    with pytest.raises(pytest.UsageError, match="no-worse-than differs"):
        merge_results([one, ("2.json", replace(shard(2)[1], comparison=None))])


def test_a_real_run_names_its_commit_and_selection(project):
    def git(*args):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *args]
        return subprocess.check_output(command, cwd=project.root, text=True).strip()

    def provenance(*args):
        return project.reqmut("--reqmut-plan", "--reqmut-report=csv:out.csv", *args).report[
            "provenance"
        ]

    test = "from fee import FEE\n\n\ndef test_fee():\n    assert FEE == 5\n"
    project.write({"fee.py": "FEE = 5\n", "test_fee.py": test})
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    project.write({"out.csv": "an earlier report", "__pycache__/old.pyc": ""})
    made = provenance("test_fee.py", "-k", "not slow")
    assert (made["commit"], made["clean"]) == (git("rev-parse", "HEAD"), True)
    assert made["selection"] == ["test_fee.py", "-k", "not slow"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", made["time"])
    project.write({"test_new.py": test})
    assert {"clean": False, "selection": []}.items() <= provenance().items()


@pytest.mark.parametrize("name", ["fee.py", "link.html", "pytest.ini", "SPEC.md"])
def test_a_report_or_log_never_replaces_the_users_files(name, tmp_path):
    for each in ("fee.py", "pytest.ini", "SPEC.md"):
        (tmp_path / each).write_text("mine")
    (tmp_path / "link.html").symlink_to("fee.py")
    path = tmp_path / name
    for option in ({"reports": (Report("html", path),)}, {"log": path}):
        with pytest.raises(pytest.UsageError, match="that would replace"):
            check_early(Settings(tmp_path, **option), [tmp_path / "SPEC.md"])
    assert not published(shop(specs=("SPEC.md",)), Report("html", path), root=tmp_path)[0]
    assert path.read_text() == "mine"
