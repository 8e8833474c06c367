"""Reads from bytecode, of Python 3.12 or later, which lines can follow which."""

from __future__ import annotations

import dis
from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

from pytest_reqmut.core.model import Arc


def _opcodes(*names: str) -> frozenset[int]:
    return frozenset(dis.opmap[name] for name in names if name in dis.opmap)


_CACHE = 0
_BACKWARD = _opcodes("JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_JUMPS = _opcodes("JUMP_FORWARD", "SEND") | _BACKWARD
"""SEND, as in `await`, jumps once it has its value."""
_FORKS = _opcodes("FOR_ITER", *(name for name in dis.opmap if name.startswith("POP_JUMP_IF")))
_RETURNS = _opcodes("RETURN_VALUE", "RETURN_CONST")
_RAISES = _opcodes("RAISE_VARARGS", "RERAISE")
_YIELDS = _opcodes("YIELD_VALUE")


class _Instruction(NamedTuple):
    opcode: int
    successors: tuple[int, ...]
    """The offsets that can come next, if no call raises an exception. A fork has two."""


class _Way(NamedTuple):
    """One of the two ways that a fork can go."""

    line: int
    offset: int
    first_new_line: int
    """0 if the way has nothing to tell."""


class ControlFlow:
    """The instructions of one code object. A fork is a conditional jump."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self._arcs: dict[tuple[int, int], tuple[Arc, ...]] = {}
        self._evident: dict[tuple[int, int], _Way | None] = {}

    @cached_property
    def _lines(self) -> list[int]:
        """The line of each instruction and cache entry, or 0."""
        lines: list[int] = []
        for start, end, line in self.code.co_lines():
            lines += [line or 0] * ((end - start) // 2)
        return lines

    def line_at(self, offset: int) -> int:
        return self._lines[offset // 2]

    def arcs(self, line: int, offset: int) -> tuple[Arc, ...]:
        """Give the arcs from a line to the instruction at `offset`, and on to the next fork."""
        if (line, offset) not in self._arcs:
            lines = filter(None, (line, *self._lines_from(offset)))
            self._arcs[line, offset] = tuple((a, b) for a, b in pairwise(lines) if a != b)
        return self._arcs[line, offset]

    def is_other_way_evident(self, fork: int, taken: int) -> bool:
        """Tell whether the lines that run will show it, should a fork go its other way too.

        They do if that way leads to a line which only the fork's own line leads to. And there is
        nothing to show if both ways lead to one line, or the other only to a further fork.
        """
        if (fork, taken) not in self._evident:
            self._evident[fork, taken] = self._other_way_if_evident(fork, taken)
        return self._evident[fork, taken] is not None

    def evident_ways(self, lines: Container[int]) -> list[tuple[int, int]]:
        """Give the line and the offset of each such way that these lines show to be taken."""
        ways = filter(None, list(self._evident.values()))
        return [(way.line, way.offset) for way in ways if way.first_new_line in lines]

    def _other_way_if_evident(self, fork: int, taken: int) -> _Way | None:
        opcode, successors = self._instruction(fork)
        if opcode not in _FORKS:
            return None
        following, target = successors
        line, offset = self.line_at(fork), following if taken >= target else target
        arcs = self.arcs(line, offset)
        leaving, reaching = self._way_counts
        if not arcs or leaving[line] == 1:
            return _Way(line, offset, 0)
        _, reached = arcs[0]
        return _Way(line, offset, reached) if reached > 0 and reaching[reached] == 1 else None

    @cached_property
    def _way_counts(self) -> tuple[Counter[int], Counter[int]]:
        """Count the ways to leave each line, and those to reach it.

        Two ways differ if they start on different lines, or end at different instructions.
        """
        ways = {(0, offset) for offset in (0, *(handler.target for handler in self._handlers))}
        leaving = Counter[int]()
        for position, opcode in enumerate(self.code.co_code[::2]):
            if opcode != _CACHE:
                line, successors = self._lines[position], self._instruction(2 * position).successors
                ways.update((line, each) for each in successors if self.line_at(each) != line)
                if not successors:
                    leaving[line] = 1
        leaving.update(line for line, _ in ways)
        reaching = Counter(self.line_at(offset) for _, offset in ways)
        # Many lines may lead to an instruction that has none.
        reaching.update(self.line_at(offset) for line, offset in ways if not line)
        return leaving, reaching

    def _lines_from(self, offset: int) -> Iterator[int]:
        """Yield each instruction's line up to a fork, or the negated first line at the end."""
        visited = set()
        yield self.line_at(offset)
        while offset not in visited:
            visited.add(offset)
            opcode, successors = self._instruction(offset)
            if opcode in _FORKS or opcode in _YIELDS:
                return
            if not successors:
                yield -self.code.co_firstlineno
                return
            offset = successors[0]
            yield self.line_at(offset)

    def _instruction(self, offset: int) -> _Instruction:
        data = self.code.co_code
        opcode, following = data[offset], offset + 2
        if opcode in _RAISES:
            targets = (each.target for each in self._handlers if each.start <= offset < each.end)
            return _Instruction(opcode, tuple(targets))
        while following < len(data) and data[following] == _CACHE:
            following += 2
        if opcode in _RETURNS:
            return _Instruction(opcode, ())
        if opcode not in _JUMPS and opcode not in _FORKS:
            return _Instruction(opcode, (following,))
        start = offset
        while data[start - 2] == dis.EXTENDED_ARG:
            start -= 2
        distance = 2 * int.from_bytes(data[start + 1 : offset + 2 : 2], "big")
        target = following - distance if opcode in _BACKWARD else following + distance
        return _Instruction(opcode, (following, target) if opcode in _FORKS else (target,))

    @cached_property
    def _handlers(self) -> list[Any]:
        bytecode: Any = dis.Bytecode(self.code)
        return list(bytecode.exception_entries)
