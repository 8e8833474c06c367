"""The project's files, and every place from which Python may load them."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pytest_reqmut.core.files import is_generated, project_files
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker.mirror import Copy, below, place_of

_SITES = ("site-packages", "dist-packages")


class Project:
    """`root` holds the files. It is the rootdir, or another version of it in some other folder."""

    def __init__(self, root: Path, launch: Launch, sources: Iterable[Path]) -> None:
        self.root, self._home = os.path.realpath(root), os.path.realpath(launch.root)
        self.copies = [Copy(self._home, self.root, place_of(self._home), "")]
        self.files = set(project_files(Path(self.root)))
        self.stale: set[str] = set()
        """Files whose installed copies differ."""
        self.named: set[str] = set()
        """The Python files under --reqmut-source."""
        self.named_files: set[str] = set()
        """Those that it names one by one, which are mutated even if they look like tests."""
        for path in sorted(self.files):
            self._add_link(path)
        for source in map(os.path.realpath, sources):
            self._add_source(source)
        self._add_installed(launch.sys_path)

    def _add(self, original: str, path: str) -> None:
        self.copies.append(Copy(original, original, place_of(original), path))
        inside = project_files(Path(original))
        self.files.update([f"{path}/{name}" for name in inside] or [path])

    def _add_link(self, path: str) -> None:
        name = os.path.join(self.root, path)
        if os.path.islink(name) and self.path_of(real := os.path.realpath(name)) is None:
            is_code = any(Path(real).glob("*.py")) if os.path.isdir(real) else real.endswith(".py")
            is_apart = below(self._home, real) is None and below(real, self.root) is None
            if is_code and is_apart and os.path.exists(real) and not is_generated(real):
                self._add(real, path)

    def _add_source(self, source: str) -> None:
        if (path := self.path_of(source)) is None:
            path = Path(os.path.relpath(source, self._home)).as_posix()
            self._add(source, path)
        if os.path.isdir(source):
            prefix = f"{path}/" if path else ""
            found = [name for name in self.files if name.startswith(prefix)]
            found = found or [prefix + name for name in project_files(Path(source))]
            self.named.update(name for name in found if name.endswith(".py"))
        elif os.path.isfile(os.path.join(self.root, path)):
            self.named.add(path)
            self.named_files.add(path)

    def _add_installed(self, sys_path: Iterable[str]) -> None:
        """A non-editable install, as tox makes, has its own copy of each package."""
        sites = [site for site in sys_path if os.path.basename(site) in _SITES]
        for top, inside in _top_levels(self.files).items():
            for site in sites:
                installed = os.path.join(site, os.path.basename(top))
                if not os.path.exists(installed):
                    continue
                installed = os.path.realpath(installed)
                pairs = [(path, installed + path[len(top) :]) for path in inside]
                pairs = [(path, name) for path, name in pairs if os.path.isfile(name)]
                if pairs and all(copy.original != installed for copy in self.copies):
                    self._add_package(installed, top, pairs)

    def _add_package(self, installed: str, top: str, pairs: list[tuple[str, str]]) -> None:
        place = os.path.join("installed", os.path.basename(top))
        self.copies.append(Copy(installed, installed, place, top))
        for path, name in pairs:
            ours = os.path.join(self._home, path)
            if os.path.isfile(ours) and not filecmp.cmp(name, ours, shallow=False):
                self.stale.add(path)
            elif self.root != self._home:
                source = os.path.join(self.root, path)
                self.copies.append(Copy(name, source, place + path[len(top) :], path))

    def path_of(self, original: str) -> str | None:
        """The name in reports of a file outside the workers' folders, if they have a copy of it."""
        for copy in reversed(self.copies):
            if (rest := below(original, copy.original)) is not None:
                if not set(_SITES).isdisjoint(rest.split(os.sep)):
                    return None
                return f"{copy.path}{rest}".replace(os.sep, "/").lstrip("/")
        return None


def _top_levels(files: Collection[str]) -> dict[str, list[str]]:
    """The packages and modules that a wheel of the project might hold, each with its files."""
    found: dict[str, list[str]] = {}
    for path in sorted((path for path in files if path.endswith(".py")), key=len):
        for top in _tops_of(path.split("/"), files):
            found.setdefault(top, []).append(path)
    return found


def _tops_of(parts: list[str], files: Collection[str]) -> Iterator[str]:
    for depth in range(1 if parts[0] == "build" else min(len(parts), 3)):
        in_package = depth and "/".join((*parts[:depth], "__init__.py")) in files
        if not in_package and (depth < len(parts) - 1 or parts[:depth] in ([], ["src"], ["lib"])):
            yield "/".join(parts[: depth + 1])
