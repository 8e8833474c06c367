"""Report files that appear whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.core.atomic import write_atomically

# Code, tests, written mutants and settings. No report has such a name.
_PROTECTED_SUFFIXES = (
    ".py",
    ".pyi",
    ".pyx",
    ".feature",
    ".patch",
    ".diff",
    ".toml",
    ".ini",
    ".cfg",
)


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, keeping its mode and any link to it, or append to a stream."""
    data = text.encode("utf-8", "backslashreplace")
    if _is_stream(path):
        with path.open("ab") as stream:
            stream.write(data)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = target.stat().st_mode if target.exists() else None
    write_atomically(target, data, mode)


def obstacle(path: Path) -> str:
    """Say why a file could not be written there, as far as can be told without writing."""
    if _is_stream(path):
        return "" if os.access(path, os.W_OK) else "it is not writable"
    folder = next(each for each in Path(os.path.realpath(path)).parents if os.path.exists(each))
    if not folder.is_dir():
        return f"{folder} is not a folder"
    return "" if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is not writable"


def replaced_input(path: Path, inputs: Iterable[Path] = ()) -> str:
    """Object if a file written there would replace code, settings, or one of `inputs`."""
    if not os.path.isfile(path):
        return ""
    if Path(os.path.realpath(path)).suffix.lower() in _PROTECTED_SUFFIXES:
        return "that would replace code, tests or settings; name another file"
    for other in inputs:
        with suppress(OSError, ValueError):
            if os.path.samefile(path, other):
                return "that would replace a spec or a test; name another file"
    return ""


def _is_stream(path: Path) -> bool:
    """Whether it must not be replaced: a pipe, a device, or the log that /dev/stdout leads to."""
    special = not os.path.isfile(path) or path.parent.as_posix() in ("/dev", "/dev/fd")
    return special and os.path.exists(path)
