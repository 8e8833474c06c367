"""Tests and specs become requirements and their tests."""

from pytest_reqmut.trace.linking import link_tests
from pytest_reqmut.trace.reading import parse_spec, read_specs
from pytest_reqmut.trace.specs import Specs

__all__ = ["Specs", "link_tests", "parse_spec", "read_specs"]
