"""The `text-form` operator: text is matched or cleaned a little more, or a little less."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate import traits
from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unvaried import reading
from pytest_reqmut.mutate.unvaried.reading import atom, method_call, rewritten

_NAME = "text-form"
_CLEANING = {
    "lower": traits.CAPITALS,
    "casefold": traits.CAPITALS,
    "upper": traits.SMALL,
    "strip": traits.PADDED,
}
_ANCHORED = {"startswith": traits.NOT_AT_START, "endswith": traits.NOT_AT_END}


def method(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Leave out `.lower()` or `.strip()`, match anywhere for `startswith`, or replace only once."""
    call = method_call(node)
    if call is None or reading.is_literal(call.receiver):
        return
    text, whole = tree.code(call.receiver), tree.code(node)
    arguments = [atom(each, tree) for each in call.arguments]
    if call.name in _CLEANING and not arguments and not _is_stripped_again(node, tree):
        trait = traits.BLANK if reading.is_condition(node, tree) else _CLEANING[call.name]
        yield rewritten(_NAME, node, text, trait.advice(text))
        is_kept = isinstance(tree.parent(node), cst.Assign | cst.Return)
        if call.name == "strip" and is_kept and ".lower()" not in text:
            yield rewritten(_NAME, node, f"{whole}.lower()", traits.CAPITALS.advice(whole))
    elif call.name in _ANCHORED and len(arguments) == 1:
        # A constant often holds several endings.
        is_constant = arguments[0].isidentifier() and arguments[0].isupper()
        if not (is_constant or isinstance(call.arguments[0], cst.Tuple)):
            advice = _ANCHORED[call.name].advice(text, arguments[0])
            yield rewritten(_NAME, node, f"({arguments[0]} in {text})", advice)
    elif call.name == "replace" and len(arguments) == 2:
        # Only a text's `replace` is sure to take a count. "Z" ends a time, and stands only once.
        if isinstance(call.arguments[0], cst.SimpleString) and arguments[0][1:-1] != "Z":
            code = f"{text}.replace({arguments[0]}, {arguments[1]}, 1)"
            yield rewritten(_NAME, node, code, traits.TWICE.advice(text, arguments[0]))
    elif call.name == "split" and not arguments:
        advice = f"Try tabs, line breaks or several spaces in {quoted(text)}."
        yield rewritten(_NAME, node, f'{text}.split(" ")', advice)


def _is_stripped_again(node: cst.Call, tree: SourceTree) -> bool:
    """Say whether it is one `strip` of several in a chain, which cover for each other."""
    chain = node
    while isinstance(tree.parent(chain), cst.Attribute):
        outer = tree.ancestors(chain)[1]
        if not isinstance(outer, cst.Call):
            break
        chain = outer
    return tree.code(chain).count("strip(") > 1


def containment(node: cst.Comparison, tree: SourceTree) -> Iterator[Replacement]:
    """Look for `word in text` only at the start of the text."""
    first, *others = node.comparisons
    if others or not isinstance(first.operator, cst.In):
        return
    is_text = called_name(first.comparator) in _CLEANING
    is_text |= "str" in reading.declared_types(first.comparator, tree)
    if is_text:
        word, text = tree.code(node.left), atom(first.comparator, tree)
        advice = traits.NOT_AT_START.advice(text, word)
        yield rewritten(_NAME, node, f"{text}.startswith({word})", advice)


def case_flag(node: cst.Attribute, tree: SourceTree) -> Iterator[Replacement]:
    """Take `re.IGNORECASE` out."""
    if tree.code(node) in ("re.IGNORECASE", "re.I"):
        yield rewritten(_NAME, node, "0", "Try text in another case than the pattern's.")


def equality(node: cst.Comparison, tree: SourceTree) -> Iterator[Replacement]:
    """Let a comparison of two texts ignore their case."""
    first, *others = node.comparisons
    if others or not isinstance(first.operator, cst.Equal | cst.NotEqual):
        return
    sides = (node.left, first.comparator)
    left, right = map(tree.code, sides)
    # A capital starts a constant, or a column in a query.
    if not all(isinstance(side, cst.Name | cst.Attribute) for side in sides):
        return
    if left[0].isupper() or right[0].isupper() or left.endswith("id") or right.endswith("id"):
        return
    if any("str" in reading.declared_types(side, tree) for side in sides):
        code = f"str({left}).lower() {tree.code(first.operator).strip()} str({right}).lower()"
        yield rewritten(_NAME, node, code, traits.OTHER_CASE.advice(left, right))
