"""Lists the project's files: those that git tracks or would track, outside tools' own folders."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

_GENERATED = {
    *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", "node_modules", "site-packages", "htmlcov"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
}

_Ignores = list[tuple[int, GitIgnoreSpec]]
"""Each .gitignore in force, the nearest first, after the length of its folder's path."""


def is_generated(folder: str) -> bool:
    """Tell whether this is a virtual environment, a cache, or another tool's folder."""
    markers = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return os.path.basename(folder) in _GENERATED or any(
        os.path.lexists(os.path.join(folder, marker)) for marker in markers
    )


def in_generated_folder(root: Path, path: str) -> bool:
    """Tell whether any folder between `root` and the file `path` below it is generated."""
    return any(is_generated(str(root / folder)) for folder in list(Path(path).parents)[:-1])


def repository_top(folder: Path) -> Path | None:
    """Find the top of the git work tree that holds this folder."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def project_files(root: Path) -> Iterator[str]:
    """List each file and link under `root`, as a POSIX path from there. No link is followed."""
    ignored: list[str] = []
    found = dict.fromkeys(_walk(str(root), "", [], ignored))
    if ignored:
        found.update(dict.fromkeys(tracked_though_ignored(root)))
    return iter(found)


def tracked_though_ignored(root: Path) -> list[str]:
    """List the files that git tracks although a .gitignore matches them."""
    command = ["git", "ls-files", "-z", "--cached", "--ignored"]
    command.append("--exclude-per-directory=.gitignore")
    try:
        listed = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):  # no git, or no repository
        return []
    paths = map(os.fsdecode, listed.split(b"\0")[:-1])
    return [p for p in paths if (root / p).is_file() and not in_generated_folder(root, p)]


def _walk(folder: str, prefix: str, ignores: _Ignores, ignored: list[str]) -> Iterator[str]:
    """Yield the files that no .gitignore matches, and add the other paths to `ignored`."""
    entries = []
    with suppress(OSError, ValueError):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        lines = Path(folder, ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        ignores = [(len(prefix), GitIgnoreSpec.from_lines(lines)), *ignores]
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
        if (is_folder or entry.is_symlink()) and is_generated(entry.path):
            continue
        if _is_ignored(path, ignores):
            ignored.append(path)
        elif is_folder:
            yield from _walk(entry.path, path, ignores, ignored)
        else:
            yield path


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    for start, spec in ignores:
        match = spec.check_file(path[start:]).include
        if match is not None:
            return match
    return False
