"""One file's analysis: run the operators over it, and keep the proposals that are worth a run."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import libcst as cst

from pytest_reqmut.core.model import Note, Source
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate import boundary, omissions, rules
from pytest_reqmut.mutate.analysis import Analysis, Candidate
from pytest_reqmut.mutate.candidates import Drafter
from pytest_reqmut.mutate.catalog import Operators
from pytest_reqmut.mutate.comments import Comments
from pytest_reqmut.mutate.measurable import measure
from pytest_reqmut.mutate.mutmut_table import MutmutOperators
from pytest_reqmut.mutate.noise import skipped_units, type_nodes
from pytest_reqmut.mutate.positions import Layout
from pytest_reqmut.mutate.proposal import Proposal
from pytest_reqmut.mutate.units import Units

_Operator = Callable[[Any, Layout], Iterable[Proposal]]
_VALUES = (cst.Return, cst.Assign, cst.AnnAssign, cst.Yield, cst.Arg, cst.Element, cst.DictElement)
_OURS: tuple[tuple[str, tuple[type, ...], _Operator], ...] = (
    ("boundary", (cst.Comparison,), boundary.comparison),
    ("boundary", (cst.Assign, cst.AnnAssign, cst.Param), boundary.constant),
    ("drop-rule", (cst.If, cst.IfExp, cst.CompIf, cst.While), omissions.guard),
    ("drop-rule", (cst.MatchCase,), omissions.case),
    ("drop-rule", (cst.ExceptHandler, cst.ExceptStarHandler), omissions.handler),
    ("drop-rule", (cst.BooleanOperation,), omissions.operand),
    ("drop-rule", (cst.Call,), omissions.clamp),
    ("drop-rule", (cst.BaseSmallStatement,), omissions.statement),
    ("first-only", (cst.For, cst.CompFor), omissions.first_only),
    ("no-value", _VALUES, omissions.no_value),
)
_ON_MEETINGS = {"order": rules.order, "combination": rules.combination}


@contextmanager
def _no_collection() -> Iterator[None]:
    """The trees live until the end, and searching them for cycles would add a third to the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def analyse_file(path: str, source: Source, operators: Operators) -> Analysis:
    with warnings.catch_warnings(), _no_collection():
        warnings.simplefilter("ignore")  # about the user's code, or a mutant of it
        try:
            return _analyse(path, source.text, operators)
        except SyntaxError as error:
            problem = f"{path}:{error.lineno or 1}: {error.msg}"
        except cst.ParserSyntaxError as error:
            problem = f"{path}:{error.raw_line}: libcst cannot parse this syntax"
        except cst.CSTValidationError as error:
            problem = f"{path}: {error}"
        except RecursionError:
            problem = f"{path}: an expression is nested too deeply"
    text = "These files cannot be parsed, so they have no mutants"
    return Analysis(notes=(Note("unparsed", text, (problem,), broken=True),))


def _analyse(path: str, original: str, operators: Operators) -> Analysis:
    if "\0" in original:
        raise SyntaxError("the file holds a null byte")
    lines = split_lines(original)
    newline = "\r\n" if original.count("\r\n") * 2 > len(lines) else "\n"
    text = original if original.endswith(("\n", "\r")) else original + newline
    outline = Units(text)
    measurable, traced = measure(outline)
    layout = Layout(text)
    if layout.text != text:  # libcst drops some odd spacing, and offsets must be its own
        outline = Units(layout.text)
        if len(outline.lines) < len(lines):
            raise SyntaxError("libcst does not keep this file's lines")
    found = ((layout.span(n)[0], n.value) for n in layout.nodes if type(n) is cst.Comment)
    comments = Comments(path, outline, found, operators.known)
    skipped = skipped_units(outline)
    meetings = list(rules.meetings(layout, outline, skipped))

    failures: dict[str, str] = {}
    proposals = list(_propose(layout, outline, skipped, operators, failures))
    for name, operator in _ON_MEETINGS.items():
        if name in operators.names:
            proposals += [each for meeting in meetings for each in operator(meeting, layout)]
    proposals.sort(key=lambda proposal: (proposal.spare, operators.names.index(proposal.operator)))
    drafter = Drafter(path, lines, layout, outline, comments, traced)
    candidates = _distinct(proposals, drafter, skipped, operators)

    notes = comments.notes
    if failures:
        items = tuple(f"{name} at {path}:{problem}" for name, problem in failures.items())
        notes += (Note("operator-failed", "These operators failed", items, broken=True),)
    return Analysis(
        units=tuple(
            unit._replace(comments=tuple(comments.by_unit[index]))
            if index in comments.by_unit
            else unit
            for index, unit in enumerate(outline.units)
        ),
        candidates=tuple(sorted(candidates, key=lambda candidate: candidate.edits[0][0])),
        meetings=tuple((meeting.first.unit, meeting.second.unit) for meeting in meetings),
        imports=frozenset(outline.imports),
        measurable=measurable,
        comments=comments.by_line,
        notes=notes,
    )


def _propose(
    layout: Layout,
    outline: Units,
    skipped: set[int],
    operators: Operators,
    failures: dict[str, str],
) -> Iterator[Proposal]:
    mutmut = MutmutOperators(layout, operators.names)
    ours = {
        kind: [run for name, on, run in _OURS if name in operators.names and issubclass(kind, on)]
        for kind in set(map(type, layout.nodes))
    }
    wanted = {kind for kind in ours if ours[kind] or mutmut.rows_for(kind) or operators.custom}
    types = set(type_nodes(layout))
    for node in layout.nodes if outline.units else ():
        if type(node) not in wanted or node in types:
            continue
        begin, stop = layout.span(node)
        if isinstance(node, cst.BaseExpression) and outline.unit_at(begin, stop) in skipped:
            continue
        for run in ours[type(node)]:
            try:
                yield from run(node, layout)
            except cst.CSTValidationError:  # as in `if(x):`, where a bare name needs a space
                continue
        yield from mutmut.propose(node)
        for name, custom in operators.from_hooks.items():
            try:
                for new in list(custom(node) or ()):
                    if not isinstance(new, cst.CSTNode):
                        raise TypeError(f"expected libcst nodes, got {type(new).__name__}")
                    layout.render(node, new)
                    yield Proposal(name, node, new, "No test fails on this change.")
            except Exception as error:
                failures.setdefault(name, f"{outline.line_at(begin)}: {error!r}")


def _distinct(
    proposals: list[Proposal], drafter: Drafter, skipped: set[int], operators: Operators
) -> Iterator[Candidate]:
    seen: set[Hashable] = set()
    mutated: set[int] = set()
    for proposal in proposals:
        if proposal.spare and drafter.line_of(proposal.old) in mutated:
            continue
        drafted = drafter.draft(proposal, skipped, proposal.operator in operators.from_hooks)
        if drafted is None:
            continue
        candidate, key = drafted
        if candidate.id in seen or key in seen:
            continue
        # Whether these stand is not known yet, so they keep no other mutant out.
        if not candidate.if_threshold and candidate.missing != "combination":
            seen.update((candidate.id, key))
            start, end, _ = candidate.edits[0]
            if start == end or proposal.spare:
                mutated.add(start)
        yield candidate
