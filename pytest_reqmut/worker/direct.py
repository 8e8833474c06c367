"""Calls the plainest tests as functions, at a twentieth of the cost of pytest's protocol.

A test qualifies only if the protocol would add nothing: no fixture, no mark with an effect, no
warning that is an error, and no plugin or conftest.py that takes part in running tests.
"""

from __future__ import annotations

import inspect
import itertools
import logging
import os
import sys
import unittest
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FunctionType
from typing import Any

import pytest
from _pytest.capture import DontReadFromInput
from _pytest.mark.structures import ParameterSet
from _pytest.unittest import TestCaseFunction

from pytest_reqmut.worker.execute import how_it_failed
from pytest_reqmut.worker.findings import Attempt

Call = Callable[[], object]

_RUN_HOOKS = (
    *(f"pytest_runtest_{step}" for step in ("protocol", "setup", "call", "teardown")),
    *(f"pytest_runtest_{step}" for step in ("makereport", "logstart", "logreport", "logfinish")),
    "pytest_pyfunc_call",
    "pytest_fixture_setup",
)
# These act only on tests that carry their marks or fixtures, or that are not plain functions.
_INERT = {
    *("_pytest", "pytest_reqmut", "pytest_cov", "xdist", "pytest_timeout"),
    *("_hypothesis_pytestplugin", "pytest_asyncio", "anyio"),
}
_ACTIVE_MARKS = {"skip", "skipif", "xfail", "filterwarnings", "usefixtures", "timeout", "asyncio"}
_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


def has_foreign_hooks(config: pytest.Config, hooks: Iterable[str]) -> bool:
    return any(
        getattr(implementation.function, "__module__", "").partition(".")[0] not in _INERT
        for name in hooks
        for implementation in getattr(config.hook, name).get_hookimpls()
    )


def warnings_are_errors(config: pytest.Config) -> bool:
    filters = [*config.getini("filterwarnings"), *(config.option.pythonwarnings or ())]
    return any(text.strip().startswith("e") for text in (*filters, *sys.warnoptions))


def suite_allows(config: pytest.Config) -> bool:
    def is_set(name: str) -> bool:
        return hasattr(config.option, name) and bool(config.getoption(name) or config.getini(name))

    timed = is_set("timeout") or "PYTEST_TIMEOUT" in os.environ
    logs = not hasattr(config.option, "log_level") or is_set("log_level") or is_set("log_cli_level")
    return not (
        timed or logs or warnings_are_errors(config) or has_foreign_hooks(config, _RUN_HOOKS)
    )


def call_for(item: pytest.Item) -> Call | None:
    if any(mark.name in _ACTIVE_MARKS for mark in item.iter_markers()):
        return None
    if type(item) is TestCaseFunction:
        ours = all(name.startswith("_unittest_setUpClass") for name in _fixtures(item))
        return _case_call(item.cls, item.name) if ours else None
    if type(item) is not pytest.Function or not _is_plain(item.function):
        return None
    arguments = item.callspec.params if hasattr(item, "callspec") else {}
    makers = item._fixtureinfo.name2fixturedefs
    given = {
        n for n in arguments if n in makers and makers[n][-1].func.__module__ == "_pytest.python"
    }
    if set(item.fixturenames) != given or given != set(item._fixtureinfo.argnames):
        return None
    return partial(item.obj, **arguments)


def _fixtures(item: pytest.Function) -> set[str]:
    return set(item.fixturenames) - {"request"}


def _is_plain(function: Any) -> bool:
    return (
        type(function) is FunctionType
        and not function.__code__.co_flags & _NOT_PLAIN
        and not hasattr(function, "is_hypothesis_test")
    )


def _case_call(kind: Any, name: str) -> Call | None:
    base = unittest.TestCase
    inherited = all(
        inspect.getattr_static(kind, step) is vars(base)[step]
        for step in ("setUpClass", "tearDownClass", "run", "__call__")
    )
    method = getattr(kind, name, None)
    if not inherited or not _is_plain(method) or getattr(kind, "__unittest_skip__", False):
        return None
    marks = [*getattr(kind, "pytestmark", ()), *getattr(method, "pytestmark", ())]
    if any(mark.name in _ACTIVE_MARKS for mark in marks):
        return None
    return partial(_run_case, kind, name)


class _Result(unittest.TestResult):
    error: BaseException | None = None

    def addError(self, test: Any, err: Any) -> None:
        if not isinstance(err[1], _SKIPS):
            self.error = self.error or err[1]

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.error = AssertionError("unexpected success")


def _run_case(kind: type[unittest.TestCase], name: str) -> None:
    kind(name).run(result := _Result())
    if result.error:
        raise result.error


def calls_from_marks(module: Any, top: str, name: str) -> list[Call] | None:
    """The calls of one test function, without collecting it. None where pytest has to."""
    found: Any = getattr(module, top, None)
    if isinstance(found, type):
        call = _case_call(found, name) if issubclass(found, unittest.TestCase) else None
        return None if call is None else [call]
    marks = getattr(found, "pytestmark", ())
    if not _is_plain(found) or any(mark.name in _ACTIVE_MARKS for mark in marks):
        return None
    try:
        axes = [list(_axis(*m.args, **m.kwargs)) for m in marks if m.name == "parametrize"]
    except (TypeError, ValueError):
        return None
    cases = itertools.product(*axes)
    return [partial(found, **dict(itertools.chain(*case))) for case in cases]


def _axis(argnames: Any, argvalues: Any) -> Iterator[list[tuple[str, object]]]:
    if not isinstance(argvalues, list | tuple | range):
        raise TypeError("an iterator can be read only once")
    is_text = isinstance(argnames, str)
    names = [name.strip() for name in argnames.split(",")] if is_text else argnames
    value: Any
    for value in argvalues:
        if isinstance(value, ParameterSet):
            if value.marks:
                raise ValueError("a mark on one case")
            yield list(zip(names, value.values, strict=True))
        else:
            yield list(zip(names, [value] if is_text and len(names) == 1 else value, strict=True))


def same_call(one: Any, other: Any) -> bool:
    return (
        one.func is other.func
        and one.args == other.args
        and one.keywords.keys() == other.keywords.keys()
        and all(value is other.keywords[name] for name, value in one.keywords.items())
    )


class _Formatter(logging.Handler):
    """Like pytest's handler, it fails the test on a message that cannot be formatted."""

    def emit(self, record: logging.LogRecord) -> None:
        record.getMessage()


_HANDLER = _Formatter()
_NO_INPUT = DontReadFromInput()


def attempt_call(call: Call, test_id: str) -> Attempt:
    handlers, stdin = logging.root.handlers, sys.stdin
    os.environ["PYTEST_CURRENT_TEST"] = f"{test_id} (call)"
    handlers.append(_HANDLER)
    sys.stdin = _NO_INPUT
    try:
        with warnings.catch_warnings(record=True):
            call()
    except _SKIPS:
        return Attempt("skipped")
    except (pytest.exit.Exception, KeyboardInterrupt):
        return Attempt("failed", "crash")
    except BaseException as error:
        return Attempt("failed", how_it_failed(error))
    finally:
        sys.stdin = stdin
        if _HANDLER in handlers:
            handlers.remove(_HANDLER)
    return Attempt()
