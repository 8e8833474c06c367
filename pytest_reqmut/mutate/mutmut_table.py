"""The adapter for mutmut's operator table, which is not a stable API."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import libcst as cst

from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree

# mutmut's function names, without `operator_`: only its later releases name the rows.
NAMES = {
    "number": "number",
    "string": "string",
    "string_wrap": "string",
    "string_lower": "string",
    "string_upper": "string",
    "name": "name",
    "assignment": "assignment",
    "augmented_assignment": "augmented",
    "remove_unary_ops": "unary",
    "dict_arguments": "dict-key",
    "arg_removal": "argument",
    "symmetric_string_methods_swap": "method",
    "unsymmetrical_string_methods_swap": "method",
    "lambda": "lambda",
    "keywords": "keyword",
    "swap_op": "operator",
    "match": "match",
    "if_exp": "ternary",
}
_ADVICE = {
    "number": "Try a check that depends on this exact number.",
    "string": "Try a check that depends on this exact text.",
    "augmented": "Try a case with an earlier value that this must build on.",
    "unary": "Try both sides of this condition, and check each outcome.",
    "ternary": "Try both sides of this condition, and check each outcome.",
    "method": "Try text on which the two methods differ.",
    "lambda": "Try a check that depends on what this lambda returns.",
    "keyword": "Try a case in which the two keywords differ, and check the outcome.",
    "operator": "Try a case in which the two operators differ, and check the outcome.",
    "match": "Try this case, and check the outcome.",
}
_ANY_VALUE = "Try a check that depends on this value."
# Two rows are listed for every node, and turn most away with slow matchers.
_ONLY_ON: dict[str, tuple[type, ...]] = {
    "keyword": (cst.BaseCompOp, cst.Break, cst.Continue),
    "operator": (
        *(cst.BinaryOperation, cst.UnaryOperation, cst.BooleanOperation),
        *(cst.ComparisonTarget, cst.AugAssign),
    ),
}
_TWO_SIDED = ("lower", "upper", "strip", "find", "just", "index", "fix", "partition", "split")

Row = tuple[type, str, Callable[[Any], Iterable[cst.CSTNode]]]


def rows() -> list[Row]:
    """Read mutmut's table. It is imported only here, since that takes a third of a second."""
    from mutmut.mutation.mutators import mutation_operators

    table: Iterable[Any] = mutation_operators
    found = []
    for kind, *_, function in table:
        name = NAMES.get(function.__name__.removeprefix("operator_"), "operator")
        found.append((kind, name, function))
    return found


def _looks_at(row: Row, kind: type) -> bool:
    listed_for, name, _ = row
    if listed_for is cst.CSTNode:
        return issubclass(kind, _ONLY_ON.get(name, listed_for))
    return issubclass(kind, listed_for)


class MutmutOperators:
    """The chosen rows. `text` is the string row, cut down to one mutant of each string."""

    def __init__(self, tree: SourceTree, names: Collection[str]) -> None:
        self.tree = tree
        self.only_text = "text" in names and "string" not in names
        wanted = {*names, "string"} if self.only_text else set(names)
        self.rows: list[Row] = []
        if not wanted.isdisjoint(NAMES.values()):
            self.rows = [row for row in rows() if row[1] in wanted]
        self._by_type: dict[type, list[Row]] = {}

    def rows_for(self, kind: type) -> list[Row]:
        if kind not in self._by_type:
            self._by_type[kind] = [row for row in self.rows if _looks_at(row, kind)]
        return self._by_type[kind]

    def propose(self, node: cst.CSTNode) -> Iterator[Replacement]:
        for _, name, operator in self.rows_for(type(node)):
            if name == "method" and not called_name(node).endswith(_TWO_SIDED):
                continue
            try:
                replacements = list(operator(node))
            except (cst.CSTValidationError, ValueError):  # an integer can be too long to print
                continue
            advice = _ADVICE.get(name, _ANY_VALUE)
            if isinstance(node, cst.Break | cst.Continue):
                advice = "Try more items after the one that gets here, and check the outcome."
            if name == "string" and self.only_text:
                yield from (Replacement("text", node, new, advice) for new in replacements[:1])
                return
            yield from (Replacement(name, node, new, advice) for new in replacements)
