"""The project's files, and every place from which Python may load them."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pytest_reqmut.core.files import is_generated, project_files, tracked_though_ignored
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.observe.installed import is_another_project
from pytest_reqmut.worker.mirror import Copy, below, place_of

_SITES = ("site-packages", "dist-packages")


class Project:
    """The files of one version of the project, and the copies that a worker needs of them.

    `root` holds the files. It is `home`, the rootdir, or another version of it in another folder.
    `beside` holds code from elsewhere in the repository, by its path from the rootdir.
    """

    def __init__(
        self, root: Path, launch: Launch, sources: Iterable[Path], beside: Iterable[str] = ()
    ) -> None:
        self.root, self.home = os.path.realpath(root), os.path.realpath(launch.root)
        self.copies = [Copy(self.home, self.root, place_of(self.home), "")]
        self.files = set(project_files(Path(self.root)))
        if self.root != self.home:  # another version has no index of its own
            tracked = tracked_though_ignored(Path(self.home))
            self.files.update(path for path in tracked if Path(self.root, path).is_file())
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
        for path in sorted(beside):
            self._add_beside(path)
        self._add_installed(launch.sys_path)

    def _add_beside(self, path: str) -> None:
        original = os.path.normpath(os.path.join(self.home, path))
        this_version = os.path.normpath(os.path.join(self.root, path))
        if os.path.exists(original) and self.path_of(original) is None:
            self._add(original, path, this_version if os.path.exists(this_version) else original)

    def _add(self, original: str, path: str, source: str = "") -> None:
        source = source or original
        self.copies.append(Copy(original, source, place_of(original), path))
        inside = project_files(Path(source))
        self.files.update([f"{path}/{name}" for name in inside] or [path])

    def _add_link(self, path: str) -> None:
        name = os.path.join(self.root, path)
        if os.path.islink(name) and self.path_of(real := os.path.realpath(name)) is None:
            is_code = any(Path(real).glob("*.py")) if os.path.isdir(real) else real.endswith(".py")
            is_apart = below(self.home, real) is None and below(real, self.root) is None
            if is_code and is_apart and os.path.exists(real) and not is_generated(real):
                self._add(real, path)

    def _add_source(self, source: str) -> None:
        if (path := self.path_of(source)) is None:
            path = Path(os.path.relpath(source, self.home)).as_posix()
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
        """Add the copy of each package that a non-editable install, as tox makes, has left."""
        sites = [site for site in sys_path if os.path.basename(site) in _SITES]
        for top, inside in _top_levels(self.files).items():
            for site in sites:
                installed = os.path.join(site, os.path.basename(top))
                if not os.path.exists(installed):
                    continue
                installed = os.path.realpath(installed)
                pairs = [(path, installed + path[len(top) :]) for path in inside]
                pairs = [(path, name) for path, name in pairs if os.path.isfile(name)]
                is_new = all(copy.original != installed for copy in self.copies)
                if pairs and is_new and self._is_copy(installed, pairs):
                    self._add_package(installed, top, pairs)

    def _is_copy(self, installed: str, pairs: list[tuple[str, str]]) -> bool:
        """Tell a copy of the project's package from a library that only has the same name."""
        for path, name in pairs:
            ours = os.path.join(self.home, path)
            if os.path.getsize(name) and os.path.isfile(ours) and filecmp.cmp(name, ours, False):
                return True
        return not is_another_project(Path(installed), Path(self.home))

    def _add_package(self, installed: str, top: str, pairs: list[tuple[str, str]]) -> None:
        place = os.path.join("installed", os.path.basename(top))
        self.copies.append(Copy(installed, installed, place, top))
        for path, name in pairs:
            ours = os.path.join(self.home, path)
            if os.path.isfile(ours) and not filecmp.cmp(name, ours, shallow=False):
                self.stale.add(path)
            elif self.root != self.home:
                source = os.path.join(self.root, path)
                self.copies.append(Copy(name, source, place + path[len(top) :], path))

    def path_of(self, original: str) -> str | None:
        """Give the name in reports of a file outside the workers' folders, if they copy it."""
        for copy in reversed(self.copies):
            if (rest := below(original, copy.original)) is not None:
                if not set(_SITES).isdisjoint(rest.split(os.sep)):
                    return None
                return f"{copy.path}{rest}".replace(os.sep, "/").lstrip("/")
        return None


def _top_levels(files: Collection[str]) -> dict[str, list[str]]:
    """Find the packages and modules that the project's wheel might hold, each with its files."""
    found: dict[str, list[str]] = {}
    for path in sorted((path for path in files if path.endswith(".py")), key=len):
        for top in _tops_of(path.split("/"), files):
            found.setdefault(top, []).append(path)
    return found


def _tops_of(parts: list[str], files: Collection[str]) -> Iterator[str]:
    """Yield each start of a file's path that could be installed as a top-level name."""
    deepest = 1 if parts[0] == "build" else min(len(parts), 3)
    for depth in range(deepest):
        above = parts[:depth]
        in_package = bool(above) and "/".join((*above, "__init__.py")) in files
        is_folder = depth < len(parts) - 1
        if not in_package and (is_folder or above in ([], ["src"], ["lib"])):
            yield "/".join(parts[: depth + 1])
