"""Findings about ignore comments and `no mutate` pragmas."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import decode_source

from pytest_reqmut.changes.pairing import pair
from pytest_reqmut.changes.statements import Statement, Version
from pytest_reqmut.compare.survivors import about
from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.comparison import Change, Effect
from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.mutate.catalog import BUILT_IN
from pytest_reqmut.mutate.comments import Ignore, ignore_comments
from pytest_reqmut.report.figures import CAUGHT
from pytest_reqmut.report.text import plural


@dataclass(frozen=True, eq=False)
class _Comment:
    """An ignore comment in a changed file."""

    path: str
    ignore: Ignore
    definition: str
    statements: tuple[Statement, ...]
    """The first statement that it covers, as it is at the merge base."""

    @property
    def meaning(self) -> tuple[object, ...]:
        """What it hides. Its reason is left out, so that a better one makes no new comment."""
        return self.ignore.extent, self.ignore.operators, bool(self.ignore.lines)


def newly_ignored(versions: Versions) -> list[Mutant]:
    """Find the mutants that a comment hides now, and that were not hidden at the merge base."""

    def was_ignored(mutant: Mutant) -> bool:
        if counterpart := versions.counterparts.get(mutant.id):
            return status(counterpart.verdict) == "ignored"
        return not versions.in_new_code(mutant)

    mutants = versions.now.mutants
    return [m for m in mutants if status(m.verdict) == "ignored" and not was_ignored(m)]


def ignore_changes(
    versions: Versions, hidden: Sequence[Mutant], before: Mapping[str, Verdict], cap: int | None
) -> Iterator[Change]:
    """Make a finding for each comment that is new or hides more, and one if there are too many.

    `hidden` holds the newly ignored mutants, and `before` their verdicts at the merge base.
    """
    old, present = _comments(versions)
    pairs = pair(
        old,
        present,
        [
            lambda c: c.statements and (c.meaning, c.statements),
            lambda c: (c.meaning, c.path, c.definition, c.ignore.comment),
        ],
    )
    new = set(present) - {comment for _, comment in pairs}
    for comment in present:
        mutants = [mutant for mutant in hidden if _covers(comment, mutant, versions)]
        if mutants or comment in new:
            yield _finding(comment, comment in new, mutants, before)
    if cap is not None and len(new) > cap:
        text = f"{plural(len(new), 'new ignore comment')}, and reqmut_max_new_ignores is {cap}"
        yield Change("worse", "too-many-ignores", text)


def _covers(comment: _Comment, mutant: Mutant, versions: Versions) -> bool:
    in_file = versions.real(mutant.path) == comment.path
    return in_file and any(edit.start in comment.ignore.lines for edit in mutant.edits)


def _finding(
    comment: _Comment, is_new: bool, hidden: Sequence[Mutant], before: Mapping[str, Verdict]
) -> Change:
    ignore = comment.ignore
    faults = list(_faults(ignore)) if is_new else []
    if killed := sum(status(before.get(mutant.id)) in CAUGHT for mutant in hidden):
        faults.append(f"hides {plural(killed, 'mutant')} that tests killed")
    effect: Effect = "worse" if faults else "review"
    which = "a new ignore comment" if is_new else "an old ignore comment now"
    does = ", and ".join(faults) or f"hides {plural(len(hidden), 'mutant')}"
    text = f"{which} {does}"
    if hidden:
        return about(effect, "ignore", text, hidden, ignore.comment, line=ignore.line)
    return Change(effect, "ignore", text, "", comment.path, ignore.line, (), (ignore.comment,))


def _faults(ignore: Ignore) -> Iterator[str]:
    if not ignore.reason:
        yield "gives no reason"
    if ignore.extent != "statement":
        cure = " (for a default value, give its parameter a line of its own)"
        yield f"covers a whole {ignore.extent}{cure if ignore.extent == 'function' else ''}"


def _comments(versions: Versions) -> tuple[list[_Comment], list[_Comment]]:
    """Read the ignore comments of the changed files, at the merge base and now."""
    statements = versions.statements
    mutated = set(map(versions.real, versions.now.sources))
    known = {*BUILT_IN, *(mutant.operator for mutant in versions.now.mutants)}
    old, new = [], []
    for change in versions.changes:
        if change.path.endswith(".py"):
            for ignore in _read(change.old, known):
                line, definition = _first_covered(ignore, statements.old, change.old_path)
                covered = statements.old.at(change.old_path, line)
                old.append(_Comment(change.path, ignore, definition, covered))
        if change.path in mutated:
            for ignore in _read(change.new, known):
                line, definition = _first_covered(ignore, statements.new, change.path)
                covered = statements.origins(change.path, line)
                new.append(_Comment(change.path, ignore, definition, covered))
    return old, new


def _first_covered(ignore: Ignore, version: Version, path: str) -> tuple[int, str]:
    """Find the line and definition of the first statement that a comment covers or stands at."""
    for line in sorted(ignore.lines) or [ignore.line, ignore.line + 1]:
        if statements := version.at(path, line):
            return line, statements[0].definition
    return 0, ""


def _read(data: bytes, known: set[str]) -> list[Ignore]:
    try:
        return ignore_comments(decode_source(data), known)
    except (SyntaxError, ValueError, RecursionError):
        return []
