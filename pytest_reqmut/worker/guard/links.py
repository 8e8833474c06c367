"""Gives a job its own copy of a linked file of the project, just before the job changes it.

Large files and data folders are linked into a worker's folder and not copied. The supervisor puts
the links back after the job.
"""

import os
import shutil

from pytest_reqmut.worker.mirror import Mirror

_MOST_BYTES = 1 << 30


def make_private(mirror: Mirror, original: str) -> bool:
    """Replace each link on the way to this file's place. Return whether there was one."""
    if not mirror.is_linked(original):
        return False
    path, *names = mirror.way_to(original)
    for name in names:
        path = os.path.join(path, name)
        if os.path.islink(path) and not _replace_link(path):
            return False
    return True


def _replace_link(link: str) -> bool:
    """Replace a link by a private copy of its target, and return whether that was possible.

    A folder becomes a real one that holds a link for each entry.
    """
    target = os.path.realpath(link)
    if os.path.isfile(target) and os.path.getsize(target) <= _MOST_BYTES:
        os.unlink(link)
        shutil.copy2(target, link)
    elif os.path.isdir(target):
        os.unlink(link)
        os.mkdir(link)
        for entry in os.scandir(target):
            os.symlink(entry.path, os.path.join(link, entry.name), entry.is_dir())
    return not os.path.islink(link)
