"""An answer's module with a `drive` function, and the test files that are made from it."""

from __future__ import annotations

import ast
import keyword
import pprint
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from pytest_reqmut.core.imports import import_block
from pytest_reqmut.core.outline import Function, Outline, first_line, last_line
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.core.syntax import defines, is_fixture, single_imports, uses
from pytest_reqmut.search import drive_runtime

_DOCSTRING = '''"""Records what the code does today, which may not be what is required.

Each case tells a mutant from the original. Check its expected value against the text.
"""'''
_WIDTH = 88

Inputs = Mapping[str, str]
"""The source code of each argument, by name."""


@dataclass(frozen=True, eq=False)
class DriveCase:
    inputs: Inputs
    expected: str
    """The source code of what `drive` returns on the unchanged code."""


class DriveModule:
    """The source of an answer to the `inputs` task."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._body = Outline(source).tree.body
        self._functions = {node.name: node for node in self._body if isinstance(node, Function)}

    @property
    def has_drive(self) -> bool:
        return "drive" in self._functions

    @property
    def problem(self) -> str:
        """Say why the module cannot be used, if that shows without a run."""
        if isinstance(self._functions["drive"], ast.AsyncFunctionDef):
            return "`drive` must be a plain function. Call `asyncio.run` inside it."
        if not self._functions.keys() & {"regular", "aimed"}:
            return "It defines `drive`, but neither `regular` nor `aimed`."
        if any(name.startswith("test") for name in self._functions):
            return "It holds a test. Send that as an item of `tests`."
        return ""

    def fixtures(self, inputs: Sequence[Inputs]) -> list[str]:
        """The first parameters of `drive`, up to one that has a default or that an input gives."""
        parameters = self._functions["drive"].args
        required = parameters.args[: len(parameters.args) - len(parameters.defaults)]
        given = {name for each in inputs for name in each}
        return list(takewhile(lambda name: name not in given, (each.arg for each in required)))

    def generating_file(self) -> str:
        """A module whose test records the inputs."""
        return self._with_test("def test_inputs():", "reqmut.record_inputs(globals())")

    def observing_file(self, inputs: Sequence[Inputs]) -> str:
        """A module whose test records the result of each input. Its IDs count from 0."""
        fixtures = self.fixtures(inputs)
        rows = ", ".join(map(_as_dict, inputs))
        return self._with_test(
            f'@pytest.mark.parametrize("inputs", [{rows}], ids={_numbers(inputs)})\n'
            f"def test_case({', '.join([*fixtures, 'inputs'])}):",
            f"reqmut.record_result({_call(fixtures, ['**inputs'])}, globals())",
        )

    def searching_file(self, cases: Sequence[DriveCase], fixtures: Sequence[str]) -> str:
        """A module whose test checks each case. Its IDs count from 0."""
        rows = ", ".join(f"({_as_dict(case.inputs)}, {case.expected})" for case in cases)
        return self._with_test(
            f'@pytest.mark.parametrize("inputs, expected", [{rows}], ids={_numbers(cases)})\n'
            f"def test_case({', '.join([*fixtures, 'inputs', 'expected'])}):",
            self._check(_call(fixtures, ["**inputs"])),
        )

    def _with_test(self, head: str, body: str) -> str:
        imports = f"import pytest\nimport {drive_runtime.__name__} as reqmut"
        return f"{self.source}\n{imports}\n{head}\n{textwrap.indent(body, '    ')}\n"

    def _check(self, call: str) -> str:
        if "judge" not in self._functions:
            return f"assert {call} == expected"
        return (
            f"actual = {call}\nassert actual == expected or judge(drive, inputs, expected, actual)"
        )

    def final_file(self, name: str, cases: Sequence[DriveCase], fixtures: Sequence[str]) -> str:
        """The file to keep: `drive`, what it needs, and one parametrized test."""
        columns = list(cases[0].inputs)
        if "judge" not in self._functions and _fit_in_columns(columns, cases):
            rows = [[*(case.inputs[column] for column in columns), case.expected] for case in cases]
            arguments = [f"{column}={column}" for column in columns]
        else:
            columns, arguments = ["inputs"], ["**inputs"]
            rows = [[_as_dict(case.inputs), case.expected] for case in cases]
        names = [*columns, "expected"]
        test = "\n".join(
            [
                "@pytest.mark.parametrize(",
                f'    "{", ".join(names)}",',
                "    [",
                *(textwrap.indent(_row(row), " " * 8) for row in rows),
                "    ],",
                ")",
                f"def {name}({', '.join([*fixtures, *names])}):",
                textwrap.indent(self._check(_call(fixtures, arguments)), "    "),
            ]
        )
        imports, definitions = self._needed_by(test)
        head = f"{_DOCSTRING}\n\n{import_block(['import pytest', *imports])}"
        return "\n\n\n".join([head, *definitions, test]) + "\n"

    def _needed_by(self, test: str) -> tuple[list[str], list[str]]:
        """The leading imports and the other statements, less what only the generators use."""
        body = self._body[1:] if ast.get_docstring(ast.Module(self._body, [])) else self._body
        imports: dict[str, str] = {}
        while isinstance(body[0], ast.Import | ast.ImportFrom) and "*" not in defines(body[0]):
            imports.update(single_imports(body[0]))
            body = body[1:]
        names, kept = uses(Outline(test).tree), set[ast.stmt]()
        while new := [node for node in body if node not in kept and _is_needed(node, names)]:
            kept.update(new)
            names = names.union(*map(uses, new))
        lines = split_lines(self.source)
        definitions = []
        for node in (node for node in body if node in kept):
            definitions.append("".join(lines[first_line(node) - 1 : last_line(node)]).rstrip())
        used = [line for line, name in imports.items() if name in names or "__future__" in line]
        return used, list(dict.fromkeys(definitions))


def _is_needed(node: ast.stmt, names: set[str]) -> bool:
    defined = set(defines(node)) - {"*"}
    acts_by_itself = not defined or "pytestmark" in defined or is_fixture(node, "autouse")
    return acts_by_itself or bool(defined & names)


def _fit_in_columns(columns: Sequence[str], cases: Sequence[DriveCase]) -> bool:
    reserved = ("expected", "request", "drive")
    are_names = all(c.isidentifier() and not keyword.iskeyword(c) for c in columns)
    are_alike = all(case.inputs.keys() == set(columns) for case in cases)
    return bool(columns) and are_names and are_alike and set(columns).isdisjoint(reserved)


def _call(fixtures: Sequence[str], arguments: Sequence[str]) -> str:
    return f"drive({', '.join([*fixtures, *arguments])})"


def _numbers(items: Sequence[object]) -> list[str]:
    return [str(number) for number in range(len(items))]


def _as_dict(inputs: Inputs) -> str:
    return "{" + ", ".join(f"{name!r}: {value}" for name, value in inputs.items()) + "}"


def _row(values: Sequence[str]) -> str:
    """Write a case on one line if it fits, and else one value on each."""
    line = f"({', '.join(values)}),"
    if len(line) <= _WIDTH - 8:
        return line
    return "\n".join(["(", *(textwrap.indent(f"{_spread(v)},", "    ") for v in values), "),"])


def _spread(value: str) -> str:
    with suppress(ValueError, SyntaxError):
        return pprint.pformat(ast.literal_eval(value), width=_WIDTH - 12, sort_dicts=False)
    return value
