"""Digests of the project's code, fine enough that an edit voids only what it can affect.

Coverage tells which tests run a function. What a function reads is told by name: its digest holds
those of the constants and imports that it names. All other code that runs at import is `shared`.
"""

from __future__ import annotations

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_reqmut.cache.store import digest
from pytest_reqmut.changes.blocks import MODULE, Block, read_blocks
from pytest_reqmut.core.node_ids import file_of
from pytest_reqmut.core.outline import Function, first_line
from pytest_reqmut.observe.suite import Suite, lines_of

Key = tuple[str, str]
"""A file, and a function's name without its class, as a code object gives them."""

_WORD = re.compile(r"\w+(?![\w=(])")  # in `ast.dump`, neither a field nor a kind of node
_DYNAMIC = frozenset(("getattr", "globals", "vars", "__dict__", "eval", "exec", "getmembers"))
_PLAIN_DECORATOR = re.compile(r"'(staticmethod|classmethod|property|setter|fixture)'")


class _Piece(NamedTuple):
    """What the cache keeps of a block: a digest of its code, and the words in that."""

    digest: str
    words: frozenset[str]


def _piece(block: Block, code: str, docstrings: Iterable[str] = ()) -> _Piece:
    return _Piece(digest(block.scope, code, list(docstrings)), frozenset(_WORD.findall(code)))


class _SortedBlocks:
    """One file's blocks, sorted by the tests that an edit to each can affect."""

    def __init__(self, blocks: Sequence[Block], holds_tests: bool, reads_docstrings: bool) -> None:
        self.holds_tests, self._reads_docstrings = holds_tests, reads_docstrings
        self.functions: defaultdict[str, list[_Piece]] = defaultdict(list)
        """These bear on the tests that run them."""
        self.signatures: defaultdict[str, list[object]] = defaultdict(list)
        """By a function's name, or for `__len__` and the like by that of its class."""
        self.by_line: dict[int, str] = {}
        """The function whose body holds a line."""
        self.bindings: defaultdict[str, list[_Piece]] = defaultdict(list)
        """Imports and constants, which bear on the code that names them."""
        self.local: list[_Piece] = []
        """These bear on all tests of this file."""
        self.shared: list[_Piece] = []
        """These bear on all tests."""
        for block in blocks:
            self._add_functions(block)
        self.named = {w for found in self.functions.values() for p in found for w in p.words}
        self._derived = {
            (*block.scope, block.node.name)
            for block in blocks
            if isinstance(block.node, ast.ClassDef) and block.node.bases
        }
        for block in blocks:
            self._add_what_runs_at_import(block)

    def _add_functions(self, block: Block) -> None:
        """Enter a function, or those in a statement such as `if`, with the functions inside."""
        if not block.node:
            return
        functions = [node for node in ast.walk(block.node) if isinstance(node, Function)]
        if not functions:
            return
        is_read = self._reads_docstrings or not self._is_plain(block)
        piece = _piece(block, block.code, block.docstrings if is_read else ())
        for name in {node.name for node in functions}:
            self.functions[name].append(piece)
        if isinstance(node := block.node, Function):
            name = block.scope[-1] if node.name.endswith("__") else node.name
            self.signatures[name].append((block.scope, _header(node)))
        for node in reversed(functions):  # so that an outer function has the last word
            # The `def` line runs at import. Coverage marks a call by the first line's negative.
            first = first_line(node)
            start = max(node.body[0].lineno, node.lineno + 1) if node.body else node.lineno + 1
            lines = range(start, (node.end_lineno or first) + 1)
            self.by_line.update(dict.fromkeys(lines or [-first], node.name))

    def _is_plain(self, block: Block) -> bool:
        """Whether it is a function whose `def` does nothing but bind its name."""
        node = block.node
        if not isinstance(node, Function):
            return False
        decorators = map(ast.dump, node.decorator_list)
        is_inert = all(map(_PLAIN_DECORATOR.search, decorators)) and not _calls(node.args)
        return is_inert or self.holds_tests

    def _add_what_runs_at_import(self, block: Block) -> None:
        node = block.node
        is_in_class = len(block.scope) > 1 or block.kind == "class"
        for_this_file = self.local if self.holds_tests else self.shared
        if block.kind == "docstring":
            # A base class, such as pydantic's, may read the docstring.
            if self._reads_docstrings or block.scope in self._derived:
                (for_this_file if is_in_class else self.shared).append(_piece(block, block.text))
        elif isinstance(node, Function):
            if not self._is_plain(block):
                self.shared.append(_piece(block, _header(node)))
        elif block.kind != "comment":
            piece, names = _piece(block, block.code, block.docstrings), _plain_names(block)
            if names and not is_in_class and self._is_binding(block, names):
                for name in names:
                    self.bindings[name].append(piece)
            elif is_in_class or names or block.kind == "import":
                for_this_file.append(piece)
            else:
                self.shared.append(piece)

    def _is_binding(self, block: Block, names: Sequence[str]) -> bool:
        """Tell whether a statement only binds names that its own file reads.

        A constant that its own file does not read may be one that a framework looks for.
        """
        return not block.node or (not _calls(block.node) and self.named.issuperset(names))


_sorted_blocks = lru_cache(maxsize=1000)(_SortedBlocks)  # for the other version


def _plain_names(block: Block) -> list[str]:
    """Give the names of an import, or of an assignment to nothing but names."""
    match block.node:
        case None if block.kind == "import" and not block.text.endswith("*"):
            return [block.text.rpartition(" ")[2]]
        case ast.Assign(targets) if all(isinstance(each, ast.Name) for each in targets):
            return list(map(ast.unparse, targets))
        case ast.AnnAssign(ast.Name(name)):
            return [name]
    return []


def _header(function: Function) -> str:
    """Give the code of a function without its body."""
    header = copy.copy(function)
    header.body = []
    return ast.dump(header)


def _calls(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


class Code:
    """The digests of one version. `files` holds a digest of each file's bytes."""

    def __init__(self, suite: Suite, files: Mapping[str, str]) -> None:
        self._suite, self._bytes = suite, files
        self._files = _parse(suite)
        self._common = [file for file in self._files.values() if not file.holds_tests]
        self._bindings: defaultdict[str, list[_Piece]] = defaultdict(list)
        for file in self._common:
            for name, pieces in file.bindings.items():
                self._bindings[name] += pieces
        self._all_bindings = digest(sorted(p.digest for b in self._bindings.values() for p in b))
        conftests = (file for path, file in self._files.items() if path.endswith("conftest.py"))
        self._in_conftests = set[str]().union(*(file.named for file in conftests))
        self._local = {path: self._for_all_tests_of(path) for path in self._files}
        self.functions: dict[Key, str] = {
            (path, name): digest(self._with_reads(path, pieces), self._local[path])
            for path, file in self._files.items()
            for name, pieces in file.functions.items()
        }
        """A file that no test loads counts as one function."""
        unloaded = (path for path in files if path.endswith(".py") and path not in self._files)
        self.functions.update({(path, MODULE): files[path] for path in unloaded})
        self.signatures: dict[Key, str] = {
            (path, name): digest(found)
            for path, file in self._files.items()
            for name, found in file.signatures.items()
        }
        self.runs = [self._functions_in(activity.arcs) for activity in suite.activity]
        """For each test, the functions that it runs."""
        self.shared = digest(
            [(p, self._with_reads(p, f.shared)) for p, f in self._files.items() if f.shared],
            self._digests(self._functions_in(suite.outside.arcs)),
            [
                files.get(p)
                for p in sorted(suite.read_at_import | (suite.used - self._files.keys()))
            ],
        )
        read: defaultdict[int, list[str | None]] = defaultdict(list)
        for path, readers in sorted(suite.readers.items()):
            for test in readers:
                read[test].append(files.get(path))
        self.tests = {name: self._test(n, read[n]) for n, name in enumerate(suite.ids)}

    def _for_all_tests_of(self, path: str) -> str:
        """Digest what bears on a whole file. A fixture may read a constant of `request.module`."""
        file = self._files[path]
        names = sorted(self._in_conftests.intersection(file.bindings)) if file.holds_tests else []
        constants = (piece for name in filter(str.isupper, names) for piece in file.bindings[name])
        return self._with_reads(path, [*file.local, *constants])

    def _with_reads(self, path: str, pieces: Iterable[_Piece]) -> str:
        """Make a digest of these pieces, and of all the constants and imports that they name."""
        waiting, homes = list(pieces), [self._bindings, self._files[path].bindings]
        own, found, seen = [piece.digest for piece in waiting], set[str](), set[str]()
        while waiting:
            new = waiting.pop().words - seen
            seen |= new
            reads = [piece for home in homes for word in new for piece in home.get(word, ())]
            found.update(piece.digest for piece in reads)
            waiting += reads
        if not seen.isdisjoint(_DYNAMIC):
            found.add(self._all_bindings)
            found.update(piece.digest for each in homes[1].values() for piece in each)
        return digest(own, sorted(found))

    def _functions_in(self, arcs: Mapping[str, frozenset[tuple[int, int]]]) -> set[Key]:
        return {
            (path, name)
            for path in arcs.keys() & self._files.keys()
            for name in map(self._files[path].by_line.get, lines_of(arcs[path]))
            if name
        }

    def _digests(self, functions: Iterable[Key]) -> list[str]:
        return sorted(map(self.functions.__getitem__, functions))

    def _test(self, test: int, read: object) -> str:
        suite = self._suite
        path = file_of(suite.ids[test])
        described = suite.descriptions[test]
        home = self._bytes.get(path) if described.doctest else self._local.get(path)
        unseen = self._bytes if test in suite.untraceable else None
        return digest(suite.states[test], home, self._digests(self.runs[test]), read, unseen)

    @cached_property
    def naming(self) -> defaultdict[str, set[Key]]:
        """For each word, the functions that hold it."""
        naming: defaultdict[str, set[Key]] = defaultdict(set)
        for path, file in self._files.items():
            for name, pieces in file.functions.items():
                for word in set[str]().union(*(piece.words for piece in pieces)):
                    naming["getattr" if word in _DYNAMIC else word].add((path, name))
        return naming

    def callers(self, changed: Collection[Key]) -> set[Key]:
        """Find these functions and each that names one of them, directly or through others."""
        naming, found, waiting = self.naming, set(changed), list(changed)
        while waiting:
            path, name = waiting.pop()
            if path in self._files and self._files[path].holds_tests:
                named = {key for key in naming[name] if key[0] == path}
            elif name.startswith("__"):  # Python calls it with no name in sight
                named = {key for key in self.functions if key[0] == path}
            else:
                word = PurePosixPath(path).stem if name == MODULE else name
                named = naming[word] | naming["getattr"]
            waiting += named - found
            found |= named
        return found


def _parse(suite: Suite) -> dict[str, _SortedBlocks]:
    """Read the Python files that the tests ran."""
    texts, files = {}, {}
    for path in sorted(suite.used):
        if path.endswith(".py") and (name := Path(suite.project.root, path)).is_file():
            texts[path] = name.read_bytes()
    tests = {file_of(test.id) for test in suite.descriptions if not test.doctest}
    imports = b" ".join(
        line for text in texts.values() for line in re.findall(rb".*import .*", text)
    )
    imported = set(re.findall(r"\w+", imports.decode("utf-8", "replace")))
    reads_docstrings = any(b"__doc__" in text or b"getdoc" in text for text in texts.values())
    for path, text in texts.items():
        holds_tests = path in tests and PurePosixPath(path).stem not in imported
        blocks = read_blocks(path, text)
        if all(block.kind != "file" for block in blocks):  # else its bytes are shared
            with suppress(ValueError, RecursionError):
                files[path] = _sorted_blocks(blocks, holds_tests, reads_docstrings)
    return files
