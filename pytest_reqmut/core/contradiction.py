"""A proposed test that disagrees with the code, as data for reports."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Contradiction:
    """A test that fails on the unchanged code by its own assertion."""

    requirement: str
    path: str
    """Where the test is kept, apart from the suite."""
    test: str
    input: str = ""
    expected: str = ""
    actual: str = ""
    clause: str = ""
    """For a review's witness, the text of the clause that it was written for."""
