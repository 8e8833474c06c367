"""What an answer may hold, and the reply to each of its items. Answers are untrusted."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import pytest
from msgspec import Meta, Struct

T = TypeVar("T")

SCHEMA = 1
MAX_BYTES = 1_000_000
MAX_REQUIREMENTS = 10
MAX_ITEMS = 100
"""For each kind of item that has to be run."""

_FENCED = re.compile(r"^```\w*[ \r]*\n( *\{.*?)(^```|\Z)", re.DOTALL | re.MULTILINE)
_IN_ITEMS = {"requirement", "code", "diff", "source"}
_DIRECTIVE = re.compile(r"#\s*(reqmut\s*:|pragma\b.*\bno (mutate|cover))", re.IGNORECASE)


class ProposedRequirement(Struct):
    """A requirement, and the existing tests that check it."""

    id: Annotated[str, Meta(examples=["R1"])]
    text: str
    tests: Annotated[list[str], Meta(examples=[["tests/test_cart.py::test_add"]])] = []


class ProposedOwner(Struct):
    """An entry for the map."""

    code: Annotated[str, Meta(examples=["shop/cart.py::Cart.add"])]
    requirements: list[str]
    why: str = ""


class ProposedClauses(Struct):
    """Quotations from a requirement's text, or the reason why no code serves it."""

    requirement: str
    clauses: list[str] = []
    no_code: str = ""


class ProposedMutant(Struct):
    """A patch that breaks one clause of a requirement, and a test that shows it."""

    requirement: str
    name: Annotated[str, Meta(examples=["pickup-is-free"])] = ""
    diff: str = ""
    why: str = ""
    clause: int | None = None
    witness: str = ""
    folder: str = ""


class ProposedFile(Struct):
    """A Python module, and the path of the new test file."""

    requirement: str
    path: Annotated[str, Meta(examples=["tests/test_r1.py"])]
    source: str


ITEMS: dict[str, type[Struct]] = {
    "spec": ProposedRequirement,
    "owners": ProposedOwner,
    "clauses": ProposedClauses,
    "mutants": ProposedMutant,
    "inputs": ProposedFile,
    "tests": ProposedFile,
}
"""The lists of an answer, in the order in which they are checked."""
TASKS = {
    "spec": ("spec",),
    "owners": ("owners",),
    "review": ("clauses", "owners", "mutants"),
    "mutants": ("mutants",),
    "inputs": ("inputs",),
    "tests": ("tests",),
}
"""The kinds of task, in the order in which they build on each other, and what each asks for."""


class Reply(Struct, omit_defaults=True):
    """What became of one item of an answer."""

    status: Literal["accepted", "rejected", "contradiction"]
    reason: str
    file: str = ""
    """The file that was written."""
    warning: str = ""
    details: list[Any] = []
    test_file: str = ""
    """For a mutant, the file that its witness has joined."""


class Rejected(Exception):
    """An item that does not hold. The argument says why, in whole sentences."""


def answer_schema(kind: str) -> dict[str, Any]:
    """The JSON schema of an answer to this kind of task."""
    properties: dict[str, Any] = {"schema": {"const": SCHEMA}}
    for key in TASKS[kind]:
        (item,) = msgspec.json.schema_components([ITEMS[key]])[1].values()
        del item["title"]
        for field in item["properties"].values():
            field.pop("default", None)
        properties[key] = {"type": "array", "items": item}
    return {"type": "object", "properties": properties}


def json_text(document: object) -> str:
    """A task or a reply as it is printed, with one value on each line."""
    return json.dumps(document, indent=1, ensure_ascii=False)


def read_answer(data: bytes) -> dict[str, list[Any]]:
    """The items by kind, each still unchecked. Raises `pytest.UsageError`."""
    if len(data) > MAX_BYTES:
        raise pytest.UsageError(f"it is over the limit of {MAX_BYTES:,} bytes; send it in parts")
    try:
        text = data.decode(json.detect_encoding(data))
        if fenced := _FENCED.search(text):  # as chat models write it
            text = fenced[1]
        answer = msgspec.json.decode(text)
    except UnicodeError:
        raise pytest.UsageError("save it as UTF-8") from None
    except RecursionError:
        raise pytest.UsageError("it is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise pytest.UsageError(_not_json(text.encode(), str(error))) from None
    if not isinstance(answer, dict) or _is_one_item(answer):
        raise pytest.UsageError('it must be one JSON object with lists, such as {"tests": [...]}')
    for key in answer.keys() - ITEMS:
        if (meant := f"{key.lower().removesuffix('s')}s") in ITEMS.keys() - answer:
            raise pytest.UsageError(f'write "{meant}", not "{key}"')
    if answer.get("schema", SCHEMA) != SCHEMA:
        raise pytest.UsageError(f'this pytest-reqmut reads only answers with "schema": {SCHEMA}')
    kinds = {kind: answer[kind] for kind in ITEMS if answer.get(kind) is not None}
    for kind, items in kinds.items():
        if not isinstance(items, list):
            raise pytest.UsageError(f'"{kind}" must be a list')
        if len(items) > MAX_ITEMS and kind not in ("spec", "owners", "clauses"):
            raise pytest.UsageError(f"it has over {MAX_ITEMS} {kind}; send them in parts")
    return kinds


def _is_one_item(answer: dict[str, Any]) -> bool:
    lists = answer.keys() & (ITEMS.keys() - {"clauses"})  # an item has "clauses" too
    return bool(answer.keys() & _IN_ITEMS) and not lists


def _not_json(data: bytes, error: str) -> str:
    if not data.strip():
        return "it is empty"
    if "truncated" in error:
        return "its JSON is cut off; send fewer items at a time"
    byte = re.search(r" \(byte (\d+)\)", error)
    line = data.count(b"\n", 0, int(byte[1])) + 1 if byte else 1
    cause = (error[: byte.start()] if byte else error).removeprefix("JSON is malformed: ")
    return f"line {line} is not JSON: {cause}"


def typed(kind: str, item: object) -> Any:
    """Convert an item to its class. A null counts as a missing field."""
    if isinstance(item, dict):
        item = {key: value for key, value in item.items() if value is not None}
    try:
        return msgspec.convert(item, ITEMS[kind])
    except msgspec.ValidationError as error:
        raise Rejected(f"It does not fit the schema: {error}.") from None


def listed(names: Iterable[str], most: int = 10) -> str:
    every = list(dict.fromkeys(names))
    if len(every) <= most:
        return ", ".join(every)
    return f"{', '.join(every[:most])} and {len(every) - most} more"


def each(kind: str, items: Sequence[object], check: Callable[[Any], T]) -> list[T | Reply]:
    """Give what `check` returns for each item, or the reply that rejects the item."""
    outcomes: list[T | Reply] = []
    for item in items:
        try:
            outcomes.append(check(typed(kind, item)))
        except Rejected as rejection:
            outcomes.append(Reply("rejected", str(rejection)))
    return outcomes


def sentence(text: str) -> str:
    """Make a sentence of an error message. It may start with a name, whose case must stay."""
    if text.startswith("there is"):
        text = f"T{text[1:]}"
    return text if text.endswith((".", "?")) else f"{text}."


def refuse_directives(text: str) -> None:
    if found := _DIRECTIVE.search(text):
        raise Rejected(f"It holds `{found[0]}`. Only a person may add such a comment.")
