"""The plugin in the user's pytest process. It notes how the tests did, and asks the controller.

Tests may patch anything in this process, so it has no clock, thread or file of its own.
"""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

import pytest

from pytest_reqmut import mutate
from pytest_reqmut.app.controller_link import ControllerLink, start
from pytest_reqmut.config.invocation import Invocation, read_invocation
from pytest_reqmut.config.last_command import remember_command
from pytest_reqmut.config.options import read_settings
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Note

Exit = pytest.ExitCode

_ERASE_LINE = "\r\x1b[K"
_RUNS_NO_TESTS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


def attach(
    config: pytest.Config, env: dict[str, str], sys_path: list[str], link: ControllerLink | None
) -> None:
    """Check the settings, and register the plugins that this process needs."""
    settings = read_settings(config)
    if config.getoption("xmlpath", None):
        from pytest_reqmut.app.junit import JUnitProperties

        config.pluginmanager.register(JUnitProperties(settings))
    if any(config.getoption(name, False) for name in _RUNS_NO_TESTS):
        if settings.gates.no_worse_than:
            raise pytest.UsageError("--reqmut-no-worse-than cannot pass when pytest runs no tests")
    elif not hasattr(config, "workerinput"):
        invocation = read_invocation(config, settings, env, sys_path)
        remember_command(config, invocation.cache, sys_path)
        config.pluginmanager.register(Session(config, invocation, link or start(config, env)))


class Session:
    """The pytest plugin that records the user's own run, and prints the controller's report."""

    def __init__(self, config: pytest.Config, invocation: Invocation, link: ControllerLink) -> None:
        self.config = config
        self.operators = mutate.choose_operators(invocation.settings.operators, config.hook)
        self.seconds: dict[str, float] = {}
        self.failed: set[str] = set()
        self.skipped: set[str] = set()
        self.uncollected: list[str] = []
        self.interrupted = False
        self.output: list[str] = []
        self.shows_progress = False
        self._skips_tests = invocation.skips_tests
        services: dict[str, Callable[..., object]] = {
            "read_spec": self._read_spec,
            "analyse": lambda path, source: mutate.analyse(path, source, self.operators),
            "progress": self._show_progress,
        }
        operators = replace(self.operators, from_hooks={})
        reads_specs = bool(config.hook.pytest_reqmut_read_spec.get_hookimpls())
        self.link = link
        link.arguments = invocation, operators, self.operators.custom, reads_specs
        link.services = services

    def _read_spec(self, path: object) -> object:
        found = self.config.hook.pytest_reqmut_read_spec(path=path)
        return found and [(str(name), str(text), int(line)) for name, text, line in found]

    def _show_progress(self, text: str, place: str) -> None:
        """Print a line of progress. `place` is terminal, where it is overwritten, log, or both."""
        stream = sys.stdout
        if not self._terminal() or (place == "terminal" and not stream.isatty()):
            return
        if text and not self.shows_progress:
            stream.write("\n")  # ends pytest's line of dots
            self.shows_progress = True
        line = f"reqmut: {text}" if text else ""
        if not stream.isatty():
            stream.write(f"{line}\n")
        elif place == "both":
            stream.write(f"{_ERASE_LINE}{line}\n")
        else:
            stream.write(_ERASE_LINE + line[: self.config.get_terminal_writer().fullwidth - 1])
        stream.flush()

    def _terminal(self) -> Any:
        return self.config.pluginmanager.get_plugin("terminalreporter")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and report.nodeid not in self.uncollected:
            self.uncollected.append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.seconds[report.nodeid] = self.seconds.get(report.nodeid, 0.0) + report.duration
        if report.failed:
            self.failed.add(report.nodeid)
        elif report.skipped:
            self.skipped.add(report.nodeid)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Note a Ctrl-C. Pytest's own `Interrupted`, as after a collection error, is not one."""
        self.interrupted = excinfo.typename != "Interrupted"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        """Have the controller refuse bad input before any test runs."""
        holding_tests = {str(item.path) for item in session.items}
        loaded = [name for name in _imported_files() if name not in holding_tests]
        with self._interruptible():
            self.link.prepare(loaded, bool(self.uncollected))
        if self.interrupted:
            raise KeyboardInterrupt
        if self._skips_tests:
            session.items = []
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus in (Exit.USAGE_ERROR, Exit.INTERNAL_ERROR):
            return
        config, notes = self.config, tuple(self._notes())
        user = UserRun(
            self.seconds,
            frozenset(self.failed),
            frozenset(self.uncollected),
            skipped=frozenset(self.skipped),
        )
        writer = config.get_terminal_writer() if self._terminal() else None
        screen = {
            "verbosity": _typed_verbosity(config),
            "width": writer.fullwidth if writer else 80,
            "color": bool(writer and writer.hasmarkup),
        }
        has_run = not self.uncollected or config.option.continue_on_collection_errors
        wants_json = bool(config.hook.pytest_reqmut_result.get_hookimpls())
        try:
            with self._interruptible():
                text, status, data = self.link.ask(
                    "finish", user if has_run else None, self.interrupted, notes, screen, wants_json
                )
        except pytest.UsageError as error:
            text, status, data = f"ERROR: {error}\n", Exit.USAGE_ERROR, None
        if self.shows_progress:
            self._show_progress("", "terminal")
        self.output = [text] if text else []
        if data is not None:
            config.hook.pytest_reqmut_result(config=config, result=data)
        if self.interrupted:
            status = Exit.INTERRUPTED
        session.exitstatus = _exit_status(session.exitstatus, status)

    def _notes(self) -> Iterator[Note]:
        if self.uncollected:
            text = "These could not be collected, so their tests are missing"
            yield Note("collection", text, tuple(self.uncollected), broken=True)
        if plugins := self.config.invocation_params.plugins:
            text = "Workers lack the plugins that were passed to pytest.main; name them with -p"
            yield Note(
                "plugins", text, tuple(getattr(p, "__name__", type(p).__name__) for p in plugins)
            )

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Pass Ctrl-C or SIGTERM on, so that the controller reports. A second one ends the wait."""

        def interrupt(number: int, frame: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True
            self.link.interrupt()

        before = {}
        with suppress(ValueError):  # pytest runs in a thread
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    before[number] = signal.signal(number, interrupt)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.output:
            terminalreporter.write_sep("=", "reqmut")
            terminalreporter.write(self.output.pop())

    def pytest_unconfigure(self) -> None:
        """Print the report if pytest left its summary out, as under --no-summary."""
        if terminal := self._terminal():
            self.pytest_terminal_summary(terminal)


def _typed_verbosity(config: pytest.Config) -> int:
    """Count only the -v of the command line. Many projects keep one in `addopts`, for pytest."""
    typed = config._parser.parse_known_args(list(config.invocation_params.args))
    return int(getattr(typed, "verbose", 0))


def _imported_files() -> Iterator[str]:
    """Yield the file of each loaded module, without waking a lazy module or a mock."""
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and type(file := vars(module).get("__file__")) is str:
            yield file


def _exit_status(of_pytest: int, ours: int) -> int:
    """Combine the two statuses. A failed gate never hides what went wrong in pytest's own run."""
    is_green = of_pytest in (Exit.OK, Exit.NO_TESTS_COLLECTED)
    if ours == Exit.OK or (ours == Exit.TESTS_FAILED and not is_green):
        return of_pytest
    return ours
