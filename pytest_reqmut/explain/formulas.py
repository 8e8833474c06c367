"""What to measure for a mutant: an expression of the program, and a formula for the mutant's value.

The formula is the changed expression, with a name such as `v0_` for each unchanged operand.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.outline import Function
from pytest_reqmut.explain.changes import NodeChange, Parse, ParsedFile, rebuilt
from pytest_reqmut.mutate import traits
from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.catalog import UNVARIED
from pytest_reqmut.worker.runtime.probes import PURE_FUNCTIONS

_RESULT = "result_"
"""In a formula, the value that the program itself computed."""
_UNKNOWN = "unknown_"
"""A name that is never bound, so that the probe records that it cannot tell."""
_PURE_METHODS = {"get", "startswith", "endswith", "lower", "upper", "strip", "lstrip", "rstrip"}
_PURE_METHODS |= {"split", "rsplit", "partition", "rpartition", "find", "rfind", "index", "rindex"}
_PURE_METHODS |= {"replace", "join", "count", "ljust", "rjust", "removeprefix", "removesuffix"}
_OPERATIONS = (ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Compare, ast.IfExp)
_PARTS = (ast.Tuple, ast.List, ast.Set, ast.Slice, ast.keyword)
"""These count only as part of a larger expression."""
# A call cannot stand in these, or would show in their text.
_CLOSED = (ast.pattern, ast.JoinedStr, ast.arguments)


@dataclass(frozen=True, eq=False)
class Formula:
    """One comparison of the program with a mutant, made each time `root` is evaluated."""

    file: ParsedFile
    root: ast.expr
    subject: str
    """What a hint calls it."""
    old: str
    new: str
    operands: dict[ast.expr, str]
    watched: tuple[tuple[ast.expr, str], ...] = ()
    """Expressions whose values are worth telling, such as the two sides of a comparison."""
    never: str = ""
    """A plainer way to say that the two never differed."""
    is_trait: bool = False
    """It looks for a kind of input, and tells nothing of the mutant's value if it finds one."""


def formulas(mutant: Mutant, change: NodeChange, parse: Parse) -> list[Formula]:
    """List what to measure, from the narrowest expression to the widest.

    A constant is measured at each comparison that reads it.
    """
    file, old, new = change.file, change.old, change.new
    around = list(file.upwards(old))
    if any(isinstance(node, _CLOSED) for node in around):
        return []
    if not any(_runs_in(inner, outer) for inner, outer in pairwise(around)):
        return list(_at_readers(mutant, change, parse))
    if mutant.operator in UNVARIED:
        return _of_unvaried(mutant, change)
    if isinstance(old, ast.Assign | ast.AugAssign):
        return _of_assignment(file, old, new)
    if not isinstance(old, ast.expr) or not isinstance(new, ast.expr):
        return []
    if mutant.operator == "first-only":
        return [_of_items(file, old)]
    if getattr(file.parents[old], "type", None) is old:  # of an `except`
        return []
    if mutant.operator == "combination":
        never = "The two rules never applied together"
        return [replace(_formula(file, old, old, new), never=never, watched=())]
    return [_formula(file, root, old, new) for root in _roots(file, old)]


def _of_unvaried(mutant: Mutant, change: NodeChange) -> list[Formula]:
    """Look for the trait that the mutant's advice names, and compare its value where possible."""
    file, old, new = change.file, change.old, change.new
    found = []
    if named := traits.named_in(mutant.hint):
        trait, quotes = named
        if value := _quoted_node(quotes[0], change):
            found.append(_of_trait(file, value, trait, quotes))
    is_used = not isinstance(change.holder, ast.Expr)
    if isinstance(old, ast.expr) and isinstance(new, ast.expr) and is_used:
        found += [_formula(file, root, old, new) for root in _roots(file, old)[-1:]]
    return found


def _quoted_node(quote: str, change: NodeChange) -> ast.expr | None:
    """Find the expression that a hint quotes, as near to the change as possible."""
    for around in change.file.upwards(change.old):
        for node in ast.walk(around):
            is_value = not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
            if isinstance(node, ast.expr) and is_value and quoted(ast.unparse(node)) == quote:
                is_closed = any(isinstance(above, _CLOSED) for above in change.file.upwards(node))
                return None if is_closed else node
        if isinstance(around, ast.stmt):
            break
    return None


def _of_trait(
    file: ParsedFile, value: ast.expr, trait: traits.Trait, quotes: tuple[str, ...]
) -> Formula:
    """Measure whether a value ever has a trait. A second expression is worked out beside it."""
    name, never = "v0_", trait.never.format(*quotes)
    others = [f"({quote.strip('`')})" for quote in quotes[1:]]
    has_it = f"not not ({trait.formula.format(name, *others)})"
    return Formula(file, value, quotes[0], "False", has_it, {value: name}, (), never, is_trait=True)


def _runs_in(inner: ast.AST, outer: ast.AST) -> bool:
    """Say whether `outer` is a function, and `inner` runs when it is called."""
    if isinstance(outer, ast.Lambda):
        return inner is outer.body
    return isinstance(outer, Function) and isinstance(inner, ast.stmt)


def _is_pure(node: ast.AST) -> bool:
    """Say whether code has no side effects, provided that its operands are built-in values."""
    if isinstance(node, ast.Call):
        name = _last_name(node.func)
        plain = not any(isinstance(argument, ast.Starred) for argument in node.args)
        return plain and (name in PURE_FUNCTIONS or name in _PURE_METHODS)
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return False
    return isinstance(node, (*_OPERATIONS, *_PARTS, ast.Subscript, ast.Attribute))


def _roots(file: ParsedFile, old: ast.expr) -> list[ast.expr]:
    """Give the comparison around the change, or else the change; then the widest pure value."""
    _, *above = file.upwards(old)
    values = [
        node
        for node in (old, *takewhile(_is_pure, above))
        if isinstance(node, ast.expr)
        and not isinstance(node, (*_PARTS, ast.Starred))
        and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        and getattr(file.parents[node], "func", None) is not node
    ]
    comparisons = [node for node in values if isinstance(node, ast.Compare)]
    return list(dict.fromkeys([*(comparisons or values)[:1], *values[-1:]]))


def _operands(node: ast.AST, opened: set[ast.AST]) -> Iterator[ast.expr]:
    """Yield the largest expressions under the node that stay as they are, other than literals."""
    if isinstance(node, ast.Constant):
        return
    if not isinstance(node, ast.expr) or isinstance(node, (*_PARTS, ast.Starred)):
        inside = list(ast.iter_child_nodes(node))
    elif node not in opened or not _is_pure(node):
        yield node
        return
    elif isinstance(node, ast.Call):
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        inside = [*receiver, *node.args, *node.keywords]
    else:
        inside = list(ast.iter_child_nodes(node))
    for child in inside:
        yield from _operands(child, opened)


def _formula(file: ParsedFile, root: ast.expr, old: ast.expr, new: ast.expr) -> Formula:
    """Measure `root`, in which the mutant puts `new` for `old`."""
    found = _operands(root, set(file.upwards(old)))
    operands = {node: f"v{number}_" for number, node in enumerate(found)}
    by_code: dict[str, list[str]] = defaultdict(list)
    for node in filter(set(ast.walk(old)).__contains__, operands):
        by_code[ast.dump(node)].append(operands[node])

    def name_in_mutant(node: ast.AST) -> ast.AST | None:
        names = by_code.get(ast.dump(node))
        if not names:
            return None
        if len(names) > 1:
            return ast.Name(names.pop(0))
        return ast.Name(names[0])  # the last name also serves any further copies

    def written(node: ast.expr, mutated: bool) -> str:
        def name(each: ast.AST) -> ast.AST | None:
            if mutated and each is old:
                return rebuilt(new, name_in_mutant)
            return ast.Name(operands[each]) if each in operands else None

        return ast.unparse(rebuilt(node, name))

    subject, mutated, never = _subject(file, root), written(root, mutated=True), ""
    if file.is_condition(root):
        if mutated in ("True", "False"):
            never = f"{subject} was {'always' if mutated == 'True' else 'never'} true"
        mutated = f"not not ({mutated})"
    sides = _sides(root, old, new) if isinstance(root, ast.Compare) else []
    watched = tuple((node, written(node, mutated=False)) for node in sides)
    return Formula(file, root, subject, _RESULT, mutated, operands, watched, never)


def _subject(file: ParsedFile, root: ast.expr) -> str:
    if isinstance(root.operand if isinstance(root, ast.UnaryOp) else root, ast.Constant):
        return "this value"
    if (shown := quoted(ast.unparse(root))).endswith("...`"):
        return "the condition" if file.is_condition(root) else "the expression"
    return shown


def _sides(comparison: ast.Compare, old: ast.expr, new: ast.expr) -> list[ast.expr]:
    """Give the two sides of a comparison. In `a < b < c`, they are those of the changed link."""
    sides = [comparison.left, *comparison.comparators]
    changed = [old in ast.walk(side) for side in comparison.comparators]
    if old is comparison and isinstance(new, ast.Compare):
        changed = [type(a) is not type(b) for a, b in zip(comparison.ops, new.ops, strict=False)]
    at = changed.index(True) if any(changed) else 0
    return sides[at : at + 2]


def _of_assignment(
    file: ParsedFile, old: ast.Assign | ast.AugAssign, new: ast.AST
) -> list[Formula]:
    """Measure the value that an assignment leaves in its target, just before it is stored."""
    targets = old.targets if isinstance(old, ast.Assign) else [old.target]
    target = ast.unparse(targets[0])

    def outcome(statement: ast.AST) -> str:
        if isinstance(statement, ast.Pass):
            return target
        if ast.dump(getattr(statement, "value", ast.Pass())) != ast.dump(old.value):
            return ""
        if isinstance(statement, ast.AugAssign):
            return ast.unparse(ast.BinOp(statement.target, statement.op, ast.Name(_RESULT)))
        return _RESULT if isinstance(statement, ast.Assign) else ""

    if len(targets) > 1 or not outcome(new) or outcome(new) == outcome(old):
        return []
    never = f"This statement never changed {quoted(target)}" if isinstance(new, ast.Pass) else ""
    return [Formula(file, old.value, quoted(target), outcome(old), outcome(new), {}, (), never)]


def _of_items(file: ParsedFile, items: ast.expr) -> Formula:
    """Measure whether a loop has more than one item."""
    if isinstance(items, ast.Call) and getattr(items.func, "id", "") in ("enumerate", "reversed"):
        items = next((each for each in items.args[:1] if not isinstance(each, ast.Starred)), items)
    shown, size = quoted(ast.unparse(items)), f"len({_RESULT})"
    subject, never = f"the number of items taken from {shown}", f"{shown} never had a second item"
    return Formula(file, items, subject, size, f"{size} and 1", {}, (), never)


def _at_readers(mutant: Mutant, change: NodeChange, parse: Parse) -> Iterator[Formula]:
    """Measure a module's or class's constant in each comparison that reads it."""
    statement = change.statement
    if not isinstance(statement, ast.Assign | ast.AnnAssign) or not statement.value:
        return
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    if not isinstance(target, ast.Name) or change.old not in ast.walk(statement.value):
        return
    before = ast.unparse(statement.value)
    after = ast.unparse(rebuilt(statement.value, {change.old: change.new}.get))
    is_in_class = isinstance(change.file.parents[statement], ast.ClassDef)
    is_field = is_in_class and isinstance(statement, ast.AnnAssign) and not target.id.isupper()
    for file, node in _reads(mutant, change.file, target.id, parse):
        root = next(iter(_roots(file, node)), None)
        if not isinstance(root, ast.Compare):
            continue
        # The name may stand for something else there, or a test may have replaced it.
        new = f"({after}) if {ast.unparse(node)} == ({before}) else {_UNKNOWN}"
        found = _formula(file, root, node, ast.parse(new, mode="eval").body)
        if is_field:  # a caller may pass the default's value, and then nothing differs
            found = replace(found, new=f"{_RESULT} if {_RESULT} == ({found.new}) else {_UNKNOWN}")
        yield replace(found, subject=f"{found.subject} ({file.path}:{root.lineno})")


def _reads(
    mutant: Mutant, home: ParsedFile, name: str, parse: Parse
) -> Iterator[tuple[ParsedFile, ast.expr]]:
    """Find the expressions that read the constant which `home` defines under this name."""
    for path in dict.fromkeys(path for path, _ in mutant.readers):
        file = parse(path)
        if not file or sum(_bindings(each, name) for each in {file, home}) > 1:
            continue  # it may be a namesake that is read there
        for node in file.parents:
            if not isinstance(node, ast.Name | ast.Attribute) or _last_name(node) != name:
                continue
            is_closed = any(isinstance(above, _CLOSED) for above in file.upwards(node))
            if (path, node.lineno) in mutant.readers and not is_closed:
                yield file, node


def _bindings(file: ParsedFile, name: str) -> int:
    """Count the statements of the file that assign to a variable or attribute of this name."""
    stores = (node for node in file.parents if isinstance(getattr(node, "ctx", None), ast.Store))
    return sum(_last_name(node) == name for node in stores)


def _last_name(node: ast.AST) -> str:
    """Give `b` for both `b` and `a.b`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
