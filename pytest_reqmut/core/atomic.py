"""Replaces a file in one step, so that no reader sees half of it."""

import os
from pathlib import Path

PRIVATE = 0o600
"""The mode of a file that only its owner may read."""


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Write a draft beside the file, and rename it. With no `mode`, it gets that of a new file."""
    draft = path.with_name(f".reqmut-{os.urandom(6).hex()}.tmp")
    try:
        if mode is None:
            draft.write_bytes(data)
        else:
            draft.touch(PRIVATE)  # so that nobody can read it before it has its mode
            draft.write_bytes(data)
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
