"""What answers stored in a project still opens whole. None of these files is ever made again.

Release 6a8d24a took the answers 1, 2 and 4 in `6a8d24a/answers`. It wrote the map and the patches
in `6a8d24a/project`, the contradiction in `6a8d24a/cache`, and then `6a8d24a/report.json`.
`reviews-1/project` holds version 1 of the files that a review writes.
"""

import json
import shutil
from pathlib import Path

import pytest
from project import Project

from pytest_reqmut.agents.answers import read_answer, typed
from pytest_reqmut.cli import main
from pytest_reqmut.core.drafts import STATE
from pytest_reqmut.core.model import Requirement, Result
from pytest_reqmut.run.reviews import with_reviews

STORED = Path(__file__).parent / "6a8d24a"
REVIEWED = Path(__file__).parent / "reviews-1" / "project"
REPORT = json.loads((STORED / "report.json").read_bytes())
REQMUT = ["-c", "import sys, pytest_reqmut.cli as cli; sys.exit(cli.main())"]


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The release's project, with a run of today."""
    project = Project(tmp_path_factory.mktemp("released") / "shipping").copy(STORED / "project")
    shutil.copytree(STORED / "cache", project.root / STATE / "contradictions")
    project.run = project.reqmut(f"--reqmut-baseline={STORED}/report.json")
    return project


def mutants(report):
    fields = ("status", "diff", "requirements", "owner_kind", "unconfirmed")
    return {m["id"]: [m.get(field) for field in fields] for m in report["mutants"]}


def test_the_map_and_the_patches_give_the_same_mutants(upgraded):
    assert mutants(upgraded.run.report) == mutants(REPORT)
    assert upgraded.run.status == 0


def test_the_report_is_written_again_with_its_mutants_and_its_contradiction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["merge", str(STORED / "report.json"), "--reqmut-report=json:again.json"]) == 0
    again = json.loads(Path("again.json").read_bytes())
    assert mutants(again) == mutants(REPORT)
    assert REPORT["contradictions"][0].items() <= again["contradictions"][0].items()


@pytest.mark.parametrize("path", sorted((STORED / "answers").iterdir()), ids=lambda path: path.name)
def test_every_item_of_an_answer_is_read(path):
    for kind, items in read_answer(path.read_bytes()).items():
        for item in items:
            assert item == {field: getattr(typed(kind, item), field) for field in item}


def test_a_contradiction_is_read_in_the_cache_and_moves_with_the_next_answer(upgraded, project):
    (old,) = (STORED / "cache").iterdir()
    (found,) = upgraded.run.report["contradictions"]
    assert (found["requirement"], found["test"]) == ("R1", "test_free_even_with_cash")

    project.copy(upgraded.root)
    shutil.copytree(STORED / "cache", project.root / STATE / "contradictions")
    run = project.python(*REQMUT, "answer", STORED / "answers/1-owners.json")
    assert "rejected" not in run.out
    assert not any((project.root / STATE / "contradictions").iterdir())

    shutil.rmtree(project.root / ".pytest_cache")
    moved = f"reqmut-patches/contradictions/{old.name}"
    assert project.reqmut("--reqmut-plan").report["contradictions"] == [{**found, "path": moved}]
    assert (project.root / moved).read_text().endswith(old.read_text().partition("\n\n")[2])


def test_reviews_of_version_1(project):
    rows = {row["id"]: row for row in project.copy(REVIEWED).reqmut().report["requirements"]}
    assert [clause["status"] for clause in rows["R1"]["clauses"]] == ["contradicted", "caught"]
    assert rows["R1"]["first_try"] == {"caught": 0, "total": 1}
    assert rows["R4"]["first_try"] == {"caught": 1, "total": 1}
    assert rows["R7"]["no_code"] == "It is a rule of process."


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("\n", "\r\n", ""),
        ("# A review", "\ufeff# A review", ""),
        ("version = 1", "version = 2", "upgrade"),
        ("clause = 1", "clause = 2", "clause 2"),
        ("clause = 1", 'clause = "one"', "$.mutants[0].clause"),
        ("spec = ", "<<<<<<< HEAD\nspec = ", "line 5"),
        ('    "Each pound', '    "Every pound', "no quotation"),
    ],
)
def test_an_edited_review_is_read_or_fails_every_gate_with_its_cause(project, old, new, cause):
    path = "reqmut-patches/reviews/R4.toml"
    project.write({path: (REVIEWED / path).read_text().replace(old, new).encode()})
    plan = Result((Requirement("R4", "Each pound above 40 lb adds $0.50."),))
    result = with_reviews(plan, project.root)
    if cause:
        (note,) = result.notes
        assert note.broken and note.items[0].startswith(path) and cause in note.items[0]
    else:
        assert len(result.requirements[0].clauses) == 1 and not result.notes
