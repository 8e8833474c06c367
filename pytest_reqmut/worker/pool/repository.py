"""Gives a worker a git repository of its own, since even `git status` writes to the index.

The objects are not copied. Git reads them from the real repository as "alternates", and writes new
ones to the worker's; see gitrepository-layout(5).
"""

from __future__ import annotations

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.core.files import repository_top
from pytest_reqmut.worker.guard.journal import remove
from pytest_reqmut.worker.mirror import Mirror, place_of

_NOT_COPIED = ("objects", "lfs", "modules", "worktrees", "logs", "commondir", "gitdir", "*.ipc")


def copy_repositories(mirror: Mirror) -> dict[str, str]:
    """Copy the repository around each part of the project. Return each new file with a twin."""
    tops = {repository_top(Path(copy.original)) for copy in mirror.copies if copy.place[:2] == "fs"}
    for folder, _, names in os.walk(mirror.root):
        if ".gitmodules" in names:
            source = Path(mirror.copies[0].original, os.path.relpath(folder, mirror.root))
            tops.update(_submodules(source))
    twins = {}
    for number, top in enumerate(filter(None, tops)):
        place = Path(mirror.folder, place_of(os.path.normpath(top)), ".git")
        # The supervisor restores the files from this second copy, which no job touches.
        kept = Path(mirror.folder, f"git-{number}")
        if place.parent.is_dir() and place.parent.resolve() == place.parent:
            remove(str(place))
            _copy_without_objects(top / ".git", kept)
            shutil.copytree(kept, place, symlinks=True)
            twins.update({str(place / f.relative_to(kept)): str(f) for f in kept.rglob("*")})
    return twins


def _submodules(top: Path) -> list[Path]:
    lines = (top / ".gitmodules").read_text(errors="replace").splitlines()
    pairs = (line.partition("=") for line in lines)
    folders = (top / value.strip() for name, _, value in pairs if name.strip() == "path")
    return [folder for folder in folders if (folder / ".git").exists()]


def _copy_without_objects(own: Path, target: Path) -> None:
    """Copy a `.git` folder, but not the objects in it.

    In a linked work tree or a submodule, `.git` is a file that names the real folder.
    """
    is_apart = own.is_file()
    if is_apart:
        own = own.parent / own.read_text().removeprefix("gitdir:").strip()
    common = own
    with suppress(OSError):
        common = own / (own / "commondir").read_text().strip()

    def not_copied(folder: str, names: list[str]) -> set[str]:
        is_top = Path(folder) in (common, own)
        return shutil.ignore_patterns(*_NOT_COPIED)(folder, names) if is_top else set()

    for source in dict.fromkeys((common, own)):
        with suppress(FileNotFoundError, shutil.Error):  # git may be at work in it
            shutil.copytree(source, target, ignore=not_copied, dirs_exist_ok=True)
    (target / "objects" / "info").mkdir(parents=True, exist_ok=True)
    (target / "objects" / "info" / "alternates").write_text(f"{(common / 'objects').resolve()}\n")
    if is_apart:  # these settings speak of the real work tree
        for name in ("core.worktree", "core.bare"):
            with suppress(OSError):
                command = ["git", "config", "--file", str(target / "config"), "--unset", name]
                subprocess.run(command, capture_output=True, check=False)
