"""--reqmut-no-worse-than: what is worse, better or worth a look since the merge base."""

from pytest_reqmut.app.gate.run import compare
from pytest_reqmut.select import changed_sources

__all__ = ["changed_sources", "compare"]
