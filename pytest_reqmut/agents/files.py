"""The only ways in which an answer's text reaches the disk."""

from __future__ import annotations

import os
import re
from pathlib import Path

from pytest_reqmut.agents.answers import Rejected
from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Mutant
from pytest_reqmut.mutate.patches import KEPT, UNCONFIRMED
from pytest_reqmut.report.files import write_whole


def file_name(requirement: str) -> str:
    """Make a path of an ID, with its spec as a folder: `001-fees/FR-002`."""
    parts = (re.sub(r"[^\w.]+", "-", part).strip(".-")[:80] for part in ids.split(requirement))
    return "/".join(filter(None, parts)) or "requirement"


def check_inside(root: Path, path: str) -> None:
    """Raise `Rejected` unless `path` is inside the project, with no link on the way."""
    try:
        real = os.path.realpath(root / path)
    except ValueError:
        real = ""
    if real != os.path.join(os.path.realpath(root), *path.split("/")):
        raise Rejected(f"{path} is not a plain path inside the project.")


def check_new(root: Path, path: str) -> None:
    check_inside(root, path)
    if os.path.lexists(root / path):
        raise Rejected(f"{path} exists, and an answer replaces no file. Choose another name.")


def write_new(root: Path, path: str, text: str) -> None:
    check_new(root, path)
    try:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with (root / path).open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise Rejected(f"It holds, but {path} cannot be written: {error.strerror}.") from None


def write_over(root: Path, path: str, text: str) -> None:
    """Write a review or a file of witnesses, which later answers add to."""
    check_inside(root, path)
    try:
        write_whole(root / path, text)
    except OSError as error:
        raise Rejected(f"{path} cannot be written: {error.strerror}.") from None


def confirm_patch(root: Path, mutant: Mutant) -> None:
    """Let gates count a kept patch from now on, since a test has told it from the original."""
    patch = root / KEPT / mutant.name
    if mutant.unconfirmed and patch.is_file() and not patch.is_symlink():
        first, _, rest = patch.read_bytes().partition(b"\n")
        if first.strip() == UNCONFIRMED.encode():
            patch.write_bytes(rest)
