"""Each source file's analysis, made once for each version of the file."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pytest_reqmut.cache.store import Store, digest
from pytest_reqmut.core.model import Note, Source
from pytest_reqmut.core.settings import Gates
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.mutate import Analysis, outline
from pytest_reqmut.observe.boilerplate import kind_of_boilerplate

Kind = Literal["file", "outline"]
"""An outline has no mutants."""

_VERSIONS_KEPT = 2
"""Of one file: in the work tree, and at the merge base."""


def kind_for_unchanged(gates: Gates) -> Kind:
    """Tell which analysis a run is likely to need of a file that has not been edited."""
    return "outline" if gates.no_worse_than and not gates.has_rates else "file"


@dataclass
class Analysed:
    """Some files' texts and analyses, by path, and a note on each that cannot be read."""

    sources: dict[str, Source] = field(default_factory=dict)
    analyses: dict[str, Analysis] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


class Analyses:
    """Analyses files, or takes the result from the store. `tools` stands for all else it needs."""

    def __init__(
        self, store: Store, tools: str, analyse: Callable[[str, Source], Analysis]
    ) -> None:
        self._store, self._tools = store, tools
        self._makers = {"file": analyse, "outline": outline}
        self._known: dict[tuple[str, str, Source], Analysis] = {}

    def read(
        self, root: Path, paths: Iterable[str], only: Container[str] | None = None
    ) -> Analysed:
        """Analyse these files. With `only`, the files outside it get no mutants."""
        found = Analysed()
        for path in paths:
            try:
                found.sources[path] = source = read_source(root / path)
            except (OSError, SyntaxError, UnicodeError) as error:
                text = f"{path} was not mutated: {error}"
                found.notes.append(Note("unreadable", text, broken=True))
            else:
                kind: Kind = "file" if only is None or path in only else "outline"
                found.analyses[path] = self._of(kind, path, source)
        return found

    def look_ahead(self, root: Path, path: str, kind: Kind = "file") -> None:
        """Analyse a file that a plan is likely to need. A wrong guess costs only time."""
        with suppress(OSError, SyntaxError, UnicodeError):
            source = read_source(root / path)
            if not kind_of_boilerplate(source.text):
                self._of(kind, path, source)

    def _of(self, kind: Kind, path: str, source: Source) -> Analysis:
        if (kind, path, source) not in self._known:
            name, key = f"{kind}-{digest(path)}", digest(source, self._tools)
            versions = self._store.load(name, dict[str, Analysis]) or {}
            if key not in versions:
                versions[key] = self._makers[kind](path, source)
                self._store.save(name, dict(list(versions.items())[-_VERSIONS_KEPT:]))
            self._known[kind, path, source] = versions[key]
        return self._known[kind, path, source]
