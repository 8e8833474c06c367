"""Digests of all that a run depends on: files, packages, options and the environment."""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, splitext
from urllib.parse import unquote, urlsplit

from pytest_reqmut.cache.store import digest
from pytest_reqmut.cache.variables import EVERY_VARIABLE, variables_that_count
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.observe.project import Project
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.worker.mirror import below

_MOST_BYTES = 64 << 20
"""A larger file goes by its size and time."""
_TEXTS = re.compile(rb"[\w.-]*\.(?:md|rst|txt|log|out|html|patch|diff)\b")
"""Such a file counts only if tests read it, or some code names it."""
_BY_PRODUCTS = re.compile(r"\.coverage(\..*)?|coverage\.(xml|json|lcov)|.*\.pyc|\.git|\.DS_Store")


@dataclass(frozen=True)
class Usage:
    """What the tests were seen to use."""

    read: frozenset[str] = frozenset()
    """The project's files that they read, and folders that they list."""
    written: frozenset[str] = frozenset()
    outside: tuple[str, ...] = ()
    """Other files and folders, by names that hold in another checkout."""
    variables: tuple[str, ...] = ()
    """The environment variables that they read by name, and `EVERY_VARIABLE` if any may count."""


class Inputs:
    """The project's files as they are now. `unread` are taken to be of no concern to tests."""

    def __init__(
        self, project: Project, launch: Launch, options: str, unread: Collection[str]
    ) -> None:
        self._project, self._launch, self._unread = project, launch, unread
        places = {"{python}": sys.prefix, "{root}": launch.root}
        self._places = sorted(places.items(), key=lambda place: -len(place[1]))
        self._setup = {
            "pytest's options": digest(self.portable(options)),
            "Python or an installed package": packages(launch.sys_path, launch.root),
        }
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
        """Sum up what the observed tests used."""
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
        # What a test finds in a file counts, even if another test rewrites that file.
        found = read - suite.overwritten
        outputs = (p for p in changed | suite.overwritten if not _holds_any(p, found))
        variables = set(suite.environment)
        if suite.touched("spawn") - {"python"}:  # another program could read any
            variables.add(EVERY_VARIABLE)
        return Usage(
            frozenset(read),
            frozenset(outputs),
            tuple(sorted(outside)),
            tuple(sorted(variables)),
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

    def parts(self, usage: Usage) -> dict[str, str]:
        """Digest each input but the Python files and the files outside, under a name for users."""
        env, parts = self._launch.env, dict(self._setup)
        for name in variables_that_count(env, usage.variables):
            parts[f"the variable {name}"] = digest(self.portable(env[name]))
        for path, content in self.files.items():
            if not path.endswith(".py") and self._counts(path, usage):
                parts[path] = content
        for path in sorted(usage.read - usage.written - self.files.keys()):
            name = os.path.join(self._project.root, path)  # it lies in an ignored folder
            if os.path.isfile(name):
                parts[path] = self.outside(name)
        return parts | {f"the installed copy of {path}": "" for path in sorted(self._project.stale)}

    def surroundings(self, usage: Usage) -> str:
        """Digest all of `parts` together."""
        return digest(self.parts(usage))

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


def _holds_any(top: str, paths: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{top}/") for path in paths)


def packages(sys_path: Iterable[str], root: str = "") -> str:
    """Digest the interpreter, and each installed package's name, version and origin.

    The project itself may get a new version with each commit. Its files count instead, as do those
    of any editable install.
    """
    folders = list(map(Path, sys_path))
    found = [_package(info, root) for folder in folders for info in folder.glob("*.dist-info")]
    found += [info.name for folder in folders for info in folder.glob("*-py*.egg-info")]
    found += [record.name for record in Path(sys.prefix, "conda-meta").glob("*.json")]
    return digest(sys.version, sys.platform, sorted(set(found) - {""}))


def _package(info: Path, root: str) -> str:
    """Return what tells one install from another, or nothing for the project's own. See PEP 610."""
    try:
        origin = json.loads((info / "direct_url.json").read_bytes())
        folder = Path(unquote(urlsplit(origin["url"]).path))
    except (OSError, ValueError, KeyError, TypeError):
        return info.name
    is_editable = origin.get("dir_info", {}).get("editable")
    if is_editable or (root and origin["url"].startswith("file:") and folder.is_relative_to(root)):
        return ""
    return f"{info.name} {digest(_content(str(info / 'RECORD')))}"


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
