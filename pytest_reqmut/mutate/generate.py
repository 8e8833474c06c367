"""One file's analysis: run the operators over it, and keep the changes that are worth a run."""

from __future__ import annotations

import gc
import sys
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

import libcst as cst

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note, Source
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate import rules
from pytest_reqmut.mutate.analysis import Analysis, Candidate, Measurable, Skipped
from pytest_reqmut.mutate.candidates import CandidateMaker
from pytest_reqmut.mutate.catalog import NOISE, UNVARIED, Operators
from pytest_reqmut.mutate.comments import Comments
from pytest_reqmut.mutate.data_tables import spare_rows
from pytest_reqmut.mutate.inert import skipped_units, type_nodes
from pytest_reqmut.mutate.measurable import measure
from pytest_reqmut.mutate.mutmut_table import MutmutOperators
from pytest_reqmut.mutate.noise import NoiseFilters
from pytest_reqmut.mutate.replacement import Replacement
from pytest_reqmut.mutate.table import OURS
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.units import Units

_ON_MEETINGS = {"order": rules.order, "combination": rules.combination}
# In a tree, each `elif` or `+` of a flat chain lies a level below the one before.
_RECURSION_LIMIT = 15_000


@contextmanager
def _room_for_trees() -> Iterator[None]:
    """Allow deep trees, and pause the garbage collector, which would add a third to the time."""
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
    """Find a file's units, coverage targets and mutants."""
    return _or_unparsed(path, lambda: _analyse(path, source.text, operators))


def outline_file(path: str, source: Source) -> Analysis:
    """Find a file's units and coverage targets."""

    def outline() -> Analysis:
        file = _units_of(source.text)
        measurable, _ = measure(file)
        return _outline(file, measurable, Comments(path, file, _tokenized_comments(file), ()))

    return _or_unparsed(path, outline)


def _or_unparsed(path: str, analyse: Callable[[], Analysis]) -> Analysis:
    """Turn any failure to parse the file into a note."""
    with warnings.catch_warnings(), _room_for_trees():
        warnings.simplefilter("ignore")  # about the user's code, or a mutant of it
        try:
            return analyse()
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


def _units_of(text: str) -> Units:
    """Divide the text into units, after ending its last line."""
    if "\0" in text:
        raise SyntaxError("the file holds a null byte")
    if not text.endswith(("\n", "\r")):
        is_mostly_crlf = text.count("\r\n") * 2 > len(split_lines(text))
        text += "\r\n" if is_mostly_crlf else "\n"
    return Units(text)


def _tokenized_comments(file: Units) -> Iterator[tuple[int, str]]:
    lines = (line.rstrip("\r\n") + "\n" for line in file.lines)
    for token in tokenize.generate_tokens(lines.__next__):
        if token.type == tokenize.COMMENT:
            line, column = token.start
            yield file.line_starts[line - 1] + column, token.string


def _outline(file: Units, measurable: Measurable, comments: Comments) -> Analysis:
    units = list(file.units)
    for index, found in comments.by_unit.items():
        units[index] = units[index]._replace(comments=tuple(found))
    return Analysis(
        units=tuple(units),
        imports=frozenset(file.imports),
        measurable=measurable,
        comments=comments.by_line,
    )


def _analyse(path: str, original: str, operators: Operators) -> Analysis:
    lines, file = split_lines(original), _units_of(original)
    measurable, traced = measure(file)
    tree = SourceTree(file.text)
    if tree.text != file.text:  # libcst drops some odd spacing, and offsets must be its own
        file = Units(tree.text)
        if len(file.lines) < len(lines):
            raise SyntaxError("libcst does not keep this file's lines")
    found = ((tree.span(n)[0], n.value) for n in tree.nodes if type(n) is cst.Comment)
    comments = Comments(path, file, found, operators.known)

    maker = CandidateMaker(path, lines, tree, file, comments, traced)
    generator = _Generator(path, tree, file, operators)
    candidates = generator.candidates(maker, comments.by_line)
    return replace(
        _outline(file, measurable, comments),
        candidates=candidates.pop(None, ()),
        if_checked={reason: found for reason, found in candidates.items() if reason},
        meetings=tuple((pair.first.unit, pair.second.unit) for pair in generator.meetings),
        noise=generator.noise.dropped,
        spare_rows=generator.spare_rows,
        notes=(*comments.notes, *generator.notes()),
    )


class _Generator:
    """Runs the operators over one file."""

    def __init__(self, path: str, tree: SourceTree, file: Units, operators: Operators) -> None:
        self._path, self._tree, self._file, self._operators = path, tree, file, operators
        self._skipped = skipped_units(file)
        self._inert = {index for index, reason in self._skipped.items() if reason == "inert"}
        self._drops_noise = NOISE not in operators.names
        self._failures: dict[str, str] = {}
        self.meetings = list(rules.meetings(tree, file, set(self._skipped)))
        self.noise = NoiseFilters(path, tree)
        self.spare_rows = 0

    def candidates(
        self, maker: CandidateMaker, comments: Mapping[int, str]
    ) -> dict[Skipped | None, tuple[Candidate, ...]]:
        """Make the file's mutants. Those under None stand in any case."""
        names = self._operators.names
        changes = [*self._on_nodes(self._left_alone(comments)), *self._on_meetings()]
        # The newer operators come last, so that they displace no mutant that a stored report names.
        changes.sort(key=lambda c: (c.operator in UNVARIED, c.spare, names.index(c.operator)))
        groups = defaultdict(list)
        for candidate in sorted(self._distinct(changes, maker), key=lambda each: each.edits[0][0]):
            groups[self._skipped.get(candidate.unit)].append(candidate)
        return {reason: tuple(found) for reason, found in groups.items()}

    def notes(self) -> Iterator[Note]:
        if self._failures:
            items = (f"{name} at {self._path}:{error}" for name, error in self._failures.items())
            yield Note("operator-failed", "These operators failed", tuple(items), broken=True)

    def _left_alone(self, comments: Mapping[int, str]) -> set[int]:
        """Collect the `id` of each node in a type, or in a spare row of a table."""
        tree, file = self._tree, self._file

        def is_tagged(row: cst.CSTNode) -> bool:
            first, last = map(file.line_at, tree.span(row))
            return any(ids.USUAL.search(comments.get(n, "")) for n in range(first - 1, last))

        found = set(map(id, type_nodes(tree, file)))
        for row in spare_rows(tree, is_tagged) if self._drops_noise else ():
            found.update(map(id, tree.inside(row)))
            if file.unit_at(*tree.span(row)) not in self._inert:
                self.spare_rows += 1
        return found

    def _on_nodes(self, left_alone: set[int]) -> Iterator[Replacement]:
        tree, file, names = self._tree, self._file, self._operators.names
        mutmut = MutmutOperators(tree, names)
        ours = {
            kind: [run for name, on, run in OURS if name in names and issubclass(kind, on)]
            for kind in set(map(type, tree.nodes))
        }
        wanted = {k for k in ours if ours[k] or mutmut.rows_for(k) or self._operators.custom}
        for node in tree.nodes if file.units else ():
            if type(node) not in wanted or id(node) in left_alone:
                continue
            is_expression = isinstance(node, cst.BaseExpression)
            if is_expression and file.unit_at(*tree.span(node)) in self._inert:
                continue
            for run in ours[type(node)]:
                # libcst refuses some changes, as in `if(x):`, where a bare name needs a space.
                with suppress(cst.CSTValidationError):
                    yield from run(node, tree)
            yield from mutmut.propose(node)
            yield from self._from_hooks(node)

    def _from_hooks(self, node: cst.CSTNode) -> Iterator[Replacement]:
        for name, operator in self._operators.from_hooks.items():
            try:
                for new in list(operator(node) or ()):
                    if not isinstance(new, cst.CSTNode):
                        raise TypeError(f"expected libcst nodes, got {type(new).__name__}")
                    self._tree.render(node, new)
                    yield Replacement(name, node, new, "")
            except Exception as error:
                line = self._file.line_at(self._tree.span(node)[0])
                self._failures.setdefault(name, f"{line}: {error!r}")

    def _on_meetings(self) -> Iterator[Replacement]:
        for name, operator in _ON_MEETINGS.items():
            if name in self._operators.names:
                for pair in self.meetings:
                    yield from operator(pair, self._tree)

    def _distinct(self, changes: list[Replacement], maker: CandidateMaker) -> Iterator[Candidate]:
        """Make a candidate of each change that is valid, new and no noise."""
        seen: set[Hashable] = set()
        mutated_lines: set[int] = set()
        for change in changes:
            if change.spare and maker.line_of(change.old) in mutated_lines:
                continue
            is_custom = change.operator in self._operators.from_hooks
            made = maker.make(change, self._inert, is_custom)
            if made is None:
                continue
            candidate, effect = made
            start, end, _ = candidate.edits[0]
            if candidate.id in seen or effect in seen:
                continue
            reason = self._skipped.get(candidate.unit)
            may_be_noise = self._drops_noise and not is_custom
            if may_be_noise and self.noise.drops(change, start, is_counted=not reason):
                seen.update((candidate.id, effect))  # nor may another operator make it
                continue
            # A mutant that may not stand in the end keeps no other mutant out.
            if not candidate.if_threshold and candidate.missing != "combination":
                seen.update((candidate.id, effect))
                if start == end or change.spare:
                    mutated_lines.add(start)
            yield candidate
