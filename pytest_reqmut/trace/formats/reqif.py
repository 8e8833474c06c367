"""ReqIF, the exchange format of DOORS, Polarion and others. Needs the extra `reqif`."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_reqmut.trace.formats.blocks import html_text
from pytest_reqmut.trace.formats.document import Document, SpecDefinition, join_text, tidy

_ID = (
    *("reqif.foreignid", "uid", "id", "identifier", "object identifier", "ie puid", "puid"),
    *("requirement id", "absolute number"),
)
_TITLE = ("reqif.name", "title", "name")
_TEXT = ("reqif.text", "statement", "object text", "text", "reqif.description", "description")
_PREFIX = ("reqif.prefix", "prefix")


def read_reqif(files: Sequence[str]) -> Document:
    from reqif.parser import ReqIFParser

    with contextlib.redirect_stdout(io.StringIO()):
        bundles = [ReqIFParser.parse_from_string(text) for text in files]
    return Document([d for each in bundles for d in _definitions(each.core_content.req_if_content)])


def _definitions(content: Any) -> Iterator[SpecDefinition]:
    titles = {
        attribute.identifier: (attribute.long_name or "").lower()
        for kind in content.spec_types or ()
        for listed in ("attribute_definitions", "spec_attributes")
        for attribute in getattr(kind, listed, None) or ()
    }
    places: dict[str, tuple[str, str]] = {}
    """The prefix of each object's module, and the object above it."""
    for module in content.specifications or ():
        prefix = _first(_values(module.values, titles), _PREFIX)
        waiting = [(node, "") for node in module.children or ()]
        for node, above in waiting:
            places.setdefault(node.spec_object, (prefix, above))
            waiting += ((child, node.spec_object) for child in node.children or ())

    found: dict[str, tuple[str, str, int]] = {}
    for item in content.spec_objects or ():
        values = _values(item.attributes, titles)
        if values.get("reqif.foreigndeleted", "").lower() in ("true", "1"):
            continue
        name, title, body = (_first(values, choices) for choices in (_ID, _TITLE, _TEXT))
        if not (body or title or values.get("reqif.chaptername")):
            title, body = item.long_name or "", _wordiest(values)
        if name.isdigit():
            name = (_first(values, _PREFIX) or places.get(item.identifier, ("", ""))[0]) + name
        if body or (title and not values.get("reqif.chaptername")):
            line = getattr(item.xml_node, "sourceline", None) or 1
            found[item.identifier] = name, join_text(title, body), line
    for identifier, (name, text, line) in found.items():
        above = places.get(identifier, ("", ""))[1]
        parent = found[above][0] if above in found else ""
        yield SpecDefinition(
            name or identifier, text, line, "" if name else "unnamed", parent=parent
        )


def _values(attributes: Any, titles: Mapping[str, str]) -> dict[str, str]:
    values = {}
    for attribute in attributes or ():
        if isinstance(attribute.value, str):
            read = html_text if attribute.attribute_type.name == "XHTML" else tidy
            values[titles.get(attribute.definition_ref, "")] = read(attribute.value)
    return values


def _wordiest(values: Mapping[str, str]) -> str:
    """The text, where a tool gives its attribute a name of its own."""
    own = (text for title, text in values.items() if not title.startswith("reqif."))
    return max((text for text in own if len(text.split()) > 2), key=len, default="")


def _first(values: Mapping[str, str], choices: Sequence[str]) -> str:
    return next(filter(None, map(values.get, choices)), "")
