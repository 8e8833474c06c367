"""Operators on single values: `usual-value`, `whole-number` and `empty-value`."""

from __future__ import annotations

import re
from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate import traits
from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unvaried import reading
from pytest_reqmut.mutate.unvaried.reading import atom, method_call, rewritten

_SETTINGS = re.compile(r"(self\._?)?(settings|config|cfg|options)(\.[a-z_]+)?")
_PATH = re.compile(r"(?i)[\"']|path|dir|folder|root|home|parent|file")
_CAN_BE_EMPTY = {"int", "float", "Decimal", "bool", "str", "bytes", "list", "dict", "set", "tuple"}


def default_for_parameter(node: cst.Name, tree: SourceTree) -> Iterator[Replacement]:
    """Use a parameter's default, whatever the caller passed."""
    declared = reading.parameter(node, tree) if reading.is_read(node, tree) else None
    default = reading.default_of(declared) if declared else None
    if default is None or _is_rebound(node, tree):
        return
    code = tree.code(default)
    # None in a calculation only raises an error. As an argument, it is a value not passed on.
    if code != "None" or getattr(tree.parent(node), "keyword", None):
        yield rewritten("usual-value", node, code, traits.NOT_DEFAULT.advice(node.value, code))


def _is_rebound(name: cst.Name, tree: SourceTree) -> bool:
    function = reading.function_of(name, tree)
    binding = rf"(?m)^\s*(for )?(\w+, )*{re.escape(name.value)}(, \w+)* (\S?= |in )"
    return bool(function and re.search(binding, tree.code(function.body)))


def default_for_lookup(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Use `30` for `options.get("timeout", 30)`."""
    if called_name(node) not in ("get", "getenv") or len(node.args) != 2:
        return
    default = node.args[1].value
    if node.args[1].keyword or not reading.is_literal(default) or reading.is_empty(default, tree):
        return
    whole, code = tree.code(node), tree.code(default)
    yield rewritten("usual-value", node, code, traits.NOT_DEFAULT.advice(whole, code))


def default_for_setting(node: cst.Attribute, tree: SourceTree) -> Iterator[Replacement]:
    """Read `settings.limit` from a new settings object, which holds the defaults."""
    holder = tree.code(node.value)
    if _SETTINGS.fullmatch(holder) and reading.is_read(node, tree):
        is_in_a_module = node.attr.value.isupper() and holder != "settings"
        if not is_in_a_module:
            advice = traits.ANOTHER_VALUE.advice(tree.code(node))
            yield rewritten("usual-value", node, f"type({holder})().{node.attr.value}", advice)


def whole_quotient(node: cst.BinaryOperation, tree: SourceTree) -> Iterator[Replacement]:
    """Write `a // b` for `a / b`, unless it joins paths."""
    code = tree.code(node)
    if isinstance(node.operator, cst.Divide) and not _PATH.search(code):
        new = cst.FloorDivide(node.operator.whitespace_before, node.operator.whitespace_after)
        yield Replacement("whole-number", node.operator, new, traits.FRACTION.advice(code))


def whole_float(node: cst.BaseExpression, tree: SourceTree) -> Iterator[Replacement]:
    """Cut the fraction off `float(text)`, or off a parameter or setting in a calculation."""
    if isinstance(node, cst.Call):
        is_float = called_name(node) == "float" and reading.is_read(node, tree)
        is_float = is_float and not any(reading.is_literal(each.value) for each in node.args)
    else:
        # A comparison's fractions are the matter of `boundary`.
        is_operand = isinstance(tree.parent(node), cst.BinaryOperation)
        is_float = is_operand and _is_parameter_or_setting(node, tree)
        is_float = is_float and reading.declared_types(node, tree) in ({"float"}, {"Decimal"})
    if is_float:
        code = tree.code(node)
        yield rewritten("whole-number", node, f"int({code})", traits.FRACTION.advice(code))


def _is_parameter_or_setting(node: cst.BaseExpression, tree: SourceTree) -> bool:
    if isinstance(node, cst.Attribute):
        holder = tree.code(node.value)
        return holder == "self" or bool(_SETTINGS.fullmatch(holder))
    return reading.parameter(node, tree) is not None


def seconds_without_days(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Write `span.seconds` for `span.total_seconds()`."""
    call = method_call(node)
    if call and call.name == "total_seconds":
        span = tree.code(call.receiver)
        yield rewritten("whole-number", node, f"{span}.seconds", traits.DAYS.advice(span))


def empty_as_missing(node: cst.Comparison, tree: SourceTree) -> Iterator[Replacement]:
    """Write `not limit` for `limit is None`, where it is known that the value can be empty."""
    first, *others = node.comparisons
    is_test_for_none = isinstance(first.operator, cst.Is | cst.IsNot)
    if others or not is_test_for_none or tree.code(first.comparator) != "None":
        return
    if _can_be_empty(node.left, tree) and reading.is_condition(node, tree):
        value = tree.code(node.left)
        code = f"not {value}" if isinstance(first.operator, cst.Is) else value
        yield rewritten("empty-value", node, code, traits.EMPTY.advice(value))


def empty_as_present(node: cst.BaseExpression, tree: SourceTree) -> Iterator[Replacement]:
    """Write `name is not None` for a test of `name`, which may be None or empty."""
    if not reading.is_condition(node, tree):
        return
    types = reading.declared_types(node, tree)
    if "None" in types and types & {"str", "int", "float", "Decimal"}:
        value, parent = tree.code(node), tree.parent(node)
        advice = traits.EMPTY.advice(value)
        if isinstance(parent, cst.UnaryOperation):
            yield rewritten("empty-value", parent, f"{value} is None", advice)
        else:
            yield rewritten("empty-value", node, f"{value} is not None", advice)


def empty_without_fallback(node: cst.BooleanOperation, tree: SourceTree) -> Iterator[Replacement]:
    """Let `name or "guest"` fall back only for None."""
    is_fallback = isinstance(node.operator, cst.Or) and not reading.is_condition(node, tree)
    if not is_fallback or reading.is_empty(node.right, tree):
        return
    types = reading.declared_types(node.left, tree)
    if types and types.isdisjoint(_CAN_BE_EMPTY):
        return
    if isinstance(node.left, cst.Name | cst.Attribute) and reading.is_literal(node.right):
        value, fallback = atom(node.left, tree), atom(node.right, tree)
        code = f"({fallback} if {value} is None else {value})"
        yield rewritten("empty-value", node, code, traits.EMPTY.advice(value))


def _can_be_empty(node: cst.BaseExpression, tree: SourceTree) -> bool:
    """Go by its declared type, or else by its use as a number in the same function."""
    if types := reading.declared_types(node, tree):
        return bool(types & _CAN_BE_EMPTY)
    function = reading.function_of(node, tree)
    value = rf"(?<![\w.]){re.escape(tree.code(node))}(?![\w.(])"
    number = r"(\d|len\(|\w*count)"
    uses = rf"{value} [-+*<>]=? {number}|{number}[\w.)]* [-+*<>]=? {value}|\[: ?{value}\]"
    return bool(function and re.search(uses, tree.code(function.body)))
