"""The mutation-testing-report-schema, which Stryker's viewer and dashboard read."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.node_ids import file_of, name_of
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.report.figures import (
    HIGH_PERCENT,
    LOW_PERCENT,
    MISSED,
    Figures,
    is_unconfirmed,
    verdict_of,
)
from pytest_reqmut.report.findings import about_run, caveats
from pytest_reqmut.report.formats.places import Span, changed_span, position_after
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import has_review, review_lines
from pytest_reqmut.report.survivors import SurvivorGroup
from pytest_reqmut.report.text import advice, contradiction_lines

_STATUS = {
    "killed": "Killed",
    "timeout": "Timeout",
    "survived": "Survived",
    "uncovered": "NoCoverage",
    "ignored": "Ignored",
    "skipped": "Ignored",
    "error": "RuntimeError",
    "planned": "Pending",
}


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    result = figures.result
    files: dict[str, dict[str, Any]] = {}
    lines = {path: split_lines(source.text) for path, source in result.sources.items()}
    for mutant in result.mutants:
        if any(edit.path == mutant.path for edit in mutant.edits):
            path, language, source = mutant.path, "python", result.sources[mutant.path].text
            span = changed_span(mutant, lines[path])
        else:  # a patch that could not be read is shown as a file of its own
            path, language, source = mutant.name or mutant.id, "text", verdict_of(mutant).reason
            span = Span(position_after(1, ""), position_after(1, source))
        file = files.setdefault(path, {"language": language, "source": source, "mutants": []})
        file["mutants"].append({**_mutant(mutant, figures), **_location(span)})

    test_files: dict[str, dict[str, Any]] = {}
    for test in result.tests:
        path = file_of(test.id)
        entry = {"id": test.id, "name": name_of(test.id) or path}
        test_files.setdefault(path, {"tests": []})["tests"].append(entry)
    report = {
        "schemaVersion": "2",
        "thresholds": {"high": HIGH_PERCENT, "low": LOW_PERCENT},
        "framework": {"name": "pytest-reqmut"},
        "config": {
            "warnings": caveats(figures),
            "about": about_run(figures),
            "reviews": {
                row.id: review_lines(row) for row in figures.requirements if has_review(row)
            },
            "contradictions": [
                f"{each.requirement}: {'; '.join(contradiction_lines(each))}"
                for each in result.contradictions
            ],
        },
        "files": files,
        "testFiles": test_files,
    }
    # The viewer is often fed by pasting the report into a script element.
    return json.dumps(report).replace("<", "\\u003c") + "\n"


def _mutant(mutant: Mutant, figures: Figures) -> dict[str, Any]:
    verdict = verdict_of(mutant)
    reason = advice(mutant) if verdict.status in MISSED else verdict.reason or verdict.how
    return {
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "description": " ".join(
            filter(None, (", ".join(SurvivorGroup((mutant,)).owners), mutant.name))
        ),
        "status": "Ignored" if is_unconfirmed(mutant) else _STATUS[verdict.status],
        "statusReason": reason or "",
        "killedBy": [test for test in verdict.killed_by if test in figures.states],
        "duration": round(1000 * verdict.seconds, 1),
    }


def _location(span: Span) -> dict[str, Any]:
    ends = {"start": span.start._asdict(), "end": span.end._asdict()}
    return {"location": ends, "replacement": span.replacement}
