"""The adapter for mutmut's operator table, which is not a stable API."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import libcst as cst

from pytest_reqmut.mutate.positions import Layout
from pytest_reqmut.mutate.proposal import Proposal, called_name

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
_HINTS = {
    "number": "No test depends on this exact number.",
    "string": "No test depends on this exact text.",
    "name": "No test depends on this value.",
    "assignment": "No test depends on the value assigned here.",
    "augmented": "No test has an earlier value that this must build on.",
    "unary": "No test tells this condition from its opposite.",
    "dict-key": "No test depends on this key.",
    "argument": "No test depends on this argument.",
    "method": "No test has text on which the two methods differ.",
    "lambda": "No test depends on what this lambda returns.",
    "keyword": "No test has a case in which the two keywords differ.",
    "operator": "No test checks a result for which the two operators differ.",
    "match": "No test depends on this case.",
    "ternary": "No test checks both sides of this condition.",
}
# Two rows are listed for every node, and turn most away with slow matchers.
_ONLY_ON: dict[str, tuple[type, ...]] = {
    "keyword": (cst.BaseCompOp, cst.Break, cst.Continue),
    "operator": (
        *(cst.BinaryOperation, cst.UnaryOperation, cst.BooleanOperation),
        *(cst.ComparisonTarget, cst.AugAssign),
    ),
}
_TWO_SIDED = ("lower", "upper", "strip", "find", "just", "index", "fix", "partition", "split")
_WORDING = {"help", "description", "epilog", "usage", "metavar", "doc", "msg", "message", "reason"}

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

    def __init__(self, layout: Layout, names: Collection[str]) -> None:
        self.layout = layout
        self.only_text = "text" in names and "string" not in names
        wanted = {*names, "string"} if self.only_text else set(names)
        self.rows = [row for row in rows() if row[1] in wanted] if wanted & set(_HINTS) else []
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

    def propose(self, node: cst.CSTNode) -> Iterator[Proposal]:
        for _, name, operator in self.rows_for(type(node)):
            if name == "method" and not called_name(node).endswith(_TWO_SIDED):
                continue
            try:
                replacements = list(operator(node))
            except cst.CSTValidationError:
                continue
            if name == "string" and self.only_text:
                for new in replacements[:1]:
                    yield Proposal("text", node, new, _HINTS[name], spare=self._is_wording(node))
                return
            for new in replacements:
                yield Proposal(name, node, new, _HINTS[name])

    def _is_wording(self, node: cst.CSTNode) -> bool:
        """Whether a string is a message for people, which tests rightly leave free."""
        for above in self.layout.ancestors(node):
            if isinstance(above, cst.Raise) or called_name(above).endswith(("warn", "Error")):
                return True
            if isinstance(above, cst.Arg) and above.keyword and above.keyword.value in _WORDING:
                return True
            if isinstance(above, cst.Assert):
                return above.msg is node
            if isinstance(above, cst.Assign):
                return self.layout.code(above.targets[0].target) in _WORDING
        return False
