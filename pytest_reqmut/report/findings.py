"""What every report says beside the table: the run's limits, gaps, and further figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from pytest_reqmut.core.model import Mutant, Note, Result, Status, StrayTag
from pytest_reqmut.report.figures import CAUGHT, Figures, Tally, is_unconfirmed, percent, verdict_of
from pytest_reqmut.report.reviews import review_caveat
from pytest_reqmut.report.sharpness import BLUNT_PERCENT, judge_programs, read_matrix
from pytest_reqmut.report.text import describe_provenance, first_of, place, plural

# Kinds of note whose items are short names, which read best side by side.
INLINE = ("untested", "pairs", "specs", "guesses", "unselected")
# Kinds of note whose items are listed only on request.
COUNTED = (
    "untagged",
    "ignored",
    "skipped",
    "blunt",
    "unconfirmed",
    "noise",
    "left-out",
    "selection",
    "provisional",
)
_OUTSIDE_RATES = ("skipped-mutants", "provisional")


def out_of_budget(result: Result) -> bool:
    """Whether the run ended on time, so that its verdicts are a fair sample of each row."""
    return bool(result.scope.budget and result.pending and not result.interrupted)


def partial_reason(result: Result) -> str:
    """Say why the figures are not those of a whole run or of a fair sample, or nothing."""
    if result.interrupted or (result.pending and not out_of_budget(result)):
        cause = "the run was interrupted" if result.interrupted else "the run did not finish"
        left = f" with {plural(result.pending, 'mutant')} still to run" if result.pending else ""
        return cause + left
    if result.scope.shard and result.scope.shard[1] > 1 and not nothing_to_check(result):
        index, count = result.scope.shard
        return f"this is shard {index} of {count}; join all {count} with `reqmut merge`"
    return ""


def nothing_to_check(result: Result) -> bool:
    """Whether the run checks only a change, which touches no mutant that could be run."""
    return (
        (result.scope.diff is not None or result.comparison is not None)
        and not result.pending
        and result.scope.planned <= len(result.mutants)
        and all(verdict_of(mutant).status == "ignored" for mutant in result.mutants)
        and not result.interrupted
        and not any(note.broken for note in result.notes)
    )


def unfit_reasons(figures: Figures) -> list[str]:
    """List why the run counts as empty, partial or broken, so that no gate may pass on it."""
    result = figures.result
    partial = partial_reason(result)
    reasons = [partial, *(note.text for note in result.notes if note.broken)]
    if errors := figures.errors():
        reasons.append(f"{plural(len(errors), 'mutant')} had an error in place of a verdict")
    if result.audit and result.audit.disagreed:
        reasons.append(f"the audit disagreed on {plural(len(result.audit.disagreed), 'mutant')}")
    is_broken = any(note.broken for note in result.notes)  # which is then why the run is empty
    if not (partial or is_broken or nothing_to_check(result)):
        if not figures.valid:
            reasons.append("no test is valid" if result.tests else "there are no tests")
        tally = figures.total.tally
        change_only_strays = figures.changed_since is not None and tally.skipped
        if not (tally.mutants or tally.planned or change_only_strays):
            reasons.append("there are no mutants with a verdict")
    return [reason for reason in reasons if reason]


def caveats(figures: Figures) -> list[str]:
    """For a format with no headlines, list why the figures are not a whole run's verdicts."""
    notes = [note.text for note in headlines(figures.result) if note.kind in ("plan", "sample")]
    notes += [note.text for note in _left_out(figures) if note.kind in _OUTSIDE_RATES]
    return [*unfit_reasons(figures), *notes]


def about_run(figures: Figures) -> list[str]:
    """For a format with no notes, say what the run covers, rests on and was made from."""
    result = figures.result
    texts = [scope_of(result), review_caveat(figures)]
    texts += [note.text for note in result.notes if note.kind in ("left-out", "selection")]
    if result.comparison:
        texts.append(result.comparison.not_rechecked)
    texts += [note.text for note in _audit(result)]
    texts.append(describe_provenance(result.provenance))
    return [text for text in texts if text]


def headlines(result: Result, with_scope: bool = True) -> list[Note]:
    """List what a reader must know before the figures."""
    scope = result.scope
    notes = []
    if reason := partial_reason(result):
        notes.append(Note("partial", f"Partial result: {reason}.", broken=True))
    if scope.plan:
        notes.append(Note("plan", _cost(result)))
    if out_of_budget(result):
        texts = [note.text for note in result.notes if note.kind == "budget"]
        notes.append(Note("sample", " ".join(texts) or _sample(result)))
    if with_scope and (text := scope_of(result)):
        notes.append(Note("scope", text))
    return notes


def scope_of(result: Result) -> str:
    """Say which part of the project the figures cover, unless it is the whole."""
    scope = result.scope
    if result.comparison and nothing_to_check(result):
        return "The change can affect no mutant."
    if result.comparison and scope.diff:
        return "Scope: the mutants that the change can affect, so these are not whole rows."
    if nothing_to_check(result):
        return f"Nothing to check: no mutants in the diff with {scope.diff}."
    limits = []
    if scope.only:
        limits.append(f"only {', '.join(first_of(scope.only, 8))}")
    if scope.diff:
        limits.append(f"changes since {scope.diff}")
    if scope.limit:
        limits.append(f"at most {plural(scope.limit, 'mutant')} per requirement")
    return f"Scope: {'; '.join(limits)}." if limits else ""


def _sample(result: Result) -> str:
    tally = Tally.of(result.mutants)
    whole = plural(tally.mutants + tally.skipped + tally.errors + result.pending, "mutant")
    seconds = round(result.scope.budget or 0, 1)
    return (
        f"Sample: the budget of {seconds:g} s left {result.pending:,} of {whole} to run. "
        "The next run goes on from here, and `--reqmut-budget=none` runs them all."
    )


def _cost(result: Result) -> str:
    count = sum(verdict_of(mutant).status == "planned" for mutant in result.mutants)
    text = f"Plan: {plural(count, 'mutant')}, none run."
    if (seconds := result.expected_seconds) is None:
        return text
    return f"{text} A run would take about {_duration(seconds)} (a guess)."


def _duration(seconds: float) -> str:
    if seconds > 7200:
        return f"{round(seconds / 3600)} h"
    if seconds > 120:
        return f"{round(seconds / 60)} min"
    return f"{max(round(seconds), 1)} s"


def findings(figures: Figures) -> list[Note]:
    """List the notes: gaps first and trouble last, where a terminal leaves it in view."""
    above = {note.text for note in headlines(figures.result)}
    notes = [
        *_gaps(figures),
        *_tags(figures),
        *_programs(figures),
        *_matrix(figures),
        *_suggestions(figures.result),
        *_left_out(figures),
        *(note for note in figures.result.notes if note.text not in above),
        *_audit(figures.result),
    ]
    return sorted(notes, key=lambda note: note.broken)


def describe_stray(tag: StrayTag) -> str:
    text = f"{tag.id} at {tag.link.path}:{tag.link.line}"
    if not tag.candidates:
        return text
    choices = " or ".join(tag.candidates)
    if len(tag.candidates) > 3:
        choices = f"{' or '.join(tag.candidates[:2])}, or one of {len(tag.candidates) - 2} more"
    return f"{text} (did you mean {choices}?)"


def label(mutant: Mutant) -> str:
    return f"{place(mutant)} [{mutant.id}]"


def _gaps(figures: Figures) -> Iterator[Note]:
    result = figures.result
    bare = [row for row in figures.requirements if not row.tests and not row.no_code]
    if untested := tuple(row.id for row in bare if not row.unselected):
        yield Note("untested", f"{plural(len(untested), figures.noun)} with no test", untested)
    if unselected := tuple(row.id for row in bare if row.unselected):
        text = f"{plural(len(unselected), figures.noun)} whose tests were not selected"
        yield Note("unselected", text, unselected)
    apart = tuple(f"{pair.first}+{pair.second}" for pair in figures.pairs if not pair.tests)
    if apart and not result.stand_ins:
        yield Note("pairs", "never tested together", apart)
    guesses = tuple(row.id for row in figures.requirements if row.guess)
    if guesses:
        cure = "tag the tests" if result.stand_ins else "declare it with `reqmut map`"
        text = f"not measured, since their code is a guess ({cure})"
        yield Note("guesses", text, guesses)


def _audit(result: Result) -> Iterator[Note]:
    if not (audit := result.audit):
        return
    text = f"audit: {audit.checked - len(audit.disagreed)} of {audit.checked}"
    if not audit.checked:
        yield Note("audit", "audit: nothing was checked, since no mutant was run")
        return
    if not audit.disagreed:
        yield Note("audit", f"{text} verdicts agree with plain pytest")
        return
    now = {m.id: f"{label(m)} is now {verdict_of(m).status}" for m in result.mutants}
    items = tuple(now.get(name, name) for name in audit.disagreed)
    text += " verdicts agree with plain pytest. These were corrected, and others may be wrong too"
    yield Note("audit", text, items, broken=True)


def _tags(figures: Figures) -> Iterator[Note]:
    result = figures.result
    for problem, text in (
        ("unknown", "that no spec defines"),
        ("ambiguous", "that several specs define"),
    ):
        tags = (describe_stray(tag) for tag in result.stray if tag.problem == problem)
        if items := tuple(dict.fromkeys(tags)):
            fix = "; name the spec, or set reqmut_spec_map" if problem == "ambiguous" else ""
            yield Note(problem, f"{plural(len(items), 'tag')} {text}{fix}", items)
    if result.stand_ins and result.requirements:
        unit = "module" if figures.rows_are_modules else "test file"
        text = f"No test has a requirement tag, such as `# R1`, so each {unit} is a row."
        yield Note("stand-ins", text)
    elif result.untagged:
        yield Note(
            "untagged", f"{plural(len(result.untagged), 'test')} with no tag", result.untagged
        )
    if result.specs:
        yield Note("specs", "requirements read from", result.specs)


def _programs(figures: Figures) -> Iterator[Note]:
    if not (programs := judge_programs(figures)):
        return
    if figures.result.contradictions:
        text = "no precision or recall: while a contradiction is open, the code may be wrong"
        yield Note("precision", text)
    else:
        good, accepted, correct = programs.correct_accepted, programs.accepted, programs.correct
        precision = f"{percent(good, accepted)}: {good} of {plural(accepted, 'accepted program')}"
        yield Note("precision", f"precision {precision} correct (the code and passing patches)")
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
    # A test that one of the run's own notes names, with the reason, needs no second note.
    named = {item.partition(" ")[0] for note in result.notes for item in note.items}
    named.update(item for note in result.notes for item in note.items)
    for state in ("skipped", "failing", "flaky"):
        tests = tuple(t.id for t in result.tests if t.state == state and t.id not in named)
        if tests:
            yield Note(state, f"{plural(len(tests), f'{state} test')} left out", tests)
    if ignored := with_reasons(result.mutants, "ignored"):
        yield Note("ignored", f"{plural(len(ignored), 'mutant')} ignored", ignored)
    if skipped := with_reasons(result.mutants, "skipped"):
        text = f"{plural(len(skipped), 'mutant')} skipped to do no harm, and in no rate"
        yield Note("skipped-mutants", text, skipped)
    if waiting := tuple(map(label, result.provisional)):
        count = plural(len(waiting), "provisional survivor")
        yield Note("provisional", f"{count}, in no figure until the whole suite has run", waiting)
    if doubtful := tuple(label(mutant) for mutant in result.mutants if is_unconfirmed(mutant)):
        text = f"{plural(len(doubtful), 'unconfirmed survivor')} left out of the figures"
        yield Note("unconfirmed", text, doubtful)
    if errors := figures.errors():
        text = f"error: no verdict for {plural(len(errors), 'mutant')}, left out of the figures"
        yield Note("errors", text, with_reasons(errors, "error"), broken=True)


def with_reasons(mutants: Iterable[Mutant], status: Status) -> tuple[str, ...]:
    """Write a line for each of the mutants that have this status, with the reason for it."""
    chosen = [mutant for mutant in mutants if verdict_of(mutant).status == status]
    return tuple(f"{label(mutant)}: {verdict_of(mutant).reason}" for mutant in chosen)
