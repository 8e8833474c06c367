"""Digests of all that a run depends on: files, packages, options and the environment."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, splitext

from pytest_reqmut.cache.store import digest
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.observe.project import Project
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.worker.mirror import below

_MOST_BYTES = 64 << 20
"""A larger file goes by its size and time."""
_TEXTS = re.compile(rb"[\w.-]*\.(?:md|rst|txt|log|out|html|patch|diff)\b")
"""Such a file counts only if tests read it, or some code names it."""
_BY_PRODUCTS = re.compile(r"\.coverage(\..*)?|coverage\.(xml|json|lcov)|.*\.pyc|\.git|\.DS_Store")
_VOLATILE = {"PYTEST_CURRENT_TEST", "PYTEST_VERSION", "COLUMNS", "LINES", "_", "OLDPWD", "SHLVL"}
_OF_THE_SESSION = re.compile(
    r"(SSH|TERM|ITERM|TMUX|XDG|DBUS|VSCODE|WINDOW|GITHUB|ACTIONS|RUNNER|CI|GITLAB|HOSTNAME"
    r"|INVOCATION|JOURNAL|SYSTEMD|VIRTUAL_ENV|REQMUT)(_|ID$|$)"
)
"""These count only if tests are seen to read them. A child process could read any other."""


@dataclass(frozen=True)
class Usage:
    """What the tests were seen to use."""

    read: frozenset[str] = frozenset()
    """The project's files that they read, and folders that they list."""
    written: frozenset[str] = frozenset()
    outside: tuple[str, ...] = ()
    """Other files and folders, by names that hold in another checkout."""
    variables: tuple[str, ...] = ()


class Inputs:
    """The project's files as they are now. `unread` are taken to be of no concern to tests."""

    def __init__(
        self, project: Project, launch: Launch, options: str, unread: Collection[str]
    ) -> None:
        self._project, self._launch, self._unread = project, launch, unread
        places = {"{python}": sys.prefix, "{root}": launch.root}
        self._places = sorted(places.items(), key=lambda place: -len(place[1]))
        self._setup = digest(self.portable(options), packages(launch.sys_path))
        self._stats: dict[str, object] = {}
        self._named: set[str] = set()
        self._outside: dict[str, str] = {}
        self.files = {path: self._read(path) for path in sorted({*project.files, *self._ignored()})}

    def _ignored(self) -> Iterator[str]:
        """Files such as `.env`, which git ignores but which lie among the project's."""
        for folder in {"", *map(dirname, self._project.files)}:
            with suppress(OSError):
                entries = list(os.scandir(os.path.join(self._project.root, folder)))
                yield from (f"{folder}/{e.name}".lstrip("/") for e in entries if e.is_file())

    def _read(self, path: str) -> str:
        name = os.path.join(self._project.root, path)
        self._stats[path], data = _stat(name), _content(name)
        if path.endswith(".py"):
            self._named.update(map(os.fsdecode, _TEXTS.findall(data)))
        return digest(data)

    def portable(self, text: str) -> str:
        for name, place in self._places:
            text = text.replace(place, name)
        return text

    def usage(self, suite: Suite) -> Usage:
        changed = suite.paths(suite.baseline.outcome.changed)
        tests = {test.path for test in suite.descriptions if not test.path.endswith(".py")}
        seen = suite.touched("read", "list", "runs") - suite.touched("write", "append")
        paths = {name: suite.path_of(name) for name in seen}
        read = {path for path in paths.values() if path is not None} | tests
        library = os.path.realpath(sysconfig.get_path("stdlib"))
        outside = set()
        for name in (name for name, path in paths.items() if path is None):
            is_standard = below(name, library) and "-packages" not in name
            if not (is_standard or name.startswith((suite.folder, "/proc", "/sys", "/dev"))):
                outside.add(self.portable(name))
        return Usage(
            frozenset(read),
            frozenset(p for p in changed if p not in read or p not in self._project.files),
            tuple(sorted(outside)),
            tuple(sorted(suite.environment)),
        )

    def _counts(self, path: str, usage: Usage) -> bool:
        name = basename(path)
        if path.endswith(".py"):
            return True
        if not usage.written.isdisjoint(map(str, (path, *Path(path).parents))):
            return False
        if path in usage.read:
            return True
        if path in self._unread or _BY_PRODUCTS.fullmatch(name):
            return False
        if _TEXTS.fullmatch(os.fsencode(name)) and dirname(path) not in usage.read:
            return not self._named.isdisjoint((name, splitext(name)[1]))
        return True

    def surroundings(self, usage: Usage) -> str:
        """All but the project's Python files, and the files outside it."""
        env, files = self._launch.env, self.files
        names = {name for name in env if not _OF_THE_SESSION.match(name)} | set(usage.variables)
        more = (path for path in sorted(usage.read - usage.written) if path not in files)
        in_ignored_folders = (os.path.join(self._project.root, path) for path in more)
        return digest(
            self._setup,
            [(n, self.portable(env[n])) for n in sorted(names - _VOLATILE) if n in env],
            [(p, files[p]) for p in files if not p.endswith(".py") and self._counts(p, usage)],
            [self.outside(name) for name in in_ignored_folders if os.path.isfile(name)],
            sorted(self._project.stale),
        )

    def outside(self, name: str) -> str:
        """The digest of one of `Usage.outside`."""
        if name not in self._outside:
            local = name
            for portable, place in self._places:
                local = local.replace(portable, place)
            self._outside[name] = digest(_content(local))
        return self._outside[name]

    def everything(self, usage: Usage) -> str:
        code = [each for each in self.files.items() if each[0].endswith(".py")]
        return digest(self.surroundings(usage), code, list(map(self.outside, usage.outside)))

    def changed(self, usage: Usage) -> list[str]:
        """The files that count, and have changed since they were read."""
        names = {path: os.path.join(self._project.root, path) for path in self.files}
        touched = (path for path, name in names.items() if _stat(name) != self._stats[path])
        differing = (p for p in touched if digest(_content(names[p])) != self.files[p])
        return [path for path in differing if self._counts(path, usage)]


def packages(sys_path: Iterable[str]) -> str:
    """A digest of the interpreter, and of each installed package's name and version.

    One that was installed from a folder may get a new version with each commit, and is left out.
    """
    found = (info for folder in sys_path for info in Path(folder).glob("*.dist-info"))
    names = {info.name for info in found if not (info / "direct_url.json").exists()}
    return digest(sys.version, sys.platform, sorted(names))


def _stat(name: str) -> object:
    with suppress(OSError):
        found = os.stat(name)
        return found.st_size, found.st_mtime_ns
    return None


def _content(name: str) -> bytes:
    with suppress(OSError):
        if os.path.isdir(name):
            return ascii(sorted(set(os.listdir(name)) - {"__pycache__"})).encode()
        if os.path.isfile(name) and os.path.getsize(name) <= _MOST_BYTES:
            return Path(name).read_bytes()
    return ascii(_stat(name)).encode()
