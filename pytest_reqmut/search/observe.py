"""Runs a script on the original, and notes what each step gives and which lines run."""

from __future__ import annotations

import ast
import asyncio
import dis
import functools
import inspect
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from types import FrameType, MemberDescriptorType
from typing import Any

from pytest_reqmut.search.api import parameters
from pytest_reqmut.search.guard import Refused, ScriptGuard
from pytest_reqmut.search.hooks import Arguments, HookFailed, Hooks
from pytest_reqmut.search.steps import Script, Step, is_statement, uses, variable
from pytest_reqmut.search.values import Namespace, Writer

ACCIDENT = "the original crashes on the inputs that were tried"
INVALID = "the project's validator refuses the inputs that were tried"
UNACCEPTED = "validate refuses the inputs that were tried"

Line = tuple[str, int]
_MOST_PROBES = 30
_LONGEST_MESSAGE = 200
_READABLE = (property, functools.cached_property, MemberDescriptorType)


@dataclass(eq=False)
class Observation:
    """One run of a script on the original."""

    script: Script
    variables: Namespace
    checked: list[Step] = field(default_factory=list)
    """The steps that ran, with their results, and then the probes."""
    lines: set[Line] = field(default_factory=set)
    refusal: str = ""

    @property
    def ending(self) -> object:
        """Tells apart the ways that a condition within one line can go."""
        last = self.checked[: len(self.script)][-1:]
        return self.refusal, *(step.raises or step.value in ("True", "None") for step in last)

    def results(self) -> list[tuple[str, Any]]:
        names = map(variable, range(len(self.script)))
        return [(name, self.variables[name]) for name in names if name in self.variables]


def bound_call(code: str, variables: Namespace) -> tuple[Any, Arguments] | None:
    """The function that a step calls and its arguments by name, as the hooks take them."""
    call = getattr(ast.parse(code).body[0], "value", None)
    if is_statement(code) or not isinstance(call, ast.Call):
        return None
    function = variables.evaluate(ast.unparse(call.func))
    known = parameters(function)
    given = [*zip((p.name for p in known), call.args, strict=False)]
    given += [(each.arg or "", each.value) for each in call.keywords]
    arguments = {p.name: p.default for p in known if p.default is not p.empty}
    arguments |= {name: variables.evaluate(ast.unparse(node)) for name, node in given}
    is_method = inspect.ismethod(function) and not inspect.isclass(function.__self__)
    return function.__func__ if is_method else function, arguments


class ScriptObserver:
    """Takes expected values from the original."""

    def __init__(self, writer: Writer, hooks: Hooks) -> None:
        self.writer, self.api, self.hooks = writer, writer.api, hooks
        self.guard = ScriptGuard(self.api)

    def observe(self, script: Script) -> Observation:
        seen = Observation(script, Namespace(self.writer.definitions))
        used = set().union(*map(uses, script))

        try:
            with self.guard.watch(), warnings.catch_warnings(record=True) as self._warned:
                warnings.simplefilter("always")
                warnings.simplefilter("ignore", ResourceWarning)
                for index, step in enumerate(script):
                    self._run(step, seen, step.role == "call" and index not in used)
                for index in reversed(range(len(script))):
                    self._probe(index, seen, 2)
        except HookFailed:
            raise
        except Refused as refused:
            seen.refusal = str(refused)
        except (Exception, SystemExit):
            seen.refusal = ACCIDENT
        return seen

    def _run(self, step: Step, seen: Observation, check: bool) -> None:
        """Adds the step to those that are checked, or raises."""
        call = written = None
        try:
            if step.role == "call" and self.hooks.inspect_calls:
                call = self._validated(step, seen.variables)
                written = call and (self.writer.write(call[0]), self.writer.write(call[1]))
            self._warned.clear()
            sys.settrace(functools.partial(self._trace, seen.lines))
            try:
                value = seen.variables.evaluate(step.code)
                if inspect.iscoroutine(value):
                    step = step._replace(awaited=True)
                    value = asyncio.run(value)
            finally:
                sys.settrace(None)
        except Exception as error:
            if not self._is_deliberate(error):
                raise
            text = str(error)
            plain = len(text) < _LONGEST_MESSAGE and text.isprintable() and self.writer.write(text)
            raises = self.writer.nearest(type(error))
            step = step._replace(raises=raises, message=text if plain else "")
        else:
            seen.variables[variable(len(seen.checked))] = value
            if check and not is_statement(step.code):
                step = step._replace(value=self.writer.write(value, expected=True))
            if call and written and step.value and (judge := self.hooks.judge(*call, value)):
                if not all(written):
                    raise Refused(ACCIDENT)
                judge += "(function={}, arguments={}".format(*written)
                step = step._replace(value=self.writer.write(value), judge=judge)
        if self._warned:
            step = step._replace(warns=self.writer.nearest(self._warned[0].category))
        seen.checked.append(step)

    def _trace(self, lines: set[Line], frame: FrameType, *_: object) -> Any:
        path = self.api.source_path(frame.f_code.co_filename)

        def note_line(frame: FrameType, *_: object) -> Any:
            lines.add((path, frame.f_lineno))
            return note_line

        return note_line(frame) if path else None

    def _validated(self, step: Step, variables: Namespace) -> tuple[Any, Arguments] | None:
        call = bound_call(step.code, variables)
        if not call or getattr(call[0], "__module__", "") not in self.api.modules:
            return None
        if not self.hooks.answer_allows(*call):
            raise Refused(UNACCEPTED)
        if not self.hooks.project_allows(*call):
            raise Refused(INVALID)
        return call

    def _is_deliberate(self, error: Exception) -> bool:
        """Tell whether an error comes from a `raise` of the project, or a declared constraint."""
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if last is None or isinstance(error, AssertionError | NotImplementedError):
            return False
        code = last.tb_frame.f_code
        is_raise = code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
        is_own = is_raise and bool(self.api.source_path(code.co_filename))
        return is_own or type(error).__name__ == "ValidationError"

    def _probe(self, index: int, seen: Observation, depth: int) -> None:
        """Looks at a result that no single comparison has covered."""
        step, name = seen.checked[index], variable(index)
        if step.value or step.raises or is_statement(step.code) or depth < 0:
            return
        value = seen.variables[name]
        whole = step.role != "probe" and self.writer.write(value, expected=True)
        for code in [name] if whole else self._views(value, name):
            if len(seen.checked) < len(seen.script) + _MOST_PROBES:
                with suppress(Exception):
                    self._run(Step(code, "probe"), seen, True)
                    self._probe(len(seen.checked) - 1, seen, depth - 1)

    def _views(self, value: Any, name: str) -> Iterator[str]:
        cls: Any = type(value)
        if inspect.isroutine(value):
            yield f"callable({name})"
        if inspect.isfunction(value) or self.api.is_own(cls):
            fields = [k for k, v in getattr(value, "__dict__", {}).items() if not callable(v)]
            if not inspect.isfunction(value):
                fields += _readable(cls)
            yield from (f"{name}.{each}" for each in dict.fromkeys(fields) if each[0].islower())
        if isinstance(value, Sized):
            yield f"len({name})"
        if cls in (dict, list, tuple):
            keys = list(value)[:4] if cls is dict else [0, 1, -1][: len(value)]
            yield from (f"{name}[{key}]" for key in map(self.writer.write, keys) if key)
        elif isinstance(value, Mapping):
            yield f"dict({name})"
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes | set | frozenset):
            yield f"list({name})" if isinstance(value, Sized) else f"list(islice({name}, 20))"
        for function in ("str", "repr"):
            code = getattr(getattr(cls, f"__{function}__"), "__code__", None)
            if code and self.api.source_path(code.co_filename):
                yield f"{function}({name})"


@functools.cache
def _readable(cls: Any) -> list[str]:
    found = [name for name in dir(cls) if isinstance(inspect.getattr_static(cls, name), _READABLE)]
    return [*getattr(cls, "_fields", ()), *(n for n in found if not n.startswith("model_"))]
