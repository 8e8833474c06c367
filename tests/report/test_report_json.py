"""The JSON report, its schema, and reading it back."""

import json
import random
from importlib.resources import files

import jsonschema
import pytest
from report_samples import (
    CHANGES,
    CONTRADICTION,
    PROVENANCE,
    compared,
    hostile,
    mutant,
    planned,
    reviewed,
    shop,
    unsettled,
    validate,
    written,
)

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Gates, Settings
from pytest_reqmut.report import check_early
from pytest_reqmut.report.stored import read_result, to_json


def everything():
    link = model.Link("t.py::a", "t.py", 4, "comment")
    patch = mutant("abc123", "killed", "R1", operator="patch", name="R1-x.patch")
    return shop(
        audit=model.Audit(2, ("abc123",)),
        comparison=compared(*CHANGES).comparison,
        contradictions=(CONTRADICTION,),
        provenance=PROVENANCE,
        reasons={"shop.py": {3: ("declared", "The map says so.")}},
        pending_by_row={"R1": 1},
        mutants=(*shop().mutants, patch, mutant("abc124", "error", edits=(), path="", line=0)),
        variants=(mutant("def123", "killed", specificity=0.25),),
        sources={"shop.py": model.Source(shop().sources["shop.py"].text + "# é\r\n", "latin-1")},
        stray=(model.StrayTag("R9", "unknown", link, ("R1",)),),
        notes=(model.Note("kind", "text", ("item",), broken=True),),
        scope=model.Scope(("boundary",), ("R*",), 2, "main", (1, 3), 9, "abc", matrix=True),
        suggestions=model.Suggestions("test_x.py", 1, {"a": "aimed"}, {"b": "no difference found"}),
        pending=1,
        interrupted=True,
        seconds=1.5,
    )


@pytest.mark.parametrize(
    "build", [shop, planned, reviewed, unsettled, everything, hostile, model.Result]
)
def test_round_trip_and_schema(build, tmp_path):
    document = json.loads(written(build(), "json", tmp_path))
    assert read_result(tmp_path / "report.json") == build()
    assert document == to_json(build())
    validate(document)


def test_the_schema_is_sound_and_refuses_a_wrong_report():
    schema = json.loads((files("pytest_reqmut.report") / "schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    document = to_json(shop())
    document["mutants"][0]["status"] = "dead"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


def test_the_contract():
    document = to_json(shop())
    summary = {"mutants": 7, "killed": 4, "kill_rate": 4 / 7, "validity": 2 / 3, "ignored": 1}
    assert summary.items() <= document["summary"].items()
    first, _, third = document["requirements"]
    row = {"id": "R1", "tests": ["t.py::test_free"], "mutants": 3, "killed": 2, "kill_rate": 2 / 3}
    assert row.items() <= first.items()
    assert third["kill_rate"] is None
    survivor = document["mutants"][2]
    assert survivor["diff"].startswith("--- a/shop.py\n+++ b/shop.py\n@@ ")
    facts = {"line": 3, "requirements": ["R1"], "status": "survived", "killed_by": []}
    assert facts.items() <= survivor.items()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_an_editor_saved_again(encoding, tmp_path):
    path = tmp_path / "saved.json"
    text = json.dumps(to_json(shop()), indent=2, sort_keys=True).replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    assert read_result(path) == shop()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", r"bad.json:1: .*not JSON"),
        (b'{"schema": 1,\n"mutants": [', r"bad.json:2: .*not JSON"),
        (b"\xff\xff\xff\xff", "not JSON"),
        (b"[]", "lacks schema"),
        (b'{"schema": 2, "mutants": [], "requirements": []}', "its schema is 2"),
        (b'{"schema": 1, "mutants": [{"id": 5}], "requirements": []}', r"mutants\[0\]\.id"),
    ],
)
def test_a_bad_file_is_named_before_any_test_runs(content, message, tmp_path):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    with pytest.raises(pytest.UsageError, match=message):
        read_result(path)
    with pytest.raises(pytest.UsageError, match=message):
        check_early(Settings(tmp_path, gates=Gates(baseline=path)))


def test_a_huge_report_or_baseline_is_refused_unread(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as sparse:
        sparse.truncate(3 * 2**30)
    message = r"huge.json: it has 3.0 GiB, and the limit is 1 GiB"
    with pytest.raises(pytest.UsageError, match=message):
        read_result(path)
    with pytest.raises(pytest.UsageError, match=message):
        check_early(Settings(tmp_path, gates=Gates(baseline=path)))


def test_a_mutant_in_a_long_statement_takes_no_more_room():
    short, long = (mutant("ab", "killed", reach=tuple(range(count))) for count in (1, 1000))
    assert to_json(shop(mutants=(short,))) == to_json(shop(mutants=(long,)))


def test_a_guess_in_a_report_that_is_older_than_owner_kinds(tmp_path):
    document = to_json(shop())
    del document["mutants"][0]["owner_kind"]
    document["mutants"][0]["weak_link"] = True
    (tmp_path / "old.json").write_text(json.dumps(document))
    assert read_result(tmp_path / "old.json").mutants[0].owner_kind == "guess"


def test_a_damaged_report_is_read_or_refused_but_never_crashes(tmp_path):
    dice = random.Random(3)
    path, text = tmp_path / "damaged.json", json.dumps(to_json(everything()))
    refused = 0
    for _ in range(200):
        document = parent = json.loads(text)
        while True:
            key = dice.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (parent[key] and isinstance(parent[key], (dict, list))) or dice.random() < 0.2:
                break
            parent = parent[key]
        parent[key] = dice.choice([None, 7, "x", [], {}, [[]], {"x": 1}, True])
        path.write_text(json.dumps(document))
        try:
            assert to_json(read_result(path))["schema"] == 1
        except pytest.UsageError as error:
            assert "damaged.json" in str(error)
            refused += 1
    assert refused > 100
