"""SARIF 2.1.0 for editors and code scanning, with every property that GitHub requires."""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, Row, is_unconfirmed, verdict_of
from pytest_reqmut.report.findings import about_run, caveats, unfit_reasons
from pytest_reqmut.report.formats.places import Position, Span, changed_span, within_repository
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import basis
from pytest_reqmut.report.survivors import SurvivorGroup, ranked_survivors
from pytest_reqmut.report.text import clip, contradiction_lines, plural, visible

MOST_RESULTS = 5000
"""GitHub shows no more, and refuses a file with over 25,000."""
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


@dataclass(frozen=True)
class Rule:
    level: str
    title: str
    cure: str


_RULES = {
    "contradiction": Rule(
        "error",
        "The code contradicts a test of its requirement",
        "Decide which is right, and mend the code or delete the test.",
    ),
    "worse": Rule(
        "error",
        "The change makes the tests of a requirement worse",
        "Run `reqmut check` to see what the change needs.",
    ),
    "missed-clause": Rule(
        "warning",
        "No test notices a fault against a clause of this requirement",
        "Add a test whose expected values come from the clause.",
    ),
    "untested": Rule(
        "warning",
        "A requirement has no valid test",
        "Write a test, or tag the one that exists with the requirement's ID.",
    ),
    "survived": Rule(
        "warning",
        "No test notices this change to the code",
        "Add a test that fails with the change. `reqmut show ID` explains the mutant.",
    ),
    "uncovered": Rule(
        "warning", "No test runs this code", "Add a test that runs it and checks the outcome."
    ),
    "skipped": Rule(
        "note",
        "A mutant was not run to the end, since that could do harm",
        "It counts in no rate. If mutants may wreck the server, name it in reqmut_disposable.",
    ),
    "for-the-reviewer": Rule(
        "note", "The change alters what is checked", "Make sure that this is meant."
    ),
}


@dataclass(frozen=True)
class Finding:
    """One SARIF result."""

    rule: str
    identity: str
    """Stays the same from commit to commit, so that an alert is not raised twice."""
    lines: Sequence[str]
    path: str
    span: Span
    level: str = ""
    """In place of the rule's."""


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    result = figures.result
    found = list(_FindingLister(figures, outcomes).findings())
    placed = [finding for finding in found if finding.path]
    notices = [("error", reason) for reason in unfit_reasons(figures)]
    notices += [("error", outcome.line) for outcome in outcomes if not outcome.passed]
    notices += [("warning", text) for text in caveats(figures) if ("error", text) not in notices]
    # A result needs a file, so what has none is said of the run as a whole.
    notices += [("warning", "\n".join(each.lines)) for each in found if not each.path]
    if (rest := len(placed) - MOST_RESULTS) > 0:
        notices.append(("warning", f"{plural(rest, 'further result')} left out."))
    notices += [("note", text) for text in about_run(figures)]

    driver: dict[str, Any] = {"name": "pytest-reqmut", "rules": list(map(_rule, _RULES))}
    if result.provenance:
        driver["version"] = result.provenance.version
    invocation = {
        "executionSuccessful": not unfit_reasons(figures),
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text.split("\n"))} for level, text in notices
        ],
    }
    folder = str(within_repository(root))
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "utf16CodeUnits",
        "results": [_result(finding, folder) for finding in placed[:MOST_RESULTS]],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


class _FindingLister:
    """Lists what a result has to report, the most pressing first."""

    def __init__(self, figures: Figures, outcomes: Sequence[GateOutcome]) -> None:
        self._figures, self._result = figures, figures.result
        self._excerpts = Excerpts(self._result.sources)
        self._lines = {path: split_lines(each.text) for path, each in self._result.sources.items()}
        self._failing = {mutant.id for outcome in outcomes for mutant in outcome.survivors}

    def findings(self) -> Iterator[Finding]:
        for each in self._result.contradictions:
            first, *facts = contradiction_lines(each)
            lines = [f"{each.requirement}: {first}.", *facts]
            identity = f"{each.requirement} {each.test}"
            yield Finding("contradiction", identity, lines, each.path, _whole_line(1))
        if self._result.comparison:  # old gaps would drown the new ones
            yield from self._changes()
        else:
            for row in self._figures.requirements:
                yield from _gaps(row)
            for group in ranked_survivors(self._figures):
                fails = any(mutant.id in self._failing for mutant in group.mutants)
                yield self._survivor(group, fails)
        for mutant in self._figures.with_status("skipped"):
            lines = [f"Mutant {mutant.id} was skipped: {verdict_of(mutant).reason}"]
            yield Finding("skipped", mutant.id, lines, mutant.path, _whole_line(mutant.line))

    def _changes(self) -> Iterator[Finding]:
        specs = {each.id: (each.path, each.line) for each in self._result.requirements}
        for section in sections(self._result):
            if section.effect == "better":
                continue
            is_worse = section.effect == "worse"
            for entry in section.entries:
                if is_worse and entry.survivors:
                    yield from (self._survivor(group, fails=True) for group in entry.survivors)
                    continue
                change = entry.change
                path, line = change.path, change.line
                if not path:
                    path, line = specs.get(change.requirement, ("", 0))
                rule = "worse" if is_worse else "for-the-reviewer"
                identity = f"{change.kind} {change.requirement} {change.text}"
                lines = [entry.line, *change.details]
                yield Finding(rule, identity, lines, path, _whole_line(line))

    def _survivor(self, group: SurvivorGroup, fails: bool) -> Finding:
        mutant = group.first
        status = verdict_of(mutant).status
        lines = [
            f"{'+'.join(group.owners)}: no test notices {mutant.operator} mutant {mutant.id}.",
            group.advice,
            *self._excerpts.as_text(mutant, 12).split("\n"),
        ]
        span = _whole_line(mutant.line)
        if any(edit.path == mutant.path for edit in mutant.edits):
            span = changed_span(mutant, self._lines[mutant.path])
        level = ""
        if fails:
            level = "error"
        elif is_unconfirmed(mutant):
            level = "note"
        return Finding(status, mutant.id, lines, mutant.path, span, level)


def _gaps(row: Row) -> Iterator[Finding]:
    """List what a requirement lacks, at its line in the spec."""
    if row.requirement is None:
        return
    path, span = row.requirement.path, _whole_line(row.requirement.line)
    for clause in row.failed_clauses:
        rule = "missed-clause" if clause.status == "missed" else "contradiction"
        lines = [f'{row.id}: the clause "{clause.text}" is {clause.status}.', basis(row)]
        yield Finding(rule, f"{row.id} {clause.text}", lines, path, span)
    if row.lacks_tests:
        yield Finding("untested", row.id, [f"{row.id} has no valid test."], path, span)


def _whole_line(line: int) -> Span:
    """Cover a line with its ending, which needs no knowledge of its length."""
    line = max(line, 1)
    return Span(Position(line, 1), Position(line + 1, 1))


def _rule(name: str) -> dict[str, Any]:
    rule = _RULES[name]
    return {
        "id": name,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": f"{rule.title}. {rule.cure}"},
        "help": {"text": rule.cure},
        "defaultConfiguration": {"level": rule.level},
    }


def _result(finding: Finding, folder: str) -> dict[str, Any]:
    start, end = finding.span.start, finding.span.end
    path = posixpath.normpath(posixpath.join(folder, finding.path))
    location = {
        "artifactLocation": {"uri": quote(path, errors="backslashreplace")},
        "region": {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        },
    }
    identity = f"{finding.rule} {finding.identity}".encode("utf-8", "backslashreplace")
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(_RULES).index(finding.rule),
        "level": finding.level or _RULES[finding.rule].level,
        "message": _message(finding.lines),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"reqmutFinding/v1": hashlib.sha256(identity).hexdigest()[:32]},
    }


def _message(lines: Sequence[str]) -> dict[str, str]:
    """Write a message in which users' text forms no link and no placeholder."""
    text = "\n".join(clip(visible(line), 1000) for line in lines)
    text = text.replace("{", "{{").replace("}", "}}")
    if "](" in text:  # brackets need a backslash only where they could be taken for a link
        text = re.sub(r"[\[\]\\]", r"\\\g<0>", text)
    return {"text": text}
