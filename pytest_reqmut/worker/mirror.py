"""Where the project's files lie in a worker's folder."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from pytest_reqmut.worker.real import real

CHILD_VARIABLE = "REQMUT_CHILD"
"""Every process that a test starts finds its worker's folder in this environment variable."""


class Copy(NamedTuple):
    """A file or folder that each worker gets a copy of: the rootdir, or code elsewhere."""

    original: str
    """Where Python would find it."""
    source: str
    """What is copied. It differs from `original` only for another version of the project."""
    place: str
    """Where the copy lies in the worker's folder."""
    path: str
    """Its name in reports."""


def below(path: str, top: str) -> str | None:
    """What follows `top` in `path`, from the separator on, or None if it lies elsewhere."""
    top = top.rstrip(os.sep)
    return path[len(top) :] if (path + os.sep).startswith(top + os.sep) else None


def original_of(place: str) -> str:
    """Undo `place_of`."""
    top, *rest = place.split(os.sep)[1:] or [""]
    if os.name == "nt":
        return os.path.join(f"{top}:\\", *rest) if top else ""
    return os.path.join(os.sep, top, *rest)


def place_of(original: str) -> str:
    """Give the place of a path's copy, from a worker's folder.

    Each path is mirrored whole, so that `../sibling` means the same in the copy.
    """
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
        """Return the copy of a path, or the path itself if it has none."""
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

    def way_to(self, original: str) -> list[str]:
        """Return the place of the copy that holds a real path, and the names that lead on to it."""
        for copy, place in self._narrowest_first:
            if rest := below(original, copy.source):
                return [place, *rest.split(os.sep)[1:]]
        return []

    def is_linked(self, original: str) -> bool:
        """Tell whether a real path lies in a part of the project that is linked, and not copied."""
        way = self.way_to(original)
        return bool(way) and real.realpath(os.path.join(*way)) == original
