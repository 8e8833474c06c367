"""The folder for what is not accepted into the project yet."""

from pathlib import Path

STATE = ".pytest_cache/reqmut"
"""For what is not accepted, and so not the project's. `--cache-clear` leaves it alone."""


def state_file(root: Path, name: str) -> Path:
    """A path that git ignores, in a folder that exists."""
    path = root / STATE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (root / STATE / ".gitignore").write_text("*\n")
    return path
