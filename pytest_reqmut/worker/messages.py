"""What the main process and a worker say to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

LineEdit = tuple[str, int, int, str]
"""Path, first line, last line, new text."""

Route = Literal["collected", "import", "cold", "fresh"]
"""Where a job's process comes from: a fork after collection, a fork at the import of one file, a
fork before pytest starts, or a new interpreter."""

Guard = Literal["off", "watch", "journal"]
"""What to do when the job touches something that other jobs share: nothing, stop, or back it up."""

NO_TEST = -1


@dataclass(frozen=True)
class Row:
    """One collected test. Jobs name tests by their position among the rows."""

    id: str
    file: str
    top: str
    """The function or class that holds it in its file."""
    direct: bool = False
    """Calling the function is all that pytest would do."""
    expandable: bool = False
    """Its arguments can be read off its marks, without collecting."""
    seconds: float = 0.0
    usable: bool = True


@dataclass(frozen=True)
class Setup:
    args: tuple[str, ...]
    root: str
    sys_path: tuple[str, ...]
    include: tuple[str, ...]
    """Coverage's file patterns."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Real path to project path, for installed copies and files behind links."""
    rows: tuple[Row, ...] = ()
    bad_collectors: frozenset[str] = frozenset()
    read_as_data: frozenset[str] = frozenset()
    patterns: tuple[tuple[Any, int], ...] = ()
    """Regular expressions that the tests compile."""
    memory: int | None = None
    start_seconds: float = 0.0
    """How long pytest takes to start and collect."""


@dataclass(frozen=True)
class Errand:
    module: str
    payload: object
    paths: tuple[str, ...] | None
    seconds: float


@dataclass(frozen=True)
class Sweep:
    mutants: tuple[tuple[tuple[LineEdit, ...], tuple[tuple[int, ...], ...]], ...]
    """Each one's edits, and groups of tests to try on it in turn."""
    files: frozenset[str]
    """All that those tests run."""


@dataclass(frozen=True)
class Job:
    route: Route
    task: Literal["survey", "observe", "test", "errand", "idle"] = "test"
    checkpoint: str = ""
    importer: str = ""
    """The test file whose collection first imports the checkpoint, if any does."""
    edits: tuple[LineEdit, ...] = ()
    tests: tuple[int, ...] | None = None
    """None is every usable test, with every test file imported."""
    backwards: bool = False
    alone: bool = False
    """It watches one test of many, and so leaves the project's state unread."""
    keep_going: bool = False
    until: frozenset[int] = frozenset()
    """Even so, the job ends when one of these fails."""
    indirect: frozenset[int] | None = None
    """Tests that must go through pytest's protocol. None is all."""
    guard: Guard = "off"
    patience: tuple[float, float, float] | None = None
    """A test's budget: CPU seconds, wall seconds, and a multiple of its usual time on top."""
    errand: Errand | None = None
    sweep: Sweep | None = None

    @property
    def host(self) -> tuple[str, str] | None:
        return (self.route, self.checkpoint) if self.route in ("collected", "import") else None

    @property
    def late(self) -> bool:
        """Its host is forked from an outer one, which has started pytest for many such hosts."""
        return self.route == "import" and bool(self.importer)


@dataclass(frozen=True)
class Outcome:
    """`failed` with no failures is a failure outside any test, as at import."""

    status: Literal["passed", "failed", "timeout", "crashed", "unswappable", "shared", "broken"]
    failures: tuple[int, ...] = ()
    how: Literal["assertion", "exception", "import", "crash"] | None = None
    stopped_at: int = NO_TEST
    loaded: bool = False
    seconds: float = 0.0
    restored: tuple[str, ...] = ()
    """Project files that the job changed or deleted."""
    entered: frozenset[int] = frozenset()
    """The marks of the functions that ran."""
    detail: str = ""
    value: Any = None


@dataclass(frozen=True)
class Request:
    job: Job | None
    """None ends the present host, and gets no reply."""
    setup: str = ""
    """The file that holds the Setup."""
