"""Proposed tests that fail on the unchanged code: kept apart from the suite, and run again."""

from __future__ import annotations

import ast
import posixpath
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.drafts import STATE
from pytest_reqmut.core.model import Edit, Note, Requirement
from pytest_reqmut.core.node_ids import function_of
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.own.mapfile import printable
from pytest_reqmut.own.mapped import KnownIds

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Failure, Run, Verifier

_FOLDER = f"{KEPT}/contradictions"
_IN_CACHE = f"{STATE}/contradictions"
"""Where version 0.1 kept them."""
_HEAD = re.compile(
    r"# Contradicts (?P<id>.+) as (?P<path>\w[^.\n]*(?:\.[^.\n]+)*\.py)\n"
    r"(?:# Clause: (?P<clause>.+)\n)?"
)
_VALUES = re.compile(r"(?m)^# input: .*\n# expected: .*\n# actual: .*\n")
_FACTS = ("test", "input", "expected", "actual")
_TELLS_NOTHING = re.compile(r"<|^(len|sum|sorted|list|set|tuple|str|round|min|max)\(")
"""A call whose arguments are hidden, or are objects or results, and so not the test's input."""
_LONGEST = 400


@dataclass(frozen=True)
class _ContradictionFile:
    """A contradiction's file: a test module under a head of comments."""

    place: str
    text: str
    requirement: str
    test_path: str
    clause: str


def keep(
    root: Path, requirement: str, file: Edit, run: Run, clause: str = "", name: str = ""
) -> list[Contradiction]:
    """Store the file in the repository, if any of its tests failed by an assertion in this run."""
    tests = sorted({_name(failure) for failure in _assertions(run)})
    if not tests:
        return []
    checksum = zlib.crc32(repr((requirement, clause or file.path, tests)).encode())
    stem = "-".join(re.findall(r"[\w.]+", f"{requirement} {name or tests[0]}"))[:100].strip(".")
    place = f"{_FOLDER}/{stem}-{checksum:08x}.py.txt"
    found = _described(_ContradictionFile(place, file.text, requirement, file.path, clause), run)
    head = [f"# Contradicts {requirement} as {file.path}"]
    if clause:
        head.append(f"# Clause: {clause}")
    head.append("# Delete this file to dismiss it.")
    for each in found:
        head += ["#", *(f"# {fact}: {printable(getattr(each, fact))}" for fact in _FACTS)]
    _write(root, place, "\n".join([*head, "", file.text]))
    return found


def _write(root: Path, place: str, text: str) -> None:
    path = root / place
    if path.resolve() != root.resolve() / place:
        raise pytest.UsageError(f"cannot write {place}: a link lies on the way")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise pytest.UsageError(f"cannot write {place}: {error.strerror}") from None


def move_into_repository(root: Path) -> None:
    """Move what version 0.1 left in the cache. Its recorded values go: they may hold secrets."""
    for old in sorted((root / _IN_CACHE).glob("*.txt")):
        text = _VALUES.sub("", old.read_text("utf-8-sig", "replace"))
        place = f"{_FOLDER}/{old.name}"
        while (root / place).exists():
            place = f"{place.removesuffix('.py.txt')}-old.py.txt"
        _write(root, place, text)
        old.unlink()


def stored_files(root: Path) -> list[Path]:
    return [file for top in (_IN_CACHE, _FOLDER) for file in sorted((root / top).glob("*.txt"))]


def _read(root: Path, file: Path) -> _ContradictionFile | None:
    text = file.read_text("utf-8-sig", "replace")
    if not (head := _HEAD.match(text)):
        return None
    place = file.relative_to(root).as_posix()
    # The verifier shows what a test's text spells out, so the values in the head must not be in it.
    text = _VALUES.sub("", text)
    return _ContradictionFile(place, text, head["id"], head["path"], (head["clause"] or "").strip())


def contradicted_clauses(root: Path, requirement: str) -> set[str]:
    """The clauses for which a contradiction is stored under this ID. None of them is run."""
    stored = (_read(root, file) for file in stored_files(root))
    return {each.clause for each in stored if each and each.requirement == requirement}


def recheck(
    root: Path, verifier: Verifier, requirements: Sequence[Requirement]
) -> tuple[tuple[Contradiction, ...], tuple[Note, ...]]:
    """Run the stored contradictions. Give those that still fail, and notes on the others."""
    known = KnownIds(requirements)
    found: dict[tuple[str, str, str, str], Contradiction] = {}
    passing, broken, in_cache = [], [], []
    for file in stored_files(root):
        if not (stored := _read(root, file)):
            place = file.relative_to(root).as_posix()
            broken.append(f"{place}: its first line must read `# Contradicts ID as PATH`")
            continue
        if len(rows := known.matches(stored.requirement)) == 1:
            stored = replace(stored, requirement=rows[0])
        # Under a name of its own, since the file's other tests may have been accepted since.
        path = posixpath.join(posixpath.dirname(stored.test_path), "test_reqmut_contradiction.py")
        run = verifier.run([Edit(path, 1, 0, stored.text)], paths=[path], keep_going=True)
        if failing := _described(stored, run):
            found.update({(c.requirement, c.clause, c.test, c.actual): c for c in failing})
            if stored.place.startswith(_IN_CACHE):
                in_cache.append(stored.place)
        elif run.status == "passed":
            passing.append(stored.place)
        else:
            cause = run.failures[0].message.strip().rpartition("\n")[2] if run.failures else ""
            broken.append(f"{stored.place}: {cause or run.status}")
    notes = {
        "These contradictions pass now. Move their tests into the suite, or delete them": passing,
        "These contradictions no longer run": broken,
        f"The next `reqmut answer` moves these from the cache to {_FOLDER}": in_cache,
    }
    return tuple(found.values()), tuple(
        Note("old-contradictions", text, tuple(items)) for text, items in notes.items() if items
    )


def _assertions(run: Run) -> list[Failure]:
    """List the failed assertions of the tests themselves, not of fixtures, helpers or the code."""
    asserted = (failure for failure in run.failures if failure.how == "assertion")
    return [each for each in asserted if each.test.startswith(f"{each.raised_in}::")]


def _name(failure: Failure) -> str:
    """The test's name. Its parameters are left out, since they can come from the environment."""
    return function_of(failure.test)


def _described(stored: _ContradictionFile, run: Run) -> list[Contradiction]:
    found = []
    for failure in _assertions(run):
        call, expected, actual = _compared(failure.message)
        found.append(
            Contradiction(
                stored.requirement,
                stored.place,
                _name(failure),
                input=_cut(call or _steps(stored.text, _name(failure))),
                expected=_cut(expected),
                actual=_cut(actual),
                clause=stored.clause,
            )
        )
    return found


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def _compared(message: str) -> tuple[str, str, str]:
    """The call, the expected value and the actual one, from pytest's account of an assertion."""
    message = message.strip().removeprefix("AssertionError: ").removeprefix("Failed: ")
    first = message.partition("\n")[0]
    if missed := re.match(r"DID NOT RAISE (.+)", first):
        return "", missed[1], "no exception"
    claim = re.search(r"^\s*assert (.+)", message, re.MULTILINE)
    sides = re.split(r" (==|!=|<=|>=|<|>|is not|is|not in|in) ", claim[1]) if claim else []
    if len(sides) != 3:  # not one plain comparison, so any split would be a guess
        return "", "the assertion to hold", first
    left, operator, right = sides
    where = re.search(r"^\s*\+\s+where (.+?) = (.+)", message, re.MULTILINE)
    is_whole = where and where[1] in (left, right) and not _TELLS_NOTHING.search(where[2])
    call = where[2] if where and is_whole else ""
    if operator.endswith("in"):
        return "", f"{left} {operator} it", right
    if operator == "==" and where and where[1] == right != left:
        left, right = right, left
    return call, right if operator in ("==", "is") else f"{operator} {right}", left


def _steps(source: str, test: str) -> str:
    """The test's statements, which are its input."""
    definitions = Outline(source).definitions
    bodies = (each.node.body for each in definitions if each.name == test.replace("::", "."))
    steps = [ast.unparse(step) for step in next(bodies, []) if not _is_text(step)]
    return " ".join("; ".join(steps).split())


def _is_text(step: ast.stmt) -> bool:
    return isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant)
