"""Divides a statement into its syntax and its names, so that a rename leaves the first as it is."""

import ast
from collections.abc import Mapping
from typing import Literal, NamedTuple

Role = Literal["name", "attribute", "keyword"]

_NO_BEHAVIOUR = ("ctx", "kind", "simple", "type_comment", "type_params")
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_LITERAL = ast.Constant | ast.Tuple | ast.List | ast.Set | ast.Dict | ast.BinOp | ast.UnaryOp
_ROLES: dict[type, Role] = {ast.Attribute: "attribute", ast.keyword: "keyword"}


class Name(NamedTuple):
    """An identifier in a statement."""

    role: Role
    text: str


DottedName = tuple[Name, ...]
"""Such as `total` or `order.total`. It fills one blank, since a move may make it longer."""


def shape_and_names(
    statement: ast.AST, literals: Mapping[str, ast.expr]
) -> tuple[tuple[str, ...], tuple[DottedName, ...]]:
    """Divide a statement into its syntax with blanks for names, and the names that fill them.

    A name in `literals` is read as its value.
    """
    shape, names = [], list[DottedName]()
    waiting: list[tuple[object, Role]] = [(statement, "name")]
    while waiting:
        item, role = waiting.pop()
        item = _without_plain_type(item)
        if dotted := _dotted_name(item):
            item = literals.get(dotted[-1].text, item)
        if dotted and all(part.text not in literals for part in dotted):
            shape.append("Name")
            names.append(dotted)
        elif isinstance(item, ast.Constant):
            shape.append(repr(item.value))
        elif isinstance(item, ast.AST):
            shape.append(type(item).__name__)
            role = _ROLES.get(type(item), "name")
            waiting += [
                (value, role) for key, value in ast.iter_fields(item) if _counts(key, value)
            ]
        elif isinstance(item, list):
            shape.append(f"[{len(item)}")
            waiting += [(each, role) for each in item]
        elif isinstance(item, str):
            shape.append("_")
            names.append((Name(role, item),))
        else:
            shape.append(f"={item}")
    return tuple(shape), tuple(names)


def literal_constant(statement: ast.AST) -> tuple[str, ast.expr] | None:
    """Give the name and the value of a statement such as `DAY = 24 * 60`."""
    match _without_plain_type(statement):
        case ast.Assign([ast.Name(name)], value):
            parts = (part for part in ast.walk(value) if isinstance(part, ast.expr))
            if all(isinstance(part, _LITERAL) for part in parts):
                return name, value
    return None


def _dotted_name(item: object) -> DottedName:
    """Give the parts of a name such as `order.total`, or nothing for any other item."""
    attributes = []
    while isinstance(item, ast.Attribute):
        attributes.append(Name("attribute", item.attr))
        item = item.value
    return (Name("name", item.id), *reversed(attributes)) if isinstance(item, ast.Name) else ()


def _without_plain_type(item: object) -> object:
    """Read `x: int = 1` as `x = 1`."""
    if isinstance(item, ast.AnnAssign) and item.value and not _constrains(item.annotation):
        return ast.Assign([item.target], item.value)
    return item


def _counts(field: str, value: object) -> bool:
    """Whether this field of a node is part of what the statement itself does."""
    if field in ("annotation", "returns"):
        return isinstance(value, ast.AST) and _constrains(value)
    is_body = field in _BODIES and isinstance(value, list)
    return field not in _NO_BEHAVIOUR and not is_body


def _constrains(annotation: ast.AST) -> bool:
    """Whether a type restricts values, as `Annotated[int, Field(gt=0)]` does."""
    nodes = ast.walk(annotation)
    return any(isinstance(n, ast.Call) or getattr(n, "id", "") == "Literal" for n in nodes)
