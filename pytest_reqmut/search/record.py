"""Direct inputs: the calls that the existing tests make to the project's public code."""

from __future__ import annotations

import copy
import inspect
import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from types import CodeType, FrameType, FunctionType
from typing import Any

import pytest

from pytest_reqmut.search.api import EntryPoint, parameters
from pytest_reqmut.search.steps import Script, Step, groups, pick, variable
from pytest_reqmut.search.values import Unwritable, Writer
from pytest_reqmut.worker.real import real

_MOST_CALLS = 200
_MOST_INNER_CALLS = 20
_LONGEST_SCRIPT = 30
_ANY_FUNCTION = "lambda *args, **kwargs: args"
_CONTAINERS = (list, dict, set)


def record(
    session: pytest.Session, tests: Sequence[str], writer: Writer, until: float
) -> list[Script]:
    items = {item.nodeid: item for item in session.items}
    chosen = [items[test] for test in tests if test in items]
    scripts: list[Script] = []
    inner_calls: Counter[CodeType] = Counter()
    for item, following in zip(chosen, [*chosen[1:], None], strict=False):
        is_last = real.clock() > until
        recorder = _CallRecorder(writer, inner_calls)
        sys.setprofile(recorder.profile)
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if is_last else following)
        finally:
            sys.setprofile(None)
        steps = tuple(recorder.steps)
        scripts += [pick(steps, group)[:_LONGEST_SCRIPT] for group in groups(steps)]
        if is_last:
            break
    return [s for s in dict.fromkeys(scripts) if any(step.role == "call" for step in s)]


class _CallRecorder:
    """The calls of one test. They need not be faithful, since each is run anew for its result."""

    def __init__(self, writer: Writer, inner_calls: Counter[CodeType]) -> None:
        self.writer, self.api, self._inner_calls = writer, writer.api, inner_calls
        self.steps: list[Step] = []
        self._objects: dict[int, tuple[Any, str]] = {}
        self._states: dict[int, Any] = {}
        self._entered: set[FrameType] = set()
        self._importing: FrameType | None = None
        self._open: tuple[FrameType, str, Any] | None = None
        """The outermost call that is being recorded, its source, and the object that it builds."""

    def profile(self, frame: FrameType, event: str, result: Any) -> None:
        if self._importing:
            if event == "return" and frame is self._importing:
                self._importing = None
                self.api.refresh()
        elif event == "call" and self.api.source_path(frame.f_code.co_filename):
            if frame.f_code.co_name == "<module>":
                self._importing = frame
                return
            if len(self.steps) > _MOST_CALLS:
                sys.setprofile(None)
            with suppress(Exception):  # above all Unwritable: the calls further in may do
                if self._open:
                    self._enter_inner(frame)
                else:
                    self._enter(frame)
        elif event == "return" and self._open and frame is self._open[0]:
            (_, code, new), self._open = self._open, None
            with suppress(Exception):
                self._leave(code, result if new is None else new)

    def _enter_inner(self, frame: FrameType) -> None:
        """Record a plain function under a view or a command: it may be all that can be replayed."""
        entry = self.api.by_code.get(code := frame.f_code)
        if entry and not entry.bound and self._inner_calls[code] < _MOST_INNER_CALLS:
            self._inner_calls[code] += 1
            self.steps.append(Step(self._call(self.writer.name(entry.function), entry, frame)))

    def _enter(self, frame: FrameType) -> None:
        if frame in self._entered:  # a generator or coroutine goes on
            self._open = frame, "", None
            return
        if frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
            self._entered.add(frame)
        self._catch_up()
        values = [frame.f_locals[n] for n in frame.f_code.co_varnames[: frame.f_code.co_argcount]]
        entry, new = self.api.by_code.get(frame.f_code), None
        if entry is None:
            code = self._call(self._closure(frame.f_code), None, frame)
        elif not entry.bound:
            code = self._call(self.writer.name(entry.function), entry, frame)
        elif entry.template:
            operands = list(map(self._argument, values))
            if len(set(operands)) == 1 < len(operands):
                raise Unwritable  # linters take `x == x` for a slip
            code = entry.template.format(*operands)
            if len(operands) == 1 and Step(code) in self.steps:
                code = ""  # a property or a length, read once more
        elif entry.name == "__post_init__":
            code, new = self.writer.write(values[0], known=self._known), values[0]
        elif entry.name == "__init__":
            code, new = self._call(self.writer.nearest(type(values[0])), entry, frame), values[0]
        else:
            callee = f"{self._argument(values[0])}.{entry.name}".removesuffix(".__call__")
            code = self._call(callee, entry, frame)
        self._open = frame, code, new

    def _leave(self, code: str, result: Any) -> None:
        if code:
            self.steps.append(Step(code))
            if id(result) not in self._objects and self._has_identity(result):
                self._objects[id(result)] = result, variable(len(self.steps) - 1)
        self._states = {key: _state(value) for key, (value, _) in self._objects.items()}

    def _has_identity(self, value: Any) -> bool:
        return _is_mutable(value) or not self.writer.write(value, expected=True)

    def _closure(self, code: CodeType) -> str:
        """Find the function with this code among the results of earlier steps."""
        for value, name in reversed(self._objects.values()):
            members = vars(value).items() if isinstance(value, FunctionType) else ()
            for suffix, member in [("", value), *((f".{k}", v) for k, v in members if k[0] != "_")]:
                if isinstance(member, FunctionType) and member.__code__ is code:
                    return name + suffix
        raise Unwritable

    def _call(self, callee: str, entry: EntryPoint | None, frame: FrameType) -> str:
        names, rest, options, values = inspect.getargvalues(frame)
        known = parameters(entry.function) if entry else ()
        defaults = {p.name: p.default for p in known if p.default is not p.empty}
        skip, count = bool(entry and entry.bound), frame.f_code.co_argcount
        extra = values[rest] if rest else ()
        by_place = [n for n in names[skip:count] if extra or n not in defaults]
        by_name = {n: values[n] for n in names[skip:] if n not in by_place}
        parts = [self._argument(value) for value in (*map(values.get, by_place), *extra)]
        for name, value in (by_name | (values[options] if options else {})).items():
            if name not in defaults:
                parts.append(f"{name}={self._argument(value)}")
            elif value is not defaults[name]:
                with suppress(Unwritable):
                    parts.append(f"{name}={self._argument(value)}")
        return f"{callee}({', '.join(parts)})"

    def _argument(self, value: Any) -> str:
        """Write an argument. One that a call could change gets a step, which later calls share."""
        text = self.writer.write(value, known=None if self._open else self._known)
        if not text:
            raise Unwritable
        if self._open or id(value) in self._objects or not _is_mutable(value):
            return text
        self.steps.append(Step(text, "data"))
        self._objects[id(value)] = value, (name := variable(len(self.steps) - 1))
        return name

    def _known(self, value: Any) -> str:
        if id(value) in self._objects:
            return self._objects[id(value)][1]
        if inspect.isroutine(value):
            for way in (self.writer.name, self.writer.helper):
                with suppress(Exception):
                    return "" if inspect.ismethod(value) else way(value)
            return _ANY_FUNCTION
        return ""

    def _catch_up(self) -> None:
        """Follows what the test itself has done to its objects since the last call."""
        for key, before in self._states.items():
            value, name = self._objects[key]
            if not isinstance(value, _CONTAINERS):
                for field, now in _state(value).items():
                    if now is not before.get(field) and (text := self.writer.write(now)):
                        self.steps.append(Step(f"{name}.{field} = {text}"))
            elif value != before:
                del self._objects[key]
        self._states = {}


def _state(value: Any) -> Any:
    if isinstance(value, _CONTAINERS):
        return copy.copy(value)
    return {name: field for name, field in getattr(value, "__dict__", {}).items() if name[0] != "_"}


def _is_mutable(value: Any) -> bool:
    if inspect.isclass(value) or inspect.isroutine(value):
        return False
    by_value = isinstance(value, Hashable) and type(value).__hash__ is not object.__hash__
    return not by_value and value is not None
