"""Backs up a path outside the worker's folder before a job changes it, and puts it back."""

import hashlib
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import BackedUp

MOST_BYTES = 64 << 20


class Journal:
    """The backups of one job. They lie in the worker's folder, where all its processes see them."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(folder, "backups")

    def _backup_of(self, path: str) -> str:
        return os.path.join(self._folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:24])

    def has_made(self, path: str) -> bool:
        """Tell whether the job made this path, or a folder above it."""
        paths = (path, *map(str, Path(path).parents))
        return any(os.path.exists(self._backup_of(each) + ".new") for each in paths)

    def back_up(self, path: str) -> bool:
        """Return False if a change could not be undone. A folder is backed up without its files."""
        backup = self._backup_of(path)
        if os.path.lexists(backup):
            return True
        try:
            os.makedirs(self._folder, exist_ok=True)
            if not os.path.lexists(path):
                Path(backup + ".new").touch()
                backup = ""
            elif os.lstat(path).st_size > MOST_BYTES:
                return False
            else:
                _copy(path, backup)
            events.emit(BackedUp(path, backup))
        except OSError:
            with suppress(OSError):
                remove(self._backup_of(path))  # a part of a backup is none
            return False
        return True

    def clear(self) -> None:
        remove(self._folder)


def undo(changes: Sequence[BackedUp]) -> None:
    """Make each path what it was, the last change first."""
    for path, backup in reversed(changes):
        with suppress(FileNotFoundError):
            if os.path.lexists(path) and not (backup and _is_same_kind(path, backup)):
                remove(path)
            if backup:
                _copy(backup, path)


def _is_same_kind(one: str, other: str) -> bool:
    """Tell whether both paths are plain files, or both are folders.

    Such a one is put back in place, which keeps a folder's content and a file's other names.
    """
    kinds = {stat.S_IFMT(os.lstat(path).st_mode) for path in (one, other)}
    return kinds in ({stat.S_IFREG}, {stat.S_IFDIR})


def _copy(source: str, target: str) -> None:
    found = os.lstat(source)
    if stat.S_ISDIR(found.st_mode):
        os.makedirs(target, exist_ok=True)
        shutil.copystat(source, target)
    else:
        with suppress(OSError):  # the job may have made it read-only
            os.chmod(target, 0o600)
        shutil.copy2(source, target, follow_symlinks=False)
    with suppress(AttributeError, OSError):
        os.lchown(target, found.st_uid, found.st_gid)


def remove(path: str) -> None:
    """Remove a file, link or folder, whatever its permissions."""
    if os.path.islink(path):
        os.unlink(path)
    elif os.path.isdir(path):
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)
    elif os.path.lexists(path):
        try:
            os.unlink(path)
        except PermissionError:  # Windows keeps a read-only file
            os.chmod(path, 0o600)
            os.unlink(path)
