"""What the user asked for, as checked values."""

from dataclasses import dataclass
from pathlib import Path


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
    audit: int | None = None
    log: Path | None = None
    disposable: tuple[str, ...] = ()
    """Servers that mutants may wreck: `host:port` or a socket's path, with globs."""
