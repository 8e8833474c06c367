"""Puts requirement tags on test functions."""

from __future__ import annotations

import ast
import io
import json
import re
import textwrap
import tokenize
from collections.abc import Sequence

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Edit
from pytest_reqmut.core.outline import Definition, Outline
from pytest_reqmut.core.sources import apply_edits, split_lines

_FITS_A_COMMENT = re.compile(r"([\w./-]+:)?[A-Za-z]*[\w.-]*\d[a-z]?")
_LIKE_AN_ID = re.compile(r"[A-Za-z][-_]?\d|reqmut|pragma|noqa|type:")
_WIDTH = 88


def line_above(path: str, lines: Sequence[str], test: Definition, text: str) -> Edit:
    """Insert lines above a test and its decorators, with their indentation and line ending."""
    line = lines[test.first - 1]
    indent = line[: len(line) - len(line.lstrip())]
    newline = "\r\n" if line.endswith("\r\n") else "\n"
    added = "".join(f"{indent}{part}{newline}" for part in text.split("\n"))
    return Edit(path, test.first, test.first - 1, added)


def tagged(source: str, tag: str, clause: str = "") -> str:
    """Give each test of a module this tag, once. A new tag quotes the clause, if there is one."""
    outline, lines = Outline(source), split_lines(source)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
    edits = []
    for test in outline.definitions:
        if test.outermost_function is not test or not test.node.name.startswith("test"):
            continue
        first = test.first
        while first > 1 and lines[first - 2].lstrip().startswith("#"):
            first -= 1
        own = [n for n in range(first, test.last + 1) if _lists(comments.get(n, ""), tag)]
        if own and _FITS_A_COMMENT.fullmatch(tag):
            edits.append(_qualified(lines, own[0], comments[own[0]], tag))
        elif not _is_tagged_otherwise(test, tag):
            edits.append(line_above("", lines, test, _tag_text(tag, clause)))
    text = apply_edits(source, edits)
    if "@pytest.mark.req(" in text and not re.search(r"(?m)^import pytest$", text):
        text = _with_pytest(text)
    return text


def _bare_id(tag: str) -> str:
    return rf"(?<![\w:.-]){re.escape(ids.bare(tag))}(?![\w-]|\.\w)"


def _lists(comment: str, tag: str) -> bool:
    """Whether a comment opens with IDs, as in `# R1, R2: why`, and the tag is one of them."""
    opening = re.split(r": | - ", comment.lstrip("# "))[0]
    names = [name.strip("[]()., ") for name in opening.split(",")]
    return tag in names or ids.bare(tag) in names


def _qualified(lines: Sequence[str], number: int, comment: str, tag: str) -> Edit:
    """Give a bare ID in the author's own comment its spec."""
    line = lines[number - 1]
    if tag not in comment:
        line = line.replace(comment, re.sub(_bare_id(tag), tag, comment, count=1))
    return Edit("", number, number, line)


def _is_tagged_otherwise(test: Definition, tag: str) -> bool:
    """Whether a `req` marker or the start of its docstring names the tag."""
    decorators = [ast.unparse(each) for each in test.node.decorator_list]
    if any(".req(" in text and repr(tag) in text for text in decorators):
        return True
    return (ast.get_docstring(test.node) or "").startswith(f"{tag}:")


def _tag_text(tag: str, clause: str) -> str:
    if not _FITS_A_COMMENT.fullmatch(tag):
        return f"@pytest.mark.req({json.dumps(tag, ensure_ascii=False)})"
    if not clause or _LIKE_AN_ID.search(clause):  # its words could tag another requirement
        return f"# {tag}"
    quotation = textwrap.shorten(clause, 2 * _WIDTH, placeholder=" ...")
    return textwrap.fill(f'# {tag}: "{quotation}"', _WIDTH - 4, subsequent_indent="# ")


def _with_pytest(source: str) -> str:
    """Import pytest below the docstring and any `__future__` import."""
    tree = Outline(source).tree
    line = 0
    for index, node in enumerate(tree.body):
        is_docstring = index == 0 and ast.get_docstring(tree) is not None
        if is_docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__"):
            line = node.end_lineno or node.lineno
    return apply_edits(source, [Edit("", line + 1, line, "import pytest\n")])
