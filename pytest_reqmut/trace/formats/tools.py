"""The files of requirement tools: Doorstop, StrictDoc and sphinx-needs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_reqmut.trace.formats.document import (
    BadSpec,
    Document,
    SpecDefinition,
    join_text,
    only,
    tidy,
)

_NOT_NODES = {"DOCUMENT", "GRAMMAR", "SECTION", "TEXT", "DOCUMENT_FROM_FILE"}
_NOT_NEEDS = {"test", "impl", "testcase", "test_case", "testsuite", "testfile", "person", "team"}


def doorstop_folder(path: Path) -> Path | None:
    """The folder of the Doorstop document that holds a file, at any depth."""
    return next((folder for folder in path.parents if (folder / ".doorstop.yml").exists()), None)


def is_item(path: Path) -> bool:
    """Is the file named like an item, and inside a Doorstop document?"""
    named = re.fullmatch(r"(?:[\w.-]*\d|[A-Z]\w*[-_.][\w.-]+)\.(?:md|ya?ml)", path.name)
    return bool(named) and doorstop_folder(path) is not None


def read_doorstop(path: Path, text: str) -> Document:
    """Read a Doorstop item.

    The file's name is the ID. Inactive items and headings are not requirements.
    """
    import yaml

    front, body = text, ""
    if path.suffix == ".md":
        front, _, body = text.partition("\n---")
    try:
        item = yaml.safe_load(front)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or tidy(error, wrapped=True)
        raise BadSpec(f"not valid YAML: {problem}", mark.line + 1 if mark else 0) from None
    if not isinstance(item, dict) or not (body or "text" in item):
        return Document([])
    if not item.get("active", True) or not item.get("normative", True):
        return Document([])
    title = re.match(r"\s*# (.*)", body)
    parts = (
        (title[1], body[title.end() :]) if title else (item.get("header"), item.get("text"), body)
    )
    links = item["links"] if isinstance(item.get("links"), list) else []
    # A link is an ID, or an ID with the fingerprint that was last reviewed.
    parents = [str(name) for link in links for name in (link if isinstance(link, dict) else [link])]
    whole = join_text(*(tidy(part, wrapped=True) for part in parts))
    return Document([SpecDefinition(path.stem, whole, 1, parent=only(parents))])


@dataclass
class _Node:
    """An element of a StrictDoc file."""

    kind: str
    line: int
    outer: _Node | None
    fields: dict[str, str] = field(default_factory=dict)
    parents: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return "" if self.kind in _NOT_NODES else self.fields.get("UID", "")


def read_strictdoc(text: str) -> Document:
    definitions, left_out = [], []
    nodes = _strictdoc_nodes(text)
    by_machine_id = re.search(r"(?m)^ +RELATION_FIELD: MID *$", text)
    for node in nodes:
        fields = node.fields
        if by_machine_id and "MID" in fields:
            fields.setdefault("UID", fields["MID"])
        body = fields.get("STATEMENT") or fields.get("DESCRIPTION") or fields.get("CONTENT")
        if node.id:
            whole = join_text(fields.get("TITLE"), tidy(body, wrapped=True))
            parent = (node.outer and node.outer.id) or only(node.parents)
            definitions.append(SpecDefinition(node.id, whole, node.line, parent=parent))
        elif node.kind == "REQUIREMENT":
            left_out.append(f"line {node.line}: a requirement with no UID")
    own = nodes[0].fields.get("UID", "") if nodes and nodes[0].kind == "DOCUMENT" else ""
    return Document(definitions, own, left_out=left_out)


def _strictdoc_nodes(text: str) -> list[_Node]:
    nodes: list[_Node] = []
    outer, previous = None, ""
    lines = enumerate(map(str.rstrip, text.split("\n")), 1)
    for number, line in lines:
        if tag := re.fullmatch(r"\[(\[?)(/?)([A-Z][A-Z0-9_]*)\]\]?", line):
            holds_others = tag[1] or tag[3].startswith("COMPOSITE_")
            if not tag[2]:
                nodes.append(_Node(tag[3], number, outer))
            if holds_others:
                outer = (outer and outer.outer) if tag[2] else nodes[-1]
        elif nodes and (pair := re.fullmatch(r"([A-Z][A-Z0-9_]*): *(.*)", line)):
            value = _multiline(lines, number) if pair[2] == ">>>" else pair[2]
            nodes[-1].fields.setdefault(pair[1], value)
        elif nodes and previous == "- TYPE: Parent" and line.startswith("  VALUE:"):
            nodes[-1].parents.append(line.partition(":")[2].strip())
        previous = line
    return nodes


def _multiline(lines: Iterator[tuple[int, str]], start: int) -> str:
    found: list[str] = []
    for _, line in lines:
        if line == "<<<":
            return "\n".join(found)
        found.append(line)
    raise BadSpec(">>> is never closed with <<<", start)


def read_needs(text: str) -> Document:
    """Needs of the current version. Those for tests and code count only if a test names one."""
    try:
        data = json.loads(text)
        versions = data["versions"]
        needs = (versions.get(data.get("current_version")) or [*versions.values()][-1])["needs"]
        lines = {
            match[1]: number
            for number, line in enumerate(text.split("\n"), 1)
            if (match := re.match(r'\s*"([^"]+)": \{', line))
        }
        found = [_need(name, need, lines.get(name, 1)) for name, need in needs.items()]
        return Document(found, is_built=True)
    except json.JSONDecodeError as error:
        raise BadSpec(f"not valid JSON: {error.msg}", error.lineno) from None
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise BadSpec("not a sphinx-needs export: it has no versions with needs") from None


def _need(name: str, need: dict[str, Any], line: int) -> SpecDefinition:
    body = tidy(need.get("content") or need.get("description"), wrapped=True)
    aside = need.get("is_external") or need.get("type") in _NOT_NEEDS
    text, parent = join_text(need.get("title"), body), str(need.get("parent_need") or "")
    return SpecDefinition(name, text, line, name if aside else "", parent=parent)
