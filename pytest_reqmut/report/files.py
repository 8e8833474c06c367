"""Report files that appear whole or not at all."""

from __future__ import annotations

import os
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    data = text.encode("utf-8", "backslashreplace")
    if _is_stream(path):
        with path.open("ab") as stream:
            stream.write(data)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".reqmut-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def obstacle(path: Path) -> str:
    """Why a file could not be written there, as far as can be told without writing."""
    if _is_stream(path):
        return "" if os.access(path, os.W_OK) else "it is not writable"
    folder = next(each for each in Path(os.path.realpath(path)).parents if os.path.exists(each))
    if not folder.is_dir():
        return f"{folder} is not a folder"
    return "" if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is not writable"


def _is_stream(path: Path) -> bool:
    """A pipe or a device must not be replaced, nor the log file that /dev/stdout leads to."""
    special = not os.path.isfile(path) or path.parent.as_posix() in ("/dev", "/dev/fd")
    return special and os.path.exists(path)
