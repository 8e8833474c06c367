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
from pytest_reqmut.report.survivors import SurvivorGroup, fold
from pytest_reqmut.report.text import clip, contradiction_lines, first_of, one_line, plural

Kind = Literal["passed", "nothing", "failed", "red", "contradiction", "undecided"]

_MOST_LINES = 34
"""That leaves room for lines of progress on a screen of 40."""
_WIDTH = 300
_SHOWN = 5
_DIFF_LINES = 5
_GAP = "..."
_MOST_REVIEWS = 10
_IF_EQUIVALENT = {
    "new-survivor": "end its line with `# reqmut: ignore[{operator}] REASON`",
    "lost-kill": "delete the code that has become redundant",
}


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


@dataclass(frozen=True)
class NextCommands:
    """The shell commands that a conclusion can lead to."""

    again: str = "reqmut check"
    tests: str = "pytest"
    """Runs the check's tests, with no mutant."""
    in_full: str = "pytest --reqmut"
    """Runs the same gate, and prints its whole report."""
    show: str = "reqmut show"
    """Explains the mutant or requirement whose ID is put after it."""


def nothing_to_check(ref: str) -> Conclusion:
    return Conclusion("nothing", (f"Nothing to check: no file differs from {one_line(ref)}.",))


def undecided(reasons: Sequence[str], again: str) -> Conclusion:
    """Say why the check could not be done. `again` is the command that repeats it."""
    body = [f"  {reason}" for reason in reasons]
    if len(body) > _MOST_LINES // 2:  # the end of a long message, such as a traceback, says most
        body = [*body[:_SHOWN], "  ...", *body[-_SHOWN:]]
    return _conclusion("undecided", "NO VERDICT: the check could not be done.", body, again)


def failing_tests(result: Result) -> list[str]:
    """List the tests that fail without any mutant, and the files that cannot be collected."""
    notes = (note for note in result.notes if note.kind in ("red", "collection"))
    return [item for note in notes for item in note.items]


def conclude(result: Result, other_gates: Sequence[str], commands: NextCommands) -> Conclusion:
    """Put the gate's result into a few lines.

    `other_gates` holds the lines of failed gates that the project's settings add.
    """
    if failing := failing_tests(result):
        title = "RED: the tests fail without any mutant, so nothing was checked."
        body = [f"  {test}" for test in first_of(failing, _SHOWN)]
        return _conclusion("red", title, body, commands.tests, failing)
    comparison = result.comparison
    if (reasons := _why_undecided(result)) or not comparison:
        return undecided(reasons, commands.again)

    worse = [change for change in comparison.changes if change.effect == "worse"]
    blocks = [*(_finding(change, result) for change in worse), _contradiction_lines(result)]
    rest = list(_for_the_reviewer(comparison, result))
    since = f"{comparison.ref} ({comparison.commit[:8]})"
    review = _review_command(comparison, worse)
    if worse:
        title = f"FAILED: {plural(len(worse), 'finding')} since {since}."
        advice, command = _first_step(worse[0], result, review, commands)
        body = _fitted(blocks, [*rest, advice], commands)
        return _conclusion("failed", title, body, command, list(map(_identity, worse)))
    if other_gates:
        title = f"FAILED: nothing is worse than {since}, but another gate of this project fails."
        body = _fitted([other_gates], rest, commands)
        return _conclusion("failed", title, body, commands.in_full, other_gates)
    if result.contradictions:  # it fails no gate, since the test may be the one that is wrong
        title = "CONTRADICTION: nothing is worse, but the code and a requirement's test disagree."
        show = f"{commands.show} {shlex.quote(result.contradictions[0].requirement)}"
        return _conclusion("contradiction", title, _fitted(blocks, rest, commands), show)
    if not (result.mutants or comparison.changes or review):
        title = f"Nothing to check: no new mutant and no lost kill was found since {since}."
        return _conclusion("nothing", title, rest, "")
    checked = plural(len(result.mutants), "mutant")
    title = f"PASSED: the change since {since} makes nothing worse. Checked {checked}."
    return _conclusion("passed", title, rest, review)


def _first_step(
    first: Change, result: Result, review: str, commands: NextCommands
) -> tuple[str, str]:
    """Say what to do about the first finding, and give the command with which that starts."""
    then = f"and then run `{commands.again}` again"
    if review:
        return f"Review the requirements, mend the findings, {then}.", review
    groups = _survivors_of(first, result)
    if groups:
        id = groups[0].first.id[:6]
        advice = f"Write a test that fails on the mutant [{id}], {then}."
        if cure := _IF_EQUIVALENT.get(first.kind):
            cure = cure.format(operator=groups[0].first.operator)
            advice += f" Only if no input can tell it from the original, {cure}."
        return advice, f"{commands.show} {id}"
    return "Mend the findings before you check again.", commands.again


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
    lines = [describe_change(change, result), *(f"    {detail}" for detail in change.details)]
    groups = _survivors_of(change, result)
    for group in groups[:3]:
        heading, *rest = _survivor(group.first, result)
        alike = len(group.mutants) - 1
        lines += [f"{heading}, and {alike} more for the same test" if alike else heading, *rest]
    if others := groups[3:]:
        places = first_of([f"{each.first.line} [{each.first.id[:6]}]" for each in others], _SHOWN)
        lines.append(f"  also on line {', '.join(places)}")
    return lines


def _survivors_of(change: Change, result: Result) -> list[SurvivorGroup]:
    mutants = (mutant for mutant in result.mutants if mutant.id in change.mutants)
    return fold(mutant for mutant in mutants if verdict_of(mutant).status in MISSED)


def _survivor(mutant: Mutant, result: Result) -> list[str]:
    verdict = verdict_of(mutant)
    changed = _changed_lines(full_diff(mutant, result))
    lines = [*first_of(changed, _DIFF_LINES), mutant.hint or "No test failed."]
    if verdict.nearest:
        lines.append(f"Nearest test: {verdict.nearest}")
    heading = f"  {mutant.path}:{mutant.line}  {mutant.name or mutant.operator}  [{mutant.id[:6]}]"
    return [heading, *(f"    {line}" for line in lines)]


def _changed_lines(diff: str) -> list[str]:
    """Give the lines that a diff removes and adds, with dots for those that lie between them."""
    lines: list[str] = []
    for row in diff.partition("\n@@")[2].splitlines()[1:]:
        if row.startswith(("+", "-")):
            lines.append(f"{row[0]} {row[1:].strip()}")
        elif lines and lines[-1] != _GAP and not row.startswith("\\"):
            lines.append(_GAP)
    return lines[:-1] if lines[-1:] == [_GAP] else lines


def _for_the_reviewer(comparison: Comparison, result: Result) -> Iterator[str]:
    listed = [describe_change(c, result) for c in comparison.changes if c.effect == "review"]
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


def _fitted(
    blocks: Sequence[Sequence[str]], end: Sequence[str], commands: NextCommands
) -> list[str]:
    """Give the lines of the blocks and then the end. A block that lacks room gets one or none."""
    room = _MOST_LINES - len(end) - 3  # the title, the count of those left out, and the command
    body: list[str] = []
    waiting, is_cut = [block for block in blocks if block], False
    while waiting and room > 0:
        block = waiting.pop(0)
        kept_for_others = min(len(waiting), _SHOWN)
        if body and len(block) > room - kept_for_others:
            block, is_cut = block[:1], True
        body += block[:room]
        room -= len(block)
    if waiting:
        body.append(f"and {len(waiting)} more; `{commands.in_full}` lists all")
    elif is_cut:
        body.append(f"Some details lack room here; `{commands.in_full}` gives all.")
    return [*body, *end]


def _conclusion(
    kind: Kind, title: str, body: Sequence[str], command: str, findings: Sequence[str] = ()
) -> Conclusion:
    lines = [_printable(line) for line in (title, *body)]
    if command:
        lines.append(f"Next: {command}")
    return Conclusion(kind, tuple(lines), frozenset(findings))


def _printable(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip(" ")))
    return indent + clip(one_line(line.lstrip(" ")), _WIDTH)
