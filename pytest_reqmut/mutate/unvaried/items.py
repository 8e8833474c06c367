"""Operators on collections and stores: `second-time` and `which-items`."""

from __future__ import annotations

import re
from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate import traits
from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unvaried import reading
from pytest_reqmut.mutate.unvaried.reading import atom, method_call, rewritten

_TEXT_METHODS = {"strip", "lower", "upper", "split", "findall"}
_FILTERS = {"where", "filter", "filter_by", "exclude"}
_OTHER_CLAUSES = {"order_by", "limit", "offset", "distinct"}
_DICTS = "(dict|OrderedDict|defaultdict)"
_OTHER_MODE = {"w": "a", "wb": "ab", "a": "w", "ab": "wb"}
_EXISTING_FILE = "Try a case in which the file exists already, and check all that it then holds."


def without_duplicates(node: cst.BaseExpression, tree: SourceTree) -> Iterator[Replacement]:
    """Drop repeated items from a list of words or lines."""
    making = node.elt if isinstance(node, cst.ListComp) else node
    if called_name(making) not in _TEXT_METHODS:
        return
    is_list = isinstance(node, cst.ListComp) != (called_name(making) in ("split", "findall"))
    parent = tree.parent(node)
    is_kept = isinstance(parent, cst.Return) or (
        isinstance(parent, cst.Assign) and isinstance(parent.targets[0].target, cst.Name)
    )
    if is_list and is_kept and not _has_fixed_parts(node, tree):
        code = tree.code(node)
        advice = traits.REPEATS.advice(code)
        yield rewritten("second-time", node, f"[*dict.fromkeys({code})]", advice)


def _has_fixed_parts(node: cst.BaseExpression, tree: SourceTree) -> bool:
    """Say whether it splits a text into fields, as at "@", and not into words or lines."""
    call = method_call(node)
    if not call or call.name != "split" or not call.arguments:
        return False
    return len(call.arguments) > 1 or tree.code(call.arguments[0])[1:-1] not in (",", " ", "\\n")


def with_duplicates(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Keep the repeated items that `sorted(set(items))` and the like drop."""
    if tree.code(node.func) not in ("set", "dict.fromkeys") or len(node.args) != 1:
        return
    argument = tree.parent(node)
    user = tree.parent(argument) if isinstance(argument, cst.Arg) else None
    if called_name(user) in ("list", "sorted", "len", "tuple", "join"):
        items = tree.code(node.args[0].value)
        yield rewritten("second-time", node.func, "list", traits.REPEATS.advice(items))


def appended_once(node: cst.Expr, tree: SourceTree) -> Iterator[Replacement]:
    """In a loop, append a value only if the list lacks it."""
    call = method_call(node.value)
    if not call or call.name != "append" or len(call.arguments) != 1:
        return
    (value,) = call.arguments
    loop = next((a for a in tree.ancestors(node) if isinstance(a, cst.For | cst.While)), None)
    if not loop or not isinstance(value, cst.Name | cst.Attribute | cst.FormattedString):
        return
    # The loop's own item is most often a record, of which no two are equal.
    is_own_item = isinstance(loop, cst.For) and tree.code(loop.target) == tree.code(value)
    is_numbered = re.search(r"\{([ijn]|[\w.]*(index|idx|id))\b", tree.code(value))
    if not (is_own_item or is_numbered) and reading.is_simple(value, tree):
        item, items = tree.code(value), tree.code(call.receiver)
        code = f"{item} in {items} or {tree.code(node.value)}"
        yield rewritten("second-time", node.value, code, traits.PRESENT.advice(item, items))


def file_mode(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Append to a file where the code overwrites it, and the reverse."""
    if called_name(node) == "open":
        for mode in (each.value for each in node.args[:2]):
            if isinstance(mode, cst.SimpleString) and mode.raw_value in _OTHER_MODE:
                other = f"{mode.quote}{_OTHER_MODE[mode.raw_value]}{mode.quote}"
                yield rewritten("second-time", mode, other, _EXISTING_FILE)
    elif called_name(node) == "write_text" and node.args and isinstance(node.func, cst.Attribute):
        path, text = node.func.value, node.args[0]
        function = reading.function_of(node, tree)
        is_new = function is not None and ".exists()" in tree.code(function)
        if reading.is_simple(path, tree) and not (text.keyword or is_new):
            file = tree.code(path)
            code = f'({file}.read_text() if {file}.exists() else "") + {atom(text.value, tree)}'
            yield rewritten("second-time", text.value, code, _EXISTING_FILE)


def one_entry(node: cst.Assign, tree: SourceTree) -> Iterator[Replacement]:
    """Empty a cache or an object's table before each new entry."""
    target = node.targets[0].target
    if not isinstance(target, cst.Subscript) or not reading.is_simple(target, tree):
        return
    table, key = tree.code(target.value), target.slice[0].slice
    if not isinstance(key, cst.Index) or reading.is_literal(key.value):
        return
    is_lasting = re.search(r"(?i)^self\.\w+$|cache", table)
    # Any other store may lie on a disk or a server, which a mutant must not wipe.
    made_here = rf"(?m)^\s*{re.escape(table)}(:[^=\n]+)? = (\{{|(\w+\.)?{_DICTS}\()"
    if is_lasting and re.search(made_here, tree.text):
        advice = f"Try two entries in {quoted(table)}, and then use the first again."
        yield rewritten("second-time", target.value, f"({table}.clear() or {table})", advice)


def gives_up(node: cst.ExceptHandler, tree: SourceTree) -> Iterator[Replacement]:
    """Leave a loop at the first error that it handles."""
    holders = (a for a in tree.ancestors(node) if isinstance(a, cst.For | cst.FunctionDef))
    if not isinstance(next(holders, None), cst.For) or not isinstance(node.body, cst.IndentedBlock):
        return
    last = node.body.body[-1]
    exits = (cst.Raise, cst.Return, cst.Break, cst.Continue)
    if isinstance(last, cst.SimpleStatementLine) and not isinstance(last.body[-1], exits):
        body = [*node.body.body, cst.SimpleStatementLine([cst.Break()])]
        new = node.with_changes(body=node.body.with_changes(body=body))
        advice = "Try more items after one that fails here, and check the outcome."
        yield Replacement("second-time", node, new, advice, "items")


def query_clause(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Leave out a clause of a query, one condition out of several, or its last sort key."""
    name = called_name(node)
    if not isinstance(node.func, cst.Attribute) or name not in _FILTERS | _OTHER_CLAUSES:
        return
    if name in _FILTERS and len(node.args) > 1:
        for argument in node.args:
            others = [each for each in node.args if each is not argument]
            condition = quoted(_written(argument, tree))
            advice = f"Try a row that fails only {condition}, and check that it is left out."
            yield Replacement("which-items", node, node.with_changes(args=others), advice)
        return
    clause = quoted(f"{name}({', '.join(_written(each, tree) for each in node.args)})")
    advice = f"Try rows for which {clause} matters, and check the result."
    yield rewritten("which-items", node, tree.code(node.func.value), advice)
    if name == "order_by" and len(node.args) > 1:
        *first, last = node.args
        advice = f"Try rows that only {quoted(_written(last, tree))} puts in order."
        yield Replacement("which-items", node, node.with_changes(args=first), advice)


def _written(argument: cst.Arg, tree: SourceTree) -> str:
    """Write an argument without the comma and comment that follow it."""
    keyword = f"{argument.keyword.value}=" if argument.keyword else argument.star
    return keyword + tree.code(argument.value)


def unsorted(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Leave `sorted` out, or the last part of a key that has several."""
    name = called_name(node)
    if name == "sorted" and node.args and not node.args[0].star:
        items = node.args[0].value
        advice = traits.SEVERAL.advice(tree.code(items))
        yield rewritten("which-items", node, f"[*{atom(items, tree)}]", advice)
    if name not in ("sorted", "sort", "min", "max"):
        return
    for argument in node.args:
        key = argument.value.body if isinstance(argument.value, cst.Lambda) else None
        if isinstance(key, cst.Tuple) and len(key.elements) > 1:
            *first, last = key.elements
            advice = f"Try items that differ only in {quoted(tree.code(last.value))}."
            yield Replacement("which-items", key, key.with_changes(elements=first), advice)


def first_of_several(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Join, sum or add only the first item of a list."""
    if called_name(node) not in ("join", "sum", "extend") or len(node.args) != 1:
        return
    items = node.args[0].value
    if isinstance(items, cst.Name | cst.Attribute) and not node.args[0].star:
        code = tree.code(items)
        yield rewritten("which-items", items, f"[*{code}][:1]", traits.SECOND.advice(code))


def other_end(node: cst.Subscript, tree: SourceTree) -> Iterator[Replacement]:
    """Take the first item for the last."""
    index = node.slice[0].slice
    if isinstance(index, cst.Index) and tree.code(index) == "-1" and len(node.slice) == 1:
        advice = f"Try several different items in {quoted(tree.code(node.value))}."
        yield rewritten("which-items", index.value, "0", advice)
