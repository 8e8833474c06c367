"""What is known of one mutant."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_reqmut.core.model import Verdict


@dataclass
class Evidence:
    """A verdict, and what it rests on."""

    verdict: Verdict | None = None
    tests: frozenset[int] = frozenset()
    """Those that ran on the mutant. For a survivor, each has passed."""
    entered: frozenset[tuple[str, str]] | None = frozenset()
    """The file and name of each function that ran on it, or None if that is not known."""
    whole: bool = False
    """It rests on the whole suite. Any edit then voids it, and a kill needs no check of order."""
    leaks: bool = False
    """It leaves behind a changed variable or file, or a warning, and so is checked by itself."""
    final: bool = False
    """A kill has held in the suite's order, and a survivor has passed the whole suite."""
