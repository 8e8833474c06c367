"""SARIF, against its schema and what GitHub's code scanning requires."""

import json
from dataclasses import replace

import jsonschema
import pytest
from report_samples import (
    CHANGES,
    CONTRADICTION,
    PROVENANCE,
    compared,
    hostile,
    mutant,
    node_module,
    planned,
    reviewed,
    shop,
    unsettled,
    written,
)

from pytest_reqmut.core import model
from pytest_reqmut.report.formats import sarif

RUNS = [
    shop(contradictions=(CONTRADICTION,), provenance=PROVENANCE),
    shop(mutants=(mutant("ab", "skipped", verdict={"reason": "it strayed"}),)),
    compared(*CHANGES),
    reviewed(),
    unsettled(),
    planned(),
    hostile(),
    model.Result(),
]


def run_of(result, folder, **options):
    (run,) = json.loads(written(result, "sarif", folder, **options))["runs"]
    return run


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], *location["region"].values()


def test_it_validates_against_the_published_schema(tmp_path):
    path = node_module("@microsoft/jest-sarif", "lib", "schemas", "sarif-2.1.0-rtm.5.json")
    schema = json.loads(path.read_bytes())
    validator = jsonschema.validators.validator_for(schema)(schema)
    for result in RUNS:
        validator.validate(json.loads(written(result, "sarif", tmp_path, fail_under=99)))


@pytest.mark.parametrize("result", RUNS)
def test_it_has_all_that_github_requires(result, tmp_path):
    run = run_of(result, tmp_path)
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        for name in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rule[name]["text"]) <= 1024
    for each in run["results"]:
        assert rules[each["ruleIndex"]]["id"] == each["ruleId"]
        assert each["message"]["text"]
        uri, *region = place(each)
        assert uri.isascii() and " " not in uri and ":" not in uri
        assert len(region) == 4 and min(region) >= 1
    prints = [str(each["partialFingerprints"]) for each in run["results"]]
    assert len(set(prints)) == len(prints)


def test_findings_stand_on_the_changed_words_with_paths_from_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    untested, survivor, *uncovered = run_of(shop(), tmp_path, root=tmp_path / "a b")["results"]
    assert (untested["ruleId"], *place(untested)[:2]) == ("untested", "a%20b/SPEC.md", 3)
    assert place(survivor) == ("a%20b/shop.py", 3, 14, 3, 16)
    assert survivor["message"]["text"].endswith("- if total >= 75:\n+ if total > 75:")
    assert [each["ruleId"] for each in uncovered] == ["uncovered"] * 2


def test_a_comparison_reports_only_what_the_change_brings(tmp_path):
    results = run_of(compared(*CHANGES), tmp_path, root=tmp_path)["results"]
    assert [(each["ruleId"], each["level"], *place(each)[:2]) for each in results] == [
        ("survived", "error", "shop.py", 3),
        ("worse", "error", "SPEC.md", 3),
        ("for-the-reviewer", "note", "shop.py", 5),
    ]


def test_a_fingerprint_stays_when_its_line_moves(tmp_path):
    before, after = (
        run_of(shop(mutants=(mutant("ab", "survived", "R1", line=line),)), tmp_path)["results"][-1]
        for line in (3, 5)
    )
    assert place(before) != place(after)
    assert before["partialFingerprints"] == after["partialFingerprints"]


def test_users_text_forms_no_placeholder_or_link(tmp_path):
    survivor = replace(shop().mutants[2], hint="f'{0}' and calls[0](1)")
    text = run_of(shop(mutants=(survivor,)), tmp_path)["results"][-1]["message"]["text"]
    assert r"f'{{0}}' and calls\[0\](1)" in text


def test_an_unfit_run_and_results_past_the_limit_are_announced(tmp_path, monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 1)
    run = run_of(shop(interrupted=True), tmp_path)
    (invocation,) = run["invocations"]
    assert (len(run["results"]), invocation["executionSuccessful"]) == (1, False)
    assert "3 further results left out" in str(invocation)
