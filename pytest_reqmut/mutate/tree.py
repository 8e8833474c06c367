"""Where each libcst node lies in the text, and the text of a node that replaces it.

This is the one module that uses libcst's code generator directly. One pass of it gives order,
parents and offsets, several times faster than a visitor with position metadata.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import libcst as cst
from libcst._nodes.internal import CodegenState

_MANY_ARGUMENTS = 8


@dataclass(slots=True)
class _Place:
    node: cst.CSTNode
    parent: _Place | None
    indent: tuple[str, ...]
    first_node: int
    first_token: int
    stop_node: int = 0
    stop_token: int = 0


class _PlaceRecorder(CodegenState):
    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.open: list[_Place | None] = [None]
        self.places: dict[int, _Place] = {}
        """By `id`, since libcst hashes a node in Python, which is slow."""

    def before_codegen(self, node: cst.CSTNode) -> None:
        indent = tuple(self.indent_tokens)
        place = _Place(node, self.open[-1], indent, len(self.places), len(self.tokens))
        self.places[id(node)] = place
        self.open.append(place)

    def after_codegen(self, node: cst.CSTNode) -> None:
        place = self.open.pop()
        assert place
        place.stop_node, place.stop_token = len(self.places), len(self.tokens)

    def pop_trailing_newline(self) -> None:
        """The text always ends in a newline here."""


class SourceTree:
    """A file's libcst nodes, with the parent and the offsets of each."""

    def __init__(self, text: str) -> None:
        self.module = cst.parse_module(text)
        recorder = _PlaceRecorder(self.module)
        self.module._codegen(recorder)
        self.text = "".join(recorder.tokens)
        self._places = recorder.places
        self._offsets = [0, *accumulate(map(len, recorder.tokens))]
        self.nodes = [place.node for place in self._places.values()]

    @cached_property
    def fields(self) -> dict[str, set[str]]:
        """The annotations that the file's classes give to each field's name."""
        fields: dict[str, set[str]] = {}
        for node in self.nodes:
            if type(node) is cst.AnnAssign and isinstance(node.target, cst.Name):
                _, _, *above = self.ancestors(node)
                if above and isinstance(above[0], cst.ClassDef):
                    annotation = self.code(node.annotation.annotation)
                    fields.setdefault(node.target.value, set()).add(annotation)
        return fields

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """Give a node's offsets, with the parentheses, comments and indentation that it holds."""
        place = self._places[id(node)]
        return self._offsets[place.first_token], self._offsets[place.stop_token]

    def code(self, node: cst.CSTNode) -> str:
        begin, stop = self.span(node)
        return self.text[begin:stop]

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        above = self._places[id(node)].parent
        return above.node if above else None

    def ancestors(self, node: cst.CSTNode) -> list[cst.CSTNode]:
        """List the nodes that hold this one, innermost first."""
        found, place = [], self._places[id(node)]
        while place.parent is not None:
            place = place.parent
            found.append(place.node)
        return found

    def inside(self, node: cst.CSTNode) -> list[cst.CSTNode]:
        """List the node and all under it."""
        place = self._places[id(node)]
        return self.nodes[place.first_node : place.stop_node]

    def render(self, old: cst.CSTNode, new: cst.CSTNode) -> str:
        if isinstance(old, cst.Call) and (code := self._one_argument_changed(old, new)):
            return code
        place = self._places[id(old)]
        state = CodegenState(self.module.default_indent, self.module.default_newline)
        state.indent_tokens.extend(place.indent)
        if isinstance(new, cst.If) and isinstance(self.parent(old), cst.If):
            new._codegen(state, is_elif=True)
        else:
            new._codegen(state)
        code = "".join(state.tokens)
        begin, stop = self.span(old)
        # `return(a)or b` must not become `returnb`.
        before = " " if _joins(self.text[begin - 1 : begin], code[:1]) else ""
        after = " " if _joins(code[-1:], self.text[stop : stop + 1]) else ""
        return before + code + after

    def _one_argument_changed(self, old: cst.Call, new: cst.CSTNode) -> str:
        """Write only the changed argument of a long call, since a table can be one such call."""
        if not isinstance(new, cst.Call) or len(old.args) < _MANY_ARGUMENTS:
            return ""
        gone = [argument for argument in old.args if argument not in new.args]
        added = [argument for argument in new.args if id(argument) not in self._places]
        if len(gone) != 1 or len(added) > 1 or (new.func, new.lpar) != (old.func, old.lpar):
            return ""
        if list(new.args) != [b for a in old.args for b in (added if a is gone[0] else [a])]:
            return ""
        (begin, stop), (start, end) = self.span(old), self.span(gone[0])
        if added and added[0].comma is not gone[0].comma:
            return ""
        middle = self.render(gone[0], added[0]) if added else ""
        return self.text[begin:start] + middle + self.text[end:stop]


def _joins(left: str, right: str) -> bool:
    return bool(left and right) and f"_{left}{right}".isidentifier()
