"""Tells whether an edit keeps what a file imports, defines and registers, and the order of that."""

import ast
from collections.abc import Hashable

from pytest_reqmut.changes.blocks import Block, read_blocks
from pytest_reqmut.changes.statements import TwoVersions
from pytest_reqmut.core.outline import Function


def keeps_wiring(file: TwoVersions) -> bool:
    """Whether the file has only gained blocks, or other bodies and values in its old ones."""
    old, new = (
        [_connection(block) for block in read_blocks(file.path, data) if block.code]
        for data in (file.old, file.new)
    )
    rest = iter(new)
    return all(connection in rest for connection in old)


def _connection(block: Block) -> Hashable:
    """Give the part of a block that decides who calls it, or whom it loads."""
    if isinstance(block.node, Function):
        decorators = () if block.is_test else block.node.decorator_list
        return block.scope, block.function, tuple(map(ast.dump, decorators))
    is_value = block.kind == "statement" and block.binds.isdisjoint(block.scope)
    return block.scope, block.binds if is_value else block.code
