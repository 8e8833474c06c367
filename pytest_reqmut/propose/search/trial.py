"""Runs scripts, under guard, in a process that holds one program: the original or another."""

from __future__ import annotations

import dis
import inspect
import io
import logging
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.api import Api
from pytest_reqmut.propose.search.cases import Case, Difference, Expect, Line, Refusal
from pytest_reqmut.propose.search.guard import Forbidden, Guard
from pytest_reqmut.propose.search.hooks import HookFailed, Hooks
from pytest_reqmut.propose.search.nodes import Node, Script
from pytest_reqmut.propose.search.probes import expected_value, matches, probes
from pytest_reqmut.propose.search.state import ModuleState
from pytest_reqmut.propose.search.tracing import LineTracer, route_tracer
from pytest_reqmut.propose.search.values import arguments_of, build, describe

ACCIDENT = "the original crashes on the inputs that were tried"
INVALID = "the project's validator refuses the inputs that were tried"
SLOW = "the calls take too long"
STATE = "the calls change module state, which would leak into other tests"
SPOILING = (SLOW, STATE)

_CPU_SECONDS = 0.3
_WALL_SECONDS = 1.5
_MOST_PROBES = 40
_MOST_REPAIRS = 4
_FAILED = object()


class _Invalid(BaseException):
    pass


class _Seen(NamedTuple):
    value: Any
    error: Exception | None
    warned: list[warnings.WarningMessage]
    printed: str
    awaited: bool
    arguments: dict[str, Any] | None


class Trial:
    sealed = True

    def __init__(
        self,
        api: Api,
        hooks: Hooks,
        first_line: Callable[[str], Line | None],
        cases: Sequence[Case] = (),
    ) -> None:
        self.cases = cases
        self.api = api
        self.hooks = hooks
        self.first_line = first_line
        self.guard = Guard(api.is_source, __name__)
        self._lines: set[Line] = set()
        self._observing = False
        self._catcher = warnings.catch_warnings(record=True)
        self._warned = self._catcher.__enter__()
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        logging.disable()
        sys.stdin, sys.stderr = io.StringIO(), io.StringIO()
        for timer in (signal.SIGALRM, signal.SIGVTALRM):
            signal.signal(timer, self._too_slow)

    @cached_property
    def _state(self) -> ModuleState:
        return ModuleState(self.api.modules)

    @cached_property
    def _tracer(self) -> LineTracer:
        return LineTracer(self.first_line)

    @cached_property
    def _loop(self) -> Any:
        import asyncio

        with self._paused():
            return asyncio.new_event_loop()

    def observe(self, script: Script, probing: bool, careful: bool) -> Case | Refusal:
        """Leave out the steps that crash or are invalid, and say what the others do."""
        state = self._state
        self._observing = True
        steps = nodes.hoisted(script) if probing else script
        first = None
        for _ in range(_MOST_REPAIRS):
            self._lines = self._tracer.lines = set()
            with self._guarded(profile=self.guard.profile if careful else None):
                found = self._observe(steps, probing)
            if self.guard.seen or state.changed():
                return Refusal(self.guard.seen or STATE, -1, frozenset(self._lines))
            if isinstance(found, Case):
                return found
            first = first or found._replace(lines=frozenset(self._lines))
            steps = nodes.without(steps, {found.step})
            if all(map(nodes.is_data, steps)) and found.why:
                break
        return first or Refusal(ACCIDENT)

    def explore(self, scripts: Sequence[Script], seconds: float) -> list[Case | Refusal]:
        """As many as there is time for, and none after one that may have spoilt this process."""
        until = time.monotonic() + seconds
        found = []
        for script in scripts:
            found.append(last := self.observe(script, probing=True, careful=False))
            if time.monotonic() > until or (isinstance(last, Refusal) and last.why in SPOILING):
                break
        return found

    def scan(self, start: int, seconds: float) -> tuple[int, Difference | Refusal | bool]:
        """The next of `cases` that makes a difference, or else the last that there was time for."""
        until = time.monotonic() + seconds
        for index in range(start, len(self.cases)):
            if (found := self.difference(self.cases[index])) or time.monotonic() > until:
                break
        return index, found

    def difference(self, case: Case) -> Difference | Refusal | bool:
        """The first step on which this program fails the case, or False."""
        results: list[Any] = []
        found: Difference | bool = False
        with self._guarded():
            for index, (node, expect) in enumerate(zip(case.steps, case.expects, strict=True)):
                seen = self._run(node, results)
                results.append(seen.value)
                if not self._agrees(node, seen, expect):
                    needs_pin = expect.silent and seen.error is None
                    if not needs_pin or index in (case.pinned, len(case.steps) - 1):
                        found = Difference(index, needs_pin)
                        break
                    found = found or Difference(index, True)
                elif not _same_texts(seen, expect):
                    found = found or Difference(index, True)
                    if index == case.pinned:
                        found = Difference(index, True)
                        break
        return Refusal(self.guard.seen) if self.guard.seen else found

    def route(self, script: Script, scope: frozenset[Line]) -> int:
        """Equal for scripts that take the same way through the functions on these lines."""
        taken: set[object] = set()
        self._observing = False
        results: list[Any] = []
        with self._guarded(trace=route_tracer(self.first_line, scope, taken)):
            for node in script:
                results.append(self._run(node, results).value)
        return hash(frozenset(taken))

    def _observe(self, script: Script, probing: bool) -> Case | Refusal:
        steps = list(script)
        needed = {index for node in script for index in nodes.uses(node)}
        results: list[Any] = []
        expects: list[Expect] = []
        for index, node in enumerate(script):
            if any(results[used] is _FAILED for used in nodes.uses(node)):
                return Refusal("", index)
            try:
                seen = self._run(node, results)
            except _Invalid:
                return Refusal(INVALID, index)
            if seen.error and not self._is_deliberate(seen.error):
                return Refusal(ACCIDENT, index)
            results.append(seen.value)
            expects.append(self._expect(node, seen, index not in needed))
        classes = tuple(
            (index, key)
            for index, value in enumerate(results)
            if expects[index].value is None and (key := self.api.key(type(value)))
            if not key.startswith("builtins:")
        )
        for _, key in classes:  # the methods of a dataclass run no line of its file
            if (first := self.first_line(self.api.classes.get(key, ""))) is not None:
                self._lines.add(first)
        for index in reversed(range(len(script))) if probing else ():
            if expects[index].value is None and not nodes.is_statement(script[index]):
                self._probe(index, 2, steps, results, expects, len(script) + _MOST_PROBES)
        return Case(script, tuple(steps), tuple(expects), frozenset(self._lines), classes)

    def _probe(
        self,
        index: int,
        depth: int,
        steps: list[Node],
        results: list[Any],
        expects: list[Expect],
        room: int,
    ) -> None:
        value, it = results[index], nodes.step(index)
        if value is _FAILED or depth < 0:
            return
        whole = type(value) in (list, dict, set) and describe(value, self.api, output=True)
        for node in [it] if whole and steps[index] != it else probes(value, it, self.api):
            if len(steps) >= room:
                return
            seen = self._run(node, results)
            if seen.error is None or self._is_deliberate(seen.error):
                steps.append(node)
                results.append(seen.value)
                expects.append(self._expect(node, seen, True))
                if expects[-1].value is None:
                    self._probe(len(steps) - 1, depth - 1, steps, results, expects, room)

    def _run(self, node: Node, results: list[Any]) -> _Seen:
        del self._warned[:]
        sys.stdout = printed = io.StringIO()
        value, error, awaited, arguments = _FAILED, None, False, None
        try:
            evaluate: Callable[[], Any] = partial(build, node, results)
            if node.kind == "call" and self.hooks.inspects:
                args, kwargs = arguments_of(node, results)
                evaluate = partial(build(node.parts[0], results), *args, **kwargs)
                with self._paused():
                    arguments = self.hooks.arguments(node, args, kwargs)
                    if self._observing and not self.hooks.allow(node.head, arguments):
                        raise _Invalid
            value = self._traced(evaluate)
            if awaited := inspect.iscoroutine(value):
                value = self._traced(partial(self._loop.run_until_complete, value))
        except Exception as raised:
            value, error = _FAILED, raised
        except (SystemExit, KeyboardInterrupt):
            value, error = _FAILED, AssertionError()
        return _Seen(value, error, self._warned[:], printed.getvalue(), awaited, arguments)

    def _traced(self, function: Callable[[], Any]) -> Any:
        return self._tracer.run(function) if self._observing else function()

    def _expect(self, node: Node, seen: _Seen, compare: bool) -> Expect:
        value = judged = None
        if compare and not (seen.error or nodes.is_statement(node) or nodes.is_data(node)):
            value = expected_value(seen.value, self.api)
        if value and seen.arguments is not None:
            with self._paused():
                if self.hooks.judge(node.head, seen.arguments, seen.value, seen.value):
                    judged = self.hooks.defaults(node)
                    value = describe(seen.value, self.api, output=True) if judged else value
        return Expect(
            value=value,
            raises=self.api.nearest(type(seen.error)) if seen.error else None,
            warns=self.api.nearest(seen.warned[0].category) if seen.warned else None,
            message=self._text(seen.error) if seen.error else None,
            warning=self._text(seen.warned[0].message) if seen.warned else None,
            prints=self._text(seen.printed) if seen.printed else None,
            awaited=seen.awaited,
            judged=judged,
        )

    def _text(self, value: object) -> str | None:
        node = describe(str(value), self.api)
        return node.value if node else None

    def _agrees(self, node: Node, seen: _Seen, expect: Expect) -> bool:
        try:
            if expect.warns:
                category = build(expect.warns)
                if not any(issubclass(each.category, category) for each in seen.warned):
                    return False
            if expect.raises:
                return isinstance(seen.error, build(expect.raises))
            if seen.error or expect.value is None:
                return not seen.error
            if not expect.judged:
                return matches(seen.value, expect.value)
            with self._paused():
                return self.hooks.judge(node.head, seen.arguments, build(expect.value), seen.value)
        except Exception:  # as it would fail the test
            return False

    def _is_deliberate(self, error: Exception) -> bool:
        """Whether it comes from a `raise` statement of the project."""
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if last is None or isinstance(error, AssertionError | NotImplementedError):
            return False
        code = last.tb_frame.f_code
        is_raise = code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
        return is_raise and self.api.is_source(code.co_filename)

    @contextmanager
    def _guarded(self, trace: Any = None, profile: Any = None) -> Iterator[None]:
        """Afterwards `guard.seen` says why the block must not count, if there is a reason."""
        self.guard.seen = ""
        try:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
                signal.setitimer(signal.ITIMER_REAL, _WALL_SECONDS)
                self.guard.active = True
                if trace or profile:
                    sys.settrace(trace)
                    sys.setprofile(profile)
                yield
            finally:
                self.guard.active = False
                if trace or profile:
                    sys.setprofile(None)
                    sys.settrace(None)
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except HookFailed as failure:
            self.guard.seen = str(failure)
        except (Forbidden, Exception):
            self.guard.seen = self.guard.seen or ACCIDENT

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self.guard.active = False
        try:
            yield
        finally:
            self.guard.active = True

    def _too_slow(self, *_: object) -> None:
        self.guard.seen = SLOW
        raise Forbidden


def _same_texts(seen: _Seen, expect: Expect) -> bool:
    return (
        (expect.message is None or expect.message == str(seen.error))
        and (expect.warning is None or expect.warning == str(seen.warned[0].message))
        and (expect.prints is None or expect.prints == seen.printed)
    )
