"""Ranks findings by how likely a maintainer is to write a test for them."""

from __future__ import annotations

import ast
import re

from pytest_reqmut.core.model import DOUBTFUL, Mutant
from pytest_reqmut.explain.changes import NodeChange, ParsedFile
from pytest_reqmut.explain.measurements import Measurement
from pytest_reqmut.mutate.catalog import UNVARIED

_MISSED_CASE = 2.0
"""Added for a case that no test has. It exceeds any specificity that planning gives."""
_MINOR = -0.5

_WORDING = ("text", "string", "no-value", "order", "dict-key")
_CLOCK = re.compile(r"\b(now|utcnow|time|monotonic|perf_counter)\(")
_NOT_FOR_THIS_RUN = re.compile(
    r"pragma:? *no *(cover|branch)|\bsys\.(platform|version_info)\b|\bos\.name\b|\bplatform\.\w+\("
    r"|\b_?(IS_)?(WIN(DOWS)?|PYPY|PY\d+)\b|except +\(?(ImportError|ModuleNotFoundError)"
)
_DEFENSIVE = re.compile(r"\s*(assert\b|raise +(NotImplementedError|AssertionError))")


def worth(mutant: Mutant, change: NodeChange | None, told: Measurement | None) -> float:
    """Give the specificity by which reports order a finding. `told` is what its probe saw."""
    if change and _is_doubtful(mutant, change, told):
        return DOUBTFUL
    if change and _is_for_another_run(change):
        return _MINOR
    if mutant.verdict and mutant.verdict.status == "uncovered":
        if change and _refuses_some_platforms(change.file):
            return _MINOR
        return mutant.specificity + _MISSED_CASE / 2
    if _is_minor(mutant, change):
        return _MINOR + mutant.specificity / 10
    if told and told.never_differs and change and _is_a_case(mutant, change):
        return mutant.specificity + _MISSED_CASE
    return mutant.specificity


def _is_a_case(mutant: Mutant, change: NodeChange) -> bool:
    """Say whether the mutant asks for a branch, a threshold or a kind of input."""
    return bool(change.skipped_branch) or mutant.operator in ("boundary", "first-only", *UNVARIED)


def _is_minor(mutant: Mutant, change: NodeChange | None) -> bool:
    """Say whether it only changes a text, the order of two steps, or a preset number or switch."""
    if change is None:
        return mutant.operator in _WORDING
    around = list(change.file.upwards(change.old))
    if any(isinstance(node, ast.Compare) for node in around):
        return False
    if mutant.operator in ("number", "name"):
        is_default = any(isinstance(node, ast.arguments | ast.keyword) for node in around)
        return is_default or not change.file.outline.function_at(mutant.line)
    return mutant.operator in _WORDING


def _is_for_another_run(change: NodeChange) -> bool:
    """Say whether the code is for another platform, is excluded from coverage, or cannot happen."""
    lines = change.file.lines
    for node in change.file.upwards(change.old):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            # A function's signature may span lines, and a pragma then stands on the last.
            body = getattr(node, "body", None)
            last = max(body[0].lineno - 1, node.lineno) if body else node.lineno
            if _NOT_FOR_THIS_RUN.search("".join(lines[node.lineno - 1 : last])):
                return True
    skipped = [node for node in change.skipped_branch if isinstance(node, ast.stmt)]
    firsts = [lines[node.lineno - 1] for node in (change.statement, *skipped[:1])]
    return any(_DEFENSIVE.match(line) or _NOT_FOR_THIS_RUN.search(line) for line in firsts)


def _refuses_some_platforms(file: ParsedFile) -> bool:
    """Say whether the file fails at import on some platforms, and so is written for the others."""
    for node in file.outline.tree.body:
        is_guard = isinstance(node, ast.If | ast.Assert)
        if is_guard and _NOT_FOR_THIS_RUN.search(file.lines[node.lineno - 1]):
            steps = [node, *ast.iter_child_nodes(node)]
            if any(isinstance(step, ast.Raise | ast.Assert) for step in steps):
                return True
    return False


def _is_doubtful(mutant: Mutant, change: NodeChange, told: Measurement | None) -> bool:
    """Say whether it is of a kind that often has no effect, or none that a requirement names."""
    old, holder = change.old, change.holder
    if isinstance(old, ast.Compare) and mutant.operator == "boundary":
        return bool(_CLOCK.search(mutant.edits[0].text))  # the edge is a microsecond wide
    if isinstance(old, ast.BoolOp) and mutant.operator == "drop-rule":  # as in `name or ""`
        return isinstance(old.op, ast.Or) and _is_empty(old.values[-1])
    if isinstance(old, ast.Call) and change.forced_to:
        return getattr(old.func, "id", "") in ("hasattr", "isinstance")
    # A test takes an early exit, and passes without it too: it may be only a shortcut.
    if told and told.differs and isinstance(holder, ast.If) and change.forced_to is False:
        return isinstance(holder.body[0], ast.Return) and _is_empty(holder.body[0].value)
    return False


def _is_empty(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Constant):
        return value.value in (None, True, 0, "")
    if isinstance(value, ast.List | ast.Tuple):
        return not value.elts
    if isinstance(value, ast.Dict):
        return not value.keys
    return value is None
