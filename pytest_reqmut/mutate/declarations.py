"""Rules that are declared, not computed: `Field(ge=18)`, `String(50)`, `@field_validator`.

They are known by the names that pydantic, FastAPI, annotated-types, msgspec, attrs, marshmallow,
WTForms, Django, SQLAlchemy and Click give them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.boundary import steps
from pytest_reqmut.mutate.replacement import Replacement, called_name, in_place_of
from pytest_reqmut.mutate.tree import SourceTree

_OTHER_EDGE = {"gt": "ge", "ge": "gt", "lt": "le", "le": "lt"}
_OTHER_LOOKUP = {"gt": "gte", "gte": "gt", "lt": "lte", "lte": "lt"}
_SIZE = r"(min|max)_?(length|len|items|digits)|decimal_places|length|precision|scale"
_BOUND = re.compile(rf"[gl][et]|\w+__[gl]te?|(min|max)(imum|_value)?|limit_value|{_SIZE}")
_SIZED = r"String|Unicode|N?(VAR)?CHAR|Numeric|NUMERIC|DECIMAL|(Min|Max)?Len(gth)?|(min|max)_len"
_BOUNDED = re.compile(
    rf"[GgLl][et]|(Min|Max)(Value|Length)Validator|(Int|Float|Number)?Range|{_SIZED}"
)
"""Calls whose positional arguments are bounds."""
_FIELD = re.compile(
    r"\w*Field|field|ib|Query|Path|Body|Header|Cookie|Form|Column|mapped_column|relationship"
    r"|ForeignKey|con[a-z]+|StringConstraints|Meta|[Oo]ption|Argument|add_argument"
)
_CONSTRAINTS = {"pattern", "regex", "choices", "validators", "validator", "validate", "multiple_of"}
_CONSTRAINTS |= {"onupdate", "ondelete", "cascade"}
_VALIDATOR = re.compile(r"(After|Before|Plain|Wrap)Validator|Predicate")
_CHECKING = re.compile(
    r"(\w+_)?validator|validates(_schema)?|validate_call|\w+_required|requires?_\w+|user_passes_test"
)
_SQL_COMPARISON = re.compile(r"(?<![<>-])[<>]=?(?![<>])")


def bounds(call: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Move each bound one step down and one step up, and close an open one or the reverse."""
    name = called_name(call)
    for argument in call.args:
        keyword = argument.keyword.value if argument.keyword else ""
        if name == "CheckConstraint" and not keyword:
            yield from _sql_edges(argument.value)
        is_bound = _BOUND.fullmatch(keyword) if keyword else _BOUNDED.fullmatch(name)
        if argument.star or not is_bound:
            continue
        shown = quoted(tree.code(argument if keyword else call).strip().rstrip(","))
        advice = f"Try values on the bound {shown} and one step to either side."
        is_size = re.fullmatch(f"{_SIZE}|{_SIZED}", keyword or name)
        for up, old, new in [*steps(argument.value), *_named_steps(argument.value)]:
            if not (is_size and isinstance(new, cst.UnaryOperation)):  # no size is negative
                alias = "number" if up else ""  # that operator makes the same step
                yield Replacement("boundary", old, new, advice, "threshold", alias=alias)
        field, lookup, edge = keyword.rpartition("__")
        other = (_OTHER_LOOKUP if lookup else _OTHER_EDGE).get(edge)
        if argument.keyword and other and not _is_for_integers(call, tree):
            new = cst.Name(field + lookup + other)
            yield Replacement("boundary", argument.keyword, new, advice, "threshold")


def _named_steps(
    node: cst.BaseExpression,
) -> Iterator[tuple[bool, cst.CSTNode, cst.BaseExpression]]:
    name = node.attr if isinstance(node, cst.Attribute) else node
    if isinstance(name, cst.Name) and name.value.isupper():
        for up, operator in ((False, cst.Subtract()), (True, cst.Add())):
            yield up, node, cst.BinaryOperation(node, operator, cst.Integer("1"))


def _is_for_integers(call: cst.Call, tree: SourceTree) -> bool:
    """Tell whether the field is an integer, for which `gt=3` only repeats the step to `ge=4`."""
    for above in tree.ancestors(call):
        if isinstance(above, cst.AnnAssign | cst.Param | cst.Assign):
            return bool(re.search(r"\b(con)?int\b", tree.code(above)))
    return False


def _sql_edges(text: cst.BaseExpression) -> Iterator[Replacement]:
    if isinstance(text, cst.SimpleString):
        for match in _SQL_COMPARISON.finditer(text.value):
            other = match[0][0] if match[0].endswith("=") else f"{match[0]}="
            new = text.with_changes(
                value=text.value[: match.start()] + other + text.value[match.end() :]
            )
            advice = f"Try storing a value that is on the edge of {quoted(text.raw_value)}."
            yield Replacement("boundary", text, new, advice, "threshold")


def constraints(call: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Drop one of a field's constraints. `Annotated` passes over metadata such as None."""
    name = called_name(call)
    if _VALIDATOR.fullmatch(name) and isinstance(tree.parent(call), cst.Index):
        yield Replacement("drop-rule", call, cst.Name("None"), _try_breaking(tree.code(call)))
    for argument in call.args if _FIELD.fullmatch(name) else ():
        if argument.keyword and argument.keyword.value in _CONSTRAINTS:
            rest = [other for other in call.args if other is not argument]
            if rest and argument is call.args[-1]:
                rest[-1] = rest[-1].with_changes(
                    comma=argument.comma, whitespace_after_arg=argument.whitespace_after_arg
                )
            shown = f"{argument.keyword.value}={tree.code(argument.value)}"
            yield Replacement("drop-rule", call, call.with_changes(args=rest), _try_breaking(shown))


def checking_decorator(node: cst.Decorator, tree: SourceTree) -> Iterator[Replacement]:
    """Take a validator or an access check off its function."""
    code = tree.code(node.decorator)
    if _CHECKING.fullmatch(code.partition("(")[0].rpartition(".")[2]):
        nothing = cst.parse_expression("(lambda function: function)")
        yield Replacement("drop-rule", node.decorator, nothing, _try_breaking(f"@{code}"))


def _try_breaking(rule: str) -> str:
    return f"Try a case that {quoted(rule)} must refuse or change."


def default(argument: cst.Arg, tree: SourceTree) -> Iterator[Replacement]:
    """Put None for a default such as `Status.NEW`. Other operators change literal ones."""
    value = argument.value
    if (
        argument.keyword
        and argument.keyword.value == "default"
        and isinstance(value, cst.Name | cst.Attribute)
        and tree.code(value) not in ("None", "True", "False")
        and _FIELD.fullmatch(called_name(tree.parent(argument)))
    ):
        advice = f"Try leaving the field out, and check that it is {quoted(tree.code(value))}."
        yield Replacement("no-value", value, in_place_of(value, cst.Name("None")), advice)
