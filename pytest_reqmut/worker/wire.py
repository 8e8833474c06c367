"""Pickles over pipes and in files."""

from __future__ import annotations

import os
import pickle
from typing import Any

_OVERWRITE = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def dump(path: str, value: object) -> None:
    """Not truncated first, which is slow: a pickle knows its end."""
    with open(os.open(path, _OVERWRITE, 0o600), "wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def send(descriptor: int, message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    view = memoryview(len(data).to_bytes(8, "big") + data)
    while view:
        view = view[os.write(descriptor, view) :]


def receive(descriptor: int) -> Any:
    """Unbuffered, because a worker and its hosts take turns on one pipe."""
    return pickle.loads(_read(descriptor, int.from_bytes(_read(descriptor, 8), "big")))


def _read(descriptor: int, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        chunk = os.read(descriptor, min(size - len(data), 1 << 20))
        if not chunk:
            raise EOFError
        data += chunk
    return data
