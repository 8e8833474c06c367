"""`reqmut show` and `reqmut merge`, on stored results."""

import json
from dataclasses import replace

import pytest
from report_samples import flat, hostile, published, shop

from pytest_reqmut.cli import main
from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Report
from pytest_reqmut.report import remember


@pytest.fixture
def reqmut(tmp_path, monkeypatch, capsys):
    """Runs in a project that has a stored run, and gives the exit status and the output."""
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (tmp_path / "conftest.py").write_text("raise SystemExit('the project must not be loaded')\n")
    remember(shop(), tmp_path / ".pytest_cache" / "d" / "reqmut")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda *args: (main(args), "".join(capsys.readouterr()))


@pytest.fixture
def shards(tmp_path):
    for number in (1, 2):
        scope = model.Scope(shard=(number, 2), planned=8, fingerprint="abc")
        part = shop(mutants=shop().mutants[number - 1 :: 2], scope=scope)
        published(part, Report("json", tmp_path / f"{number}.json"))
    return "1.json", "2.json"


def test_show_a_mutant_from_a_subfolder(reqmut, tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    monkeypatch.chdir(tmp_path / "sub")
    status, out = reqmut("show", "BB")
    assert status == 0
    for part in (
        "shop.py:3  boundary  survived  [bb0003]",
        "-    if total >= 75:\n+    if total > 75:\n",
        "Owner: R1  Free from $75.\nWhy: It shares 75 with the text.",
        "No test sits on the threshold.\nNearest test: t.py::test_free",
    ):
        assert part in out
    assert "killed by an assertion" in reqmut("show", "[aa0001]")[1]
    assert "ignored: same for whole dollars" in reqmut("show", "dd0005")[1]


def test_show_a_requirement(reqmut):
    status, out = reqmut("show", "r1")
    assert status == 0
    for part in ("Free from $75.", "2 of 3", "(comment, t.py:3)", "together with R2", "[bb0003]"):
        assert part in out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["show", "aa"], "aa could be any of aa0001, aa0002"),
        (["show", "R11"], "did you mean R1?"),
        (["show", ""], "no mutant or requirement"),
        (["show", "R1", "gone.json"], "gone.json: No such file"),
        (["merge", "conftest.py"], "conftest.py:1: expected a report"),
        (["merge", "1.json", "--reqmut-fail-under=x"], "--reqmut-fail-under=x: expected a percent"),
        (["merge", "1.json", "--reqmut-fail-under=1"], "shard 2/2 is missing"),
        (["merge"], "required: JSON"),
        ([], "reqmut --help"),
    ],
)
def test_usage_errors_take_one_line(reqmut, shards, args, message):
    status, out = reqmut(*args)
    assert status == 4
    assert message in out
    assert out.count("\n") == 1


def test_show_follows_cache_dir_or_says_what_to_run(reqmut, tmp_path):
    (tmp_path / ".pytest_cache").rename(tmp_path / "elsewhere")
    assert "run `pytest --reqmut` first" in reqmut("show", "R1")[1]
    (tmp_path / "pytest.ini").write_text("[pytest]\ncache_dir = elsewhere\naddopts = --unknown\n")
    assert reqmut("show", "R1")[0] == 0


def test_show_keeps_users_text_inert(reqmut, tmp_path):
    published(hostile(), Report("json", tmp_path / "odd.json"))
    for name in ("abcde3", "abcde5", "::error::boom"):
        status, out = reqmut("show", name, "odd.json")
        assert status == 0
        assert "\x1b" not in out
        assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_merge_gates_and_reports(reqmut, shards, tmp_path):
    status, out = reqmut(
        "merge", *shards, "--reqmut-report=json:all.json", "--reqmut-fail-under=57"
    )
    assert status == 0
    assert "Partial" not in out
    assert json.loads((tmp_path / "all.json").read_text())["summary"]["kill_rate"] == 4 / 7
    assert reqmut("merge", *shards, "--reqmut-fail-under", "58")[0] == 1
    assert reqmut("merge", *shards, "--reqmut-baseline=all.json")[0] == 0


def test_merge_reads_gates_from_the_ini_file(reqmut, shards, tmp_path):
    ini = "[pytest]\nreqmut_source = gone\nrequired_plugins = gone\nreqmut_thresholds = R1 = 90\n"
    (tmp_path / "pytest.ini").write_text(ini)
    status, out = reqmut("merge", *shards)
    assert status == 1
    assert "R1: kill rate 66.6% (2/3) is below 90%" in flat(out)


def test_merge_of_an_interrupted_run_exits_2(reqmut, tmp_path):
    published(replace(shop(), interrupted=True), Report("json", tmp_path / "cut.json"))
    assert reqmut("merge", "cut.json")[0] == 2
