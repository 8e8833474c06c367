"""The one thing to do after a run."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_reqmut.config.arguments import without_options
from pytest_reqmut.core.comparison import Comparison
from pytest_reqmut.core.model import Result
from pytest_reqmut.report.figures import Figures, weakest_first
from pytest_reqmut.report.findings import findings, out_of_budget, partial_reason
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import next_to_review
from pytest_reqmut.report.survivors import SurvivorGroup
from pytest_reqmut.report.text import visible

_QUIET = ("-q", "-qq", "--quiet")


@dataclass(frozen=True)
class NextStep:
    """What to do, and the command for it."""

    text: str
    command: str


def next_step(
    figures: Figures, outcomes: Sequence[GateOutcome], survivors: Sequence[SurvivorGroup]
) -> NextStep | None:
    """Choose the most pressing step. `survivors` are those on show, the best first."""
    step = _complete_the_run(figures) or _settle_a_contradiction(figures)
    if step:
        return step
    if figures.result.scope.shard:
        return None  # its headline says to merge the shards
    failed = [outcome for outcome in outcomes if not outcome.passed]
    if comparison := figures.result.comparison:
        step = _finish_the_change(figures.result, comparison)
        if step or not failed:
            return step
    if failed:
        return _pass_the_gate(figures, failed)
    return _strengthen(figures, survivors)


def rerun_command(result: Result, only: str = "", verbose: bool = False) -> str:
    """Write the run's own pytest command, narrowed to the IDs in `only` if there are any."""
    option = "--reqmut-only"
    words = ["pytest", "--reqmut"]
    if only:
        words.append(f"{option}={only}")
    if verbose:
        words.append("-v")
    for argument in without_options(result.command, [option] if only else []):
        cancels_verbose = verbose and argument in _QUIET
        if argument != "--reqmut" and not cancels_verbose:
            words.append(argument)
    return visible(shlex.join(words))


def _reqmut(*words: str) -> str:
    return visible(shlex.join(["reqmut", *words]))


def _complete_the_run(figures: Figures) -> NextStep | None:
    """Until a run is sound and has verdicts, nothing else is worth doing."""
    result = figures.result
    again = rerun_command(result)
    broken = [note for note in findings(figures) if note.broken]
    for note in broken:
        if note.kind == "servers":
            return NextStep(f"{note.text.rstrip('.:')}. Then run again", again)
    if broken:
        plan = " --reqmut-plan" if result.scope.plan else ""
        return NextStep("mend what is wrong above, and run again", f"{again}{plan}")
    if result.scope.plan:
        return NextStep("run the mutants", again)
    if result.scope.shard and not result.interrupted:
        return None
    if partial_reason(result) or (out_of_budget(result) and not figures.total.tally.mutants):
        return NextStep("run again, to go on from here", again)
    return None


def _settle_a_contradiction(figures: Figures) -> NextStep | None:
    for row in figures.requirements:
        if row.is_contradicted:
            text = f"decide whether the code or the test is wrong about {row.id}"
            return NextStep(text, _reqmut("show", row.id))
    return None


def _finish_the_change(result: Result, comparison: Comparison) -> NextStep | None:
    worse = [change for change in comparison.changes if change.effect == "worse"]
    if any(change.kind != "unreviewed" for change in worse):
        option = visible(shlex.quote(f"--reqmut-no-worse-than={comparison.ref}"))
        return NextStep("mend what is worse, and run again", f"{rerun_command(result)} {option}")
    return _review(comparison.to_review[0]) if comparison.to_review else None


def _pass_the_gate(figures: Figures, failed: Sequence[GateOutcome]) -> NextStep | None:
    result = figures.result
    if result.pending:
        return NextStep("run every mutant", f"{rerun_command(result)} --reqmut-budget=none")
    named = {name for outcome in failed for name in outcome.by_requirement}
    rows = weakest_first(figures.requirements)
    for row in rows:
        if row.id in named and row.guess:
            return NextStep(f"declare the code of {row.id}", _reqmut("map"))
        if row.id in named:
            return _write_tests(row.id)
    if any(outcome.is_about_total for outcome in failed):
        return next((_write_tests(row.id) for row in rows if row.has_findings), None)
    return None


def _strengthen(figures: Figures, survivors: Sequence[SurvivorGroup]) -> NextStep | None:
    result = figures.result
    rows = weakest_first(figures.requirements)
    for row in rows:
        if row.failed_clauses:
            return _write_tests(row.id)
    if waiting := next_to_review(figures):
        return _review(waiting.id)
    if survivors:
        name = survivors[0].first.id
        return NextStep(
            f"add a test that kills [{name}], and check it", rerun_command(result, name)
        )
    for row in rows:
        if row.lacks_tests:
            return _write_tests(row.id)
    if result.pending:
        return NextStep("run again, to go on from here", rerun_command(result))
    if rows and not any(row.text for row in rows):
        return NextStep("have an agent write down the requirements", _reqmut("task", "spec"))
    return None


def _review(name: str) -> NextStep:
    text = f"have an agent try {name} against its own words"
    return NextStep(text, _reqmut("task", "review", name))


def _write_tests(name: str) -> NextStep:
    return NextStep(
        f"have an agent write the tests that {name} lacks", _reqmut("task", "tests", name)
    )
