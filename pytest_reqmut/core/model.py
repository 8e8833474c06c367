"""The data that flows between the stages. Paths are POSIX-style and relative to the rootdir."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pytest_reqmut.core.comparison import Comparison
from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.provenance import Provenance

Arc = tuple[int, int]
Status = Literal[
    "killed", "timeout", "survived", "uncovered", "ignored", "skipped", "error", "planned"
]
OwnerKind = Literal["declared", "inferred", "guess", "none"]
How = Literal["assertion", "exception", "import", "crash"]
ClauseStatus = Literal["caught", "missed", "contradicted", "unchecked"]
State = Literal["valid", "failing", "flaky", "skipped"]
DOUBTFUL = -1.0
"""The `specificity` of a survivor that may well have no effect. Reports show it last."""
RUNS_IT = "runs it"
"""The `form` of a link between a module's row and a test."""


@dataclass(frozen=True, slots=True)
class Note:
    """Something to tell the user beside the table: one line, and the items that it is about."""

    kind: str
    text: str
    items: tuple[str, ...] = ()
    broken: bool = False
    """The figures leave something out, so no gate may pass."""


@dataclass(frozen=True, slots=True)
class Link:
    """One tag that ties a test to a requirement."""

    test: str
    path: str
    line: int
    form: str


@dataclass(frozen=True, slots=True)
class Share:
    run: int = 0
    total: int = 0


@dataclass(frozen=True, slots=True)
class Clause:
    """A quotation from a requirement, and how the suite does on the faults written against it."""

    text: str
    status: ClauseStatus = "unchecked"
    mutants: int = 0
    """How many patches were written against it, whether or not this run tried them."""
    confirmed: int = 0
    """Those of them that still apply, and that a test has told from the original."""


@dataclass(frozen=True, slots=True)
class FirstTry:
    """How the suite did on a review's mutants, before their witnesses joined it."""

    caught: int
    total: int


@dataclass(frozen=True, slots=True)
class Requirement:
    id: str
    text: str = ""
    path: str = ""
    """The spec that defines it; empty when only tags name it."""
    line: int = 0
    links: tuple[Link, ...] = ()
    lines: Share = Share()
    branches: Share = Share()
    parent: str = ""
    """The requirement that it is a part of, such as FR-015 for FR-015a."""
    parent_text: str = ""
    """The heading of a parent that is not a row itself, such as Kiro's `Requirement 1`."""
    unselected: int = 0
    """Its tests that pytest's selection left out of this run."""
    clauses: tuple[Clause, ...] = ()
    """Empty until it is reviewed, and again once its text has changed."""
    unquoted: tuple[str, ...] = ()
    """The passages of a reviewed text that no clause quotes."""
    first_try: FirstTry | None = None
    review_is_stale: bool = False
    """It has a review, which was written for another text."""
    no_code: str = ""
    """The reason why no code serves it, if a review marked it so."""

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(link.test for link in self.links))

    @property
    def is_module(self) -> bool:
        """Among rows that stand in for requirements, whether this is a module and no test file."""
        return not self.path and all(link.form == RUNS_IT for link in self.links)


@dataclass(frozen=True, slots=True)
class StrayTag:
    """A tag that no spec defines, or that several do."""

    id: str
    problem: Literal["unknown", "ambiguous"]
    link: Link
    candidates: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Trace:
    requirements: tuple[Requirement, ...] = ()
    specs: tuple[str, ...] = ()
    stray: tuple[StrayTag, ...] = ()
    untagged: tuple[str, ...] = ()
    stand_ins: bool = False
    """No test has a tag, so files stand in for requirements."""
    unselected: int = 0
    """Tests that plain pytest would run, and that this run's selection left out."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, slots=True)
class CheckedTest:
    """A test, and how it does on the unchanged code. `skipped` includes expected failures."""

    id: str
    state: State = "valid"
    path: str = ""
    """The file that defines the test function, which spans `line` to `end_line`."""
    line: int = 0
    end_line: int = 0


@dataclass(frozen=True, slots=True)
class Footprints:
    """Raw coverage arcs by source file. Negative line numbers enter or leave a code object."""

    at_import: Mapping[str, frozenset[Arc]]
    """What runs outside any test: at import, in plugins and during collection."""
    by_test: Mapping[str, Mapping[str, frozenset[Arc]]]
    """Test ID, then path. Holds no failing or flaky test. Fixtures and child processes count."""


@dataclass(frozen=True, slots=True)
class Edit:
    """Lines `start` to `end`, counted from 1 and inclusive, become `text`, line endings and all.

    `end` is `start - 1` for an insertion.
    """

    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    killed_by: tuple[str, ...] = ()
    """One test (for a timeout, the one that hung), or all of them under --reqmut-matrix."""
    by_own: bool = False
    how: How | None = None
    reason: str = ""
    """Why it is ignored or skipped, or why there is no verdict."""
    nearest: str = ""
    """For a survivor, the test that comes closest to it."""
    seconds: float = 0.0
    """The time inside the tests that decided it."""


@dataclass(frozen=True, slots=True)
class Mutant:
    id: str
    path: str
    line: int
    operator: str
    edits: tuple[Edit, ...]
    reach: tuple[int, ...] = ()
    """Lines of `path`: a run that executes none cannot tell the mutant from the original.

    Empty when any test might, as for a written patch.
    """
    in_lambda: int = 0
    """The line of a lambda that must be called, too."""
    readers: tuple[tuple[str, int], ...] = ()
    """For a module or class constant, the lines that read it."""
    requirements: tuple[str, ...] = ()
    owner_kind: OwnerKind = "none"
    rollup: str = ""
    """With no `requirements`: the parent requirement's ID or the spec's path that it counts in."""
    why: str = ""
    """The evidence for its owners, as a sentence."""
    shortlist: tuple[str, ...] = ()
    """Unless its owner is declared: the requirements that fit its code best, the best first."""
    function: str = ""
    """The dotted name of the function or class that it lies in."""
    specificity: float = 0.0
    """Higher for a mutant that says more about its owner; --reqmut-limit takes those first."""
    untraced: bool = False
    """No requirement reaches its function. Like shared code, it has no owner."""
    hint: str = ""
    """The test that is missing if it survives, in plain words."""
    missing: Literal["threshold", "items", "combination", "other"] = "other"
    same_cure_as: str = ""
    """The ID of a survivor that is shown in its place, since one test would kill both."""
    name: str = ""
    """The file name of a written patch."""
    unconfirmed: bool = False
    """A proposed patch that may be equivalent to the original, so gates leave its survival out."""
    clause: int | None = None
    """For a review's mutant, the clause of its requirement that it breaks, from 1."""
    verdict: Verdict | None = None
    """Set by planning for `ignored` and `error`, and by the run for the rest."""


@dataclass(frozen=True, slots=True)
class Pair:
    """Two requirements that can apply together, and tests in which they do."""

    first: str
    second: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Plan:
    requirements: tuple[Requirement, ...] = ()
    """The traced requirements, with `lines` and `branches` filled in."""
    mutants: tuple[Mutant, ...] = ()
    owners: Mapping[str, Mapping[int, tuple[str, ...]]] = field(default_factory=dict)
    """Path, then line. Only lines that have an owner."""
    reasons: Mapping[str, Mapping[int, tuple[OwnerKind, str]]] = field(default_factory=dict)
    """For the same lines, the kind of owner and the evidence."""
    pairs: tuple[Pair, ...] = ()
    lines: Share = Share()
    branches: Share = Share()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, slots=True)
class Scope:
    """Which part of the plan a run covers."""

    operators: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    limit: int | None = None
    diff: str | None = None
    shard: tuple[int, int] | None = None
    planned: int = 0
    """Mutants in scope, over all shards."""
    fingerprint: str = ""
    """Equal for shards of one run: same code, tests, specs and options."""
    matrix: bool = False
    plan: bool = False
    """No mutant was run."""
    budget: float | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """A source file as it was mutated. `text.encode(encoding)` gives back its bytes."""

    text: str
    encoding: str = "utf-8"


@dataclass(frozen=True, slots=True)
class Suggestions:
    """What --reqmut-suggest did."""

    path: str
    tests: int = 0
    killed: Mapping[str, str] = field(default_factory=dict)
    """Mutant ID to the kind of input that killed it: direct, regular or aimed."""
    left: Mapping[str, str] = field(default_factory=dict)
    """Mutant ID to the reason why no test was found."""


@dataclass(frozen=True, slots=True)
class Audit:
    """What --reqmut-audit found."""

    checked: int = 0
    disagreed: tuple[str, ...] = ()
    """The IDs of mutants whose verdicts were corrected."""


@dataclass(frozen=True, slots=True)
class Result:
    """All that reports, gates, `reqmut show` and `reqmut merge` read."""

    requirements: tuple[Requirement, ...] = ()
    mutants: tuple[Mutant, ...] = ()
    """Each has a verdict."""
    variants: tuple[Mutant, ...] = ()
    """Correct programs, from `*.ok.patch`. `killed_by` holds every test that rejects one."""
    tests: tuple[CheckedTest, ...] = ()
    sources: Mapping[str, Source] = field(default_factory=dict)
    owners: Mapping[str, Mapping[int, tuple[str, ...]]] = field(default_factory=dict)
    reasons: Mapping[str, Mapping[int, tuple[OwnerKind, str]]] = field(default_factory=dict)
    pairs: tuple[Pair, ...] = ()
    lines: Share = Share()
    branches: Share = Share()
    specs: tuple[str, ...] = ()
    stray: tuple[StrayTag, ...] = ()
    untagged: tuple[str, ...] = ()
    stand_ins: bool = False
    unselected: int = 0
    notes: tuple[Note, ...] = ()
    scope: Scope = Scope()
    pending: int = 0
    """Mutants in scope that an interrupt or the budget left without a verdict."""
    pending_by_row: Mapping[str, int] = field(default_factory=dict)
    """The same by requirement or roll-up, with "" for code that has no owner."""
    provisional: tuple[Mutant, ...] = ()
    """Pending mutants that survived the tests that reach them, but lack the whole-suite check."""
    expected_seconds: float | None = None
    """For a plan, a guess at how long its mutants would take."""
    audit: Audit | None = None
    comparison: Comparison | None = None
    contradictions: tuple[Contradiction, ...] = ()
    provenance: Provenance | None = None
    interrupted: bool = False
    suggestions: Suggestions | None = None
    command: tuple[str, ...] = ()
    """The pytest arguments that repeat this run, without reports, gates, shards and the like."""
    seconds: float = 0.0
