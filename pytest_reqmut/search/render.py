"""The text of the file of suggested tests."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from pytest_reqmut.core.ids import USUAL, bare, natural_order
from pytest_reqmut.core.imports import import_block
from pytest_reqmut.core.model import Mutant, Requirement, Result
from pytest_reqmut.search.steps import (
    VARIABLE,
    Script,
    Step,
    needed,
    pick,
    statements,
    uses,
    variable,
)
from pytest_reqmut.search.values import Definitions

_HEADER = """Tests suggested by pytest-reqmut, for mutants that the suite let survive.

The expected values come from today's code, bugs included. No test here has been
checked against a requirement. Do that before you keep one, and reword its docstring.
"""
_DOCSTRING = '"""Records what the code does today, which may not be what is required."""'
_WIDTH = 88
_LONGEST_NAME = 60


class Suggested(NamedTuple):
    """A test function, and the survivors that it is there to kill."""

    name: str
    script: Script
    requirements: Sequence[Requirement]
    kills: list[Mutant]


def suggested_tests(kills: Mapping[Script, list[Mutant]], result: Result) -> list[Suggested]:
    """Name and tag the tests, in the order of the requirements and then of the code.

    A recording is no evidence for a requirement. So it is not tagged with one that has no valid
    test of its own, nor with an owner that is only a guess.
    """
    valid = {test.id for test in result.tests if test.state == "valid"}
    requirements = [r for r in result.requirements if not result.stand_ins and valid & {*r.tests}]
    numbers = {requirement.id: number for number, requirement in enumerate(requirements)}
    entries = []
    for script, mutants in kills.items():
        named = {name for m in mutants if m.owner_kind != "guess" for name in m.requirements}
        owners = sorted(numbers[name] for name in named & numbers.keys())
        entries.append((not owners, owners, min((m.path, m.line, m.id) for m in mutants), script))
    tests: dict[str, Suggested] = {}
    for _, owners, _, script in sorted(entries):
        name = _unused(_test_name(script), tests, "_case_")
        tests[name] = Suggested(name, script, [requirements[n] for n in owners], kills[script])
    return list(tests.values())


def _unused(stem: str, taken: Iterable[str], joint: str = "_") -> str:
    names = chain([stem], (f"{stem}{joint}{number}" for number in count(2)))
    return next(name for name in names if name not in taken and not keyword.iskeyword(name))


def _snake(text: str) -> str:
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", text)
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))


def _subject(code: str) -> str:
    """The function or attribute that a step starts with."""
    match = re.match(r"[\w.]+", VARIABLE.sub("", code))
    return _snake(match[0].rpartition(".")[2]) if match else ""


def _test_name(script: Script) -> str:
    """Name a test after what it calls and looks at, and its arguments that read as no ID."""
    call = next((step for step in script[::-1] if step.role == "call"), script[-1])
    words = [_subject(call.code) or _subject(script[0].code), _subject(script[-1].code)]
    if script[-1].raises:
        words.append(f"raises_{_snake(script[-1].raises)}")
    for name, value in re.findall(r"(\w{3,})=(\d+|'[a-z]{2,12}'|True)[,)]", call.code):
        is_plain = value != "True" and not USUAL.fullmatch(f"{name.split('_')[-1]}_{value}".upper())
        words.append(_snake(f"{name}_{value}" if is_plain else name))
    words = list(dict.fromkeys(filter(None, words))) or ["result"]
    while len("_".join(words)) > _LONGEST_NAME and len(words) > 1:
        words.pop()
    return "_".join(["test", *words])


def file_text(tests: Sequence[Suggested], definitions: Definitions) -> str:
    """Write the tests, with the imports and helpers that they use. Long lines are not wrapped."""
    functions = ["\n".join(_function(test)) for test in tests]
    used = sorted(_names(ast.parse("\n".join(functions))))
    defining = [definitions[name] for name in used if name in definitions]
    imports = [text for text in defining if text.startswith(("import ", "from "))]
    helpers = [text for text in defining if text not in imports]
    head = f'"""{_docstring(tests)}"""\n\n# isort: skip_file\n{import_block(imports)}'
    return "\n\n\n".join([head, *helpers, *functions]) + "\n"


def _docstring(tests: Sequence[Suggested]) -> str:
    """Write the docstring of the test file, which quotes the requirements.

    A module's docstring tags nothing, so they are safe there.
    """
    quoted = {r.id: r.text for test in tests for r in test.requirements if r.text}
    if not quoted:
        return _HEADER
    lines = [_paragraph(f"{name}: {quoted[name]}") for name in sorted(quoted, key=natural_order)]
    return "\n".join([_HEADER, *lines, ""])


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _paragraph(text: str) -> str:
    """Shorten and escape a text so that it can stand in a docstring."""
    text = textwrap.shorten(text, 500, placeholder=" ...")
    text = "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in text)
    wrapper = textwrap.TextWrapper(_WIDTH, "", "    ", break_long_words=False)
    return wrapper.fill(text.replace('""', '"\\"'))


def _function(test: Suggested) -> Iterator[str]:
    for name in (requirement.id for requirement in test.requirements):
        yield f"# {name}" if USUAL.fullmatch(bare(name)) else f"@pytest.mark.req({_quoted(name)})"
    script = _inlined(test.script)
    tree = ast.parse("\n".join(statements(script)))
    uses_a_hook = any(step.judge.startswith("pytestconfig") for step in script)
    yield f"def {test.name}({'pytestconfig' if uses_a_hook else ''}):"
    yield f"    {_DOCSTRING}"
    names: dict[str, str] = {}
    taken = {*dir(builtins), *_names(tree)}
    for index in sorted(set().union(*map(uses, script))):
        names[variable(index)] = _unused(_variable_name(script[index]), [*names.values(), *taken])
    for line in ast.unparse(_Plain(names).visit(tree)).split("\n"):
        yield f"    {line}"


def _variable_name(step: Step) -> str:
    """Name a step's result after the class that it builds or the attribute that it reads."""
    is_named = step.code[0].isupper() or not step.code.endswith((")", "]", "}"))
    if is_named and (subject := _subject(step.code)):
        return subject
    return "data" if step.role == "data" else "result"


def _inlined(script: Script) -> Script:
    """Write each argument that is used once at the place where it is used."""
    steps, used = list(script), Counter(VARIABLE.findall(" ".join(step.code for step in script)))
    for index, step in enumerate(steps):
        if step.role == "data" and used[str(index)] == 1 and not step.warns:
            passed = re.compile(rf"(?<=[(= \[]){variable(index)}(?=[,)\]])")
            for later, user in enumerate(steps):
                if user.role != "probe":
                    parts = passed.split(user.code)
                    steps[later] = user._replace(code=step.code.join(parts))
    wanted = [n for n, step in enumerate(steps) if step.role != "data" or n == len(steps) - 1]
    return pick(tuple(steps), set().union(*(needed(tuple(steps), n) for n in wanted)))


class _Plain(ast.NodeTransformer):
    """Gives variables their names, and strings the double quotes that formatters prefer."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._names.get(node.id, node.id))

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Name(_quoted(node.value)) if isinstance(node.value, str) else node


def _quoted(text: str) -> str:
    return repr(text) if '"' in text else f'"{repr(text)[1:-1]}"'
