"""One file's analysis: run the operators over it, and keep the changes that are worth a run."""

from __future__ import annotations

import gc
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import libcst as cst

from pytest_reqmut.core.model import Note, Source
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate import boundary, declarations, omissions, rules
from pytest_reqmut.mutate.analysis import Analysis, Candidate
from pytest_reqmut.mutate.candidates import CandidateMaker
from pytest_reqmut.mutate.catalog import NOISE, Operators
from pytest_reqmut.mutate.comments import Comments
from pytest_reqmut.mutate.inert import skipped_units, type_nodes
from pytest_reqmut.mutate.measurable import measure
from pytest_reqmut.mutate.mutmut_table import MutmutOperators
from pytest_reqmut.mutate.noise import NoiseFilters
from pytest_reqmut.mutate.replacement import Replacement
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.units import Units

_Operator = Callable[[Any, SourceTree], Iterable[Replacement]]
_VALUES = (cst.Return, cst.Assign, cst.AnnAssign, cst.Yield, cst.Arg, cst.Element, cst.DictElement)
_OURS: tuple[tuple[str, tuple[type, ...], _Operator], ...] = (
    ("boundary", (cst.Comparison,), boundary.comparison),
    ("boundary", (cst.Assign, cst.AnnAssign, cst.Param), boundary.constant),
    ("boundary", (cst.Call,), declarations.bounds),
    ("drop-rule", (cst.Call,), declarations.constraints),
    ("drop-rule", (cst.Decorator,), declarations.checking_decorator),
    ("drop-rule", (cst.If, cst.IfExp, cst.CompIf, cst.While), omissions.guard),
    ("drop-rule", (cst.MatchCase,), omissions.case),
    ("drop-rule", (cst.ExceptHandler, cst.ExceptStarHandler), omissions.handler),
    ("drop-rule", (cst.BooleanOperation,), omissions.operand),
    ("drop-rule", (cst.Call,), omissions.clamp),
    ("drop-rule", (cst.BaseSmallStatement,), omissions.statement),
    ("first-only", (cst.For, cst.CompFor), omissions.first_only),
    ("no-value", (cst.Arg,), declarations.default),
    ("no-value", _VALUES, omissions.no_value),
)
_ON_MEETINGS = {"order": rules.order, "combination": rules.combination}
# In a tree, each `elif` or `+` of a flat chain lies a level below the one before.
_RECURSION_LIMIT = 15_000


@contextmanager
def _room_for_trees() -> Iterator[None]:
    """The trees live until the end, and searching them for cycles would add a third to the time."""
    enabled, limit = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if enabled:
            gc.enable()


def analyse_file(path: str, source: Source, operators: Operators) -> Analysis:
    with warnings.catch_warnings(), _room_for_trees():
        warnings.simplefilter("ignore")  # about the user's code, or a mutant of it
        try:
            return _analyse(path, source.text, operators)
        except SyntaxError as error:
            problem = f"{path}:{error.lineno or 1}: {error.msg}"
        except cst.ParserSyntaxError as error:
            problem = f"{path}:{error.raw_line}: libcst cannot parse this syntax"
        except (cst.CSTValidationError, ValueError) as error:
            problem = f"{path}: {error}"
        except (RecursionError, MemoryError):
            problem = f"{path}: its code is nested too deeply"
    text = "These files cannot be parsed, so they have no mutants"
    return Analysis(notes=(Note("unparsed", text, (problem,), broken=True),))


def _analyse(path: str, original: str, operators: Operators) -> Analysis:
    if "\0" in original:
        raise SyntaxError("the file holds a null byte")
    lines = split_lines(original)
    newline = "\r\n" if original.count("\r\n") * 2 > len(lines) else "\n"
    text = original if original.endswith(("\n", "\r")) else original + newline
    file = Units(text)
    measurable, traced = measure(file)
    tree = SourceTree(text)
    if tree.text != text:  # libcst drops some odd spacing, and offsets must be its own
        file = Units(tree.text)
        if len(file.lines) < len(lines):
            raise SyntaxError("libcst does not keep this file's lines")
    found = ((tree.span(n)[0], n.value) for n in tree.nodes if type(n) is cst.Comment)
    comments = Comments(path, file, found, operators.known)
    skipped = skipped_units(file)
    meetings = list(rules.meetings(tree, file, skipped))

    failures: dict[str, str] = {}
    changes = list(_propose(tree, file, skipped, operators, failures))
    for name, operator in _ON_MEETINGS.items():
        if name in operators.names:
            changes += [each for pair in meetings for each in operator(pair, tree)]
    changes.sort(key=lambda change: (change.spare, operators.names.index(change.operator)))
    maker = CandidateMaker(path, lines, tree, file, comments, traced)
    noise = NoiseFilters(path, tree)
    candidates = list(_distinct(changes, maker, skipped, operators, noise))

    notes = tuple(comments.notes)
    if failures:
        items = tuple(f"{name} at {path}:{problem}" for name, problem in failures.items())
        notes += (Note("operator-failed", "These operators failed", items, broken=True),)
    return Analysis(
        units=tuple(
            unit._replace(comments=tuple(comments.by_unit[index]))
            if index in comments.by_unit
            else unit
            for index, unit in enumerate(file.units)
        ),
        candidates=tuple(sorted(candidates, key=lambda candidate: candidate.edits[0][0])),
        meetings=tuple((pair.first.unit, pair.second.unit) for pair in meetings),
        imports=frozenset(file.imports),
        measurable=measurable,
        comments=comments.by_line,
        noise=noise.dropped,
        notes=notes,
    )


def _propose(
    tree: SourceTree,
    file: Units,
    skipped: set[int],
    operators: Operators,
    failures: dict[str, str],
) -> Iterator[Replacement]:
    mutmut = MutmutOperators(tree, operators.names)
    ours = {
        kind: [run for name, on, run in _OURS if name in operators.names and issubclass(kind, on)]
        for kind in set(map(type, tree.nodes))
    }
    wanted = {kind for kind in ours if ours[kind] or mutmut.rows_for(kind) or operators.custom}
    types = set(type_nodes(tree, file))
    for node in tree.nodes if file.units else ():
        if type(node) not in wanted or node in types:
            continue
        begin, stop = tree.span(node)
        if isinstance(node, cst.BaseExpression) and file.unit_at(begin, stop) in skipped:
            continue
        for run in ours[type(node)]:
            try:
                yield from run(node, tree)
            except cst.CSTValidationError:  # as in `if(x):`, where a bare name needs a space
                continue
        yield from mutmut.propose(node)
        for name, custom in operators.from_hooks.items():
            try:
                for new in list(custom(node) or ()):
                    if not isinstance(new, cst.CSTNode):
                        raise TypeError(f"expected libcst nodes, got {type(new).__name__}")
                    tree.render(node, new)
                    yield Replacement(name, node, new, "")
            except Exception as error:
                failures.setdefault(name, f"{file.line_at(begin)}: {error!r}")


def _distinct(
    changes: list[Replacement],
    maker: CandidateMaker,
    skipped: set[int],
    operators: Operators,
    noise: NoiseFilters,
) -> Iterator[Candidate]:
    seen: set[Hashable] = set()
    mutated: set[int] = set()
    for change in changes:
        if change.spare and maker.line_of(change.old) in mutated:
            continue
        custom = change.operator in operators.from_hooks
        made = maker.make(change, skipped, custom)
        if made is None:
            continue
        candidate, key = made
        if candidate.id in seen or key in seen:
            continue
        filtered = not custom and NOISE not in operators.names
        if filtered and noise.drops(change, candidate.edits[0][0]):
            seen.update((candidate.id, key))  # nor may another operator make it
            continue
        # Whether these stand is not known yet, so they keep no other mutant out.
        if not candidate.if_threshold and candidate.missing != "combination":
            seen.update((candidate.id, key))
            start, end, _ = candidate.edits[0]
            if start == end or change.spare:
                mutated.add(start)
        yield candidate
