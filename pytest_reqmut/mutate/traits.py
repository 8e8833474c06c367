"""The traits of a value that tests may never vary, such as having a capital letter.

An operator names a trait in its advice. If the mutant survives, `explain` reads the trait back
from there and has a probe look for it in the values that the tests really supply.
"""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from pytest_reqmut.mutate.advice import quoted


class Trait(NamedTuple):
    """One trait. In each text, `{0}` is the value, and `{1}` another expression."""

    wanted: str
    """The case to try."""
    never: str
    """What to say if no test had that case."""
    formula: str
    """A Python expression that is true in that case."""

    def advice(self, *codes: str) -> str:
        """Say what to try, given the source text of the expressions."""
        nodes = (ast.parse(f"({code}\n)", mode="eval") for code in codes)
        case = self.wanted.format(*(quoted(ast.unparse(node)) for node in nodes))
        return f"Try a case in which {case}, and check the outcome."


def named_in(hint: str) -> tuple[Trait, tuple[str, ...]] | None:
    """Read a trait and its quoted expressions back from a hint."""
    for trait in _TRAITS:
        case = re.sub(r"\\\{\d\\\}", "(`[^`]*`)", re.escape(trait.wanted))
        if found := re.search(f"Try a case in which {case}, and check", hint):
            return trait, found.groups()
    return None


CAPITALS = Trait("{0} has a capital letter", "{0} never had a capital letter", "{0} != {0}.lower()")
SMALL = Trait("{0} has a small letter", "{0} never had a small letter", "{0} != {0}.upper()")
PADDED = Trait(
    "{0} has white space around it", "{0} never had white space around it", "{0} != {0}.strip()"
)
BLANK = Trait(
    "{0} is only white space", "{0} was never only white space", "{0} and not {0}.strip()"
)
OTHER_CASE = Trait(
    "{0} differs from {1} only in case",
    "{0} never differed from {1} only in case",
    "{0} != {1} and str({0}).lower() == str({1}).lower()",
)
NOT_AT_START = Trait(
    "{0} holds {1} but does not start with it",
    "{0} held {1} only at its start",
    "{1} in {0} and not {0}.startswith({1})",
)
NOT_AT_END = Trait(
    "{0} holds {1} but does not end with it",
    "{0} held {1} only at its end",
    "{1} in {0} and not {0}.endswith({1})",
)
TWICE = Trait("{0} holds {1} twice", "{0} never held {1} twice", "{0}.count({1}) > 1")
REPEATS = Trait(
    "{0} holds the same item twice",
    "{0} never held the same item twice",
    "len({{*{0}}}) < len({0})",
)
PRESENT = Trait("{0} is already in {1}", "{0} was never already in {1}", "{0} in {1}")
SECOND = Trait("{0} has several items", "{0} never had a second item", "len({0}) > 1")
SEVERAL = Trait("{0} has several items out of order", "{0} never had a second item", "len({0}) > 1")

_TRAITS = [value for value in list(globals().values()) if isinstance(value, Trait)]
