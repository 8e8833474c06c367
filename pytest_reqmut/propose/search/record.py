"""Direct inputs: the calls that existing tests make into the project's public code."""

from __future__ import annotations

import inspect
import sys
import threading
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any

from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.api import Api, Entry
from pytest_reqmut.propose.search.guard import is_io, stack
from pytest_reqmut.propose.search.helpers import ANY_FUNCTION, as_helper, as_lambda
from pytest_reqmut.propose.search.nodes import Node, Script
from pytest_reqmut.propose.search.values import Describer, Unwritable, atom, describe

MOST_CALLS = 300
LONGEST_SCRIPT = 40


class Recorder:
    """What is recorded need not be faithful: each script is run anew for its expected values."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.io_frames: set[tuple[str, int]] = set()
        self._thread = threading.get_ident()
        self._lambda = cache(as_lambda)
        self._helper = cache(as_helper)
        self._reset()
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)

    def _reset(self) -> None:
        self._steps: list[Node] = []
        self._objects: dict[int, tuple[Any, int]] = {}
        self._states: dict[int, Any] = {}
        self._touched: list[Any] = []
        self._helpers: list[Any] = []
        self._resumable: set[FrameType] = set()
        self._open: tuple[FrameType, Node | None, Any] | None = None

    def start(self) -> None:
        sys.setprofile(self._profile)

    def finish(self) -> list[Script]:
        sys.setprofile(None)
        scripts = nodes.independent(tuple(self._steps))
        self._reset()
        return [nodes.compacted(script)[:LONGEST_SCRIPT] for script in scripts]

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if sys.getprofile() and threading.get_ident() == self._thread and is_io(event, args):
            frames = stack(sys._getframe())
            self.io_frames.update((frame.f_code.co_filename, frame.f_lineno) for frame in frames)
            self._open = None  # so that public functions further in are recorded instead

    def _profile(self, frame: FrameType, event: str, result: Any) -> None:
        if self._open:
            if event == "return" and frame is self._open[0]:
                with suppress(Exception):
                    self._leave(self._open[1], self._open[2], result)
                self._open = None
        elif event == "call" and self.api.is_source(frame.f_code.co_filename):
            if len(self._steps) > MOST_CALLS:
                sys.setprofile(None)
            elif frame in self._resumable:
                self._open = frame, None, None
            else:
                with suppress(Exception):  # above all Unwritable: look further in
                    self._enter(frame)

    def _enter(self, frame: FrameType) -> None:
        code = frame.f_code
        self._touched = self._helpers.copy()
        for helper in self._helpers:
            self._catch_up(helper)
        new = None
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        entry = self.api.entries.get(code)
        if entry is None:
            node = self._call("", self._closure(code), frame, skip=0)
        elif entry.name == "__post_init__":
            node, new = Describer(self.api, known=self._known)(first), first
        elif entry.name == "__init__":
            cls = self.api.nearest(type(first))
            node, new = self._call(cls.head, cls, frame, skip=1), first
        else:
            node = self._use(entry, first, frame)
        if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
            self._resumable.add(frame)
        self._open = frame, node, new

    def _leave(self, node: Node | None, new: Any, result: Any) -> None:
        if node is None:
            return
        self._steps.append(node)
        result = result if new is None else new
        if self._has_identity(result) and id(result) not in self._objects:
            self._track(result)
        for value in self._touched:
            self._states[id(value)] = self._state(value)

    def _has_identity(self, value: Any) -> bool:
        node = describe(value, self.api, output=True)
        return node is None or (node.kind == "data" and bool(node.value))

    def _use(self, entry: Entry, first: Any, frame: FrameType) -> Node:
        if entry.role == "function":
            return self._call(entry.key, Node("name", entry.key), frame, skip=0)
        if entry.role == "classmethod":
            key = f"{self.api.nearest(first).head}.{entry.name}"
            return self._call(key, Node("name", key), frame, skip=1)
        owner = self._argument(first)
        if entry.role == "getter":
            return nodes.attr(owner, entry.name)
        if entry.role == "method":
            callee = owner if entry.name == "__call__" else nodes.attr(owner, entry.name)
            return self._call(entry.key, callee, frame, skip=1)
        name = "setattr" if entry.role == "setter" else entry.name.strip("_")
        fixed = (owner, atom(entry.name)) if entry.role == "setter" else (owner,)
        count = nodes.OPERATIONS[name][0].count("{") - len(fixed)
        others = [frame.f_locals[each] for each in frame.f_code.co_varnames[1 : 1 + count]]
        return nodes.op(name, *fixed, *map(self._argument, others))

    def _closure(self, code: CodeType) -> Node:
        """A function that an earlier step returned, or one of its attributes."""
        for value, index in reversed(self._objects.values()):
            if isinstance(value, FunctionType):
                if value.__code__ is code:
                    return nodes.step(index)
                for name, member in vars(value).items():
                    if getattr(member, "__code__", None) is code and not name.startswith("_"):
                        return nodes.attr(nodes.step(index), name)
        raise Unwritable

    def _call(self, key: str, callee: Node, frame: FrameType, skip: int) -> Node:
        names, extra, options, values = inspect.getargvalues(frame)
        positional = names[skip : frame.f_code.co_argcount]
        rest = values[extra] if extra else ()
        defaults = {each.name: each for each in self.api.parameters(key) if not each.required}
        named = {name: values[name] for name in names[skip:]} | (values[options] if options else {})
        parts = []
        for name, value in named.items():
            optional = defaults.get(name)
            by_place = name in positional and (bool(rest) or not optional or optional.positional)
            if optional and not by_place and value is optional.default:
                continue
            try:
                parts.append(Node("arg" if by_place else "keyword", name, (self._argument(value),)))
            except Unwritable:
                if by_place or not optional:
                    raise
        parts += [Node("arg", "", (self._argument(value),)) for value in rest]
        return Node("call", key, (callee, *sorted(parts, key=lambda part: part.kind != "arg")))

    def _argument(self, value: Any) -> Node:
        """What a call could change gets a step of its own, which later calls share."""
        if id(value) in self._objects:
            self._catch_up(value)
        node = Describer(self.api, known=self._known)(value)
        if node.kind in ("list", "dict", "set") or (node.kind == "data" and node.value):
            self._steps.append(node)
            node = self._track(value)
        return node

    def _known(self, value: Any) -> Node | None:
        if id(value) in self._objects:
            self._touched.append(value)
            return nodes.step(self._objects[id(value)][1])
        if inspect.isroutine(value) and not self.api.key(value):
            code = getattr(value, "__code__", None)
            plain = isinstance(value, FunctionType) and code and not vars(value)
            return (self._lambda(code) if plain and code else None) or ANY_FUNCTION
        cls: Any = type(value)
        if self.api.is_from_tests(cls) and (helper := self._helper(cls)):
            names = [name for name in inspect.signature(cls).parameters if hasattr(value, name)]
            given = [Node("keyword", name, (atom(getattr(value, name)),)) for name in names]
            self._steps.append(Node("data", "", (helper, *given)))
            self._helpers.append(value)
            return self._track(value)
        return None

    def _track(self, value: Any) -> Node:
        self._objects[id(value)] = value, len(self._steps) - 1
        self._touched.append(value)
        return nodes.step(len(self._steps) - 1)

    def _state(self, value: Any) -> Any:
        if isinstance(value, list | dict | set):
            return describe(value, self.api)
        fields = getattr(value, "__dict__", {})
        return {name: describe(fields[name], self.api) for name in fields if name[:1] != "_"}

    def _catch_up(self, value: Any) -> None:
        """Follow what the test itself did to an object since the last call."""
        before, now = self._states.get(id(value)), self._state(value)
        if isinstance(now, dict) and isinstance(before, dict):
            owner = nodes.step(self._objects[id(value)][1])
            for name, node in now.items():
                if node and node != before.get(name):
                    self._steps.append(nodes.op("setattr", owner, atom(name), node))
        elif now != before:
            del self._objects[id(value)]
        self._states[id(value)] = now
