"""The units of all files as one graph: who holds, reads and calls what, and which tests run it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_reqmut.core.model import Arc, Footprints, OwnerKind
from pytest_reqmut.mutate.analysis import Analysis
from pytest_reqmut.mutate.unit import NOWHERE, Arm, Unit

# A name that more files define than this is resolved by imports alone.
_FEW_FILES = 3
# A variable that is written in more places than this says nothing about any of them.
_MANY_WRITERS = 50


class Claim(NamedTuple):
    """The owners of some code, and the evidence for them. No owners means that it is shared."""

    owners: tuple[str, ...]
    why: str
    kind: OwnerKind = "inferred"


@dataclass(eq=False, slots=True)
class File:
    """A source file and what ran in it.

    Sets of tests are bit masks over `tests`, which lists only those that enter this file.
    """

    path: str
    analysis: Analysis
    sites: list[Site] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    by_line: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    by_branch: dict[Arc, int] = field(default_factory=lambda: defaultdict(int))
    imported_lines: set[int] = field(default_factory=set)
    imported_branches: set[Arc] = field(default_factory=set)

    def names(self, mask: int) -> list[str]:
        bits = reversed(f"{mask:b}")
        return [test for test, bit in zip(self.tests, bits, strict=False) if bit == "1"]

    def translate(self, arcs: Iterable[Arc]) -> tuple[set[int], set[Arc]]:
        """The lines and branches in raw arcs."""
        first, known = self.analysis.measurable.first_lines, self.analysis.measurable.branches
        lines = {line for arc in arcs for line in arc if line > 0}
        lines.update([first[line] for line in lines if line in first])
        plain = (
            (first.get(a, a), first.get(b, b) if b > 0 else -first.get(-b, -b)) for a, b in arcs
        )
        return lines, {known[arc] for arc in plain if arc in known}


@dataclass(eq=False, slots=True)
class Site:
    """A unit in its place, and the owners that it has been given."""

    file: File
    unit: Unit
    parent: Site | None
    function: Site | None
    children: list[Site] = field(default_factory=list)
    tests: int = 0
    at_import: bool = False
    readers: list[Site] = field(default_factory=list)
    sources: list[Site] = field(default_factory=list)
    """The constants and functions that it reads."""
    is_threshold: bool = False
    cited: tuple[str, ...] = ()
    """The requirements that its docstring or comments name in passing."""
    claim: Claim | None = None

    @property
    def owners(self) -> tuple[str, ...]:
        return self.claim.owners if self.claim else ()

    def statements(self, arm: Arm | None = None) -> list[Site]:
        """Those directly in its body, or in one arm of it."""
        inside = (child for child in self.children if child.unit.kind != "part")
        return [c for c in inside if arm in (None, c.unit.arm) and not c.unit.is_docstring]

    @property
    def body(self) -> list[Site]:
        """Its statements, without those of `elif` and `else`."""
        return self.statements("then" if self.unit.kind == "guard" else None)

    @property
    def docstring(self) -> str:
        first = next((child.unit for child in self.children if child.unit.kind != "part"), None)
        return first.code if first and first.is_docstring and self.unit.name else ""

    def descendants(self) -> Iterator[Site]:
        pending = self.children[::-1]
        while pending:
            yield (site := pending.pop())
            pending += reversed(site.children)

    @property
    def statement(self) -> Site:
        return self.parent.statement if self.unit.kind == "part" and self.parent else self

    @property
    def is_step(self) -> bool:
        """Whether it runs when a function is called, rather than when a module is loaded."""
        runs = self.unit.kind not in ("def", "class", "part") and not self.unit.is_docstring
        return runs and self.function is not None


def build_program(analyses: Mapping[str, Analysis], footprints: Footprints) -> dict[str, File]:
    files = {path: File(path, analyses[path]) for path in sorted(analyses)}
    alike: dict[tuple[str, frozenset[Arc]], int] = defaultdict(int)
    for test in sorted(footprints.by_test):
        for path, arcs in footprints.by_test[test].items():
            if arcs and path in files:
                alike[path, frozenset(arcs)] |= 1 << len(files[path].tests)
                files[path].tests.append(test)
    for (path, arcs), mask in alike.items():
        lines, branches = files[path].translate(arcs)
        for line in lines:
            files[path].by_line[line] |= mask
        for branch in branches:
            files[path].by_branch[branch] |= mask
    for file in files.values():
        loaded = footprints.at_import.get(file.path, frozenset())
        file.imported_lines, file.imported_branches = file.translate(loaded)
        _add_sites(file)
    _link_readers(list(files.values()))
    return files


def _add_sites(file: File) -> None:
    for unit in file.analysis.units:
        parent, function = (
            None if i == NOWHERE else file.sites[i] for i in (unit.parent, unit.function)
        )
        site = Site(file, unit, parent, function)
        for line in unit.lines:
            site.tests |= file.by_line.get(line, 0)
        site.at_import = not file.imported_lines.isdisjoint(unit.lines)
        file.sites.append(site)
        if parent:
            parent.children.append(site)


class _Names:
    """Where each reference is written."""

    def __init__(self, files: list[File]) -> None:
        self.writers: dict[str, dict[File, list[Site]]] = defaultdict(dict)
        self.by_module: dict[tuple[str, str], list[File]] = defaultdict(list)
        for file in files:
            for site in file.sites:
                named = site.unit.kind != "part" or site.statement.unit.kind == "def"
                for name in site.unit.writes if named else ():
                    self.writers[name].setdefault(file, []).append(site)
        for name, by_file in self.writers.items():
            for file in by_file if ":" not in name else ():
                for module in set(PurePosixPath(file.path).with_suffix("").parts[-2:]):
                    self.by_module[module, name].append(file)

    def resolve(self, file: File, reference: str) -> list[Site]:
        module, imported, name = reference.rpartition("/")
        if not imported:
            own = self.writers.get(name, {}).get(file)
            if own or ":" in name:
                return own or []
            if not name.startswith("."):  # a class constant, read in its own class
                own = self.writers.get(f".{name}", {}).get(file, [])
                if own or "*" not in file.analysis.imports:
                    return [site for site in own if not site.function and site.unit.kind != "def"]
        elif name not in self.writers:
            name = f".{name}"  # a member of an imported class
        by_file = self.writers.get(name, {})
        homes = self.by_module.get((module, name))
        if not homes:
            modules = sorted(file.analysis.imports) if len(by_file) > 1 else ()
            homes = [home for each in modules for home in self.by_module.get((each, name), ())]
            homes = homes or (list(by_file) if len(by_file) <= _FEW_FILES else [])
        return [site for home in dict.fromkeys(homes) for site in by_file[home]]


def _link_readers(files: list[File]) -> None:
    names = _Names(files)
    for file in files:
        resolved: dict[str, list[Site]] = {}
        for site in file.sites:
            unit = site.unit
            in_parts = {r for c in site.children if c.unit.kind == "part" for r in c.unit.reads}
            for reference in unit.reads:
                if reference not in resolved:
                    resolved[reference] = names.resolve(file, reference)
                writers = resolved[reference]
                for writer in writers[:_MANY_WRITERS]:
                    writer.is_threshold |= reference in unit.compares and len(writers) == 1
                    if not writer.is_step and writer.unit.kind != "part":
                        site.sources.append(writer)
                    # `total += x` is not what `total` is kept for.
                    if reference not in in_parts and reference not in site.statement.unit.writes:
                        writer.readers.append(site)
