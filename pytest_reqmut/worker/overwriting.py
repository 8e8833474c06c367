"""Replaces the content of a worker's file, without waiting for the disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO


@contextmanager
def overwriting(path: str) -> Iterator[BinaryIO]:
    """Open a file for writing, and cut off the rest of its old content afterwards.

    ext4 flushes a file that was emptied and written again, which takes milliseconds on each job.
    """
    with open(path, "wb", opener=_without_emptying) as file:
        yield file
        file.truncate()


def _without_emptying(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC, 0o666)
