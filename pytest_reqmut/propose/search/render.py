"""Nodes as Python source, laid out as the usual formatters do, and the imports that they need."""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Mapping

from pytest_reqmut.propose.search.nodes import OPERATIONS, Node

WIDTH = 88
INDENT = "    "
_RESERVED = {
    "pytest",
    "asyncio",
    "actual",
    "raised",
    "warned",
    "capsys",
    "pytestconfig",
    *vars(builtins),
}


def quoted(value: str | bytes) -> str:
    """Double quotes where they need no escape. Only letters may be outside ASCII."""
    text = repr(value)
    text = "".join(c if c.isascii() or c.isalpha() else ascii(c)[1:-1] for c in text)
    return text.replace("'", '"') if text.count("'") == 2 and '"' not in text else text


class Imports:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._helpers: dict[str, str] = {}
        self._local: dict[tuple[str, str], str] = {}

    def name(self, key: str) -> str:
        module, _, qualname = key.partition(":")
        if module in ("pytest", "asyncio"):
            self.modules.add(module)
            return f"{module}.{qualname}"
        if module == "builtins":
            return qualname
        first, dot, rest = qualname.partition(".")
        if (module, first) not in self._local:
            local = first
            prefixes = ["project", *module.split(".")]
            while self.is_taken(local) or local.lower().startswith("test"):  # pytest collects those
                prefix = prefixes.pop() if prefixes else "other"
                local = f"{prefix.title()}{local}" if first[0].isupper() else f"{prefix}_{local}"
            self._local[module, first] = local
        return self._local[module, first] + dot + rest

    def helper(self, source: str, name: str) -> str:
        while source not in self._helpers and self.is_taken(name):
            name = f"Other{name}"
        return self._helpers.setdefault(source, name)

    def helpers(self) -> list[str]:
        return [re.sub(r"class \w+", f"class {n}", s, count=1) for s, n in self._helpers.items()]

    def is_taken(self, name: str) -> bool:
        return name in _RESERVED or name in (*self._local.values(), *self._helpers.values())

    def lines(self) -> Iterator[str]:
        standard = [m for m, _ in self._local if m.partition(".")[0] in sys.stdlib_module_names]
        own = [module for module, _ in self._local if module not in standard]
        first = ["import asyncio"] * ("asyncio" in self.modules) + list(self._from(standard))
        yield from [*first, ""] if first else []
        if "pytest" in self.modules:
            # Whether a sorter takes the project for first or third party depends on where it runs.
            yield from ("import pytest", "", "# isort: split") if own else ("import pytest",)
        yield from self._from(own)

    def _from(self, modules: Iterable[str]) -> Iterator[str]:
        for module in sorted(set(modules), key=_natural):
            names = {n: local for (m, n), local in self._local.items() if m == module}
            groups: list[list[str]] = []
            plain: list[str] = []
            for name in sorted(names, key=_member_order):
                if name != names[name]:
                    groups.append([f"{name} as {names[name]}"])
                else:
                    groups += [] if plain else [plain]
                    plain.append(name)
            for group in groups:
                line = f"from {module} import {', '.join(group)}"
                several = "".join(f"{INDENT}{name},\n" for name in group)
                yield line if len(line) < 80 else f"from {module} import (\n{several})"


def _natural(name: str) -> list[tuple[str, int]]:
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", name.lower())]


def _member_order(name: str) -> tuple[int, list[tuple[str, int]], str]:
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return kind, _natural(name), name


class Renderer:
    def __init__(self, imports: Imports, variables: Mapping[int, str]) -> None:
        self.imports = imports
        self.variables = variables

    def flat(self, node: Node) -> str:
        if brackets := self._brackets(node):
            start, items, end = brackets
            alone = "," if node.kind == "tuple" and len(items) == 1 else ""
            return start + ", ".join(map(self.flat, items)) + alone + end
        if node.kind == "atom":
            return quoted(node.value) if isinstance(node.value, str | bytes) else node.head
        if node.kind in ("name", "member"):
            return self.imports.name(node.head)
        if node.kind == "helper":
            return self.imports.helper(node.head, node.value)
        if node.kind == "step":
            return self.variables[node.value]
        if node.kind == "attr":
            return f"{self.operand(node.parts[0])}.{node.head}"
        if node.kind == "op":
            template = OPERATIONS[node.head][0]
            is_call = template.endswith(")")
            parts = [self.flat(each) if is_call else self.operand(each) for each in node.parts]
            parts[1:2] = [node.parts[1].value] if node.head == "setattr" else parts[1:2]
            return template.format(*parts)
        return node.head if node.kind == "lambda" else self._label(node) + self.flat(node.parts[-1])

    def operand(self, node: Node) -> str:
        is_infix = node.kind == "op" and OPERATIONS[node.head][0][-1] not in ")]"
        return f"({self.flat(node)})" if is_infix or node.kind == "lambda" else self.flat(node)

    def lines(self, before: str, node: Node, after: str, indent: str) -> list[str]:
        """`before + node + after`, broken inside the node's brackets where it is too long."""
        line = indent + before + self.flat(node) + after
        if len(line) <= WIDTH:
            return [line]
        if node.kind in ("arg", "keyword", "pair"):
            return self.lines(before + self._label(node), node.parts[-1], after, indent)
        start, items, end = self._brackets(node) or ("", (), "")
        if not items:
            return [line]
        inner = indent + INDENT
        body = [inner + ", ".join(map(self.flat, items))]
        if len(body[0]) > WIDTH or node.kind not in ("call", "data"):
            body = [each for item in items for each in self.lines("", item, ",", inner)]
        return [indent + before + start, *body, indent + end + after]

    def _label(self, node: Node) -> str:
        if node.kind == "pair":
            return f"{self.flat(node.parts[0])}: "
        return f"{node.head}=" if node.kind == "keyword" else ""

    def _brackets(self, node: Node) -> tuple[str, tuple[Node, ...], str] | None:
        if node.kind == "atom":
            return self._brackets(node.parts[0]) if node.parts else None
        if node.kind in ("call", "data"):
            return f"{self.operand(node.parts[0])}(", node.parts[1:], ")"
        if node.kind == "set" and not node.parts:
            return "set(", (), ")"
        marks = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}.get(node.kind)
        return (marks[0], node.parts, marks[1]) if marks else None
