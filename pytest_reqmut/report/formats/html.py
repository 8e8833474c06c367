"""One offline page. The overview is drawn here, and the rest by its script, when it is opened."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report.columns import columns_of
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import (
    MISSED,
    Figures,
    Row,
    owners_of,
    verdict_of,
    weakest_first,
)
from pytest_reqmut.report.findings import findings, headlines
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.text import advice, first_of, one_line, outcome_of, place, visible

MOST_DIFF_LINES = 60


def render(figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    environment = Environment(
        loader=PackageLoader("pytest_reqmut.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["line"] = one_line
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    rows = weakest_first(figures.rows)
    return environment.get_template("report.html").render(
        project=root.name,
        columns=columns_of(figures),
        rows=rows,
        total=figures.total,
        requirements=figures.requirements,
        headlines=headlines(figures.result),
        outcomes=outcomes,
        notes=findings(figures),
        data=_data(figures, rows),
    )


def _data(figures: Figures, rows: Sequence[Row]) -> dict[str, Any]:
    result = figures.result
    excerpts = Excerpts(result.sources)
    return {
        "rows": [_row(figures, row) for row in rows],
        "order": [visible(row.id) for row in figures.requirements],
        "mutants": [_mutant(mutant, excerpts) for mutant in result.mutants],
        "pairs": [
            [visible(pair.first), visible(pair.second), _some(pair.tests)] for pair in result.pairs
        ],
        "files": [
            {
                "path": visible(path),
                "lines": [visible(line) for line in excerpts.lines(path)],
                "owners": {
                    line: [visible(name) for name in names]
                    for line, names in result.owners.get(path, {}).items()
                },
            }
            for path in sorted(result.sources)
        ],
    }


def _some(tests: Sequence[str]) -> list[str]:
    return [visible(test) for test in first_of(tests, 5)]


def _row(figures: Figures, row: Row) -> dict[str, Any]:
    requirement = row.requirement
    tests = [
        {
            "id": visible(link.test),
            "state": figures.states.get(link.test, "not run"),
            "tag": visible(f"{link.form}, {link.path}:{link.line}"),
        }
        for link in (requirement.links if requirement else ())
    ]
    spec = f"{requirement.path}:{requirement.line}" if requirement and requirement.path else ""
    return {
        "id": visible(row.id),
        "text": one_line(row.text),
        "spec": visible(spec),
        "owned": requirement is not None,
        "grade": row.grade,
        "figures": {column.name: column.cell(row) for column in columns_of(figures)},
        "tests": tests,
    }


def _mutant(mutant: Mutant, excerpts: Excerpts) -> dict[str, Any]:
    verdict = verdict_of(mutant)
    return {
        "id": mutant.id,
        "path": visible(mutant.path),
        "line": mutant.line,
        "place": visible(place(mutant)),
        "operator": visible(mutant.operator),
        "owners": [visible(name) for name in owners_of(mutant)],
        "status": verdict.status,
        "change": excerpts.change(mutant, MOST_DIFF_LINES),
        "remark": visible(advice(mutant) if verdict.status in MISSED else outcome_of(mutant)),
        "killers": _some(verdict.killed_by),
        "why": visible(mutant.why),
    }
