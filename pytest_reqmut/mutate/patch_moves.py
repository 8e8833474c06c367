"""Carries a written mutant's edits from the version that they fit over to the present code."""

from __future__ import annotations

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_reqmut.changes.history import Revision
from pytest_reqmut.changes.shapes import Name
from pytest_reqmut.changes.statements import Statement
from pytest_reqmut.core.model import Edit, Source
from pytest_reqmut.core.outline import Function, Outline
from pytest_reqmut.core.sources import apply_edits, split_lines


@dataclass
class _Span:
    """Whole statements of the old file, and the edits that fall on them."""

    first: int
    last: int
    """Positions in the file's list of statements."""
    edits: list[Edit]


def carry_over(
    edits: Sequence[Edit], old: Source, revision: Revision, read: Callable[[str], Source]
) -> list[Edit] | None:
    """Give the same fault as edits of the present files, or None if its statements changed.

    `edits` are of one file, and fit `old`. `read` gives a present file.
    """
    path = edits[0].path
    statements = revision.statements.old.in_file.get(path)
    if not statements:
        return None
    carried = []
    for span in _spans(edits, statements, split_lines(old.text)):
        was = statements[span.first : span.last + 1]
        now = list(filter(None, (revision.statement_now(each, path) for each in was)))
        if len(now) != len(was) or not _are_in_a_row(now, revision):
            return None
        edit = _rewritten(span, was, now, old, edits, revision, read(now[0].path))
        if edit is None:
            return None
        carried.append(edit)
    for target in {edit.path for edit in carried}:
        own = [edit for edit in carried if edit.path == target]
        try:
            Outline(apply_edits(read(target).text, own))
        except (SyntaxError, ValueError, RecursionError):
            return None
        if undefined_names(read(target), own):
            return None
    return carried


def undefined_names(source: Source, edits: Sequence[Edit]) -> set[str]:
    """Find the names that the edits make a file use, though nothing in it defines them.

    Such a mutant would be killed by a NameError, whatever the tests check.
    """
    try:
        return _undefined(apply_edits(source.text, edits)) - _undefined(source.text)
    except (SyntaxError, ValueError, RecursionError):
        return set()


def _undefined(text: str) -> set[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = symtable.symtable(text, "<patch>", "exec")
    used: set[str] = set()
    waiting = [module]
    while waiting:
        table = waiting.pop()
        used.update(
            s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()
        )
        waiting += table.get_children()
    defined = {s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported()}
    return used - defined - vars(builtins).keys()


def _spans(
    edits: Sequence[Edit], statements: Sequence[Statement], lines: Sequence[str]
) -> list[_Span]:
    """Widen each edit to whole statements, and join those that then overlap."""
    spans: list[_Span] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        # An edit that starts or ends between two statements takes in both.
        above = [n for n, each in enumerate(statements) if each.lines.start <= edit.start]
        below = [n for n, each in enumerate(statements) if each.lines[-1] >= edit.end]
        first, last = max(above, default=0), min(below, default=len(statements) - 1)
        if first > last:  # an insertion directly between two statements
            leads_the_next = _indent(edit.text.lstrip("\r\n")) == _indent(lines[edit.start - 1])
            first = last = first if leads_the_next else last
        # Statements that share a line go together.
        while first and statements[first - 1].lines[-1] >= statements[first].lines.start:
            first -= 1
        while statements[last + 1 :] and statements[last + 1].lines.start in statements[last].lines:
            last += 1
        if spans and first <= spans[-1].last:
            spans[-1].last = max(last, spans[-1].last)
            spans[-1].edits.append(edit)
        else:
            spans.append(_Span(first, last, [edit]))
    return spans


def _are_in_a_row(present: list[Statement], revision: Revision) -> bool:
    in_file = revision.statements.new.in_file[present[0].path]
    start = in_file.index(present[0])
    return in_file[start : start + len(present)] == present


def _rewritten(
    span: _Span,
    was: Sequence[Statement],
    now: Sequence[Statement],
    old: Source,
    all_edits: Sequence[Edit],
    revision: Revision,
    present: Source,
) -> Edit | None:
    """Make the edit that puts the span's patched text, with today's names, in place of `now`."""
    old_lines, lines = split_lines(old.text), split_lines(present.text)
    indents = {
        (_indent(old_lines[a.lines.start - 1]), _indent(lines[b.lines.start - 1]))
        for a, b in zip(was, now, strict=True)
    }
    if len({before for before, _ in indents}) != len(indents):
        return None  # the statements are nested otherwise now
    # The patch may add lines at the depth of any other statement of the function.
    depths = {
        _indent(old_lines[a.lines.start - 1]): _indent(lines[b.lines.start - 1])
        for a, b in revision.statements.successors.items()
        if (a.path, a.definition) == (was[0].path, was[0].definition)
        and (b.path, b.definition) == (now[0].path, now[0].definition)
        and a.definition
    }
    depths.update(indents)
    try:
        patched = _renamed(apply_edits(old.text, all_edits), _renames(was[0], revision))
    except (SyntaxError, ValueError, RecursionError):
        return None
    first = min(was[0].lines.start, span.edits[0].start)
    last = max(was[-1].lines[-1], span.edits[-1].end)
    earlier = [edit for edit in all_edits if edit.start < first and edit not in span.edits]
    start = first - 1 + _growth(earlier)
    rows = patched[start : start + last - first + 1 + _growth(span.edits)]
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    text = "".join(_reindented(row, depths).rstrip("\r\n") + newline for row in rows)
    return Edit(now[0].path, now[0].lines.start, now[-1].lines[-1], text)


def _growth(edits: Sequence[Edit]) -> int:
    """Count the lines by which the edits make their file longer."""
    return sum(len(split_lines(edit.text)) - (edit.end - edit.start + 1) for edit in edits)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(line: str, indents: Mapping[str, str]) -> str:
    """Indent a line as the statements are now. One that lies further out moves as far."""
    if not line.strip():
        return line
    if fitting := [before for before in indents if line.startswith(before)]:
        before = max(fitting, key=len)
        return indents[before] + line[len(before) :]
    before = min(indents, key=len)
    width = len(_indent(line)) + len(indents[before]) - len(before)
    return indents[before][: max(width, 0)] + line.lstrip(" \t")


def _renames(place: Statement, revision: Revision) -> dict[Name, str]:
    """Find what each name that code at this place may use is called now."""
    shared: dict[Name, str] = {}
    local: dict[Name, str] = {}
    for old, new in revision.statements.successors.items():
        is_here = old.path == place.path and old.variables is place.variables
        for name, present in revision.statements.parts_in_both(old, new):
            is_variable = name.role == "name" and name.text in old.variables
            if is_here:
                local[name] = present
            elif present != name.text and not is_variable:
                shared[name] = present
            if present != name.text and name.text == old.definition.rpartition(".")[2]:
                shared[Name("name", name.text)] = shared[Name("attribute", name.text)] = present
    return shared | local


def _renamed(text: str, renames: Mapping[Name, str]) -> list[str]:
    """Give a file's lines with these names replaced."""
    lines = [line.encode() for line in split_lines(text)]
    for line, column, name in sorted(_names(Outline(text).tree, lines), reverse=True):
        row, old = lines[line - 1], name.text.encode()
        if name in renames and row.startswith(old, column):
            lines[line - 1] = row[:column] + renames[name].encode() + row[column + len(old) :]
    return [line.decode() for line in lines]


def _names(tree: ast.AST, lines: Sequence[bytes]) -> Iterator[tuple[int, int, Name]]:
    """List each identifier with its line, and its column in bytes."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            yield node.lineno, node.col_offset, Name("name", node.id)
        elif isinstance(node, ast.arg):
            yield node.lineno, node.col_offset, Name("name", node.arg)
        elif isinstance(node, ast.keyword) and node.arg:
            yield node.lineno, node.col_offset, Name("keyword", node.arg)
        elif isinstance(node, ast.Attribute) and node.end_lineno and node.end_col_offset:
            column = node.end_col_offset - len(node.attr.encode())
            yield node.end_lineno, column, Name("attribute", node.attr)
        elif isinstance(node, Function | ast.ClassDef):
            keyword = re.search(rb"(def|class)\s+", lines[node.lineno - 1])
            if keyword:
                yield node.lineno, keyword.end(), Name("name", node.name)
