"""The example of docs/reviews.md: a review of the weak shipping suite, from a stored answer."""

import json

import jsonschema
import pytest
from agent import answer, files, printed, reqmut, shipping, task
from project import SHIPPING, Project

STORED = json.loads((SHIPPING / "answers/review.json").read_bytes())


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """The project after the answer, with the task before it, the replies and a run."""
    project = shipping(Project(tmp_path_factory.mktemp("review") / "shipping"))
    project.task = task(project, "review")
    project.replies = printed(reqmut(project, "answer", "answers/review.json"))
    project.run = project.reqmut()
    return project


@pytest.fixture
def copy(reviewed, project):
    return project.copy(reviewed.root)


def rows(run):
    return {row["id"]: row for row in run.report["requirements"]}


def statuses(row):
    return [clause["status"] for clause in row["clauses"]]


def test_the_task_has_the_texts_and_the_code_and_no_assertion(reviewed):
    found = reviewed.task
    assert [each["id"] for each in found["requirements"]] == [f"R{n}" for n in range(1, 7)]
    assert "FREE_FROM = 75" in found["files"]["shipping.py"]
    assert "assert" not in json.dumps(found["files"])
    jsonschema.validate(STORED, found["answer_schema"])


def test_the_first_try_stays_after_the_witnesses_have_joined(reviewed):
    for kind in ("clauses", "owners", "mutants"):
        assert {item["status"] for item in reviewed.replies[kind]} == {"accepted"}
    found = rows(reviewed.run)
    assert found["R1"]["first_try"] == {"caught": 0, "total": 2}
    assert found["R4"]["first_try"] == {"caught": 1, "total": 1}
    assert found["R1"]["clauses"][1] == {"text": "Pickup is never free.", "status": "caught"}
    assert {status for row in found.values() for status in statuses(row)} == {"caught"}


def test_the_witnesses_of_missed_mutants_are_gathered_in_one_tagged_file(reviewed):
    text = (reviewed.root / "tests/test_clauses.py").read_text()
    assert text.count("import") == 1 and text.count("def test_") == 8
    assert '# R1: "Pickup is never free."\ndef test_a_large_pickup_is_not_free' in text
    assert "tests/test_clauses.py::test_the_cash_fee_gets_no_discount" in str(
        rows(reviewed.run)["R6"]["tests"]
    )


def test_a_lost_witness_shows_and_a_new_text_makes_the_review_stale(copy):
    tests, spec = copy.root / "tests/test_clauses.py", copy.root / "SPEC.md"
    tests.write_text(tests.read_text().replace("def test_a_large_pickup", "def a_large_pickup"))
    tests.write_text(tests.read_text().replace("def test_the_cash_fee", "def the_cash_fee"))
    spec.write_text(
        spec.read_text().replace("$0.50", "$0.60").replace("of the order", "of  the order")
    )

    found = rows(copy.reqmut("--reqmut-only=R1,R3,R4"))

    assert statuses(found["R1"]) == ["caught", "missed"]
    assert statuses(found["R3"]) == ["caught", "caught"]
    assert (found["R4"]["clauses"], found["R4"]["first_try"]) == ([], None)
    assert [each["id"] for each in task(copy, "review")["requirements"]] == ["R4"]


def test_sending_it_again_changes_nothing_and_only_a_new_review_measures_again(copy):
    before = files(copy)
    clauses, (first, second, *_) = STORED["clauses"][:1], STORED["mutants"]
    disguised = {
        **second,
        "name": "other",
        "diff": second["diff"].replace(":\n", ":\n", 1) + "+  # x",
    }
    replies = answer(copy, clauses=clauses, mutants=[first, disguised])
    assert ["same change" in reply["reason"] for reply in replies["mutants"]] == [True, True]
    assert files(copy) == before

    # Only a witness of the same review kills this one.
    similar = {
        **first,
        "name": "half",
        "diff": first["diff"].replace("-= BASE_RATE", "%= BASE_RATE"),
    }
    assert "Killed by" in answer(copy, mutants=[similar])["mutants"][0]["reason"]
    review = copy.root / "reqmut-patches/reviews/R1.toml"
    assert review.read_text().count('first_try = "missed"') == 3

    new = {**first, "name": "one", "diff": first["diff"].replace("-= BASE_RATE", "= 1.0")}
    (reply,) = answer(copy, clauses=clauses, mutants=[new])["clauses"]
    assert reply["reason"].endswith("the suite caught 1 of 1.") and "details" not in reply
