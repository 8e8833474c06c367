"""Proposed tests that fail on the unchanged code: kept apart from the suite, and run again."""

from __future__ import annotations

import ast
import posixpath
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.drafts import STATE, state_file
from pytest_reqmut.core.model import Edit, Note
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.own.mapfile import printable

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Failure, Run, Verifier

_FOLDER = "contradictions"
_HEAD = "# Contradicts {} as {}\n# Delete this file to dismiss it.\n"
_READ_HEAD = re.compile(r"# Contradicts (.+) as (\w[^.\n]*(?:\.[^.\n]+)*\.py)$", re.MULTILINE)
_TELLS_NOTHING = re.compile(r"<|^(len|sum|sorted|list|set|tuple|str|round|min|max)\(")
"""A call whose arguments are objects or results, and so not the test's input."""
_LONGEST = 400


def keep(root: Path, requirement: str, file: Edit, run: Run) -> list[Contradiction]:
    """Store the file if any of its tests failed by an assertion in this run."""
    tests = sorted({_name(failure).partition("[")[0] for failure in _assertions(run)})
    if not tests:
        return []
    checksum = zlib.crc32(repr((requirement, file.path, tests)).encode())
    name = f"{_FOLDER}/{Path(file.path).stem}-{checksum:08x}.py.txt"
    found = _described(requirement, f"{STATE}/{name}", file.text, run)
    head = _HEAD.format(requirement, file.path)
    for each in found:
        head += "#\n"
        for fact in ("test", "input", "expected", "actual"):
            head += f"# {fact}: {printable(getattr(each, fact))}\n"
    state_file(root, name).write_bytes(f"{head}\n{file.text}".encode())
    return found


def stored_files(root: Path) -> list[Path]:
    return sorted(f for top in (STATE, KEPT) for f in (root / top / _FOLDER).glob("*.txt"))


def recheck(root: Path, verifier: Verifier) -> tuple[tuple[Contradiction, ...], tuple[Note, ...]]:
    """The contradictions that still fail, and notes on the others."""
    found: dict[tuple[str, str, str], Contradiction] = {}
    passing, broken = [], []
    for stored in stored_files(root):
        place = stored.relative_to(root).as_posix()
        text = stored.read_text("utf-8-sig", "replace")
        if not (head := _READ_HEAD.match(text)):
            broken.append(f"{place}: its first line must read `# Contradicts ID as PATH`")
            continue
        # Under a name of its own, since the file's other tests may have been accepted since.
        path = posixpath.join(posixpath.dirname(head[2]), "test_reqmut_contradiction.py")
        run = verifier.run([Edit(path, 1, 0, text)], paths=[path], keep_going=True)
        if failing := _described(head[1], place, text, run):
            found.update({(each.requirement, each.test, each.actual): each for each in failing})
        elif run.status == "passed":
            passing.append(place)
        else:
            cause = run.failures[0].message.strip().rpartition("\n")[2] if run.failures else ""
            broken.append(f"{place}: {cause or run.status}")
    notes = {
        "These contradictions pass now. Move their tests into the suite, or delete them": passing,
        "These contradictions no longer run": broken,
    }
    return tuple(found.values()), tuple(
        Note("old-contradictions", text, tuple(items)) for text, items in notes.items() if items
    )


def _assertions(run: Run) -> list[Failure]:
    """The tests' own, and not those of a fixture, a helper elsewhere or the code."""
    asserted = (failure for failure in run.failures if failure.how == "assertion")
    return [each for each in asserted if each.test.startswith(f"{each.raised_in}::")]


def _name(failure: Failure) -> str:
    return failure.test.partition("::")[2]


def _described(requirement: str, place: str, source: str, run: Run) -> list[Contradiction]:
    found = []
    for failure in _assertions(run):
        call, expected, actual = _compared(failure.message)
        parts = (call or _steps(source, _name(failure)), expected, actual)
        cut = [part if len(part) <= _LONGEST else f"{part[:_LONGEST]}…" for part in parts]
        found.append(Contradiction(requirement, place, _name(failure), *cut))
    return found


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
    """The test's parameters and statements, which are its input."""
    name, _, parameters = test.partition("[")
    definitions = Outline(source).definitions
    bodies = (each.node.body for each in definitions if each.name == name.replace("::", "."))
    steps = [ast.unparse(step) for step in next(bodies, []) if not _is_text(step)]
    return " ".join(f"{'[' * bool(parameters)}{parameters} {'; '.join(steps)}".split())


def _is_text(step: ast.stmt) -> bool:
    return isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant)
