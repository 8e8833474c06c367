"""The few lines of `reqmut check`: the verdict, each finding once, and one next command."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_reqmut.core.comparison import Change, Comparison
from pytest_reqmut.core.model import Mutant, Result
from pytest_reqmut.report.changes import describe_change
from pytest_reqmut.report.figures import MISSED, Figures, verdict_of
from pytest_reqmut.report.findings import unfit_reasons
from pytest_reqmut.report.stored import full_diff
from pytest_reqmut.report.survivors import fold
from pytest_reqmut.report.text import clip, contradiction_lines, first_of, one_line, plural

Kind = Literal["passed", "nothing", "failed", "red", "contradiction", "undecided"]

_MOST_LINES = 34
"""That leaves room for lines of progress on a screen of 40."""
_WIDTH = 300
_SHOWN = 5
_DIFF_LINES = 4
_MOST_REVIEWS = 10


@dataclass(frozen=True)
class Conclusion:
    """What a check has come to."""

    kind: Kind
    lines: tuple[str, ...]
    findings: frozenset[str] = frozenset()
    """A text for each thing to mend, which stays the same while only other lines are edited."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def nothing_to_check(ref: str) -> Conclusion:
    return Conclusion("nothing", (f"Nothing to check: no file differs from {one_line(ref)}.",))


def undecided(reasons: Sequence[str], again: str) -> Conclusion:
    """`again` is the command that repeats the check."""
    body = [f"  {reason}" for reason in reasons]
    if len(body) > _MOST_LINES // 2:  # the end of a long message, such as a traceback, says most
        body = [*body[:_SHOWN], "  ...", *body[-_SHOWN:]]
    return _conclusion("undecided", "NO VERDICT: the check could not be done.", [body], [], again)


def failing_tests(result: Result) -> list[str]:
    """List the tests that fail without any mutant, and the files that cannot be collected."""
    notes = (note for note in result.notes if note.kind in ("red", "collection"))
    return [item for note in notes for item in note.items]


def conclude(result: Result, other_gates: Sequence[str], again: str, pytest: str) -> Conclusion:
    """`other_gates` holds the lines of failed gates that the project's settings add.

    `again` is the command that repeats the check, and `pytest` the one that runs its tests.
    """
    if failing := failing_tests(result):
        title = "RED: the tests fail without any mutant, so nothing was checked."
        body = [f"  {test}" for test in first_of(failing, _SHOWN)]
        return _conclusion("red", title, [body], [], pytest, failing)
    comparison = result.comparison
    if (reasons := _why_undecided(result)) or not comparison:
        return undecided(reasons, again)

    worse = [change for change in comparison.changes if change.effect == "worse"]
    blocks = [*(_finding(change, result) for change in worse), _contradiction_lines(result)]
    findings = [_identity(change) for change in worse]
    rest = list(_for_the_reviewer(comparison, result))
    since = f"{comparison.ref} ({comparison.commit[:8]})"
    review = _review_command(comparison, worse)
    if worse:
        title = f"FAILED: {plural(len(worse), 'finding')} since {since}."
        return _conclusion("failed", title, blocks, rest, review or again, findings)
    if other_gates:
        title = f"FAILED: nothing is worse than {since}, but another gate of this project fails."
        return _conclusion("failed", title, [list(other_gates)], rest, "reqmut show", other_gates)
    if result.contradictions:  # it fails no gate, since the test may be the one that is wrong
        title = "CONTRADICTION: nothing is worse, but the code and a requirement's test disagree."
        show = shlex.join(["reqmut", "show", result.contradictions[0].requirement])
        return _conclusion("contradiction", title, blocks, rest, show)
    if not (result.mutants or comparison.changes or review):
        title = f"Nothing to check: the change since {since} has no mutant to run."
        return _conclusion("nothing", title, [], rest, "")
    run = plural(len(result.mutants), "mutant")
    return _conclusion(
        "passed", f"PASSED: nothing is worse than {since}, by {run}.", [], rest, review
    )


def _why_undecided(result: Result) -> list[str]:
    reasons = []
    notes = {note.text: note for note in result.notes if note.broken}
    for reason in unfit_reasons(Figures(result)):
        reasons.append(reason)
        if reason in notes:
            reasons += [f"  {item}" for item in first_of(notes[reason].items, _SHOWN)]
    errors = [verdict_of(m).reason for m in result.mutants if verdict_of(m).status == "error"]
    reasons += [f"  {error}" for error in first_of(errors, _SHOWN)]
    if result.pending and not reasons:
        reasons.append(f"the budget ended with {plural(result.pending, 'mutant')} not run")
    return reasons


def _contradiction_lines(result: Result) -> list[str]:
    lines = []
    for found in result.contradictions[:3]:
        first, *facts = contradiction_lines(found)
        lines += [f"{found.requirement}: {first}", *(f"    {fact}" for fact in facts)]
    if lines:
        lines.append("    Mend the code. If the test is wrong, a person may delete its file.")
    return lines


def _finding(change: Change, result: Result) -> list[str]:
    lines = [describe_change(change), *(f"    {detail}" for detail in change.details)]
    survivors = (m for m in result.mutants if m.id in change.mutants)
    groups = fold(mutant for mutant in survivors if verdict_of(mutant).status in MISSED)
    for group in groups[:3]:
        lines += _survivor(group.first, result)
    if others := groups[3:]:
        places = first_of([f"{each.first.line} [{each.first.id[:6]}]" for each in others], _SHOWN)
        lines.append(f"  also on line {', '.join(places)}")
    return lines


def _survivor(mutant: Mutant, result: Result) -> list[str]:
    verdict = verdict_of(mutant)
    rows = full_diff(mutant, result).partition("\n@@")[2].splitlines()[1:]
    changed = [f"{row[0]} {row[1:].strip()}" for row in rows if row.startswith(("+", "-"))]
    lines = [*first_of(changed, _DIFF_LINES), mutant.hint or "No test failed."]
    if verdict.nearest:
        lines.append(f"Nearest test: {verdict.nearest}")
    heading = f"  {mutant.path}:{mutant.line}  {mutant.name or mutant.operator}  [{mutant.id[:6]}]"
    return [heading, *(f"    {line}" for line in lines)]


def _for_the_reviewer(comparison: Comparison, result: Result) -> Iterator[str]:
    listed = [describe_change(c) for c in comparison.changes if c.effect == "review"]
    for line in first_of(listed, 3):
        yield f"For the reviewer: {line}"
    for note in result.notes:
        if note.kind in ("stale-map", "moved-map", "moved-patches"):
            yield f"{note.text}: {', '.join(first_of(note.items, 2))}"
    if skipped := sum(verdict_of(mutant).status == "skipped" for mutant in result.mutants):
        yield f"Skipped, since running them could do harm: {plural(skipped, 'mutant')}."
    if comparison.to_review:
        names = ", ".join(first_of(comparison.to_review, _MOST_REVIEWS))
        yield f"New or reworded, and not reviewed: {names}."
    if comparison.not_rechecked:
        yield comparison.not_rechecked


def _review_command(comparison: Comparison, worse: Sequence[Change]) -> str:
    if not comparison.to_review:
        return ""
    if worse and all(change.requirement not in comparison.to_review for change in worse):
        return ""  # the findings come first
    return shlex.join(["reqmut", "task", "review", *comparison.to_review[:_MOST_REVIEWS]])


def _identity(change: Change) -> str:
    return " ".join((change.kind, change.requirement, change.path, change.text, *change.mutants))


def _conclusion(
    kind: Kind,
    title: str,
    blocks: Sequence[Sequence[str]],
    rest: Sequence[str],
    command: str,
    findings: Sequence[str] = (),
) -> Conclusion:
    """Fit the blocks between the title and the rest. Those that lack room get one line or none."""
    end = [*rest, f"Next: {command}"] if command else list(rest)
    room = _MOST_LINES - len(end) - 2
    body: list[str] = []
    waiting = [block for block in blocks if block]
    while waiting and room > 0:
        block = waiting.pop(0)
        kept_for_others = min(len(waiting), _SHOWN)
        if body and len(block) > room - kept_for_others:
            block = block[:1]
        body += block[:room]
        room -= len(block)
    if waiting:
        body.append(f"and {len(waiting)} more; `reqmut show` lists all")
    shown = [_printable(line) for line in (title, *body, *rest)]
    return Conclusion(kind, (*shown, *end[len(rest) :]), frozenset(findings))


def _printable(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip(" ")))
    return indent + clip(one_line(line.lstrip(" ")), _WIDTH)
