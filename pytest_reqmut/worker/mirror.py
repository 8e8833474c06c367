"""Where the project's files lie in a worker's folder, and an import hook that leads there."""

from __future__ import annotations

import os
import sys
from collections import namedtuple
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location

from pytest_reqmut.worker.real import real

TYPE_CHECKING = False  # child processes load this module, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

Copy = namedtuple("Copy", "original source place path")
"""A file or folder that each worker gets a copy of: the rootdir, or code that lies elsewhere.

Python would find it at `original`. It is copied from `source`, which differs only for another
version of the project, to `place` in the worker's folder. `path` is its name in reports.
"""


def below(path: str, top: str) -> str | None:
    """What follows `top` in `path`, from the separator on, or None if it lies elsewhere."""
    top = top.rstrip(os.sep)
    return path[len(top) :] if (path + os.sep).startswith(top + os.sep) else None


def place_of(original: str) -> str:
    """Each path is mirrored whole, so that `../sibling` means the same in the copy."""
    return os.path.join("fs", original.replace(":\\", "\\", 1).lstrip(os.sep))


class Mirror:
    """Translates between originals and their copies in one worker's folder."""

    def __init__(self, folder: str, copies: Iterable[Iterable[str]]) -> None:
        self.folder = folder
        self.copies = [Copy(*copy) for copy in copies]
        self.root = os.path.join(folder, self.copies[0].place)
        self.prefix = os.path.join(folder, "fs")
        self._narrowest_first = [
            (copy, os.path.join(folder, copy.place))
            for copy in sorted(self.copies, key=lambda copy: -len(copy.original))
        ]

    def copy_of(self, name: str) -> str:
        """Or the name itself, for what is not copied, such as a virtual environment."""
        original = real.realpath(name)
        for copy, place in self._narrowest_first:
            if (rest := below(original, copy.original)) is not None:
                found = os.path.lexists(place + rest) or not os.path.lexists(original)
                if found and below(real.realpath(place + rest), self.folder):
                    return place + rest
        return name

    def project_path(self, name: str) -> str | None:
        """The name in reports of a file in this folder."""
        for copy, place in self._narrowest_first:
            if (rest := below(name, place)) is not None:
                return f"{copy.path}{rest}".replace(os.sep, "/").lstrip("/")
        return None

    def places(self, path: str) -> list[str]:
        """Each copy of a project file: in the rootdir, and where it is installed."""
        found = [os.path.normpath(os.path.join(self.root, path))]
        for copy, place in self._narrowest_first:
            rest = below(os.path.normpath(path), os.path.normpath(copy.path))
            if copy.path and rest is not None and os.path.exists(place + rest):
                found.append(place + rest)
        return list(dict.fromkeys(map(real.realpath, found)))

    def redirect_imports(self) -> None:
        """Editable installs and absolute paths lead to the originals."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec = next(filter(None, specs), None)
        origin = spec.origin if spec and spec.has_location else None
        if origin and origin.endswith(".py") and not origin.startswith(self.folder):
            copy = self.copy_of(origin)
            return spec if copy == origin else spec_from_file_location(name, copy)
        return spec
