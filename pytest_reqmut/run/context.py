"""What all versions of the project share in one run."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_reqmut import trace
from pytest_reqmut.cache.analyses import Analyses
from pytest_reqmut.cache.store import Store
from pytest_reqmut.config.invocation import Invocation
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.run.budget import Budget


@dataclass
class Context:
    """The settings, the cache and the clock of one run."""

    invocation: Invocation
    folder: str
    """Where the workers' copies go."""
    store: Store
    analyses: Analyses
    operators: tuple[str, ...]
    hook: Any
    plans_by_hooks: bool
    """The user's hooks read specs or make mutants, so a plan depends on more than the files."""
    progress: Progress = field(default_factory=Progress)
    budget: Budget | None = None
    _specs: dict[Path, trace.Specs] = field(default_factory=dict)

    def specs(self, settings: Settings) -> trace.Specs:
        """Read the specs of the version in `settings.root`, once."""
        if settings.root not in self._specs:
            self._specs[settings.root] = trace.read_specs(settings, self.hook)
        return self._specs[settings.root]
