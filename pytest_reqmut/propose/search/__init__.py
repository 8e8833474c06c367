"""Survivors -> verified tests."""

from pytest_reqmut.propose.search.stages import write_suggestions

__all__ = ["write_suggestions"]
