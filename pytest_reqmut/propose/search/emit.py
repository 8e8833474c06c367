"""The file of suggested tests."""

from __future__ import annotations

import keyword
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_reqmut.core.ids import USUAL
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.cases import Case, Expect
from pytest_reqmut.propose.search.nodes import Node
from pytest_reqmut.propose.search.probes import by_identity
from pytest_reqmut.propose.search.render import INDENT, WIDTH, Imports, Renderer, quoted
from pytest_reqmut.propose.search.values import atom, made

HEADER = '''"""Tests suggested by pytest-reqmut, for mutants that the suite let survive.

The expected values come from today's code, bugs included. Check each one
against its requirement before you keep the test.
"""'''
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_LONGEST_TEXT = 400
_LONGEST_NAME = 60
_LIKE_AN_ID = re.compile(
    r"[A-Za-z][-_.~]?\d|(?:requirement|req|criterion|ac)s?\W+\d|@\w+[({\[]", re.I
)


@dataclass(frozen=True)
class Suggested:
    name: str
    case: Case
    requirements: tuple[Requirement, ...]


def name_for(case: Case) -> str:
    """After what it calls, with which arguments, and what it then looks at."""
    calls = [node for node in case.steps if node.kind == "call"]
    main = (calls or [n for n in case.steps if not nodes.is_data(n)] or case.steps)[-1]
    words = [_label(main)]
    if case.steps[-1] is not main:
        words.append(_label(case.steps[-1]))
    if case.expects[-1].raises:
        words += ["raises", _label(case.expects[-1].raises)]
    else:
        data = [n for n in case.steps if nodes.is_data(n)]
        words += [word for top in (main, *data) for word in _arguments(top)]
    name = "test"
    for word in filter(None, map(_snake, words)):
        if len(f"{name}_{word}") <= _LONGEST_NAME and not f"{name}_".endswith(f"_{word}_"):
            name += f"_{word}"
    return name if name != "test" else "test_result"


def _label(node: Node) -> str:
    if node.kind in nodes.CALLS:
        return _label(node.parts[0]) or "call"
    if node.kind == "helper":
        return str(node.value)
    return "" if node.kind == "lambda" else re.split(r"[:.]", node.head)[-1]


def _arguments(call: Node) -> Iterator[str]:
    for node in nodes.walk(call):
        if node.kind in ("arg", "keyword") and node.head:
            value = node.parts[0]
            if value.kind in nodes.COLLECTIONS and len(value.parts) != 1:
                yield f"with_{len(value.parts) or 'no'}_{node.head}"
                continue
            value = value.parts[0] if value.kind in nodes.COLLECTIONS else value
            text = _label(value) if value.kind == "member" else str(value.value)
            if value.kind in ("atom", "member") and re.fullmatch(r"[\d.]{1,9}|[^\W\d]{2,12}", text):
                text = text.removesuffix(".0")
                reads_as_tag = USUAL.fullmatch(f"{node.head}_{text}".upper()) or len(node.head) < 3
                yield node.head if value.value is True or reads_as_tag else f"{node.head}_{text}"


def _snake(text: str) -> str:
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", text)
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))


def file_text(tests: Sequence[Suggested]) -> str:
    imports = Imports()
    for test in tests:  # so that no variable takes the name of a later import
        _Body(test.case, imports).lines()
    functions = ["\n".join(_function(test, imports)) for test in tests]
    head = "\n".join([HEADER, "", *imports.lines()]).rstrip()
    return "\n\n\n".join([head, *imports.helpers(), *functions]) + "\n"


def _function(test: Suggested, imports: Imports) -> Iterator[str]:
    """A text that names other IDs stays out of the docstring, where they would be read as tags."""
    texts = []
    for requirement in test.requirements:
        text = " ".join(requirement.text.split())
        text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
        if USUAL.fullmatch(requirement.id) and not _LIKE_AN_ID.search(text):
            yield f"# {requirement.id}"
            texts += [text] if text else []
        else:
            parts = [Node("keyword", "text", (atom(text.replace(" at 0x", " at 0X")[:400]),))]
            marker = made("pytest:mark.req", atom(requirement.id))
            marker = marker._replace(parts=(*marker.parts, *parts * bool(text)))
            yield from Renderer(imports, {}).lines("@", marker, "", "")
    body = _Body(test.case, imports)
    lines = body.lines()
    yield f"def {test.name}({', '.join(sorted(body.fixtures))}):"
    yield from _docstring(texts)
    yield from lines


def _docstring(texts: list[str]) -> list[str]:
    width = WIDTH - len(INDENT) - 6
    paragraphs = []
    for text in texts:
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        safe = (
            "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in line)
            for line in lines
        )
        paragraphs.append("\n".join(safe))
    text = re.sub(r'"(?="|$)|^"', r'\\"', "\n\n".join(paragraphs))
    text += "\n" if "\n" in text else ""
    return textwrap.indent(f'"""{text}"""', INDENT).split("\n") if text else []


class _Body:
    def __init__(self, case: Case, imports: Imports) -> None:
        self.case = case
        self.imports = imports
        self.fixtures: set[str] = set()
        self.variables: dict[int, str] = {}
        self.render = Renderer(imports, self.variables)

    def lines(self) -> list[str]:
        steps = nodes.inlined(self.case.steps, self._is_movable)
        steps = self._chained(steps)
        needed = {index for node in steps.values() for index in nodes.uses(node)}
        lines = []
        for index, node in steps.items():
            if index in needed:
                self.variables[index] = self._variable(index, node)
            if index in needed or node.kind not in nodes.COLLECTIONS:
                lines += self._step(index, node)
        return lines

    def _is_movable(self, index: int) -> bool:
        node, expect = self.case.steps[index], self.case.expects[index]
        builds = nodes.is_data(node) or (
            index in dict(self.case.classes) and _label(node)[:1].isupper()
        )
        receives = any(
            later.kind != "data" and later.parts and index in nodes.uses(later.parts[0])
            for later in self.case.steps
            if later.kind not in nodes.COLLECTIONS
        )
        return bool(builds) and not receives and not expect.asserts

    def _chained(self, steps: dict[int, Node]) -> dict[int, Node]:
        """`result.total` where the step before only gave `result`, and is short."""
        *_, last = steps
        used = [index for node in steps.values() for index in nodes.uses(node)]
        before = max((index for index in steps if index < last), default=-1)
        if before < 0 or used.count(before) != 1 or steps[last].kind not in ("attr", "op"):
            return steps
        expect = self.case.expects
        if expect[before] != Expect() or expect[last].raises or nodes.size((steps[before],)) > 40:
            return steps
        if before not in nodes.uses(steps[last]) or nodes.is_statement(steps[last]):
            return steps
        inner = steps.pop(before)
        steps[last] = nodes.relinked(steps[last], lambda i: inner if i == before else nodes.step(i))
        return self._chained(steps)

    def _variable(self, index: int, node: Node) -> str:
        cls = dict(self.case.classes).get(index, "")
        passed = (
            part.head
            for later in self.case.steps
            for part in nodes.walk(later)
            if part.kind in ("arg", "keyword") and part.parts[0] == nodes.step(index)
        )
        own = node.head if node.kind == "attr" else ""
        stem = _snake(re.split(r"[:.]", cls)[-1] or next(passed, "") or own)
        if len(stem) < 2 or not stem.isidentifier() or keyword.iskeyword(stem):
            stem = "data" if nodes.is_data(node) else "result"
        name, number = stem, 1
        while name in self.variables.values() or self.imports.is_taken(name):
            number += 1
            name = f"{stem}_{number}"
        return name

    def _step(self, index: int, node: Node) -> list[str]:
        expect, pinned = self.case.expects[index], index == self.case.pinned
        message, warning, prints = (
            (expect.message, expect.warning, expect.prints) if pinned else (None, None, None)
        )
        managers = []
        if expect.warns:
            managers.append(self._manager("warns", expect.warns, "warned" * (warning is not None)))
        if expect.raises:
            blind = expect.raises.head in ("builtins:Exception", "builtins:BaseException")
            named = "raised" * (message is not None or blind)
            message = expect.message if blind else message
            managers.append(self._manager("raises", expect.raises, named))
        lines = []
        if prints is not None and any(each.prints for each in self.case.expects[:index]):
            lines.append(f"{INDENT}capsys.readouterr()")
        lines += [f"{INDENT}with {', '.join(managers)}:"] if managers else []
        statement = self._statement(index, node, expect, INDENT * (2 if managers else 1))
        if managers and statement[0].lstrip().startswith("actual = "):  # only the call goes inside
            at = next(n for n, line in enumerate(statement) if line.lstrip().startswith("assert "))
            statement[at:] = [line.removeprefix(INDENT) for line in statement[at:]]
        lines += statement
        texts = {
            "str(raised.value)": message,
            "str(warned[0].message)": warning,
            "capsys.readouterr().out": prints,
        }
        self.fixtures.update(["capsys"] if prints is not None else [])
        for subject, text in texts.items():
            lines += [] if text is None else _text_assertion(subject, text)
        return lines

    def _manager(self, function: str, cls: Node, variable: str) -> str:
        call = self.render.flat(made(f"pytest:{function}", cls))
        return f"{call} as {variable}" if variable else call

    def _statement(self, index: int, node: Node, expect: Expect, indent: str) -> list[str]:
        render, value = self.render, expect.value
        if node.kind == "op" and node.head in _COMPARISONS and node.parts[0] == node.parts[1]:
            node = made(f"operator:{node.head}", *node.parts)  # linters take `x == x` for a slip
        plain = node
        if expect.awaited:
            node = made("asyncio:run", node)
        if index in self.variables:
            return render.lines(f"{self.variables[index]} = ", node, "", indent)
        shown = index == self.case.pinned or index == len(self.case.steps) - 1
        if value is None or (expect.silent and not shown):
            is_bare = node.kind in nodes.CALLS or nodes.is_statement(node)
            return render.lines("" if is_bare else "_ = ", node, "", indent)
        if expect.judged:
            self.fixtures.add("pytestconfig")
            return render.lines(
                "assert ", _judgement(plain, node, value, expect.judged), "", indent
            )
        if node.kind == "op" and node.head == "contains" and by_identity(value):
            owner, item = map(render.operand, node.parts)
            return [f"{indent}assert {item} {'in' if value.value else 'not in'} {owner}"]
        is_builtin = value.kind == "name" and value.head.startswith("builtins:")
        sign = "is" if by_identity(value) or is_builtin else "=="
        subject, expected = render.operand(node), render.flat(value)
        if len(f"{indent}assert {subject} {sign} {expected}") <= WIDTH:
            return [f"{indent}assert {subject} {sign} {expected}"]
        if node.kind in nodes.CALLS:
            lines, subject = render.lines("actual = ", node, "", indent), "actual"
        else:
            lines = []
        if value.kind == "atom" and isinstance(value.value, str):
            return lines + _text_assertion(subject, value.value, indent)
        return lines + render.lines(f"assert {subject} {sign} ", value, "", indent)


def _text_assertion(subject: str, text: str, indent: str = INDENT) -> list[str]:
    line = f"{indent}assert {subject} == {quoted(text)}"
    if len(line) <= WIDTH:
        return [line]
    pieces = re.findall(r"[^\n]{1,66}(?:\n|[ ]|$)|.{1,66}", text, re.DOTALL)
    body = [f"{indent}{INDENT}{quoted(piece)}" for piece in pieces or [""]]
    return [f"{indent}assert {subject} == (", *body, f"{indent})"]


def _judgement(call: Node, actual: Node, expected: Node, defaults: Node) -> Node:
    """Where several outputs are right, the test asks the project's judge, as the search did."""
    given = [Node("pair", "", (atom(p.head), p.parts[0])) for p in call.parts[1:] if p.head]
    values = {
        "function": Node("name", call.head),
        "arguments": Node("dict", "", (*given, *defaults.parts)),
        "expected": expected,
        "actual": actual,
    }
    hook = Node("name", "builtins:pytestconfig.hook.pytest_reqmut_judge_output")
    return Node("call", "", (hook, *(Node("keyword", k, (v,)) for k, v in values.items())))
