"""The files of requirement tools: Doorstop, StrictDoc, sphinx-needs and ReqIF."""

from __future__ import annotations

import contextlib
import html
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_reqmut.trace.formats.document import BadSpec, Definition, Document, one_line

_NOT_NODES = {"DOCUMENT", "GRAMMAR", "SECTION", "TEXT", "DOCUMENT_FROM_FILE"}
_NOT_NEEDS = {"test", "impl", "testcase", "test_case", "testsuite", "testfile", "person", "team"}
_REQIF_ID = ("reqif.foreignid", "uid", "id", "identifier", "ie puid", "puid", "requirement id")
_REQIF_TITLE = ("reqif.name", "title", "name")
_REQIF_TEXT = ("reqif.text", "statement", "object text", "text", "reqif.description", "description")


def read_doorstop(path: Path, text: str) -> Document:
    """The file's name is the ID. Inactive items and headings are not requirements."""
    import yaml

    front, body = text, ""
    if path.suffix == ".md":
        front, _, body = text.partition("\n---")
    try:
        item = yaml.safe_load(front)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or one_line(error)
        raise BadSpec(f"not valid YAML: {problem}", mark.line + 1 if mark else 0) from None
    if not isinstance(item, dict) or not (body or "text" in item):
        return Document([])
    if not item.get("active", True) or not item.get("normative", True):
        return Document([])
    title = re.match(r"\s*# (.*)", body)
    parts = (
        (title[1], body[title.end() :]) if title else (item.get("header"), item.get("text"), body)
    )
    return Document([Definition(path.stem, one_line(*parts), 1)], is_item=True)


def read_strictdoc(text: str) -> Document:
    nodes: list[tuple[str, int, dict[str, str]]] = []
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        if node := re.fullmatch(r"\[\[?([A-Z][A-Z0-9_]*)\]\]?\s*", line):
            nodes.append((node[1], number, {}))
        elif nodes and (field := re.fullmatch(r"([A-Z][A-Z0-9_]*): *(.*?)\s*", line)):
            value = _multiline(lines, number) if field[2] == ">>>" else field[2]
            nodes[-1][2].setdefault(field[1], value)
    definitions = []
    for kind, number, fields in nodes:
        if kind not in _NOT_NODES and fields.get("UID"):
            body = fields.get("STATEMENT") or fields.get("DESCRIPTION") or fields.get("CONTENT")
            definitions.append(
                Definition(fields["UID"], one_line(fields.get("TITLE"), body), number)
            )
    return Document(
        definitions, nodes[0][2].get("UID", "") if nodes and nodes[0][0] == "DOCUMENT" else ""
    )


def _multiline(lines: Iterator[tuple[int, str]], start: int) -> str:
    found: list[str] = []
    for _, line in lines:
        if line.rstrip() == "<<<":
            return " ".join(found)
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
        return Document([_need(name, need, lines.get(name, 1)) for name, need in needs.items()])
    except json.JSONDecodeError as error:
        raise BadSpec(f"not valid JSON: {error.msg}", error.lineno) from None
    except (LookupError, TypeError, AttributeError):
        raise BadSpec("not a sphinx-needs export: it has no versions with needs") from None


def _need(name: str, need: dict[str, Any], line: int) -> Definition:
    text = one_line(need.get("title"), need.get("content") or need.get("description"))
    aside = need.get("is_external") or need.get("type") in _NOT_NEEDS
    return Definition(name, text, line, name if aside else "")


def read_reqif(text: str) -> Document:
    try:
        from reqif.parser import ReqIFParser
    except ImportError:
        raise BadSpec("reading ReqIF needs an extra: pip install 'pytest-reqmut[reqif]'") from None
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            content = ReqIFParser.parse_from_string(text).core_content.req_if_content
    except Exception as error:  # the parser raises anything from assertions to its own errors
        place = re.search(r"line (\d+)", str(error))
        problem = one_line(error) or type(error).__name__
        raise BadSpec(f"not valid ReqIF: {problem}", int(place[1]) if place else 0) from None
    names = {
        attribute.identifier: (attribute.long_name or "").lower()
        for kind in content.spec_types or ()
        for attribute in getattr(kind, "attribute_definitions", None) or ()
    }
    definitions = []
    for item in content.spec_objects or ():
        values = {
            names.get(attribute.definition_ref): _without_markup(attribute)
            for attribute in item.attributes
        }
        name, title, body = (
            next(filter(None, map(values.get, choices)), "")
            for choices in (_REQIF_ID, _REQIF_TITLE, _REQIF_TEXT)
        )
        if body or (title and not values.get("reqif.chaptername")):
            line = getattr(item.xml_node, "sourceline", None) or 1
            unnamed = "" if name else "unnamed"
            definitions.append(
                Definition(name or item.identifier, one_line(title, body), line, unnamed)
            )
    return Document(definitions)


def _without_markup(attribute: Any) -> str:
    value = attribute.value if isinstance(attribute.value, str) else ""
    if attribute.attribute_type.name == "XHTML":
        value = re.sub(r"</?(?:\w+:)?(?:b|i|em|strong|span|a|sub|sup|code)\b[^>]*>", "", value)
        value = html.unescape(re.sub(r"<[^>]*>", " ", value))
    return one_line(value)
