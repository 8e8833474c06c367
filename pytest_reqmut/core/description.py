"""What tracing needs to know about a collected test, as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Marker:
    name: str
    values: tuple[tuple[str, str], ...] = ()
    """Each argument that could be an ID, after its keyword, which is empty if it has none."""


@dataclass(frozen=True, slots=True)
class Description:
    id: str
    path: str
    """The file that defines the test function, which spans `line` to `end_line`."""
    line: int = 0
    end_line: int = 0
    module: str = ""
    """The file that it was collected from."""
    name: str = ""
    """Its dotted name in `path`."""
    classes: tuple[tuple[str, str], ...] = ()
    """The file and dotted name of each class that it belongs to, innermost first."""
    markers: tuple[Marker, ...] = ()
    cases: tuple[tuple[str, int], ...] = ()
    """For each `parametrize`, its first argument name and the position of this test's case."""
    doctest: bool = False
