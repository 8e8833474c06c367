"""GitHub Actions workflow commands: annotations for failed gates, changes and surviving lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, owners_of
from pytest_reqmut.report.findings import about_run, caveats, unfit_reasons
from pytest_reqmut.report.formats.places import within_repository
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import review_lines
from pytest_reqmut.report.survivors import SurvivorGroup, fold, ranked_survivors
from pytest_reqmut.report.text import (
    clip,
    contradiction_lines,
    first_of,
    one_line,
    plural,
    visible,
)

# GitHub shows this many annotations of each level in a step, and cuts a longer message.
MOST_ANNOTATIONS = 10
LONGEST_MESSAGE = 4096
_LEVELS = {"review": "warning", "worse": "error", "better": "notice"}


@dataclass(frozen=True)
class Annotation:
    """One workflow command. With no path, it belongs to the whole run."""

    level: str
    title: str
    lines: Sequence[str]
    path: str = ""
    line: int = 0


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    result = figures.result
    failed = [outcome for outcome in outcomes if not outcome.passed]
    found = [Annotation("error", "reqmut", [o.line, *first_of(o.items, 20)]) for o in failed]
    if not failed and (reasons := caveats(figures)):
        found.append(Annotation("error" if unfit_reasons(figures) else "notice", "reqmut", reasons))
    found += _changes(figures)
    if about := about_run(figures):  # before other notices, so that it is never left out
        at = next((n for n, each in enumerate(found) if each.level == "notice"), len(found))
        found.insert(at, Annotation("notice", "reqmut", about))
    for each in result.contradictions:
        title = f"{each.requirement}: contradiction"
        found.append(Annotation("warning", title, contradiction_lines(each), each.path))
    if not result.comparison:
        found += _clauses(figures)
        found += _survivors(figures, failed)

    folder = within_repository(root)
    return "".join(f"{_command(annotation, folder)}\n" for annotation in _within_limits(found))


def _within_limits(found: Sequence[Annotation]) -> list[Annotation]:
    """Keep the annotations that GitHub will show, and add one that counts the others."""
    seen: Counter[str] = Counter()
    shown = []
    for annotation in found:
        seen[annotation.level] += 1
        room = MOST_ANNOTATIONS
        if annotation.level == "notice":
            room -= 1  # for the one that says what is left out
        if seen[annotation.level] <= room:
            shown.append(annotation)
    if rest := len(found) - len(shown):
        text = f"Findings on {plural(rest, 'more line')} are not annotated; -v lists them."
        shown.append(Annotation("notice", "reqmut", [text]))
    return shown


def _changes(figures: Figures) -> Iterator[Annotation]:
    excerpts = Excerpts(figures.result.sources)
    for section in sections(figures.result):
        level = _LEVELS[section.effect]
        for entry in section.entries:
            change = entry.change
            lines = [entry.line, *change.details]
            if not entry.survivors:
                yield Annotation(level, section.title, lines, change.path, change.line)
            for group in entry.survivors:
                about = [*lines, *_describe(group, excerpts)]
                yield Annotation(level, section.title, about, group.first.path, group.first.line)


def _clauses(figures: Figures) -> Iterator[Annotation]:
    """Annotate each requirement that has a missed or contradicted clause, in its spec."""
    for row in figures.requirements:
        if row.requirement and row.failed_clauses:
            title = f"{row.id}: a clause is {row.failed_clauses[0].status}"
            path, line = row.requirement.path, row.requirement.line
            yield Annotation("warning", title, review_lines(row), path, line)


def _survivors(figures: Figures, failed: Sequence[GateOutcome]) -> Iterator[Annotation]:
    """Annotate each line that has survivors, starting with those that fail a gate."""
    excerpts = Excerpts(figures.result.sources)
    texts = {row.id: clip(one_line(row.text), 300) for row in figures.requirements if row.text}
    groups = ranked_survivors(figures)
    on_line = Counter((group.first.path, group.first.line) for group in groups)
    for group in (*fold(mutant for outcome in failed for mutant in outcome.survivors), *groups):
        mutant = group.first
        if count := on_line.pop((mutant.path, mutant.line), 0):
            lines = _describe(group, excerpts)
            lines += [f"{owner}: {texts[owner]}" for owner in owners_of(mutant) if owner in texts]
            if count > 1:
                lines.append(f"This line has {plural(count - 1, 'other survivor')}.")
            title = f"{'+'.join(group.owners)}: {mutant.operator} mutant {mutant.id} survived"
            yield Annotation("warning", title, lines, mutant.path, mutant.line)


def _describe(group: SurvivorGroup, excerpts: Excerpts) -> list[str]:
    return [group.advice, *excerpts.as_text(group.first, 12).split("\n")]


def _command(annotation: Annotation, folder: PurePosixPath) -> str:
    message = clip("\n".join(visible(line) for line in annotation.lines if line), LONGEST_MESSAGE)
    properties = {}
    if annotation.path:
        properties["file"] = str(folder / annotation.path)
        if annotation.line:
            properties["line"] = str(annotation.line)
    properties["title"] = clip(annotation.title, 200)
    fields = ",".join(f"{name}={_escape_property(value)}" for name, value in properties.items())
    return f"::{annotation.level} {fields}::{_escape(message)}"


def _escape_property(text: str) -> str:
    return _escape(visible(text)).replace(":", "%3A").replace(",", "%2C")


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")
