"""One offline page. The overview is drawn here, and the rest by its script, when it is opened."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_reqmut.core.ids import split
from pytest_reqmut.core.model import Clause, Mutant, Requirement
from pytest_reqmut.report import glossary
from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.columns import Column, caption, columns_of, reading_order
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, Row, owners_of, verdict_of
from pytest_reqmut.report.findings import findings, headlines
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import (
    basis,
    clause_line,
    clause_of,
    has_review,
    review_caveat,
    worst_clauses_first,
)
from pytest_reqmut.report.survivors import provisional_survivors, ranked_survivors
from pytest_reqmut.report.text import (
    advice,
    contradiction_lines,
    describe_provenance,
    one_line,
    outcome_of,
    paragraphs,
    place,
    visible,
)
from pytest_reqmut.report.traceability import is_in_matrix, traceability_of

MOST_DIFF_LINES = 60


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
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
        noun=figures.noun,
        plan=result.scope.plan,
        columns=columns,
        words=words,
        rows=rows,
        total=figures.total,
        requirements=figures.requirements,
        headlines=headlines(result),
        caveat=review_caveat(figures),
        clauses=[clause for row in figures.requirements for clause in row.clauses],
        changes=sections(result),
        outcomes=outcomes,
        notes=findings(figures),
        provenance=describe_provenance(result.provenance),
        data=_inert({**_PageData(figures, columns).build(rows), "words": words}),
    )


def _inert(value: Any) -> Any:
    """Spell control characters as escapes, in every string at any depth."""
    if isinstance(value, dict):
        return {_inert(key): _inert(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_inert(item) for item in value]
    return visible(value) if isinstance(value, str) else value


class _PageData:
    """Builds what the page's script reads. It names tests by number, to stay small."""

    def __init__(self, figures: Figures, columns: Sequence[Column]) -> None:
        self._figures, self._result, self._columns = figures, figures.result, columns
        self._excerpts = Excerpts(self._result.sources)
        self._requirements = {row.id: row for row in figures.requirements}
        self._tests: dict[str, int] = {}
        ranked = ranked_survivors(figures) + provisional_survivors(figures)
        self._groups = {mutant.id: group for group in ranked for mutant in group.mutants}
        self._provisional: defaultdict[str, list[Mutant]] = defaultdict(list)
        for mutant in self._result.provisional:
            for owner in owners_of(mutant):
                self._provisional[owner].append(mutant)

    def build(self, rows: Sequence[Row]) -> dict[str, Any]:
        result = self._result
        rank = {name: number for number, name in enumerate(self._groups)}
        mutants = [*result.mutants, *result.provisional]
        mutants.sort(key=lambda mutant: rank.get(mutant.id, len(rank)))
        pairs = self._figures.pairs
        data = {
            "rows": [self._row(row) for row in rows],
            "order": [row.id for row in self._figures.rows],
            "columns": {column.name: column.meaning for column in self._columns},
            "everyKiller": result.scope.matrix,
            "mutants": [self._mutant(mutant) for mutant in mutants],
            "pairs": [[pair.first, pair.second, self._numbers(pair.tests)] for pair in pairs],
            "files": [self._file(path) for path in sorted(result.sources)],
        }
        return {**data, "tests": list(self._tests)}

    def _numbers(self, tests: Sequence[str]) -> list[int]:
        return [self._tests.setdefault(test, len(self._tests)) for test in tests]

    def _file(self, path: str) -> dict[str, Any]:
        return {
            "path": path,
            "lines": self._excerpts.lines(path),
            "owners": dict(self._result.owners.get(path, {})),
            "reasons": dict(self._result.reasons.get(path, {})),
        }

    def _row(self, row: Row) -> dict[str, Any]:
        requirement = row.requirement or Requirement(row.id)
        tests = [
            {
                "id": link.test,
                "state": self._figures.states.get(link.test, "not run"),
                "tag": f"{link.form}, {link.path}:{link.line}",
            }
            for link in requirement.links
        ]
        mutants = [*row.survivors(), *self._provisional[row.id], *row.own_mutants]
        return {
            "id": row.id,
            "kind": row.kind,
            "lines": paragraphs(row.text or glossary.ROWS.get(row.id, "")).split("\n"),
            "spec": f"{requirement.path}:{requirement.line}" if requirement.path else "",
            "parent": requirement.parent,
            "parts": row.parts,
            "guess": row.guess,
            "noCode": row.no_code,
            "unselected": row.unselected,
            "grade": row.grade,
            "figures": [(column.name, column.cell(row)) for column in self._columns],
            "basis": basis(row),
            "clauses": [self._clause(row, clause) for clause in worst_clauses_first(row)],
            "unquoted": requirement.unquoted,
            "tests": tests,
            "mutants": list(dict.fromkeys(mutant.id for mutant in mutants)),
            "contradictions": [contradiction_lines(found) for found in row.contradictions],
            "evidence": asdict(traceability_of(self._figures, row)) if is_in_matrix(row) else None,
        }

    def _clause(self, row: Row, clause: Clause) -> dict[str, Any]:
        mutants = [each.id for each in row.own_mutants if clause_of(each, row) is clause]
        return {"text": one_line(clause.text), "status": clause.status, "mutants": mutants}

    def _mutant(self, mutant: Mutant) -> dict[str, Any]:
        verdict, group = verdict_of(mutant), self._groups.get(mutant.id)
        if group is None:
            remark = outcome_of(mutant)
        elif group.first is mutant:
            remark = group.advice
        else:
            remark = advice(mutant)
        owners = [self._requirements[n] for n in mutant.requirements if n in self._requirements]
        clauses = [clause for row in owners if (clause := clause_of(mutant, row))]
        return {
            "id": mutant.id,
            "path": mutant.path,
            "line": mutant.line,
            "place": place(mutant),
            "operator": mutant.operator,
            "owners": owners_of(mutant),
            "ownerKind": mutant.owner_kind,
            "status": "provisional" if group and group.provisional else verdict.status,
            "clause": one_line(clauses[0].text) if clauses else "",
            "change": self._excerpts.change(mutant, MOST_DIFF_LINES),
            "group": group.first.id if group else mutant.id,
            "remark": remark,
            "killers": self._numbers(verdict.killed_by),
            "why": mutant.why,
        }
