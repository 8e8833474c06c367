"""The mutation-testing-report-schema, which Stryker's viewer and dashboard read."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.sources import apply_edits, split_lines
from pytest_reqmut.report.figures import (
    HIGH_PERCENT,
    LOW_PERCENT,
    MISSED,
    Figures,
    is_unconfirmed,
    verdict_of,
)
from pytest_reqmut.report.findings import about_run, caveats
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.survivors import SurvivorGroup
from pytest_reqmut.report.text import advice, contradiction_lines, shared_start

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
_PIECE = re.compile(r"\d[\w.]*|\w+|[-+*/%<>=!&|^]+|\r\n|.", re.DOTALL)


def render(figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    result = figures.result
    files: dict[str, dict[str, Any]] = {}
    lines = {path: split_lines(source.text) for path, source in result.sources.items()}
    for mutant in result.mutants:
        if any(edit.path == mutant.path for edit in mutant.edits):
            path, language, source = mutant.path, "python", result.sources[mutant.path].text
            span = _span(mutant, lines[path])
        else:  # a patch that could not be read is shown as a file of its own
            path, language, source = mutant.name or mutant.id, "text", verdict_of(mutant).reason
            span = {"location": {"start": _after(1, ""), "end": _after(1, source)}}
        file = files.setdefault(path, {"language": language, "source": source, "mutants": []})
        file["mutants"].append({**_mutant(mutant, figures), **span})

    test_files: dict[str, dict[str, Any]] = {}
    for test in result.tests:
        path, _, name = test.id.partition("::")
        entry = {"id": test.id, "name": name or path}
        test_files.setdefault(path, {"tests": []})["tests"].append(entry)
    report = {
        "schemaVersion": "2",
        "thresholds": {"high": HIGH_PERCENT, "low": LOW_PERCENT},
        "framework": {"name": "pytest-reqmut"},
        "config": {
            "warnings": caveats(figures),
            "about": about_run(result),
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


def _span(mutant: Mutant, lines: list[str]) -> dict[str, Any]:
    """The smallest run of whole words and signs that holds the change; never an empty one."""
    edits = [edit for edit in mutant.edits if edit.path == mutant.path]
    first = max(min(edit.start for edit in edits) - 1, 1)
    last = max(edit.end for edit in edits) + 1
    before = "".join(lines[first - 1 : last])
    shift = first - 1
    after = apply_edits(
        before, [replace(e, start=e.start - shift, end=e.end - shift) for e in edits]
    )
    old, new = _PIECE.findall(before), _PIECE.findall(after)
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    if head + tail == len(old):
        head, tail = (head, tail - 1) if tail else (max(head - 1, 0), tail)
    start, end = "".join(old[:head]), "".join(old[: len(old) - tail])
    return {
        "location": {"start": _after(first, start), "end": _after(first, end)},
        "replacement": "".join(new[head : len(new) - tail]),
    }


def _after(line: int, text: str) -> dict[str, int]:
    """The position after a text that starts on this line. Columns count UTF-16 units from 1."""
    *whole, rest = re.split(r"\r\n|\r|\n", text)
    units = len(rest.encode("utf-16-le", "surrogatepass")) // 2
    return {"line": line + len(whole), "column": units + 1}
