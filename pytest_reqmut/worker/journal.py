"""Backs up a file outside the worker's folder before a mutant changes it."""

import os
import shutil

from pytest_reqmut.worker import events

MOST_BYTES = 64 << 20


def back_up(path: str, folder: str) -> bool:
    """False if the change could not be undone. The supervisor puts back what the event names."""
    backup = ""
    try:
        if os.path.lexists(path):
            backup = os.path.join(folder, f"backup-{os.getpid()}-{hash(path)}")
            if os.path.islink(path) or not os.path.isdir(path):
                _count([path], 0)
                shutil.copy2(path, backup, follow_symlinks=False)
            else:
                size = 0
                for top, _, names in os.walk(path):
                    size = _count([top, *(os.path.join(top, name) for name in names)], size)
                shutil.copytree(path, backup, symlinks=True)
    except OSError:
        return False
    events.emit("saved", path, backup)
    return True


def _count(paths: list[str], size: int) -> int:
    size += sum(max(os.lstat(path).st_size, 4096) for path in paths)
    if size > MOST_BYTES:
        raise OSError("too large to back up")
    return size


def put_back(path: str, backup: str) -> None:
    """Make `path` what it was. An empty `backup` means that nothing was there."""
    was_file = os.path.isfile(backup) and not os.path.islink(backup)
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.islink(path) or (os.path.lexists(path) and not was_file):
        os.unlink(path)
    if was_file:  # in place, which keeps its owner and its other names
        shutil.copy2(backup, path)
        os.unlink(backup)
    elif backup:
        shutil.move(backup, path)
