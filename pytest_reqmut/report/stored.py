"""The JSON report, which `schema.json` describes. It holds the whole result and reads back."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pytest

from pytest_reqmut.core.model import Mutant, Result
from pytest_reqmut.report.figures import Figures, Row, ratio, verdict_of
from pytest_reqmut.report.sharpness import judge_programs, read_matrix

T = TypeVar("T")

SCHEMA = 1
MOST_BYTES = 2**30
"""A report takes several times its size in memory, so a larger one is refused unread."""

# Fields that only `reqmut show` and `reqmut merge` need go under "internal", which may change.
_MUTANT_INTERNALS = ("edits", "specificity")
_RESULT_INTERNALS = ("sources", "owners", "reasons")
# Only a run needs these lists of lines, and each can be as long as a file.
_NOT_STORED = ("reach", "in_lambda", "readers")
_MUTANT_LISTS = ("mutants", "variants", "provisional")
_MUTANT_CONTRACT = ("id", "path", "line", "operator", "diff", "requirements", "status", "killed_by")


def to_json(result: Result) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(dumps(Figures(result)))
    return document


def _encode(value: object) -> Any:
    return msgspec.to_builtins(value, str_keys=True)


def _document(figures: Figures, diffs: bool) -> dict[str, Any]:
    result = figures.result
    fields = {
        name: _encode(getattr(result, name))
        for name in result.__dataclass_fields__
        if name not in ("requirements", *_MUTANT_LISTS, "lines", "branches")
    }
    internal = {name: fields.pop(name) for name in _RESULT_INTERNALS}
    total = figures.total
    return {
        "schema": SCHEMA,
        "summary": {
            **_counts(total),
            "tests": total.tests,
            "valid_tests": total.valid,
            "validity": ratio(total.valid, total.tests),
            "lines": _encode(result.lines),
            "branches": _encode(result.branches),
        },
        "requirements": [_requirement(figures, row) for row in figures.requirements],
        "groups": [
            {"id": row.id, "kind": row.kind, "parts": row.parts, **_counts(row)}
            for row in figures.groups
        ],
        "mutants": [_mutant(mutant, result, diffs) for mutant in result.mutants],
        "variants": [_mutant(variant, result, diffs) for variant in result.variants],
        "provisional": [_mutant(mutant, result, diffs) for mutant in result.provisional],
        "programs": _programs(figures),
        "matrix": _encode(read_matrix(figures)),
        **fields,
        "internal": internal,
    }


def _counts(row: Row) -> dict[str, Any]:
    span = row.interval
    return {
        **_encode(row.tally),
        "kill_rate": row.exact_rate,
        "declared": row.declared.run,
        "pending": row.pending,
        "interval": [float(span.low), float(span.high)] if span else None,
    }


def _requirement(figures: Figures, row: Row) -> dict[str, Any]:
    tests = row.requirement.tests if row.requirement else ()
    valid = len(figures.valid.intersection(tests))
    head = {"id": row.id, "text": row.text, "tests": tests, "valid_tests": valid}
    more = {"guess": row.guess, "parts": row.parts}
    fields = {**head, **_counts(row), **more, **_encode(row.requirement)}
    fields["internal"] = {"clauses": fields["clauses"]}
    fields["clauses"] = [{"text": each.text, "status": each.status} for each in row.clauses]
    return fields


def _mutant(mutant: Mutant, result: Result, diffs: bool) -> dict[str, Any]:
    fields = _encode(mutant)
    for name in _NOT_STORED:
        del fields[name]
    fields.update(fields.pop("verdict") or _encode(verdict_of(mutant)))
    fields["diff"] = full_diff(mutant, result) if diffs else ""
    fields["internal"] = {name: fields.pop(name) for name in _MUTANT_INTERNALS}
    return {name: fields.pop(name) for name in _MUTANT_CONTRACT} | dict(fields)


def full_diff(mutant: Mutant, result: Result) -> str:
    from pytest_reqmut.core.diffs import unified_diff

    return unified_diff(mutant.edits, result.sources) if mutant.edits else ""


def _programs(figures: Figures) -> dict[str, Any] | None:
    programs = judge_programs(figures)
    if programs is None:
        return None
    if figures.result.contradictions:  # both rates take the code itself for correct
        return {"precision": None, "recall": None, **_encode(programs)}
    return {
        "precision": ratio(programs.correct_accepted, programs.accepted),
        "recall": ratio(programs.correct_accepted, programs.correct),
        **_encode(programs),
    }


def dumps(figures: Figures, *, diffs: bool = True) -> str:
    """Write one record a line. That is quick, and a committed baseline has readable diffs."""
    parts = []
    for key, value in _document(figures, diffs).items():
        if value and isinstance(value, (list, tuple)):
            body = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        else:
            body = json.dumps(value)
        parts.append(f' "{key}": {body}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def read_result(path: Path) -> Result:
    document = read_document(path)
    fields = _with_internals(document)
    if isinstance(summary := document.get("summary"), dict):
        fields.update({name: summary[name] for name in ("lines", "branches") if name in summary})
    for name in _MUTANT_LISTS:
        fields[name] = _each_record(fields.get(name, []), _as_in_model)
    fields["requirements"] = _each_record(fields["requirements"], _with_internals)
    result = decode(Result, fields, path)
    for mutant in (*result.mutants, *result.variants, *result.provisional):
        for edit in mutant.edits:
            if edit.path not in result.sources:
                raise _refusal(path, f"it lacks the source of {edit.path}")
    return result


def _each_record(records: Any, convert: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Convert the objects in a list. Anything else is left for `decode` to refuse."""
    if not isinstance(records, list):
        return records
    return [convert(each) if isinstance(each, dict) else each for each in records]


def _as_in_model(record: dict[str, Any]) -> dict[str, Any]:
    """Give a stored mutant the shape of the model, in which its verdict is a field."""
    return {"owner_kind": _old_owner_kind(record), **_with_internals(record), "verdict": record}


def _old_owner_kind(record: dict[str, Any]) -> str:
    """Work out the `owner_kind` of a mutant from a report that is older than that field."""
    if not record.get("requirements"):
        return "none"
    if record.get("operator") == "patch":
        return "declared"
    return "guess" if record.get("weak_link") else "inferred"


def _with_internals(record: dict[str, Any]) -> dict[str, Any]:
    internal = record.get("internal")
    return {**record, **internal} if isinstance(internal, dict) else dict(record)


def read_document(path: Path) -> dict[str, Any]:
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise pytest.UsageError(
                f"{path}: it has {size / 2**30:.1f} GiB, and the limit is 1 GiB"
            )
        document = json.loads(path.read_bytes())
    except MemoryError:
        raise pytest.UsageError(f"{path}: there is not enough memory to read it") from None
    except OSError as error:
        raise pytest.UsageError(f"{path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise _refusal(f"{path}:{error.lineno}", f"not JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise _refusal(path, f"not JSON: {error}") from None
    if not isinstance(document, dict) or not {"schema", "mutants", "requirements"} <= set(document):
        raise _refusal(path, "it lacks schema, requirements or mutants")
    if document["schema"] != SCHEMA:
        raise _refusal(path, f"its schema is {document['schema']!r}, and this version reads 1")
    return document


def decode(kind: type[T], document: dict[str, Any], path: Path) -> T:
    try:
        return msgspec.convert(document, kind, str_keys=True)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise _refusal(path, str(error)) from None


def _refusal(place: object, problem: str) -> pytest.UsageError:
    return pytest.UsageError(f"{place}: expected a report from --reqmut-report=json ({problem})")
