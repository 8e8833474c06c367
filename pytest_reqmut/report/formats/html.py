"""One offline page. The overview is drawn here, and the rest by its script, when it is opened."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_reqmut.core.ids import split
from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report import glossary
from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.columns import Column, caption, columns_of, reading_order
from pytest_reqmut.report.evidence import evidence_of, has_evidence
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import MISSED, Figures, Row, owners_of, verdict_of
from pytest_reqmut.report.findings import findings, headlines
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.reviews import basis, clause_line, has_review, review_caveat
from pytest_reqmut.report.survivors import SurvivorGroup, ranked_survivors
from pytest_reqmut.report.text import (
    advice,
    contradiction_lines,
    describe_provenance,
    first_of,
    one_line,
    outcome_of,
    paragraphs,
    place,
    visible,
)

MOST_DIFF_LINES = 60


def render(figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    environment = Environment(
        loader=PackageLoader("pytest_reqmut.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(line=one_line, visible=visible, split_id=split, caption=caption)
    environment.filters.update(contradiction=contradiction_lines, clause=clause_line, basis=basis)
    environment.tests["reviewed"] = has_review
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    result, rows, columns = figures.result, reading_order(figures.rows), columns_of(figures)
    used = dict.fromkeys(sorted(mutant.operator for mutant in result.mutants))
    operators = {name: glossary.OPERATORS.get(name, "The project's own.") for name in used}
    words = {"operators": operators, "statuses": glossary.STATUSES, "owners": glossary.OWNER_KINDS}
    return environment.get_template("report.html").render(
        project=root.name,
        about=glossary.ROWS,
        plan=result.scope.plan,
        columns=columns,
        words=words,
        rows=rows,
        total=figures.total,
        requirements=figures.requirements,
        headlines=headlines(result),
        caveat=review_caveat(figures),
        changes=sections(result),
        outcomes=outcomes,
        notes=findings(figures),
        provenance=describe_provenance(result.provenance),
        data=_inert({**_data(figures, rows, columns), "words": words}),
    )


def _inert(value: Any) -> Any:
    """Control characters are spelled as escapes, in every string at any depth."""
    if isinstance(value, dict):
        return {_inert(key): _inert(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_inert(item) for item in value]
    return visible(value) if isinstance(value, str) else value


def _data(figures: Figures, rows: Sequence[Row], columns: Sequence[Column]) -> dict[str, Any]:
    result = figures.result
    excerpts = Excerpts(result.sources)
    groups = {mutant.id: group for group in ranked_survivors(figures) for mutant in group.mutants}
    rank = {name: number for number, name in enumerate(groups)}
    mutants = sorted(result.mutants, key=lambda mutant: rank.get(mutant.id, len(rank)))
    return {
        "rows": [_row(figures, row, columns) for row in rows],
        "order": [row.id for row in figures.rows],
        "columns": {column.name: column.meaning for column in columns},
        "everyKiller": result.scope.matrix,
        "mutants": [_mutant(mutant, groups.get(mutant.id), excerpts) for mutant in mutants],
        "pairs": [[pair.first, pair.second, first_of(pair.tests, 5)] for pair in figures.pairs],
        "files": [
            {
                "path": path,
                "lines": excerpts.lines(path),
                "owners": dict(result.owners.get(path, {})),
                "reasons": dict(result.reasons.get(path, {})),
            }
            for path in sorted(result.sources)
        ],
    }


def _row(figures: Figures, row: Row, columns: Sequence[Column]) -> dict[str, Any]:
    requirement = row.requirement
    tests = [
        {
            "id": link.test,
            "state": figures.states.get(link.test, "not run"),
            "tag": f"{link.form}, {link.path}:{link.line}",
        }
        for link in (requirement.links if requirement else ())
    ]
    return {
        "id": row.id,
        "kind": row.kind,
        "lines": paragraphs(row.text or glossary.ROWS.get(row.id, "")).split("\n"),
        "spec": f"{requirement.path}:{requirement.line}"
        if requirement and requirement.path
        else "",
        "parent": requirement.parent if requirement else "",
        "parts": row.parts,
        "guess": row.guess,
        "unselected": row.unselected,
        "grade": row.grade,
        "figures": [(column.name, column.cell(row)) for column in columns],
        "tests": tests,
        "mutants": list(dict.fromkeys(m.id for m in (*row.survivors(), *row.own_mutants))),
        "contradictions": [contradiction_lines(found) for found in row.contradictions],
        "evidence": asdict(evidence_of(figures, row)) if has_evidence(row) else None,
    }


def _mutant(mutant: Mutant, group: SurvivorGroup | None, excerpts: Excerpts) -> dict[str, Any]:
    verdict = verdict_of(mutant)
    remark = advice(mutant) if verdict.status in MISSED else outcome_of(mutant)
    return {
        "id": mutant.id,
        "path": mutant.path,
        "line": mutant.line,
        "place": place(mutant),
        "operator": mutant.operator,
        "owners": owners_of(mutant),
        "ownerKind": mutant.owner_kind,
        "status": verdict.status,
        "change": excerpts.change(mutant, MOST_DIFF_LINES),
        "group": group.first.id if group else mutant.id,
        "remark": group.advice if group and group.first is mutant else remark,
        "killers": first_of(verdict.killed_by, 5),
        "why": mutant.why,
    }
