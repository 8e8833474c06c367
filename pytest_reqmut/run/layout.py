"""The project's files, which of them are its own code, and where Python really loads them from."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.model import Note
from pytest_reqmut.worker.messages import Setup
from pytest_reqmut.worker.overlay import project_path

_NOT_PROJECT = ("__pycache__", "node_modules", "site-packages", "htmlcov")
_TEST_FOLDERS = ("test", "tests")
_TEST_HOME = re.compile(r"(\w+_)?(tests?|testing|specs?|e2e|integration|unit)|tests?_\w+")
"""Such a folder holds test code only if it holds tests."""
_TOOLING = ("conftest.py", "setup.py", "noxfile.py")


@dataclass(frozen=True)
class Layout:
    root: str
    """With links resolved."""
    files: tuple[str, ...]
    aliases: dict[str, str]
    """Real path to project path, for installed copies and files behind links."""
    stale: dict[str, str]
    """The same, for installed copies that differ."""
    named: tuple[str, ...]
    """The Python files under --reqmut-source, or a file that it names."""
    named_files: frozenset[str]

    def path_of(self, filename: str) -> str | None:
        return project_path(filename, self.root, self.aliases)

    def setup(self, launch: Launch) -> Setup:
        return Setup(launch.args, self.root, launch.sys_path, self.include, self.aliases)

    @property
    def include(self) -> tuple[str, ...]:
        """For coverage. A pattern per folder, since a virtual environment may lie in between."""
        own = (os.path.join(self.root, path) for path in self.files if path.endswith(".py"))
        folders = {os.path.dirname(path) for path in (*own, *self.aliases, *self.stale)}
        single = {path for path in (*self.aliases, *self.stale) if _is_site(os.path.dirname(path))}
        patterns = {os.path.join(_escaped(f), "*.py") for f in folders if not _is_site(f)}
        return tuple(sorted(patterns | set(map(_escaped, single))))


def _escaped(path: str) -> str:
    return re.sub(r"[\[\]*]", "?", path)


def _is_site(folder: str) -> bool:
    return os.path.basename(folder) in ("site-packages", "dist-packages")


def read_layout(root: Path, sources: Iterable[Path], sys_path: Iterable[str]) -> Layout:
    real = os.path.realpath(root)
    aliases: dict[str, str] = {}
    files = dict.fromkeys(_walk(real, real, aliases, {real}))
    named, named_files = [], set()
    for source in map(os.path.realpath, sources):
        path = project_path(source, real, aliases) or _relative(source, real)
        if os.path.isdir(source):
            prefix = "" if source == real else f"{path}/"
            found = [name for name in files if name.startswith(prefix)]
            found += [name for place, name in aliases.items() if place.startswith(source + os.sep)]
            found = found or list(_walk(source, real, aliases, {source}))
            named += [name for name in found if name.endswith(".py")]
        else:
            named.append(path)
            named_files.add(path)
    for path in named:
        if path not in files:
            files[path] = None
            aliases[os.path.realpath(os.path.join(real, path))] = path
    stale: dict[str, str] = {}
    for copy, path in _installed_copies(files, sys_path):
        if copy not in aliases and filecmp.cmp(copy, os.path.join(real, path), shallow=False):
            aliases[copy] = path
            stale.pop(copy, None)
        elif copy not in aliases:
            stale.setdefault(copy, path)
    return Layout(real, tuple(sorted(files)), aliases, stale, tuple(named), frozenset(named_files))


def _relative(path: str, root: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def _walk(folder: str, root: str, aliases: dict[str, str], seen: set[str]) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    names = {entry.name for entry in entries}
    if folder != root and names & {"pyvenv.cfg", "conda-meta"}:
        return
    prefix = "" if folder == root else _relative(folder, root) + "/"
    linked = os.path.realpath(folder) != folder
    for entry in entries:
        real = os.path.realpath(entry.path) if linked or entry.is_symlink() else entry.path
        elsewhere = real != entry.path and not real.startswith(root + os.sep)
        if entry.is_file():
            if elsewhere and entry.name.endswith(".py"):
                aliases.setdefault(real, prefix + entry.name)
            if elsewhere or real == entry.path:
                yield prefix + entry.name
        elif not entry.is_dir() or _is_skipped(entry.name) or real in seen:
            continue
        elif real == entry.path or (elsewhere and any(Path(real).glob("*.py"))):
            seen.add(real)
            yield from _walk(entry.path, root, aliases, seen)


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name in _NOT_PROJECT or name.endswith(".egg-info")


def _installed_copies(files: Collection[str], sys_path: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A non-editable install holds each file under the tail of its project path."""
    sites = {
        site: set(os.listdir(site)) for site in sys_path if _is_site(site) and os.path.isdir(site)
    }
    for path in sorted((path for path in files if path.endswith(".py")), key=len):
        parts = path.split("/")
        for depth in range(min(len(parts), 3)):
            if parts[0] == "build" and depth:
                break
            top_level = not depth or "/".join((*parts[:depth], "__init__.py")) not in files
            likely = depth < len(parts) - 1 or parts[:depth] in ([], ["src"], ["lib"])
            for site, names in sites.items():
                if parts[depth] in names and top_level and likely:
                    copy = os.path.realpath(os.path.join(site, *parts[depth:]))
                    if os.path.isfile(copy):
                        yield copy, path


def choose_sources(
    layout: Layout, used: Collection[str], test_files: Collection[str], patterns: Iterable[str]
) -> tuple[list[str], list[Note]]:
    """`used` holds the real name of every file that the tests ran."""
    homes = {str(PurePosixPath(path).parent) for path in test_files}
    homes = {home for home in homes if _TEST_HOME.fullmatch(home.split("/")[-1])}

    def is_test(path: str) -> bool:
        *folders, name = path.split("/")
        return (
            path in test_files
            or name in _TOOLING
            or any(fnmatch(name, pattern) for pattern in patterns if pattern != "*.py")
            or any(folder in _TEST_FOLDERS for folder in folders)
            or "/".join(folders) in homes
        )

    run = {layout.path_of(name) for name in used}
    stale = sorted({layout.stale[name] for name in used if name in layout.stale} - run)
    candidates = layout.named or [path for path in layout.files if path in run]
    paths = [path for path in candidates if path in layout.named_files or not is_test(path)]
    stale = [path for path in stale if not is_test(path) and path in (layout.named or stale)]
    notes = []
    if stale:
        text = "Not mutated, because the tests import a stale installed copy; reinstall the project"
        notes.append(Note("stale", text, tuple(stale), broken=True))
    paths = sorted(set(paths) - set(stale))
    if not paths and not stale:
        where = (
            "under --reqmut-source" if layout.named else f"that the tests run under {layout.root}"
        )
        text = f"No code to mutate: looked for Python files, other than tests, {where}."
        advice = "" if layout.named else " Name the code with --reqmut-source=PATH."
        notes.append(Note("no-code", text + advice, broken=True))
    return paths, notes
