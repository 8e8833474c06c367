"""A worker's private copy of the project: edits are written to it, and every job is undone."""

from __future__ import annotations

import errno
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from _pytest.assertion import rewrite

from pytest_reqmut.core.files import is_generated
from pytest_reqmut.core.model import Edit, Source
from pytest_reqmut.core.sources import apply_edits, read_source
from pytest_reqmut.worker.guard.journal import remove
from pytest_reqmut.worker.mirror import Mirror, below, original_of
from pytest_reqmut.worker.overwriting import overwriting
from pytest_reqmut.worker.pool.repository import copy_repositories

LEFT_OUT = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_MOST_BYTES = 32 << 20
_MOST_FILES = 2000
"""A file, or a folder without Python code, that holds more than these is linked and not copied."""
_MOST_SIBLINGS = 500
_LONGEST_TEMP = 64
"""A Unix socket's path has at most 103 bytes, and `multiprocessing` adds up to 32."""
_SECOND = 10**9


class _Entry(NamedTuple):
    """What belongs at a path: a folder, a link to `source`, or a copy of the file `source`."""

    mode: int
    size: int
    mtime: int
    source: str


class Workspace:
    """One worker's copy of the project."""

    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self._states: list[dict[str, _Entry]] = [{}]
        """The project as it was copied, and as each paused process left it."""
        self._counter = itertools.count(1)
        self._sources: dict[str, Source] = {}
        self._short_way: str | None = None
        state, folder = self._states[0], mirror.folder
        tops = [os.path.join(folder, copy.place) for copy in mirror.copies]
        self._tops = [mirror.prefix, os.path.join(folder, "tmp"), os.path.join(folder, "installed")]
        for top in self._tops:
            os.makedirs(top, exist_ok=True)
        for copy, top in zip(mirror.copies, tops, strict=True):
            os.makedirs(os.path.dirname(top), exist_ok=True)
            if not os.path.lexists(top):
                self._copy(copy.source, top)
            elif os.path.isfile(top):  # another version's file, in an installed package
                self._copy_file(copy.source, top)
        repository_files = copy_repositories(mirror)
        for top in tops:
            self._link_siblings(top)
        for top in self._tops:
            for path in _walk(top):
                source = state[path].source if path in state else repository_files.get(path, "")
                state[path] = _settle(path, source)

    def _copy(self, source: str, target: str) -> None:
        os.mkdir(target) if os.path.isdir(source) else self._copy_file(source, target)
        for entry in _entries(source):
            path = os.path.join(target, entry.name)
            if entry.name == ".git" and (entry.is_file() or target == self.mirror.root):
                continue  # the worker gets a repository of its own
            if entry.is_symlink():
                link = os.readlink(entry.path)
                self._link(entry, self._mirrored(link) if os.path.isabs(link) else link, path)
            elif entry.name == "__pycache__":
                copy_rewritten_tests(entry.path, path)
            elif entry.name in LEFT_OUT or below(self.mirror.folder, entry.path) is not None:
                continue
            elif is_worth_copying(entry):
                self._copy(entry.path, path)
            else:
                self._link(entry, entry.path, path)

    def _link(self, entry: os.DirEntry[str], target: str, path: str) -> None:
        """Make a link, or copy the entry where the system refuses to.

        Windows makes links only in Developer Mode. Without them, tools' folders are left out.
        """
        try:
            os.symlink(target, path, entry.is_dir())
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            if os.path.exists(entry.path) and not (entry.is_dir() and is_generated(entry.path)):
                self._copy(os.path.realpath(entry.path), path)

    def short_temp(self) -> str:
        """Return the temporary folder, by way of a link if a socket's path would not fit in it."""
        temp = os.path.join(self.mirror.folder, "tmp")
        if len(temp) > _LONGEST_TEMP and os.name == "posix":
            with suppress(OSError):
                self._short_way = tempfile.mkdtemp(prefix="", dir="/tmp")
                os.symlink(temp, link := os.path.join(self._short_way, "t"))
                return link
        return temp

    def close(self) -> None:
        if self._short_way:
            remove(self._short_way)

    def _copy_file(self, source: str, target: str) -> None:
        shutil.copy2(source, target)
        self._states[0][target] = _settle(target, source)

    def _mirrored(self, name: str) -> str:
        for copy in self.mirror.copies:
            if (rest := below(os.path.realpath(name), copy.original)) is not None:
                return os.path.join(self.mirror.folder, copy.place) + rest
        return name

    def _link_siblings(self, path: str) -> None:
        while below(path, self.mirror.prefix):
            path = os.path.dirname(path)
            original = original_of(os.path.relpath(path, self.mirror.folder))
            for entry in _entries(original)[:_MOST_SIBLINGS]:
                with suppress(OSError):  # it is there already, or Windows makes no links
                    os.symlink(entry.path, os.path.join(path, entry.name), entry.is_dir())

    def apply(self, edits: Iterable[Edit]) -> None:
        by_path: dict[str, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(edit.path, []).append(edit)
        for path, own in by_path.items():
            for place in self.mirror.places(path):
                if not below(place, self.mirror.folder):
                    raise OSError(f"{path} lies behind a link, outside the worker's copy")
                entry = self._states[0].get(place)
                if entry and place not in self._sources:
                    self._sources[place] = read_source(Path(entry.source))
                source = self._sources.get(place, Source(""))
                os.makedirs(os.path.dirname(place), exist_ok=True)
                if entry:
                    os.chmod(place, entry.mode | stat.S_IWUSR)
                with overwriting(place) as file:
                    file.write(apply_edits(source.text, own).encode(source.encoding))
                # Python trusts a cached .pyc while the source's size and second are the same.
                mtime = (entry.mtime if entry else 400_000_000 * _SECOND) + self._next_seconds()
                os.utime(place, ns=(mtime, mtime))

    def _next_seconds(self) -> int:
        return 2 * _SECOND * next(self._counter)

    def save(self, depth: int) -> None:
        """Keep the present state as that of the fork server at this depth, which counts from 1."""
        state = dict(self._states[-1])
        saved = os.path.join(self.mirror.folder, "saved")
        os.makedirs(saved, exist_ok=True)
        for top in self._differences():
            if top in state:
                state = {path: entry for path, entry in state.items() if below(path, top) is None}
            for path in _walk(top):
                keep = os.path.join(saved, str(next(self._counter)))
                is_file = stat.S_ISREG(os.lstat(path).st_mode)
                state[path] = _settle(path, shutil.copy2(path, keep) if is_file else "")
            if (folder := os.path.dirname(top)) in state:  # so that it differs from earlier states
                state[folder] = _settle(folder, "")
        self._states[depth:] = [state]

    def restore(self, depth: int) -> list[str]:
        """Return to the state at this depth, or at 0 to the project's. Return what differed."""
        if depth == 0 and len(self._states) > 1:
            remove(os.path.join(self.mirror.folder, "saved"))
        del self._states[depth + 1 :]
        state, changed = self._states[-1], self._differences()
        for top in changed:
            entry = state.get(top)
            # A file is rewritten in place, since a paused process may hold it open.
            if not (entry and stat.S_ISREG(entry.mode) and _mode(top) == entry.mode):
                remove(top)
            if entry and stat.S_ISDIR(entry.mode):
                for path in sorted(path for path in state if below(path, top) is not None):
                    _create(path, state[path])
            elif entry:
                _create(top, entry)
        for folder in {os.path.dirname(path) for path in changed} & state.keys():
            os.utime(folder, ns=(state[folder].mtime,) * 2)
        return changed

    def _differences(self) -> list[str]:
        """The topmost paths that are new, gone or changed. A folder is listed if its time moved."""
        state, changed = self._states[-1], set()
        for path, (mode, size, mtime, _) in state.items():
            if stat.S_ISLNK(mode):
                continue
            try:
                found = os.lstat(path)
            except OSError:
                changed.add(path)
                continue
            if found.st_mode != mode:
                changed.add(path)
            elif stat.S_ISDIR(mode):
                if found.st_mtime_ns != mtime:
                    changed.update(inside := list(self._in_folder(path)))
                    if not inside:
                        os.utime(path, ns=(mtime, mtime))
            elif found.st_mtime_ns != mtime or found.st_size != size:
                changed.add(path)
        return sorted(p for p in changed if changed.isdisjoint(map(str, Path(p).parents)))

    def _in_folder(self, folder: str) -> Iterator[str]:
        """Yield the folder's new entries, and its links that are gone or changed."""
        state = self._states[-1]
        present = {entry.path for entry in _entries(folder) if entry.name != "__pycache__"}
        yield from present - state.keys()
        for path, entry in state.items():
            is_ours = stat.S_ISLNK(entry.mode) and os.path.dirname(path) == folder
            if is_ours and not (os.path.islink(path) and os.readlink(path) == entry.source):
                yield path


def copy_rewritten_tests(pycache: str, target: str) -> None:
    """Copy the bytecode in which pytest has rewritten asserts, if this pytest can use it elsewhere.

    To rewrite them again, under coverage, can take longer than the tests. pytest checks each such
    file against its source. Older releases would keep the original's path in the code.
    """
    if not hasattr(rewrite, "_fix_code_filename"):
        return
    for entry in _entries(pycache):
        if entry.name.endswith(rewrite.PYC_TAIL):
            with suppress(OSError):
                os.makedirs(target, exist_ok=True)
                shutil.copyfile(entry.path, os.path.join(target, entry.name))


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _walk(top: str) -> Iterator[str]:
    if mode := _mode(top):
        yield top
    for entry in _entries(top) if stat.S_ISDIR(mode) else ():
        if entry.name != "__pycache__":
            yield from _walk(entry.path)


def is_worth_copying(entry: os.DirEntry[str]) -> bool:
    if not os.access(entry.path, os.R_OK):
        return False
    if not entry.is_dir():
        return entry.is_file() and entry.stat().st_size <= _MOST_BYTES
    if is_generated(entry.path) and entry.name != ".hypothesis":
        return False
    count = size = 0
    for path in _walk(entry.path):
        if path.endswith(".py"):
            return True
        count, size = count + 1, size + os.lstat(path).st_size
    return count <= _MOST_FILES and size <= _MOST_BYTES


def _settle(path: str, source: str) -> _Entry:
    """Record the present state of a path.

    A folder is backdated, so that any change in it shows, however coarse the clock.
    """
    found = os.lstat(path)
    mtime = found.st_mtime_ns
    if stat.S_ISDIR(found.st_mode):
        mtime -= 2 * _SECOND
        os.utime(path, ns=(mtime, mtime))
    elif stat.S_ISLNK(found.st_mode):
        source = os.readlink(path)
    return _Entry(found.st_mode, found.st_size, mtime, source)


def _create(path: str, entry: _Entry) -> None:
    if stat.S_ISLNK(entry.mode):
        os.symlink(entry.source, path)
        return
    if stat.S_ISDIR(entry.mode):
        os.mkdir(path)
    elif entry.source:
        with open(entry.source, "rb") as original, overwriting(path) as file:
            shutil.copyfileobj(original, file)
    else:
        return
    os.chmod(path, entry.mode)
    os.utime(path, ns=(entry.mtime, entry.mtime))
