"""A change that an operator asks for, and helpers for building one."""

from __future__ import annotations

from typing import NamedTuple

import libcst as cst

from pytest_reqmut.mutate.analysis import Missing
from pytest_reqmut.mutate.unit import NOWHERE


class Replacement(NamedTuple):
    """A node, and what an operator puts in its place."""

    operator: str
    old: cst.CSTNode
    new: cst.CSTNode
    advice: str
    """What to try if it survives. It claims nothing about the tests that exist."""
    missing: Missing = "other"
    spare: bool = False
    """Worth running only where its line would have no mutant otherwise."""
    if_threshold: bool = False
    """It steps a constant, and stands only if some file compares a value with that."""
    also: tuple[cst.CSTNode, cst.CSTNode] | None = None
    """A second replacement, on earlier lines."""
    rules: tuple[int, int] = (NOWHERE, NOWHERE)
    """For a mutant about two rules, their units."""
    alias: str = ""
    """Another operator under whose name an ignore comment covers it."""


def bracketed(node: cst.BaseExpression) -> cst.BaseExpression:
    """Make an expression safe to put beside any operator."""
    atoms = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.BaseNumber, cst.BaseString)
    if node.lpar or isinstance(node, atoms):
        return node
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def in_place_of(old: cst.BaseExpression, new: cst.BaseExpression) -> cst.BaseExpression:
    """Keep the old parentheses, which may be what lets the expression span lines."""
    return new.with_changes(lpar=[*old.lpar, *new.lpar], rpar=[*new.rpar, *old.rpar])


def called_name(node: cst.CSTNode | None) -> str:
    """Give `f` for both `f(x)` and `a.f(x)`."""
    func = node.func if isinstance(node, cst.Call) else None
    func = func.attr if isinstance(func, cst.Attribute) else func
    return func.value if isinstance(func, cst.Name) else ""
