"""Tidies up after a run whose processes were all killed, as when a container is stopped.

Its folder still holds copies of the project, and perhaps the backup of a file that a mutant was
changing.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.core.model import Note
from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import BackedUp
from pytest_reqmut.worker.guard.journal import remove, undo

PREFIX = "reqmut-"
_LOCK = "in-use"
_MARGIN_SECONDS = 2.0


def claim(folder: str) -> None:
    """Mark a run's folder as in use, for as long as this process lives."""
    with suppress(ImportError, OSError):
        descriptor = _lock(os.path.join(folder, _LOCK), os.O_CREAT)
        os.write(descriptor, b"locked\n")


def _lock(path: str, flags: int = 0) -> int:
    """Raise `OSError` if another process holds the lock. Windows has no such locks."""
    import fcntl

    descriptor = os.open(path, os.O_WRONLY | flags)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def recover(temp: str) -> Iterator[Note]:
    """Put back the files of this user's dead runs, and remove their folders."""
    for lock in Path(temp).glob(f"{PREFIX}*/{_LOCK}"):
        with suppress(ImportError, OSError, ValueError, KeyError, TypeError, EOFError):
            found = lock.parent.lstat()
            if lock.stat().st_size and found.st_uid == os.getuid() and not lock.parent.is_symlink():
                descriptor = _lock(str(lock))
                try:
                    yield from _recover(lock.parent)
                finally:
                    os.close(descriptor)


def _recover(folder: Path) -> Iterator[Note]:
    restored, edited = [], []
    for file in folder.glob(f"*/*/{events.FILE}"):
        died = file.stat().st_mtime + _MARGIN_SECONDS
        changes = [each for each in events.decode(file.read_bytes())[0] if type(each) is BackedUp]
        # What has changed since the run died is the user's work.
        later = [c for c in changes if os.path.lexists(c.path) and os.lstat(c.path).st_ctime > died]
        edited += [change for change in later if change.backup]
        earlier = [change for change in changes if change not in later]
        undo(earlier)
        restored += [change.path for change in earlier]
    if restored:
        text = "An earlier run was killed while a mutant changed these files. They are put back"
        yield Note("restored", text, tuple(restored))
    if edited:
        text = (
            "An earlier run was killed while a mutant changed these files, which were edited since"
        )
        yield Note("restored", text, tuple(f"{c.path} (its backup: {c.backup})" for c in edited))
    remove(str(folder / _LOCK if edited else folder))
