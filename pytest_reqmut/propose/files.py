"""The only ways in which an answer's text reaches the disk."""

from __future__ import annotations

import os
from pathlib import Path

from pytest_reqmut.propose.answers import Rejected

STATE = ".pytest_cache/reqmut"
"""For what is not accepted, and so not the project's. `--cache-clear` leaves it alone."""


def check_new(root: Path, path: str) -> None:
    """Raise `Rejected` unless `path` is free, and inside the project with no link on the way."""
    try:
        real = os.path.realpath(root / path)
    except ValueError:
        real = ""
    if real != os.path.join(os.path.realpath(root), *path.split("/")):
        raise Rejected(f"{path} is not a plain path inside the project.")
    if os.path.lexists(real):
        raise Rejected(f"{path} exists, and an answer replaces no file. Choose another name.")


def write_new(root: Path, path: str, text: str) -> None:
    check_new(root, path)
    try:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with (root / path).open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise Rejected(f"It holds, but {path} cannot be written: {error.strerror}.") from None


def state_file(root: Path, name: str) -> Path:
    """A path that git ignores, in a folder that exists."""
    path = root / STATE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (root / STATE / ".gitignore").write_text("*\n")
    return path
