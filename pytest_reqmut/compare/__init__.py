"""--reqmut-no-worse-than: what is worse, better or worth a look since the merge base."""

from pytest_reqmut.compare.run import compare

__all__ = ["compare"]
