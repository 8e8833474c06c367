"""A file's syntax tree as a flat list of units, with what each reads and writes."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate.syntax import FUNCTIONS, Facts, facts, local_names, parts
from pytest_reqmut.mutate.unit import NOWHERE, Arm, Kind, Unit

_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_KINDS: dict[type[ast.AST], Kind] = {
    ast.FunctionDef: "def",
    ast.AsyncFunctionDef: "def",
    ast.ClassDef: "class",
    ast.If: "guard",
    ast.ExceptHandler: "guard",
    ast.match_case: "guard",
    ast.For: "loop",
    ast.AsyncFor: "loop",
    ast.While: "loop",
}
_BLOCKS = ("body", "cases", "handlers", "orelse", "finalbody")


class Units:
    """A file's `units`, and for each its node, the offsets of its own text and its last line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = split_lines(text)
        self.line_starts = [0, *accumulate(map(len, self.lines))]
        self.units: list[Unit] = []
        self.nodes: list[ast.AST] = []
        self.spans: list[tuple[int, int]] = []
        self.last_lines: list[int] = []
        self.imports: set[str] = set()
        self._imported: dict[str, str] = {}
        self._locals: dict[int, set[str]] = {}
        self.tree = ast.parse(text)
        self._add_block(self.tree.body, NOWHERE, "", NOWHERE)
        self._begins = [begin for begin, _ in self.spans]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def unit_at(self, begin: int, stop: int) -> int:
        """Find the smallest unit that holds this text, or the one in which it begins."""
        index = max(bisect_right(self._begins, begin) - 1, 0)
        while self.units[index].kind == "part" and stop > self.spans[index][1]:
            index = self.units[index].parent
        return index

    def statement_of(self, index: int) -> int:
        while self.units[index].kind == "part":
            index = self.units[index].parent
        return index

    def ancestors(self, index: int) -> Iterator[int]:
        while (index := self.units[index].parent) != NOWHERE:
            yield index

    def _offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        width = column if text.isascii() else len(text.encode()[:column].decode(errors="ignore"))
        return self.line_starts[line - 1] + width

    def _span(self, node: ast.AST) -> tuple[int, int]:
        at = vars(node)
        return (
            self._offset(at["lineno"], at["col_offset"]),
            self._offset(at["end_lineno"], at["end_col_offset"]),
        )

    def _add_block(self, block: Sequence[ast.AST], parent: int, arm: Arm, function: int) -> None:
        for node in block:
            self._add_statement(node, parent, arm, function)

    def _add_statement(self, node: ast.AST, parent: int, arm: Arm, function: int) -> None:
        blocks = [(name, getattr(node, name)) for name in _BLOCKS if getattr(node, name, None)]
        kind = _KINDS.get(type(node), "block" if blocks else "statement")
        index = len(self.units)
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._note_import(node)
        begin, stop = self._extent(node)
        last = self.line_at(stop - 1)
        if blocks:
            stop = self._header_stop(begin, self._extent(blocks[0][1][0])[0])
        header = list(_own_children(node))
        unit = Unit(kind, self.line_at(begin), self.line_at(stop - 1), parent, arm, function)
        unit = unit._replace(
            name=self._name(node, unit),
            exits=isinstance(node, _EXITS),
            is_docstring=isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant),
        )
        self._append(unit, node, (begin, stop), last, facts(node, header))
        if isinstance(node, FUNCTIONS):
            self._locals[index] = local_names(node)
            self._add_defaults(node.args, index)
            function = index
        elif kind != "class":
            self._add_parts(header, index)
        for name, block in blocks:
            side: Arm = ""
            if kind == "guard":
                side = "then" if name == "body" else "else"
            self._add_block(block, index, side, function)

    def _name(self, node: ast.AST, unit: Unit) -> str:
        name = ""
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            name = node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign) and unit.function == NOWHERE:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name = getattr(target, "id", "")
        while name and unit.parent != NOWHERE:
            unit = self.units[unit.parent]
            if unit.name:
                return f"{unit.name}.{name}"
        return name

    def _extent(self, node: ast.AST) -> tuple[int, int]:
        if isinstance(node, ast.match_case):
            begin = self.text.rfind("case", 0, self._span(node.pattern)[0])
            return begin, self._span(node.body[-1])[1]
        begin, stop = self._span(node)
        if decorators := getattr(node, "decorator_list", None):
            begin = self.text.rfind("@", 0, self._span(decorators[0])[0])
        return begin, stop

    def _header_stop(self, begin: int, body: int) -> int:
        """Find the offset at which a header ends, before any blank lines and comments."""
        line = self.line_at(body)
        if self.text[self.line_starts[line - 1] : body].strip():
            return body
        line -= 1
        while line > self.line_at(begin) and self.lines[line - 1].lstrip()[:1] in ("", "#"):
            line -= 1
        return self.line_starts[line]

    def _add_defaults(self, args: ast.arguments, index: int) -> None:
        named = [*args.posonlyargs, *args.args]
        pairs = [
            *zip(named[len(named) - len(args.defaults) :], args.defaults, strict=True),
            *zip(args.kwonlyargs, args.kw_defaults, strict=True),
        ]
        for arg, default in pairs:
            if default is not None:
                part = self._add_part(default, default, index, facts(default, [default]))
                self.units[part] = self.units[part]._replace(writes=(f"{index}:{arg.arg}",))

    def _add_parts(self, nodes: Iterable[ast.AST], parent: int) -> None:
        groups = sorted(parts(nodes), key=lambda group: self._span(group[0]))
        for group in groups:
            in_order = sorted(group, key=self._span)
            part = self._add_part(in_order[0], in_order[-1], parent, facts(group[0], group))
            self._add_parts(group, part)

    def _add_part(self, first: ast.AST, last: ast.AST, parent: int, found: Facts) -> int:
        begin, stop = self._span(first)[0], self._span(last)[1]
        function = self.units[parent].function
        unit = Unit("part", self.line_at(begin), self.line_at(stop - 1), parent, "", function)
        self._append(unit, first, (begin, stop), unit.end, found)
        return len(self.units) - 1

    def _append(
        self, unit: Unit, node: ast.AST, span: tuple[int, int], last: int, found: Facts
    ) -> None:
        def resolved(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(self._reference(name, unit) for name in names))

        in_class = self._holder(unit) == "class"
        writes = (f".{name}" if in_class and "." not in name else name for name in found.writes)
        self.units.append(
            unit._replace(
                code=" ".join(self.text[span[0] : span[1]].split()),
                reads=resolved(found.reads),
                writes=resolved(writes),
                compares=resolved(found.compares),
            )
        )
        self.nodes.append(node)
        self.spans.append(span)
        self.last_lines.append(last)

    def _holder(self, unit: Unit) -> str:
        """Say whether the nearest scope around a unit is a def, a class, or neither."""
        while unit.parent != NOWHERE:
            unit = self.units[unit.parent]
            if unit.kind in ("def", "class"):
                return unit.kind
        return ""

    def _reference(self, name: str, unit: Unit) -> str:
        """Turn a name that this unit uses into a reference, as `Unit` describes them."""
        base, dot, attribute = name.partition(".")
        if dot:
            module = self._imported.get(base, "").rpartition("/")[2]
            return f"{module}/{attribute}" if module else f".{attribute}"
        function = unit.function
        while function != NOWHERE:
            if name in self._locals[function]:
                return f"{function}:{name}"
            function = self.units[function].function
        return self._imported.get(name, name)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        module = (getattr(node, "module", None) or "").rpartition(".")[2]
        self.imports.add(module)
        for alias in node.names:
            name = alias.name.rpartition(".")[2]
            self.imports.add(name)
            self._imported[alias.asname or name] = f"{module}/{name}"


def _own_children(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of a statement itself, without its blocks and its annotations."""
    for name, value in ast.iter_fields(node):
        if name not in (*_BLOCKS, "annotation", "returns"):
            children = value if isinstance(value, list) else [value]
            yield from (child for child in children if isinstance(child, ast.AST))
