"""What watching the unchanged code finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from pytest_reqmut.core.description import Description
    from pytest_reqmut.worker.messages import Row


@dataclass
class Attempt:
    state: Literal["passed", "skipped", "failed"] = "passed"
    how: Literal["assertion", "exception", "crash"] = "exception"
    seconds: float = 0.0
    call_seconds: float = 0.0


@dataclass
class Probe:
    """How a mutant did in a sweep."""

    killer: int | None
    how: Literal["assertion", "exception", "crash"]
    seconds: float
    entered: frozenset[int] | None = None
    """The marks of the functions that ran on a kill. None is all that the sweep entered."""


@dataclass
class Trail:
    arcs: dict[str, frozenset[tuple[int, int]]] = field(default_factory=dict)
    """By real file name."""
    effects: set[tuple[str, str]] = field(default_factory=set)
    unmeasured: set[str] = field(default_factory=set)
    """Files that ran while coverage could not see."""

    @property
    def is_unfollowed(self) -> bool:
        """Coverage was switched off, or another program ran."""
        kinds = {kind for kind, _ in self.effects}
        return "blind" in kinds or ("spawn" in kinds and "child" not in kinds)

    def add(self, other: Trail) -> None:
        for name, arcs in other.arcs.items():
            self.arcs[name] = self.arcs[name] | arcs if name in self.arcs else arcs
        self.effects |= other.effects
        self.unmeasured |= other.unmeasured


@dataclass(frozen=True)
class Survey:
    """What collection found and did."""

    rows: tuple[Row, ...]
    descriptions: tuple[Description, ...]
    test_files: frozenset[str]
    errors: dict[str, str]
    trail: Trail
    importers: dict[str, str]
    unforkable: str
    lazy: bool
    """Test files can be collected one at a time."""
    seconds: float
    is_function: tuple[bool, ...]
    """By row. A doctest, for one, is not."""
    fails_late: bool
    """Warnings are errors, and pytest raises some of them only when the session ends."""


@dataclass
class Sighting:
    """One run of tests in one process, by row."""

    attempts: dict[int, Attempt] = field(default_factory=dict)
    trails: dict[int, Trail] = field(default_factory=dict)
    outside: Trail = field(default_factory=Trail)
    fixture_seconds: dict[int, float] = field(default_factory=dict)
    meddlers: set[int] = field(default_factory=set)
    """Tests that change a setting of the process, or use one of the project's wide fixtures."""
    changed_names: frozenset[tuple[str, str]] = frozenset()
    """Module and class variables, each with its file, that lead to something the tests changed."""
    opaque_names: frozenset[tuple[str, str]] = frozenset()
    """Those that lead to something whose changes would not show."""
    environment: frozenset[str] = frozenset()
    libraries: frozenset[str] = frozenset()
    patterns: tuple[tuple[Any, int], ...] = ()
    memory: int = 0
