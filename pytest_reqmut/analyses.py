"""Each source file's analysis: from the cache, from the analyst's process, or made here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pytest_reqmut import mutate
from pytest_reqmut.core.model import Note, Source
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.headstart import HeadStart
from pytest_reqmut.run.inputs import installed_tools
from pytest_reqmut.run.outline import digest


class Analyses:
    def __init__(self, start: HeadStart, operators: mutate.Operators) -> None:
        self._root, self._sys_path = start.settings.root, start.launch.sys_path
        self._store, self._analyst, self._operators = start.store, start.analyst, operators
        self._known: dict[tuple[str, Source], mutate.Analysis] = {}

    @cached_property
    def _tools(self) -> str:
        return installed_tools(self._sys_path)

    def _key(self, source: Source) -> str:
        return digest(source, self._operators.names, self._operators.known, self._tools)

    def prepare(self, paths: Iterable[str]) -> tuple[dict[str, Source], list[Note]]:
        """Read these files, and set the analyst to work on those that are not in the cache."""
        sources, unreadable = {}, []
        for path in paths:
            try:
                sources[path] = source = read_source(Path(self._root, path))
            except (OSError, SyntaxError, UnicodeError) as error:
                text = f"{path} was not mutated: {error}"
                unreadable.append(Note("unreadable", text, broken=True))
                continue
            if self._operators.custom or (path, source) in self._known:
                continue
            key, analysis = self._store.load(_name(path)) or ("", None)
            if analysis is not None and key == self._key(source):
                self._known[path, source] = analysis
            else:
                self._analyst.ask(path, source, self._operators)
        return sources, unreadable

    def get(
        self, paths: Sequence[str]
    ) -> tuple[dict[str, Source], dict[str, mutate.Analysis], list[Note]]:
        sources, unreadable = self.prepare(paths)
        analyses = {path: self._analysis(path, source) for path, source in sources.items()}
        self._analyst.close()
        self._known.clear()
        return sources, analyses, unreadable

    def _analysis(self, path: str, source: Source) -> mutate.Analysis:
        if (path, source) in self._known:
            return self._known[path, source]
        analysis = self._analyst.answer(path, source) or mutate.analyse(
            path, source, self._operators
        )
        if not self._operators.custom:
            self._store.save(_name(path), (self._key(source), analysis))
        return analysis


def _name(path: str) -> str:
    return f"file-{digest(path)}"
