"""The pieces that a source file is divided into, so that each can have an owner."""

from typing import Literal, NamedTuple

Kind = Literal["def", "class", "guard", "loop", "block", "statement", "part"]
Arm = Literal["", "then", "else"]
NOWHERE = -1


class Unit(NamedTuple):
    """The smallest thing that has an owner.

    That is a simple statement, the header of a compound one, or a part of either, such as a row of
    a table. Units are listed in source order, and refer to each other by index.

    `reads`, `writes` and `compares` hold references: `name` for a global, `.name` for an attribute,
    `7:name` for a local of unit 7, and `module/name` for an import.
    """

    kind: Kind
    start: int
    end: int
    parent: int
    arm: Arm
    """Which side of its parent's condition it is on, if that is a guard."""
    function: int
    name: str = ""
    """The dotted name of the function, class or constant that it defines."""
    code: str = ""
    """Its own text, without its body, on one line."""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    compares: tuple[str, ...] = ()
    """What it uses as a threshold."""
    exits: bool = False
    is_docstring: bool = False
    """It is a bare constant, which does nothing."""
    comments: tuple[str, ...] = ()

    @property
    def lines(self) -> range:
        return range(self.start, self.end + 1)
