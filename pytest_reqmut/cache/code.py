"""Digests of the project's code, fine enough that an edit voids only what it can affect.

Coverage tells which tests run a function. What a function reads is told by name: its digest holds
those of the constants and imports that it names. All other code that runs at import is `shared`.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_reqmut.cache.store import digest
from pytest_reqmut.core.outline import Definition, Function, Outline
from pytest_reqmut.observe.suite import Suite, lines_of

Key = tuple[str, str]
"""A file, and a function's name without its class, as a code object gives them."""

MODULE = "<module>"
_WORD = re.compile(r"\w+(?![\w=(])")  # in `ast.dump`, neither a field nor a kind of node
_DYNAMIC = frozenset(("getattr", "globals", "vars", "__dict__", "eval", "exec", "getmembers"))
_PLAIN_DECORATOR = re.compile(r"'(staticmethod|classmethod|property|setter|fixture)'")


class _Piece(NamedTuple):
    """A function or a statement, without its comments and layout."""

    digest: str
    words: frozenset[str]


def _piece(node: ast.AST, name: str = "") -> _Piece:
    text = ast.dump(node)
    return _Piece(digest(name, text), frozenset(_WORD.findall(text)))


class _File:
    """One file, in pieces."""

    def __init__(self, data: bytes, holds_tests: bool, reads_docstrings: bool) -> None:
        self.holds_tests, self._reads_docstrings = holds_tests, reads_docstrings
        self.functions: defaultdict[str, list[_Piece]] = defaultdict(list)
        self.by_line: dict[int, str] = {}
        """The function whose body holds a line."""
        self.bindings: defaultdict[str, list[_Piece]] = defaultdict(list)
        self.local: list[_Piece] = []
        """What bears on the tests of this file only."""
        self.shared: list[_Piece] = []
        outline = Outline(data)
        outermost = [each for each in outline.definitions if each.outermost_function is each]
        plain = {each.node for each in outermost if self._add_function(each)}
        self.words = {word for found in self.functions.values() for p in found for word in p.words}
        for node in (outline.tree, *(each.node for each in outline.definitions)):
            if isinstance(node, ast.Module) or (isinstance(node, ast.ClassDef) and not node.bases):
                self._drop_docstring(node)
            node.body = [statement for statement in node.body if statement not in plain]
        for statement in outline.tree.body:
            self._add_statement(statement)

    def _drop_docstring(self, node: ast.Module | ast.ClassDef | Function) -> None:
        if not self._reads_docstrings and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]

    def _add_function(self, function: Definition) -> bool:
        """Take out its body. True if defining it does nothing else."""
        node = function.node
        assert isinstance(node, Function)
        # The `def` line runs at import. Coverage marks a call by the first line's negative.
        lines = range(max(node.body[0].lineno, node.lineno + 1), function.last + 1)
        self.by_line.update(dict.fromkeys(lines or [-function.first], node.name))
        decorators = map(ast.dump, node.decorator_list)
        plain = all(map(_PLAIN_DECORATOR.search, decorators)) and not _calls(node.args)
        if plain := plain or self.holds_tests:
            self._drop_docstring(node)
        piece = _piece(node, function.name)
        for name in {each.name for each in ast.walk(node) if isinstance(each, Function)}:
            self.functions[name].append(piece)
        node.body = []
        return plain

    def _add_statement(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom) and node.names[0].name != "*":
            for alias in list(node.names):
                node.names = [alias]
                self.bindings[alias.asname or alias.name.split(".")[0]].append(_piece(node))
            return
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        assigns = isinstance(node, ast.Assign | ast.AnnAssign) and len(names) == len(targets)
        # A constant that its own file does not read may be one that a framework looks for.
        if assigns and not _calls(node) and self.words.issuperset(names):
            for name in names:
                self.bindings[name].append(_piece(node))
        elif self.holds_tests and (assigns or isinstance(node, ast.ClassDef | ast.ImportFrom)):
            self.local.append(_piece(node))
        else:
            self.shared.append(_piece(node))


def _calls(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


class Code:
    """`files` holds a digest of each file's bytes."""

    def __init__(self, suite: Suite, files: Mapping[str, str]) -> None:
        self._suite, self._bytes = suite, files
        self._files = _parse(suite)
        self._common = [file for file in self._files.values() if not file.holds_tests]
        self._bindings: defaultdict[str, list[_Piece]] = defaultdict(list)
        for file in self._common:
            for name, pieces in file.bindings.items():
                self._bindings[name] += pieces
        self._all_bindings = digest(sorted(p.digest for b in self._bindings.values() for p in b))
        self._local = {path: self._with_reads(path, f.local) for path, f in self._files.items()}
        self.functions: dict[Key, str] = {
            (path, name): digest(self._with_reads(path, pieces), self._local[path])
            for path, file in self._files.items()
            for name, pieces in file.functions.items()
        }
        """A file that no test loads counts as one function."""
        unloaded = (path for path in files if path.endswith(".py") and path not in self._files)
        self.functions.update({(path, MODULE): files[path] for path in unloaded})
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

    def _with_reads(self, path: str, pieces: Iterable[_Piece]) -> str:
        """A digest of these, and of all that they name."""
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
        path = suite.ids[test].partition("::")[0]
        described = suite.descriptions[test]
        home = self._bytes.get(path) if described.doctest else self._local.get(path)
        unseen = self._bytes if test in suite.untraceable else None
        return digest(suite.states[test], home, self._digests(self.runs[test]), read, unseen)

    def callers(self, changed: Collection[Key]) -> set[Key]:
        """These, and each function that names one of them, directly or through others."""
        naming: defaultdict[str, set[Key]] = defaultdict(set)
        for path, file in self._files.items():
            for name, pieces in file.functions.items():
                for word in set[str]().union(*(piece.words for piece in pieces)):
                    naming["getattr" if word in _DYNAMIC else word].add((path, name))
        found, waiting = set(changed), list(changed)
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


def _parse(suite: Suite) -> dict[str, _File]:
    texts, files = {}, {}
    for path in sorted(suite.used):
        if path.endswith(".py") and (name := Path(suite.project.root, path)).is_file():
            texts[path] = name.read_bytes()
    tests = {test.id.partition("::")[0] for test in suite.descriptions if not test.doctest}
    imports = b" ".join(
        line for text in texts.values() for line in re.findall(rb".*import .*", text)
    )
    imported = set(re.findall(r"\w+", imports.decode("utf-8", "replace")))
    reads_docstrings = any(b"__doc__" in text or b"getdoc" in text for text in texts.values())
    for path, text in texts.items():
        holds_tests = path in tests and PurePosixPath(path).stem not in imported
        try:
            files[path] = _File(text, holds_tests, reads_docstrings)
        except (SyntaxError, ValueError, RecursionError):
            continue  # its bytes are shared
    return files
