"""GitHub Actions workflow commands: a warning on surviving lines, an error for a failed gate."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, owners_of
from pytest_reqmut.report.findings import unfit_reasons
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.text import advice, clip, first_of, one_line, plural, visible

# GitHub shows this many annotations of each level in a step, and cuts a longer message.
MOST_ANNOTATIONS = 10
LONGEST_MESSAGE = 4096


def render(figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    failed = [outcome for outcome in outcomes if not outcome.passed]
    problems = [[outcome.line, *first_of(outcome.items, 20)] for outcome in failed]
    if not problems and (reasons := unfit_reasons(figures)):
        problems = [reasons]
    commands = [_command("error", lines, title="reqmut") for lines in problems]

    survivors = figures.ranked_survivors()
    on_line = Counter((mutant.path, mutant.line) for mutant in survivors)
    chosen: dict[tuple[str, int], Mutant] = {}
    for mutant in (*(mutant for outcome in failed for mutant in outcome.survivors), *survivors):
        if len(chosen) < MOST_ANNOTATIONS:
            chosen.setdefault((mutant.path, mutant.line), mutant)

    excerpts = Excerpts(figures.result.sources)
    texts = {row.id: clip(one_line(row.text), 300) for row in figures.requirements if row.text}
    folder = _within_repository(root)
    for (path, line), mutant in chosen.items():
        owners = owners_of(mutant)
        lines = [advice(mutant), *excerpts.as_text(mutant, 12).split("\n")]
        lines += [f"{owner}: {texts[owner]}" for owner in owners if owner in texts]
        if others := on_line[path, line] - 1:
            lines.append(f"This line has {plural(others, 'other survivor')}.")
        title = f"{'+'.join(owners)}: {mutant.operator} mutant {mutant.id} survived"
        where = {"file": str(folder / path), "line": str(line)}
        commands.append(_command("warning", lines, **where, title=clip(title, 200)))
    if rest := len(on_line) - len(chosen):
        text = f"Survivors on {plural(rest, 'more line')} are not annotated; -v lists them."
        commands.append(_command("notice", [text], title="reqmut"))
    return "".join(f"{command}\n" for command in commands)


def _within_repository(root: Path) -> PurePosixPath:
    """Annotations name files from the top of the repository, which may be above the rootdir."""
    root = root.resolve()
    tops = [folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")]
    if workspace := os.environ.get("GITHUB_WORKSPACE"):
        tops.append(Path(workspace).resolve())
    top = next((top for top in tops if root.is_relative_to(top)), root)
    return PurePosixPath(root.relative_to(top).as_posix())


def _command(level: str, lines: Sequence[str], **properties: str) -> str:
    message = clip("\n".join(visible(line) for line in lines if line), LONGEST_MESSAGE)
    fields = ",".join(
        f"{name}={_escape(visible(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return f"::{level} {fields}::{_escape(message)}"


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")
