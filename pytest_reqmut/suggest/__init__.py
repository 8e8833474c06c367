"""Survivors -> verified tests."""

from pytest_reqmut.suggest.stages import write_suggestions

__all__ = ["write_suggestions"]
