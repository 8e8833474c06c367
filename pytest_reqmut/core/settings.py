"""What the user asked for, as checked values."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

NO_BUDGET = math.inf
"""The value of `Settings.budget` under --reqmut-budget=none."""


@dataclass(frozen=True)
class Gates:
    fail_under: float | None = None
    fail_under_each: float | None = None
    thresholds: tuple[tuple[str, float], ...] = ()
    """An ID or glob, and its own threshold."""
    min_tests: int | None = None
    baseline: Path | None = None
    strict_tags: bool = False
    strict_owners: bool = False
    strict_review: bool = False
    no_worse_than: str | None = None
    """The git ref that the pull-request gate compares with."""
    max_new_ignores: int | None = None

    @property
    def is_set(self) -> bool:
        """Whether any gate can fail the run. Some fields only make other gates stricter."""
        gates = replace(self, strict_owners=False, strict_review=False, max_new_ignores=None)
        return gates != Gates()

    @property
    def has_rates(self) -> bool:
        """Whether a threshold or baseline is given, which is about all mutants."""
        rates = self.fail_under, self.fail_under_each, self.baseline
        return bool(self.thresholds) or any(rate is not None for rate in rates)


@dataclass(frozen=True)
class Report:
    kind: str
    path: Path | None


@dataclass(frozen=True)
class Settings:
    """Paths are absolute."""

    root: Path
    specs: tuple[Path, ...] = ()
    """Files, folders or globs."""
    sources: tuple[Path, ...] = ()
    patterns: tuple[str, ...] = ()
    spec_map: tuple[tuple[str, str], ...] = ()
    """A test path or glob, and the spec that its tags refer to."""
    only: tuple[str, ...] = ()
    limit: int | None = None
    operators: tuple[str, ...] = ()
    jobs: int = 1
    engine: str = "auto"
    reports: tuple[Report, ...] = ()
    gates: Gates = Gates()
    diff: str | None = None
    shard: tuple[int, int] | None = None
    cluster: str | None = None
    patches: Path | None = None
    matrix: bool = False
    suggest: Path | None = None
    suggest_seconds: int = 45
    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    testpaths: tuple[str, ...] = ()
    norecursedirs: tuple[str, ...] = ()
    """These three are pytest's own."""
    plan: bool = False
    budget: float | None = None
    """Seconds, or `NO_BUDGET`. None leaves it to the default."""
    audit: int | None = None
    log: Path | None = None
    disposable: tuple[str, ...] = ()
    """Servers that mutants may wreck: `host:port` or a socket's path, with globs."""

    @property
    def is_first_look(self) -> bool:
        """Whether the result is only read in the terminal, so that a sample will do."""
        return not (self.gates.is_set or self.reports or self.shard or self.cluster)
