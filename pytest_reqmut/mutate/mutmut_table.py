"""The adapter for mutmut's operator table, which is not a stable API."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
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


@contextmanager
def _matchers_built_on_demand() -> Iterator[None]:
    """mutmut uses a few of libcst's 175 matcher dataclasses, and building all takes 0.3 s."""
    build = dataclasses.dataclass

    def postpone(cls: Any = None, /, **options: Any) -> Any:
        if cls is None:
            return partial(postpone, **options)
        if cls.__module__ != "libcst.matchers":
            return build(cls, **options)

        def build_and_init(self: Any, *args: Any, **fields: Any) -> None:
            del cls.__init__
            build(cls, **options).__init__(self, *args, **fields)

        cls.__init__ = build_and_init
        return cls

    dataclasses.dataclass = postpone
    try:
        yield
    finally:
        dataclasses.dataclass = build


def rows() -> list[Row]:
    with _matchers_built_on_demand():
        from mutmut.mutation.mutators import mutation_operators

    table: Iterable[Any] = mutation_operators
    named = ((row, NAMES.get(row[-1].__name__.removeprefix("operator_"))) for row in table)
    return [(row[0], name or "operator", row[-1]) for row, name in named]


class MutmutOperators:
    """The chosen rows. `text` is the string row, cut down to one mutant of each string."""

    def __init__(self, tree: SourceTree, names: Collection[str]) -> None:
        self.tree = tree
        self.only_text = "text" in names and "string" not in names
        wanted = {*names, "string"} if self.only_text else set(names)
        self.rows = (
            [row for row in rows() if row[1] in wanted] if wanted & set(NAMES.values()) else []
        )
        self._by_type: dict[type, list[Row]] = {}

    def rows_for(self, kind: type) -> list[Row]:
        if kind not in self._by_type:
            self._by_type[kind] = [
                row
                for row in self.rows
                if issubclass(
                    kind, _ONLY_ON.get(row[1], row[0]) if row[0] is cst.CSTNode else row[0]
                )
            ]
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
