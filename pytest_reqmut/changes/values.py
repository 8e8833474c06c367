"""Finds the code whose results a test can use without running it: constants and cached results."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from pytest_reqmut.changes.blocks import Block, Uses

_SETS_GLOBAL = re.compile(r"^\s*global \w", re.MULTILINE)
_NAMESAKES = 3
"""A name that more files than these define, such as `id` or `logger`, leads to none of them."""

Running = Callable[[Block], set[str]]
"""Gives the tests that run a block."""


def blocks_behind(words: Collection[str], uses: Uses, running: Running) -> set[Block]:
    """Find the values that these words name, and the values and functions that those rest on."""
    named = {block for word in words for block in _defining(word, uses) if _is_value(block)}
    values = _with_what_they_use(named, uses, follow=_is_value)
    return values | cached_blocks(values, uses, running)


def cached_blocks(blocks: Iterable[Block], uses: Uses, running: Running) -> set[Block]:
    """Find those of these blocks that cache a result, and the functions that run only for them."""
    caches = (block for block in blocks if block.function and _is_value(block))
    return {block for cache in caches for block in _behind_cache(cache, uses, running)}


def _behind_cache(cache: Block, uses: Uses, running: Running) -> Iterator[Block]:
    """Find the functions that it may call, and that no test runs without running it.

    By names alone, one `global` would lead to most of a project.
    """
    callers = running(cache)

    def is_behind(block: Block) -> bool:
        tests = running(block) if block.function else set()
        return bool(tests) and tests <= callers

    return filter(is_behind, _with_what_they_use({cache}, uses, follow=is_behind))


def _with_what_they_use(
    blocks: set[Block], uses: Uses, follow: Callable[[Block], bool]
) -> set[Block]:
    found, waiting, followed = set(blocks), list(blocks), set[str]()
    while waiting:
        new_words = _names_in(waiting.pop()) - followed
        followed |= new_words
        new = {block for word in new_words for block in _defining(word, uses)} - found
        found |= new
        waiting += filter(follow, new)
    return found


def _names_in(block: Block) -> set[str]:
    """Collect the names and attributes in a block's code, and so no word of a comment or text."""
    nodes = ast.walk(block.node) if block.node else ()
    return {getattr(node, "id", "") or getattr(node, "attr", "") for node in nodes}


def _defining(name: str, uses: Uses) -> list[Block]:
    blocks = [block for block in uses.of(name) if name in _defined_by(block)]
    return blocks if len({block.path for block in blocks}) <= _NAMESAKES else []


def _defined_by(block: Block) -> Iterator[str]:
    """Yield the names that a block defines or adds to, as a field does to its class."""
    if block.node:
        yield from block.binds
    if block.kind == "statement":
        yield from block.scope[1:]
    match block.node:  # such as `app.add_middleware(...)` or `RATES["fr"] = 20`
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
            yield name
        case ast.Assign([ast.Subscript(ast.Name(name)) | ast.Attribute(ast.Name(name))]):
            yield name


def _is_value(block: Block) -> bool:
    """Whether a block runs only once, at import or for the first test that calls it."""
    is_cached = any("cache" in name and "property" not in name for name in block.decorators)
    return not block.function or is_cached or bool(_SETS_GLOBAL.search(block.text))
