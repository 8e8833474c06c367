"""Which lines of the code under test an edit to that code bears on."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from pytest_reqmut.changes.blocks import MODULE, Block, Uses, read_blocks, words_in
from pytest_reqmut.changes.values import blocks_behind, cached_blocks
from pytest_reqmut.core.model import Source

Lines = Mapping[str, Collection[int]]


class Influence:
    """The present sources, and the blocks of them that are gone or new.

    `paths` gives for the real path of each source the one by which mutants name it.
    `seen_using` gives the tests that run some lines of a source.
    """

    def __init__(
        self,
        sources: Mapping[str, Source],
        paths: Mapping[str, str],
        gone: Sequence[Block],
        added: Sequence[Block],
        seen_using: Callable[[str, Collection[int]], set[str]],
    ) -> None:
        self._running = cache(lambda block: seen_using(paths[block.path], block.lines))
        self._sources, self._paths, self._gone, self._added = sources, paths, gone, added

    @cached_property
    def edited_functions(self) -> Lines:
        """The present lines of functions whose code changed. Comments and layout are no edit."""
        return self._lines(block for block in self._added if block.function)

    @cached_property
    def influenced(self) -> Lines:
        """The present lines of changed code, and of code that names a changed value or import."""
        return self._lines(self.reached.difference(self._gone))

    @cached_property
    def cached(self) -> Lines:
        """The present lines whose results may be cached, and so used by tests that run none."""
        return self._lines(cached_blocks(self._blocks, self._uses, self._running))

    @property
    def touches_cached(self) -> bool:
        """Whether one of the influenced lines is among the cached ones."""
        found = self.influenced.items()
        return any(not set(lines).isdisjoint(self.cached.get(path, ())) for path, lines in found)

    def values_behind(self, words: Collection[str]) -> Lines:
        """Find the present lines whose results code with these words may use, and not run them."""
        return self._lines(blocks_behind(words, self._uses, self._running))

    def _lines(self, blocks: Iterable[Block]) -> Lines:
        lines: defaultdict[str, set[int]] = defaultdict(set)
        for block in blocks:
            lines[self._paths.get(block.path, block.path)].update(block.lines)
        return dict(lines)

    @cached_property
    def reached(self) -> set[Block]:
        """The edited blocks of code, and those that use them in a way that coverage misses."""
        edits = {*self._gone, *self._added}

        def sees(user: Block, used: Block) -> bool:
            if not used.function:
                acts_on_others = used.node is not None and not _is_main_block(used)
                return user.path == used.path or acts_on_others
            # Coverage shows which tests call a function, unless it is called at import.
            if used not in edits:
                return False
            if user.kind == "statement":
                return not used.binds.isdisjoint(words_in(user.code))
            is_class_hook = used.function == "__init_subclass__" and user.kind == "class"
            return is_class_hook or f"@{used.function}" in user.text

        return self._uses.reached(edits, sees) if edits else set()

    @property
    def may_act_anywhere(self) -> bool:
        """Whether it edits a call at the top of a module, or a setting that a framework reads."""
        present = (block for block in (*self._gone, *self._added) if block.path in self._paths)
        return any(map(_acts_unnamed, present)) or any(map(self._is_setting, self._gone))

    def _is_setting(self, block: Block) -> bool:
        """Whether it is a constant that no other code names, and so one that a framework reads."""
        if block.function:
            return False
        return any(len(self._uses.of(name)) == 1 for name in block.binds if name.isupper())

    @cached_property
    def _uses(self) -> Uses:
        return Uses(self._blocks)

    @cached_property
    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for path, name in self._paths.items():
            source = self._sources[name]
            blocks += read_blocks(path, source.text.encode(source.encoding))
        return blocks


def _acts_unnamed(block: Block) -> bool:
    """Whether it is code at the top of a module that may act on anything, such as a call."""
    is_for_typing = (
        isinstance(block.node, ast.If)
        and not block.node.orelse
        and ast.unparse(block.node.test).endswith("TYPE_CHECKING")
    )
    return MODULE in block.binds and not is_for_typing


def _is_main_block(block: Block) -> bool:
    """Whether it runs only when its file is the program, and so never because of an import."""
    match block.node:
        case ast.If(test=test, orelse=[]):
            return ast.unparse(test) == "__name__ == '__main__'"
    return False
