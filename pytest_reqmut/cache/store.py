"""The cache's files. One that is missing, damaged or of another version is an empty cache."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_reqmut.core.atomic import write_atomically

T = TypeVar("T")

RESULT = "result"
"""The file of the last whole result."""


def digest(*values: object) -> str:
    """Hash bytes, or values whose `repr` is the same in every process."""
    found = hashlib.sha256()
    for value in values:
        found.update(value if isinstance(value, bytes) else ascii(value).encode())
    return found.hexdigest()[:24]


@cache
def _version() -> str:
    """Digest our own code, which defines the format of the cache and gives it meaning."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


class Store:
    """Loads and saves values by name in the cache's folder. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def load(self, name: str, kind: type[T]) -> T | None:
        with suppress(OSError, ValueError, msgspec.MsgspecError):
            if self.folder:
                check, _, data = (self.folder / name).read_bytes().partition(b"\n")
                if check.decode() == digest(_version(), data):
                    return msgspec.msgpack.decode(data, type=kind)
        return None

    def save(self, name: str, value: object) -> None:
        if self.folder:
            with suppress(OSError, ValueError, OverflowError):
                data = msgspec.msgpack.encode(value)
                check = digest(_version(), data).encode()
                write_atomically(self.folder / name, check + b"\n" + data)

    def remove(self, *names: str) -> None:
        for name in names if self.folder else ():
            with suppress(OSError):
                Path(self.folder or "", name).unlink()
