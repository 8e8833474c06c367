"""What passes between the steps of suggesting: targets, observed cases and findings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_reqmut.core.model import Edit, Mutant
from pytest_reqmut.propose.search.nodes import Node, Script

Line = int
"""A line of a source file, as one number, because many sets of them are kept."""
LINES_PER_FILE = 1_000_000

TIME_UP = "the time ran out; raise reqmut_suggest_seconds, or narrow with --reqmut-only"
CRASHED = "the search stopped unexpectedly"


class Expect(NamedTuple):
    """What a step does on the original. The texts are only asserted on a pinned step."""

    value: Node | None = None
    raises: Node | None = None
    warns: Node | None = None
    message: str | None = None
    warning: str | None = None
    prints: str | None = None
    awaited: bool = False
    judged: Node | None = None
    """If the project's judge hook decides on the value, the defaults that the call leaves out."""

    @property
    def silent(self) -> bool:
        """It returns None, which is only asserted on the last step or a pinned one."""
        return not self.warns and self.value is not None and self.value.head == "None"

    @property
    def asserts(self) -> bool:
        return bool(self.value or self.raises or self.warns or self.prints)


class Case(NamedTuple):
    script: Script
    steps: Script
    """The script, and the steps that look at its objects afterwards."""
    expects: tuple[Expect, ...]
    lines: frozenset[Line] = frozenset()
    classes: tuple[tuple[int, str], ...] = ()
    """The steps that give one of the project's objects, with its class."""
    pinned: int = -1
    """The step whose message, warning, printed text or None result is asserted."""


class Refusal(NamedTuple):
    why: str
    step: int = -1
    lines: frozenset[Line] = frozenset()
    final: bool = False
    """Other inputs are likely to end the same way."""


class Difference(NamedTuple):
    step: int
    needs_pin: bool


@dataclass(frozen=True)
class Project:
    sources: Mapping[str, str]
    """The text of each source file."""
    imported: frozenset[str]
    """The source files that tests run."""
    test_files: frozenset[str]
    root: str
    scratch: str
    local_folders: tuple[str, ...]
    """Paths that mean nothing on another machine."""


@dataclass(frozen=True)
class Target:
    mutant: Mutant
    at_import: bool


@dataclass(frozen=True)
class Recording:
    scripts: tuple[Script, ...] = ()
    io_lines: frozenset[Line] = frozenset()


@dataclass(frozen=True)
class SearchOrder:
    project: Project
    targets: tuple[Target, ...]
    variants: tuple[tuple[Edit, ...], ...]
    tests: tuple[str, ...]
    """Valid tests to record, the most useful first."""
    jobs: int
    deadline: float
    """By `time.time`."""


@dataclass(frozen=True)
class Found:
    """A test to be, and the mutants that it is there to kill."""

    case: Case
    kills: Mapping[str, str]
    """Mutant ID to the kind of input."""


@dataclass
class Findings:
    tests: list[Found] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
