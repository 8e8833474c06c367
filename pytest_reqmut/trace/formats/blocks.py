"""Markdown and plain text, cut into headings, paragraphs, list items and tables."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.document import BULLET, tidy
from pytest_reqmut.trace.formats.grids import drawn_tables
from pytest_reqmut.trace.formats.typography import without_formatting_tags

if TYPE_CHECKING:
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*\n(?:.*\n){0,200}?)---\n")
_SWITCHED_OFF = re.compile(r"(?ms)^ {0,3}(?:<!--|\.\.) *oft:off\b.*?(?:oft:on\b[^\n]*|\Z)")
"""Where OpenFastTrace is told that an ID starts no item."""
_DIRECTIVE = 7
"""A directive counts as a heading, below all real ones."""
_COLON_FENCE = re.compile(r"(?m)^:{3,}(?=\{| *$)")
"""MyST's other way to write a directive."""
_UNDERLINE = re.compile(r"\s*([-=~^*#+])\1{2,}\s*")
_MARKUP = re.compile(
    r"\*\*|`|(?<![\w*])[*_]{1,2}(?=[\w(])|(?<=[\w.)])[*_]{1,2}(?![\w*])"
    r"|\\(?=[^\w\s])"
)
_INVISIBLE = re.compile(r"<!--(?:(?!<!--).)*?-->|</?(?:a|span|p|div|details|summary)\b[^<>]*>")


@dataclass(eq=False)
class DocumentBlock:
    """A part of a document. Code and HTML are `verbatim`: they are text, but define nothing.

    An `unclosed` code fence or comment swallows the rest of the file.
    """

    kind: Literal["heading", "paragraph", "item", "table", "verbatim", "rule", "unclosed"]
    line: int
    lines: list[str] = field(default_factory=list)
    level: int = 0
    """A heading's level, or how many lists it is inside."""
    number: int | None = None
    """An item's number in a numbered list."""
    rows: list[tuple[int, list[str]]] = field(default_factory=list)

    @property
    def bullet(self) -> str:
        if self.kind != "item":
            return ""
        return "- " if self.number is None else f"{self.number}. "


def html_text(markup: str) -> str:
    """The paragraphs and list items of a piece of HTML."""
    text = " ".join(re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", markup).split())
    text = without_formatting_tags(text)
    text = re.sub(r"<(?:\w+:)?li\b[^<>]*>(?:\s*<(?:\w+:)?(?:p|div)\b[^<>]*>)?", "\n- ", text)
    text = re.sub(r"</?(?:\w+:)?(?:p|div|h\d|[ou]l|table)\b[^<>]*>", "\n\n", text)
    text = re.sub(r"<(?:\w+:)?(?:br|tr)\b[^<>]*>", "\n", text)
    text = re.sub(r"</(?:\w+:)?t[dh]>", " ", text)
    return tidy(html.unescape(re.sub(r"<[^<>]*>", "", text)))


def _switched_on(text: str) -> str:
    alone = rf"(?m)^[ `]*{ids.TRACED.pattern}[ `]*$"
    return _SWITCHED_OFF.sub(lambda match: re.sub(alone, "", match[0]), text)


def plain(text: str) -> str:
    """Take emphasis, links and HTML out of a text."""
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", re.sub(r"<br ?/?>", " ", text))
    parts = re.split(r"`+([^`]*)`+", text)
    parts[::2] = (
        html.unescape(_MARKUP.sub("", without_formatting_tags(part))) for part in parts[::2]
    )
    return " ".join("".join(parts).split())


def markdown_blocks(text: str) -> Iterator[DocumentBlock]:
    from markdown_it import MarkdownIt

    if front := _FRONT_MATTER.match(text):
        fields = dict(re.findall(r"(?m)^(id|title): *[\"']?(.*?)[\"']? *$", front[1]))
        if "id" in fields:
            yield DocumentBlock("heading", 1, [fields.get("title", "")], level=1)
            yield DocumentBlock("paragraph", 2, [f"ID: {fields['id']}"])
        text = "\n" * front[0].count("\n") + text[front.end() :]
    # Indented text is more often a list that was pasted in than it is code.
    parser = (
        MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["inline", "code"])
    )
    if ":id:" in text:
        text = _COLON_FENCE.sub(lambda fence: "`" * len(fence[0]), text)
    tokens = parser.parse(_switched_on(text))
    numbers: list[int] = []
    table = None
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else 0
        if token.type in ("bullet_list_open", "ordered_list_open"):
            numbers.append(-1)
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            numbers.pop()
        elif token.type == "list_item_open" and token.info:
            numbers[-1] = max(int(token.info), numbers[-1] + 1)
        elif token.type == "fence":
            yield from _fenced(token, line, len(numbers))
        elif token.type == "html_block":
            yield from _html_blocks(token.content, line, len(numbers))
        elif token.type == "hr":
            yield DocumentBlock("rule", line)
        elif token.type == "table_open":
            table = DocumentBlock("table", line, level=len(numbers))
        elif table and token.type == "table_close":
            yield table
            table = None
        elif table and token.type == "tr_open":
            table.rows.append((line, []))
        elif token.type == "inline":
            content = re.sub(r"</?(?:b|strong)>", "**", _INVISIBLE.sub("", token.content))
            lines = [part.removesuffix("\\").strip() for part in content.split("\n")]
            if table:
                table.rows[-1][1].append(content)
            elif tokens[index - 1].type == "heading_open":
                # A rule right under a paragraph makes a heading of it, seldom on purpose.
                kind: Literal["heading", "paragraph"] = "paragraph" if lines[1:] else "heading"
                yield DocumentBlock(
                    kind, line, lines, 0 if lines[1:] else int(tokens[index - 1].tag[1])
                )
            elif index > 1 and tokens[index - 2].type == "list_item_open":
                number = numbers[-1] if numbers[-1] >= 0 else None
                yield DocumentBlock("item", line, lines, len(numbers), number)
            else:
                yield DocumentBlock("paragraph", line, lines, len(numbers))


def _fenced(token: Token, line: int, level: int) -> Iterator[DocumentBlock]:
    """Code, or a sphinx-needs directive in MyST."""
    directive = re.match(r"\{[\w-]+\} *(.*)", token.info)
    if directive and re.search(r"(?m)^:id:", token.content):
        yield DocumentBlock("heading", line, [directive[1]], _DIRECTIVE)
        yield from (replace(inner, line=line + inner.line) for inner in text_blocks(token.content))
        yield DocumentBlock("heading", line, [""], _DIRECTIVE)
        return
    if token.map and token.map[1] - line == len(token.content.splitlines()):
        yield DocumentBlock("unclosed", line, token.content.split("\n"))
    yield DocumentBlock("verbatim", line, [token.content.rstrip()], level)


def _html_blocks(markup: str, line: int, level: int) -> Iterator[DocumentBlock]:
    if markup.lstrip().startswith("<!--"):
        if "-->" not in markup:
            yield DocumentBlock("unclosed", line, markup.split("\n"))
    elif rows := list(re.finditer(r"(?s)<tr\b(?:(?!<tr\b).)*", markup)):
        table = DocumentBlock("table", line, level=level)
        for before, row in zip([0, *(row.start() for row in rows)], rows, strict=False):
            line += markup.count("\n", before, row.start())
            cells = re.split(r"<t[dh]\b[^<>]*>", row[0])[1:]
            table.rows.append((line, list(map(html_text, cells))))
        yield table
        return
    if shown := html_text(markup):
        yield DocumentBlock("verbatim", line, [shown], level)


def text_blocks(text: str) -> list[DocumentBlock]:
    blocks: list[DocumentBlock] = []
    ended = True
    directives: list[int] = []
    """The indentation of each Sphinx directive that the line is inside."""
    text = _switched_on(text)
    tables = {line: (span.start, rows) for span, rows in drawn_tables(text) for line in span}
    for number, line in enumerate(text.split("\n"), 1):
        indent = len(line) - len(line.lstrip())
        while directives and line.strip() and indent <= directives[-1]:
            blocks.append(DocumentBlock("heading", number, [""], _DIRECTIVE + directives.pop()))
            ended = True
        if number in tables:
            if tables[number][0] == number:
                blocks.append(DocumentBlock("table", number, rows=tables[number][1]))
            ended = True
            continue
        if _UNDERLINE.fullmatch(line) and not ended and len(blocks[-1].lines) == 1:
            blocks[-1].kind, blocks[-1].level = "heading", 1 if "=" in line else 2
        if not line.strip() or _UNDERLINE.fullmatch(line):
            ended = True
        elif title := re.match(r"(#+|=+) +(.*)", line):
            blocks.append(DocumentBlock("heading", number, [title[2]], len(title[1])))
            ended = True
        elif directive := re.match(r"\s*\.\. [\w-]+:: *(.*)", line):
            directives.append(indent)
            blocks.append(DocumentBlock("heading", number, [directive[1]], _DIRECTIVE + indent))
            ended = True
        elif bullet := BULLET.match(line):
            position = int(bullet[2]) if bullet[2] else None
            margin = directives[-1] + 3 if directives else 0
            level = 2 if indent - margin > 3 else 1
            blocks.append(
                DocumentBlock("item", number, [line[bullet.end() :].strip()], level, position)
            )
            ended = False
        elif ended:
            blocks.append(
                DocumentBlock("paragraph", number, [line.strip()], int(line[0].isspace()))
            )
            ended = False
        else:
            blocks[-1].lines.append(line.strip())
    return blocks
