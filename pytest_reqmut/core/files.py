"""Walks the project's files, leaving out what git ignores and what tools generate."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

_GENERATED = {
    *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", "node_modules", "site-packages", "htmlcov"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
}


def is_generated(folder: str) -> bool:
    """Is this a virtual environment, a cache, or another tool's folder?"""
    markers = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return os.path.basename(folder) in _GENERATED or any(
        os.path.lexists(os.path.join(folder, marker)) for marker in markers
    )


def project_files(root: Path) -> Iterator[str]:
    """Each file and link under `root`, as a POSIX path from there. Links are not followed."""
    return _walk(str(root), "", [])


def _walk(folder: str, prefix: str, ignores: list[tuple[int, GitIgnoreSpec]]) -> Iterator[str]:
    """Each of `ignores` comes with the length of the prefix at which its file lies."""
    entries = []
    with suppress(OSError, ValueError):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        lines = Path(folder, ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        ignores = [(len(prefix), GitIgnoreSpec.from_lines(lines)), *ignores]
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = prefix + entry.name + "/" * is_folder
        matches = (spec.check_file(path[start:]).include for start, spec in ignores)
        if next((match for match in matches if match is not None), False):
            continue
        if (is_folder or entry.is_symlink()) and is_generated(entry.path):
            continue
        if not is_folder:
            yield path
        else:
            yield from _walk(entry.path, path, ignores)
