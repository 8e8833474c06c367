"""What installers' records say about the packages in a folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def distribution_of(package: Path) -> Path | None:
    """Find the `.dist-info` folder whose record lists this top-level package or module."""
    entry = re.compile(rf"(?m)^{re.escape(package.name)}[/,]")
    for record in _records(package.parent):
        with suppress(OSError):
            if entry.search(record.read_text("utf-8", "replace")):
                return record.parent
    return None


def is_library(file: Path) -> bool:
    """Tell whether an installer put this file where it is, as `pip install --target` does."""
    return any(map(distribution_of, (file, *file.parents[:-1])))


def is_another_project(package: Path, root: Path) -> bool:
    """Tell whether an installed package came from an index, under another project's name."""
    distribution = distribution_of(package)
    if distribution is None or (distribution / "direct_url.json").exists():
        return False
    return _normal(distribution.name.partition("-")[0]) not in _project_names(root)


@cache
def _records(folder: Path) -> list[Path]:
    return list(folder.glob("*.dist-info/RECORD"))


def _project_names(root: Path) -> Iterator[str]:
    for name in ("pyproject.toml", "setup.cfg", "setup.py"):
        with suppress(OSError):
            text = (root / name).read_text("utf-8", "replace")
            yield from map(_normal, re.findall(r"""\bname\s*=\s*["']?([\w.-]+)""", text))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
