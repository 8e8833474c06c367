"""A test file's functions and classes, each with the comments and docstring that belong to it."""

from __future__ import annotations

import ast
import bisect
import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_reqmut.core.outline import Function, first_line, shared_outline
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.trace.tags import Passage, join_relations

_Lines = list[tuple[int, str]]
_RULE = re.compile(
    r"^#\s*(?:[-=*~_+]{3}|--\s.*--$|==|[\u2500-\u257f]{2}|(?:end)?region\b)|^#{3}"
    r"|(?:[-=#~\u2500-\u257f]{3}|\*{3})$"
)
_RECORDERS = ("record_property", "record_xml_attribute")
_SCOPE = re.compile(r"@relation[({](.*?),\s*scope\s*=\s*(file|range_start|range_end)\b")


@dataclass(frozen=True)
class ParametrizeRow:
    """One row of a `parametrize` list."""

    line: int
    label: str
    passages: list[Passage] = field(default_factory=list)


@dataclass(frozen=True)
class CommentedCode:
    """A function or class, with all that is written on it."""

    path: str
    name: str
    first: int
    """The line of its first decorator, or its own."""
    line: int
    passages: list[Passage]
    banners: tuple[Passage, ...]
    cases: dict[str, list[ParametrizeRow]]
    """By the first argument name of each `parametrize`."""
    decorators: list[tuple[str, str, int]]
    """The name of each decorator, with each string that it is given and that string's line."""
    properties: list[tuple[str, str, int]]
    """The same for the names and values that it gives to `record_property`."""


class CommentedFile:
    """A test file. One that cannot be read or parsed is empty: pytest itself reports it."""

    def __init__(self, root: Path, path: str) -> None:
        self.path = path
        self.by_name: dict[str, CommentedCode] = {}
        self.by_line: dict[int, CommentedCode] = {}
        self.header = ""
        """The module's docstring and opening comments."""
        self.marks: list[tuple[str, str, int]] = []
        """As `CommentedCode.decorators`, for `pytestmark`."""
        self.spans: list[tuple[range, Passage]] = []
        """StrictDoc's tags for the whole file or a range, with the lines that they cover."""
        self.uses_gherkin = False
        self._comments: dict[int, tokenize.TokenInfo] = {}
        self._lists: dict[str, ast.expr] = {}
        try:
            text = io.StringIO(read_source(root / path).text, newline=None).read()
            module = shared_outline(text).tree
            if "#" in text:
                tokens = tokenize.generate_tokens(io.StringIO(text).readline)
                self._comments = {t.start[0]: t for t in tokens if t.type == tokenize.COMMENT}
        except (OSError, SyntaxError, ValueError, RecursionError, tokenize.TokenError):
            return
        self._lines = text.split("\n")
        self._numbers = list(self._comments)
        opening = self._between(1, first_line(module.body[0]) - 1) if module.body else []
        self.header = "\n".join([ast.get_docstring(module) or "", *(text for _, text in opening)])
        self.uses_gherkin = "pytest_bdd" in text
        self._records = any(name in text for name in (*_RECORDERS, "user_properties"))
        self._read_body(module.body, "", 0, ())
        if "@relation" in text:
            self._read_spans(module)

    def _read_spans(self, module: ast.Module) -> None:
        docstring = ast.get_docstring(module, clean=False)
        lines = list(enumerate(docstring.split("\n"), module.body[0].lineno)) if docstring else []
        started: dict[str, tuple[int, Passage]] = {}
        for number, text in join_relations([*lines, *self._between(1, len(self._lines))]):
            if match := _SCOPE.search(text):
                passage = Passage(self.path, "scope", [(number, text)])
                if match[2] == "file":
                    self.spans.append((range(len(self._lines) + 1), passage))
                elif match[2] == "range_start":
                    started[match[1]] = number, passage
                elif start := started.pop(match[1], None):
                    self.spans.append((range(start[0], number), start[1]))

    def _between(self, first: int, last: int) -> _Lines:
        low, high = bisect.bisect_left(self._numbers, first), bisect.bisect(self._numbers, last)
        return [(number, self._comments[number].string) for number in self._numbers[low:high]]

    def _stands_alone(self, number: int) -> bool:
        return self._lines[number - 1].lstrip().startswith("#")

    def _groups(self, comments: _Lines) -> list[_Lines]:
        groups: list[_Lines] = []
        for number, text in comments:
            if groups and groups[-1][-1][0] == number - 1 and self._stands_alone(number):
                groups[-1].append((number, text))
            else:
                groups.append([(number, text)])
        return groups

    def _end(self, node: ast.stmt) -> int:
        """Find a statement's last line.

        A block ends after the indented comments that follow its last statement.
        """
        end = node.end_lineno or node.lineno
        if not hasattr(node, "body"):
            return end
        for number in range(end + 1, len(self._lines) + 1):
            if number in self._comments and self._stands_alone(number):
                if self._comments[number].start[1] <= node.col_offset:
                    break
                end = number
            elif self._lines[number - 1].strip():
                break
        return end

    def _read_body(
        self, body: Sequence[ast.stmt], scope: str, after: int, outer: tuple[Passage, ...]
    ) -> None:
        banners = outer
        for node in body:
            first = first_line(node)
            above: _Lines = []
            alone = [c for c in self._between(after + 1, first - 1) if self._stands_alone(c[0])]
            for group in self._groups(alone):
                banner, rest = _split_banner(group, touches=group[-1][0] == first - 1)
                if banner:
                    banners, above = (*outer, Passage(self.path, "banner", banner)), []
                above += rest
            after = self._end(node)
            if isinstance(node, Function | ast.ClassDef):
                self._read_block(node, scope, above, banners)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                if isinstance(target, ast.Name):
                    self._lists[target.id] = node.value
                    if target.id == "pytestmark":
                        self.marks += _strings(node.value)
            else:
                for branch in ("body", "orelse"):
                    inner = getattr(node, branch, None) or []
                    start = self._before(inner[0]) if inner else 0
                    self._read_body(inner, scope, start, banners)

    def _before(self, node: ast.stmt) -> int:
        """The last line of code before a statement."""
        number = first_line(node) - 1
        while number and (self._stands_alone(number) or not self._lines[number - 1].strip()):
            number -= 1
        return number

    def _read_block(
        self,
        node: Function | ast.ClassDef,
        scope: str,
        above: _Lines,
        banners: tuple[Passage, ...],
    ) -> None:
        is_class = isinstance(node, ast.ClassDef)
        kind = "class " if is_class else ""
        first, opening = first_line(node), node.body[0]
        signature_end = max(node.lineno, self._before(opening))
        head = dict(self._between(first, signature_end))
        cases = dict(filter(None, (self._read_cases(call, head) for call in node.decorator_list)))
        passages = [
            Passage(self.path, f"{kind}comment", group)
            for group in self._groups([*above, *head.items()])
        ]
        if (docstring := ast.get_docstring(node, clean=False)) is not None:
            last = opening.end_lineno or opening.lineno
            lines = enumerate(docstring.split("\n"), opening.lineno)
            numbered = [(min(number, last), text) for number, text in lines]
            passages.append(Passage(self.path, f"{kind}docstring", numbered))
        if is_class:
            passages += self._class_opening(node.body, signature_end)
        else:
            passages += (
                Passage(self.path, "comment", group, heading=False)
                for group in self._groups(self._between(signature_end + 1, self._end(node)))
            )
        strings = [string for call in node.decorator_list for string in _strings(call)]
        recorded = list(_properties(node)) if self._records and not is_class else []
        block = CommentedCode(
            self.path, node.name, first, node.lineno, passages, banners, cases, strings, recorded
        )
        self.by_name[scope + node.name] = self.by_line[first] = block
        if is_class:
            self._read_body(node.body, f"{scope}{node.name}.", signature_end, banners)
        else:
            nested = [inner for inner in node.body if isinstance(inner, Function | ast.ClassDef)]
            for inner in nested:
                inside = f"{scope}{node.name}.<locals>."
                self._read_body([inner], inside, self._before(inner), banners)

    def _class_opening(self, body: Sequence[ast.stmt], signature_end: int) -> Iterator[Passage]:
        """A comment right under the `class` line, unless it sits directly on a method."""
        groups = self._groups(self._between(signature_end + 1, first_line(body[0]) - 1))
        if groups and groups[0][0][0] == signature_end + 1:
            on_method = isinstance(body[0], Function | ast.ClassDef)
            touches = on_method and groups[0][-1][0] == first_line(body[0]) - 1
            if not touches and not any(_RULE.search(text) for _, text in groups[0]):
                yield Passage(self.path, "class comment", groups[0])

    def _read_cases(
        self, call: ast.expr, head: dict[int, str]
    ) -> tuple[str, list[ParametrizeRow]] | None:
        """Read the cases of a `parametrize` call.

        Comments on the rows of a `parametrize` list move from `head` to those rows.
        """
        if not isinstance(call, ast.Call) or _called(call) != "parametrize":
            return None
        given = dict(zip(("argnames", "argvalues"), call.args, strict=False))
        given.update((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)
        rows, labels = self._listed(given.get("argvalues")), self._listed(given.get("ids"))
        names = re.search(r"\w+", ast.unparse(given["argnames"])) if "argnames" in given else None
        if not rows or not rows.elts:
            return None
        titles = [_label(row) for row in rows.elts]
        if labels and len(labels.elts) == len(titles):
            titles = [str(getattr(label, "value", "")) for label in labels.elts]
        cases = [
            ParametrizeRow(row.lineno, title) for row, title in zip(rows.elts, titles, strict=True)
        ]
        ends = [row.end_lineno or row.lineno for row in rows.elts]
        starts = [case.line for case in cases]
        comments = self._between(rows.lineno, ends[-1] if ends[-1] > rows.lineno else 0)
        for group in self._case_groups(comments):
            number, last = group[0][0], group[-1][0]
            low, high = bisect.bisect_left(ends, number), bisect.bisect(starts, number)
            if low == high and self._stands_alone(number):
                high = bisect.bisect(starts, self._end_of_group(max(last, ends[low]), ends[-1]))
            for case in cases[low:high]:
                case.passages.append(Passage(self.path, "case comment", group, heading=False))
                for taken, _ in group:
                    head.pop(taken, None)
        if not names or any(isinstance(row, ast.Starred) for row in rows.elts):
            return None
        return names[0], cases

    def _case_groups(self, comments: _Lines) -> list[_Lines]:
        alone = self._groups([comment for comment in comments if self._stands_alone(comment[0])])
        return alone + [[comment] for comment in comments if not self._stands_alone(comment[0])]

    def _end_of_group(self, number: int, limit: int) -> int:
        """Find the last row that a comment heads: before the next blank line or comment."""
        while number < limit and self._lines[number].strip() and not self._stands_alone(number + 1):
            number += 1
        return number

    def _listed(self, node: ast.expr | None) -> ast.List | ast.Tuple | None:
        node = self._lists.get(node.id) if isinstance(node, ast.Name) else node
        return node if isinstance(node, ast.List | ast.Tuple) else None


def _split_banner(group: _Lines, touches: bool) -> tuple[_Lines, _Lines]:
    """Split comments into a banner and the rest.

    Comments that follow a banner's last rule and sit on the next test belong to that test.
    """
    rules = [index for index, (_, text) in enumerate(group) if _RULE.search(text.rstrip())]
    if not rules:
        return [], group
    cut = rules[-1] + 1 if touches else len(group)
    return group[:cut], group[cut:]


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _label(row: ast.expr) -> str:
    keywords = row.keywords if isinstance(row, ast.Call) and _called(row) == "param" else []
    return next((str(getattr(k.value, "value", "")) for k in keywords if k.arg == "id"), "")


def _properties(function: ast.AST) -> Iterator[tuple[str, str, int]]:
    for call in ast.walk(function):
        if not isinstance(call, ast.Call):
            continue
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if _called(call) == "append" and ast.unparse(call.func).endswith("user_properties.append"):
            given = getattr(given[0], "elts", []) if given else []
        elif _called(call) not in _RECORDERS:
            continue
        if len(given) == 2 and isinstance(name := given[0], ast.Constant):
            for value in getattr(given[1], "elts", given[1:]):
                if isinstance(value, ast.Constant):
                    yield str(name.value), str(value.value), value.lineno


def _strings(node: ast.expr) -> Iterator[tuple[str, str, int]]:
    for call in node.elts if isinstance(node, ast.List | ast.Tuple) else [node]:
        if isinstance(call, ast.Attribute):
            yield "", call.attr, call.lineno
        elif isinstance(call, ast.Call) and _called(call) != "parametrize":
            named = [k.value for k in call.keywords if k.arg in ("id", "ids")]
            for argument in (*call.args, *named):
                for value in getattr(argument, "elts", [argument]):
                    if isinstance(value, ast.Constant) and isinstance(value.value, str):
                        yield _called(call), value.value, value.lineno
