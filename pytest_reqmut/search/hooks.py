"""Generators, validators and judges: the project's hooks, and an answer to the `inputs` task."""

from __future__ import annotations

import ast
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pytest

from pytest_reqmut.search.guard import Refused
from pytest_reqmut.search.values import Unwritable, Writer

_MOST_GENERATED = 200
_ANSWER = "<answer>"
_JUDGE = "pytest_reqmut_judge_output"
Arguments = dict[str, Any]


class HookFailed(Refused):
    """A generator, validator or judge cannot be used.

    The arguments are our own words and, if there is any, text from the run, which may hold secrets.
    """


class Hooks:
    """Calls the functions of the answer, and then the project's hooks."""

    def __init__(self, config: pytest.Config, writer: Writer, answer: str) -> None:
        self._hook = hook = config.hook
        self._answer: dict[str, Any] = {"__name__": "answer"}
        with _blamed("the source"):
            exec(compile(answer, _ANSWER, "exec"), self._answer)
        if answer and not self._answer.keys() & {"validate", "regular", "aimed", "judge"}:
            raise HookFailed("the source defines none of validate, regular, aimed and judge")
        self._judges: dict[str, Callable[..., Any]] = {}
        for node in ast.parse(answer).body:
            if isinstance(node, ast.FunctionDef) and node.name == "judge":
                try:
                    self._judges[writer.copy(node)] = self._answer["judge"]
                except Unwritable:
                    raise HookFailed("judge uses a global name") from None
        if getattr(hook, _JUDGE).get_hookimpls():
            self._judges[f"pytestconfig.hook.{_JUDGE}"] = getattr(hook, _JUDGE)
        validators = hook.pytest_reqmut_validate_input.get_hookimpls()
        self.inspect_calls = bool(self._judges or validators or "validate" in self._answer)
        generators = hook.pytest_reqmut_generate_inputs.get_hookimpls()
        self.generate_inputs = bool(generators or self._answer.keys() & {"regular", "aimed"})

    def _ask(self, name: str, *values: Any) -> Any:
        with _blamed(name):
            return self._answer[name](*values) if name in self._answer else None

    def answer_allows(self, function: Any, arguments: Arguments) -> bool:
        return _allows(self._ask("validate", function, arguments))

    def project_allows(self, function: Any, arguments: Arguments) -> bool:
        with _blamed((hook := self._hook.pytest_reqmut_validate_input).name):
            return _allows(hook(function=function, arguments=arguments))

    def judge(self, function: Any, arguments: Arguments, value: Any) -> str:
        """Give the source that names the judge of this function, if it has one."""
        for name, judge in self._judges.items():
            with _blamed(name.rpartition(".")[2]):
                if judge(function=function, arguments=arguments, expected=value, actual=value):
                    return name
        return ""

    def generate(self, function: Any, observed: list[Arguments]) -> Iterator[tuple[str, Arguments]]:
        """Yield the generated arguments, each with its kind."""
        for kind in ("aimed", "regular"):
            yield from _offers(kind, kind, self._ask(kind, function, observed) or ())
        with _blamed((hook := self._hook.pytest_reqmut_generate_inputs).name):
            offers = hook(function=function, observed=observed)
        for offer in offers:
            yield from _offers(hook.name, "regular", offer)


def _offers(name: str, kind: str, offer: Any) -> list[tuple[str, Arguments]]:
    with _blamed(name):
        return [(kind, dict(each)) for each in islice(offer, _MOST_GENERATED)]


def _allows(verdict: object) -> bool:
    return verdict is None or bool(verdict)


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == _ANSWER]
        problem = f"{name} raised {type(error).__name__}{''.join(lines[-1:])}"
        raise HookFailed(problem, str(error)) from None
