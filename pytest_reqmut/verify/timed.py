"""Tests that may measure time, as one against timing attacks does. Their hashes must take time."""

import re
from collections.abc import Callable

from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.observe.suite import Suite

_CLOCK = re.compile(
    r"perf_counter|monotonic|process_time|time(it|r)|elapsed|duration|\btime(_ns)?\(|now\(", re.I
)


def timed_tests(suite: Suite, text_of: Callable[[str], str]) -> set[int]:
    """Those that run a line of test code which names a clock, or whose lines are not known."""
    test_code, found = TestCode({test.path for test in suite.descriptions}), set(suite.untraceable)
    for path in suite.by_file:
        if path.endswith(".py") and path in test_code and path in suite.project.files:
            lines = enumerate(split_lines(text_of(path)), 1)
            found |= suite.running(path, (number for number, line in lines if _CLOCK.search(line)))
    return found
