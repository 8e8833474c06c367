"""The only ways in which an answer's text reaches the disk."""

from __future__ import annotations

import os
from pathlib import Path

from pytest_reqmut.agents.answers import Rejected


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
