"""What the verifier wants to know from one job."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pytest_reqmut.core.model import Edit
from pytest_reqmut.verify.shortcuts import Shortcut
from pytest_reqmut.worker.messages import NO_TEST, UNMUTATED, Route, Timeout


@dataclass(frozen=True)
class NewTests:
    """Test files that take the place of the user's selection."""

    paths: tuple[str, ...]
    ids: tuple[str, ...] | None = None
    collected: tuple[Edit, ...] = ()
    """Edits that many jobs share, so that one collection serves them all."""


@dataclass(frozen=True)
class Question:
    """A question that one job answers: do these tests pass with these edits?"""

    route: Route
    """The fastest one that is right for the edits. A slower one is taken if this one is closed."""
    tests: tuple[int, ...] | None
    """In this order. None is the whole session, up to its exit status."""
    edits: tuple[Edit, ...] = ()
    path: str = ""
    """The file whose import may be paused."""
    station: int = NO_TEST
    """The test at which the job may leave the trunk. That test then runs first."""
    items: tuple[int, ...] | None = None
    """On the `import` route, pytest need make items only of these tests."""
    timeout: Timeout = UNMUTATED
    keep_going: bool = False
    watch_state: bool = False
    explains: bool = False
    exclusive: bool = False
    """No other job may run meanwhile."""
    without: frozenset[Shortcut] = frozenset()
    hash_seed: int | None = None
    new_tests: NewTests | None = None
    call: tuple[str, object] | None = None

    @property
    def is_unchanged(self) -> bool:
        """Whether the question runs only the user's own code, with no edit, new test or call."""
        return not (self.edits or self.new_tests or self.call)

    def control(self) -> Question:
        """Return the same question without the mutant."""
        return replace(self, edits=(), timeout=UNMUTATED, keep_going=False, watch_state=False)
