"""Calls and values as small trees that can be varied, run, pickled and written as Python."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

Place = tuple[int, ...]


class Node(NamedTuple):
    """One expression.

    kind               head                  parts
    atom               repr of `value`       the call that makes it, if it is no literal
    name, member       module:qualname       (a member belongs to an enum)
    step               (`value` is the index of the step whose result this is)
    lambda, helper     its source            (a helper is a class, and `value` its name)
    list, tuple, set                         the items
    dict, pair                               the pairs; a key and a value
    call, data         module:qualname       the callee, then the arguments (data only builds)
    arg, keyword       the parameter         the value
    attr               the attribute         the object
    op                 a key of OPERATIONS   the operands
    """

    kind: str
    head: str = ""
    parts: tuple[Node, ...] = ()
    value: Any = None


Script = tuple[Node, ...]
"""Steps, run in order."""

COLLECTIONS = ("list", "tuple", "set", "dict")
CALLS = ("call", "data")
MOST_ITEMS = 60


def _listed(items: Any) -> list[Any]:
    found = list(islice(items, MOST_ITEMS + 1))
    if len(found) > MOST_ITEMS:
        raise OverflowError
    return found


_INFIX = dict(
    pair.split(":")
    for pair in (
        *("eq:==", "ne:!=", "lt:<", "le:<=", "gt:>", "ge:>=", "add:+", "sub:-", "mul:*"),
        *("truediv:/", "floordiv://", "mod:%", "pow:**", "matmul:@", "and:&", "or:|", "xor:^"),
    )
)
OPERATIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    **{
        name: (f"{{0}} {sign} {{1}}", getattr(operator, f"__{name}__"))
        for name, sign in _INFIX.items()
    },
    "getitem": ("{0}[{1}]", operator.getitem),
    "setitem": ("{0}[{1}] = {2}", operator.setitem),
    "delitem": ("del {0}[{1}]", operator.delitem),
    "setattr": ("{0}.{1} = {2}", setattr),
    "contains": ("{1} in {0}", operator.contains),
    "neg": ("-{0}", operator.neg),
    "iter": ("list({0})", _listed),
    **{
        function.__name__: (f"{function.__name__}({{0}})", function)
        for function in (abs, bool, callable, dict, float, int, len, next, repr, str)
    },
}
STATEMENTS = ("setitem", "delitem", "setattr")


def step(index: int) -> Node:
    return Node("step", value=index)


def op(name: str, *operands: Node) -> Node:
    return Node("op", name, operands)


def attr(owner: Node, name: str) -> Node:
    return Node("attr", name, (owner,))


def is_statement(node: Node) -> bool:
    return node.kind == "op" and node.head in STATEMENTS


def is_data(node: Node) -> bool:
    return node.kind in COLLECTIONS or node.kind == "data"


def walk(node: Node) -> Iterator[Node]:
    yield node
    if node.kind != "atom":
        for part in node.parts:
            yield from walk(part)


def uses(node: Node) -> list[int]:
    return [part.value for part in walk(node) if part.kind == "step"]


def size(script: Script) -> int:
    """How hard it is to read."""
    return sum(2 + (len(n.head) if n.kind == "atom" else 0) for top in script for n in walk(top))


def replaced(nodes: tuple[Node, ...], place: Place, *new: Node) -> tuple[Node, ...]:
    """Put any number of nodes where one was."""
    index = place[0]
    if len(place) > 1:
        new = (nodes[index]._replace(parts=replaced(nodes[index].parts, place[1:], *new)),)
    return (*nodes[:index], *new, *nodes[index + 1 :])


def relinked(node: Node, link: Callable[[int], Node]) -> Node:
    if node.kind == "step":
        return link(node.value)
    if node.kind == "atom" or not node.parts:
        return node
    return Node(node.kind, node.head, tuple([relinked(p, link) for p in node.parts]), node.value)


def without(script: Script, dropped: Collection[int]) -> Script:
    """Leave out these steps, and those that need their results."""
    moved: dict[int, Node] = {}
    kept: list[Node] = []
    for index, node in enumerate(script):
        if index not in dropped and all(used in moved for used in uses(node)):
            moved[index] = step(len(kept))
            kept.append(relinked(node, moved.__getitem__))
    return tuple(kept)


def inlined(script: Script, movable: Callable[[int], bool]) -> dict[int, Node]:
    """Write steps that are used once where they are used. The rest keep their indexes."""
    counts = [0] * len(script)
    for node in script:
        for index in uses(node):
            counts[index] += 1
    folded: dict[int, Node] = {}
    kept = {}
    for index, node in enumerate(script):
        node = relinked(node, lambda used: folded.get(used, step(used)))
        if counts[index] == 1 and movable(index) and not uses(node):
            folded[index] = node
        else:
            kept[index] = node
    return kept


def compacted(script: Script) -> Script:
    kept = inlined(script, lambda index: is_data(script[index]))
    moved = {old: step(new) for new, old in enumerate(kept)}
    return tuple(relinked(node, moved.__getitem__) for node in kept.values())


def hoisted(script: Script) -> Script:
    """Give each argument that a call could change a step of its own, so it can be looked at."""
    steps: list[Node] = []
    moved: list[Node] = []
    for node in script:
        node = relinked(node, moved.__getitem__)
        if node.kind == "call":
            parts = list(node.parts)
            for position, part in enumerate(parts):
                if part.parts and any(_mutable(inner) for inner in walk(part.parts[0])):
                    parts[position] = part._replace(parts=(step(len(steps)),))
                    steps.append(part.parts[0])
            node = node._replace(parts=tuple(parts))
        moved.append(step(len(steps)))
        steps.append(node)
    return tuple(steps)


def _mutable(node: Node) -> bool:
    return node.kind in ("list", "set", "dict") or (node.kind == "data" and bool(node.value))


def independent(script: Script) -> list[Script]:
    """Split into the groups of steps that share no object."""
    groups: list[set[int]] = []
    for index, node in enumerate(script):
        group = {index, *uses(node)}
        joined = [other for other in groups if other & group]
        groups = [other for other in groups if not other & group]
        groups.append(group.union(*joined))
    everything = set(range(len(script)))
    return [without(script, everything - group) for group in groups]
