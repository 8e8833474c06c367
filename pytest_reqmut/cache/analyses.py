"""Each source file's analysis, made once for each version of the file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from pytest_reqmut.cache.store import Store, digest
from pytest_reqmut.core.model import Note, Source
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.mutate import Analysis

_VERSIONS_KEPT = 2
"""Of one file: in the work tree, and at the merge base."""


class Analyses:
    """`tools` stands for all else that `analyse` depends on."""

    def __init__(
        self, store: Store, tools: str, analyse: Callable[[str, Source], Analysis]
    ) -> None:
        self._store, self._tools, self._analyse = store, tools, analyse
        self._known: dict[tuple[str, Source], Analysis] = {}

    def read(
        self, root: Path, paths: Iterable[str]
    ) -> tuple[dict[str, Source], dict[str, Analysis], list[Note]]:
        sources, notes = {}, []
        for path in paths:
            try:
                sources[path] = read_source(root / path)
            except (OSError, SyntaxError, UnicodeError) as error:
                notes.append(Note("unreadable", f"{path} was not mutated: {error}", broken=True))
        return sources, {path: self._of(path, source) for path, source in sources.items()}, notes

    def _of(self, path: str, source: Source) -> Analysis:
        if (path, source) not in self._known:
            name, key = f"file-{digest(path)}", digest(source, self._tools)
            versions = self._store.load(name, dict[str, Analysis]) or {}
            if key not in versions:
                versions[key] = self._analyse(path, source)
                self._store.save(name, dict(list(versions.items())[-_VERSIONS_KEPT:]))
            self._known[path, source] = versions[key]
        return self._known[path, source]
