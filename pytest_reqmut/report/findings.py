"""What every report says beside the table: the run's limits, gaps, and further figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from pytest_reqmut.core.model import Mutant, Note, Result, StrayTag
from pytest_reqmut.report.figures import CAUGHT, Figures, percent, verdict_of
from pytest_reqmut.report.sharpness import BLUNT_PERCENT, judge_programs, read_matrix
from pytest_reqmut.report.text import first_of, place, plural

# Kinds of note whose items are short names, which read best side by side.
INLINE = ("untested", "pairs", "specs", "weak-links")
# Kinds of note whose items are listed only on request.
COUNTED = ("untagged", "ignored", "skipped", "blunt")


def partial_reason(result: Result) -> str:
    """Why the figures are not those of a whole run, or nothing when they are."""
    if result.interrupted or result.pending:
        cause = "the run was interrupted" if result.interrupted else "the run did not finish"
        left = f" with {plural(result.pending, 'mutant')} still to run" if result.pending else ""
        return cause + left
    if result.scope.shard and result.scope.shard[1] > 1 and not nothing_to_check(result):
        index, count = result.scope.shard
        return f"this is shard {index} of {count}; join all {count} with `reqmut merge`"
    return ""


def nothing_to_check(result: Result) -> bool:
    """A --reqmut-diff run, and the change touches no mutant that could be run."""
    return (
        result.scope.diff is not None
        and result.scope.planned <= len(result.mutants)
        and all(verdict_of(mutant).status == "ignored" for mutant in result.mutants)
        and not result.interrupted
        and not any(note.broken for note in result.notes)
    )


def unfit_reasons(figures: Figures) -> list[str]:
    """Why the run counts as empty, partial or broken, so that no gate may pass on it."""
    result = figures.result
    partial = partial_reason(result)
    reasons = [partial, *(note.text for note in result.notes if note.broken)]
    if errors := figures.errors():
        reasons.append(f"{plural(len(errors), 'mutant')} had an error in place of a verdict")
    if not partial and not nothing_to_check(result):
        if not figures.valid:
            reasons.append("no test is valid" if result.tests else "there are no tests")
        if not figures.total.tally.mutants:
            reasons.append("there are no mutants with a verdict")
    return [reason for reason in reasons if reason]


def headlines(result: Result) -> list[Note]:
    """What a reader must know before the figures."""
    scope = result.scope
    notes = []
    if reason := partial_reason(result):
        notes.append(Note("partial", f"Partial result: {reason}.", broken=True))
    if nothing_to_check(result):
        notes.append(Note("scope", f"Nothing to check: no mutants in the diff with {scope.diff}."))
    elif scope.only or scope.limit or scope.diff:
        limits = (
            scope.only and f"only {', '.join(first_of(scope.only, 8))}",
            scope.diff and f"changes since {scope.diff}",
            scope.limit and f"at most {plural(scope.limit, 'mutant')} per requirement",
        )
        notes.append(Note("scope", f"Scope: {'; '.join(map(str, filter(None, limits)))}."))
    return notes


def findings(figures: Figures) -> list[Note]:
    """Gaps first and trouble last, where a terminal leaves it in view."""
    notes = [
        *_gaps(figures),
        *_tags(figures.result),
        *_programs(figures),
        *_matrix(figures),
        *_suggestions(figures.result),
        *_left_out(figures),
        *figures.result.notes,
    ]
    return sorted(notes, key=lambda note: note.broken)


def describe_stray(tag: StrayTag) -> str:
    text = f"{tag.id} at {tag.link.path}:{tag.link.line}"
    if not tag.candidates:
        return text
    choices = " or ".join(first_of(tag.candidates, 4)).replace(" or and ", ", or one of ")
    return f"{text} (did you mean {choices}?)"


def label(mutant: Mutant) -> str:
    return f"{place(mutant)} [{mutant.id}]"


def _gaps(figures: Figures) -> Iterator[Note]:
    result = figures.result
    if untested := tuple(row.id for row in figures.requirements if not row.tests):
        yield Note("untested", f"{plural(len(untested), 'requirement')} with no test", untested)
    apart = tuple(f"{pair.first}+{pair.second}" for pair in result.pairs if not pair.tests)
    if apart and not result.stand_ins:
        yield Note("pairs", "never tested together", apart)
    weak = tuple(
        row.id
        for row in figures.requirements
        if row.mutants and all(mutant.weak_link for mutant in row.mutants)
    )
    if weak and not result.stand_ins:
        text = "no code stands out as their own, so these rows are rough (tag it in the source)"
        yield Note("weak-links", text, weak)


def _tags(result: Result) -> Iterator[Note]:
    for problem, text in (
        ("unknown", "that no spec defines"),
        ("ambiguous", "that several specs define"),
    ):
        tags = (describe_stray(tag) for tag in result.stray if tag.problem == problem)
        if items := tuple(dict.fromkeys(tags)):
            fix = "; name the spec, or set reqmut_spec_map" if problem == "ambiguous" else ""
            yield Note(problem, f"{plural(len(items), 'tag')} {text}{fix}", items)
    if result.stand_ins and result.requirements:
        yield Note(
            "stand-ins",
            "No test has a requirement tag, so each test file stands in for a requirement. "
            "To tag a test, put a comment such as `# R1` above it.",
        )
    elif result.untagged:
        yield Note(
            "untagged", f"{plural(len(result.untagged), 'test')} with no tag", result.untagged
        )
    if result.specs:
        yield Note("specs", "requirements read from", result.specs)


def _programs(figures: Figures) -> Iterator[Note]:
    if not (programs := judge_programs(figures)):
        return
    good, accepted, correct = programs.correct_accepted, programs.accepted, programs.correct
    precision = f"{percent(good, accepted)}: {good} of {plural(accepted, 'accepted program')}"
    yield Note("precision", f"precision {precision} correct")
    recall = f"{percent(good, correct)}: {good} of {plural(correct, 'correct program')}"
    yield Note("recall", f"recall {recall} accepted")
    strict = [f"{test} rejects {', '.join(names)}" for test, names in programs.too_strict.items()]
    strict += [
        f"the suite rejects {variant.name}"
        for variant in figures.result.variants
        if verdict_of(variant).status in CAUGHT and not verdict_of(variant).killed_by
    ]
    if strict:
        yield Note("too-strict", "tests that are too strict for a correct program", tuple(strict))


def _matrix(figures: Figures) -> Iterator[Note]:
    if not (matrix := read_matrix(figures)) or not figures.total.tally.mutants:
        return
    one, killed = matrix.killed_by_one, matrix.killed
    share = f"{one:,} of {plural(killed, 'killed mutant')} ({percent(one, killed)})"
    yield Note("sharp", f"killed by exactly one test: {share}")
    blunt = set(matrix.blunt)
    yield Note(
        "blunt",
        f"{plural(len(blunt), 'blunt mutant')}, killed by over {BLUNT_PERCENT}% of unrelated tests",
        tuple(f"{label(m)} {m.operator}" for m in figures.result.mutants if m.id in blunt),
    )
    if idle := tuple(f"{test} ({', '.join(ids)})" for test, ids in matrix.idle_tests.items()):
        yield Note("idle", "tests that kill nothing of a requirement that they claim", idle)


def _suggestions(result: Result) -> Iterator[Note]:
    if not (made := result.suggestions):
        return
    survivors = plural(len(made.killed) + len(made.left), "survivor")
    if made.tests:
        kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(made.killed.values()).most_common())
        yield Note(
            "suggested",
            f"Wrote {plural(made.tests, 'test')} to {made.path}, killing {len(made.killed):,} of "
            f"{survivors} (by input: {kinds}). The expected values come from today's code: "
            "check them against the requirements.",
        )
    else:
        yield Note("suggested", f"No test to suggest for {survivors}.")
    if reasons := Counter(made.left.values()).most_common():
        items = tuple(f"{count}: {reason}" for reason, count in reasons)
        yield Note("unsuggested", f"{plural(len(made.left), 'survivor')} left, by reason", items)


def _left_out(figures: Figures) -> Iterator[Note]:
    result = figures.result
    named = {item.partition(" ")[0] for note in result.notes for item in note.items}
    named.update(item for note in result.notes for item in note.items)
    for state in ("skipped", "failing", "flaky"):
        tests = tuple(t.id for t in result.tests if t.state == state and t.id not in named)
        if tests:
            yield Note(state, f"{plural(len(tests), f'{state} test')} left out", tests)
    if ignored := figures.with_status("ignored"):
        yield Note("ignored", f"{plural(len(ignored), 'mutant')} ignored", _reasons(ignored))
    if errors := figures.errors():
        text = f"error: no verdict for {plural(len(errors), 'mutant')}, left out of the figures"
        yield Note("errors", text, _reasons(errors), broken=True)


def _reasons(mutants: list[Mutant]) -> tuple[str, ...]:
    return tuple(f"{label(mutant)}: {verdict_of(mutant).reason}" for mutant in mutants)
