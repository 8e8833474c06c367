"""Where specs are usually kept, and which files beside them are not specs."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_reqmut.core import ids

_DEPTH = 4
_SPEC_NAME = re.compile(
    r"(?:.*[-_. ])?(?:specs?|specifications?|requirements?|reqs|srs|prd)(?:[-_. ].*)?|needs",
    re.IGNORECASE,
)
_MAIN_NAMES = {"spec", "requirements", "bugfix"}
_COMPANION = re.compile(
    r"plan|tasks|todo|research|quickstart|data-model|changelog|backlog|checklists?|archived?"
    r"|(?:.*[-_ ])?(?:templates?|traceability|matrix)(?:[-_ ].*)?"
    r"|.*(?:test|implementation)[-_ ]plan"
    r"|(?:spec|requirements?)[-_ ](?:coverage|report|review|status)",
    re.IGNORECASE,
)
_DOCS = {"doc", "docs", "documentation", ".kiro"}
_NEVER = {"node_modules", "site-packages", "__pycache__", "vendor", "third_party", "dist"}
_SAMPLES = {"test", "tests", "testdata", "fixtures", "example", "examples", "samples"}
_PIP = re.compile(r"requirements|constraints", re.IGNORECASE)
_DEFINING_LINE = re.compile(
    rf"(?m)^[^\w\n]*(?:\d+\.[^\w\n]+)?(?:{ids.USUAL.pattern})[^\w\n]+\w+ +\w"
)


def named_files(given: Path) -> list[Path]:
    """The files behind a path or glob that the user gave."""
    matches = [given] if given.exists() else map(Path, glob.glob(str(given), recursive=True))
    return [
        file
        for match in sorted(matches, key=_order)
        for file in (_spec_folder(match) if match.is_dir() else [match])
    ]


def usual_files(root: Path) -> list[Path]:
    return list(_search(root, 0, in_docs=True))


def readmes(root: Path) -> list[Path]:
    return [file for file in _listing(root)[0] if file.stem.lower() == "readme"]


def is_worth_parsing(path: Path, data: bytes) -> bool:
    """A README, or a file named like pip's, must have a line that plainly defines a usual ID."""
    pip = path.suffix == ".txt" and _PIP.search(f"{path.parent.name}/{path.name}")
    if not pip and path.stem.lower() != "readme":
        return True
    text = data.decode("utf-8-sig", "replace")
    return any(not (pip and "#" in line[0]) for line in _DEFINING_LINE.finditer(text))


def _order(path: Path) -> list[tuple[int, str]]:
    return ids.natural_order(str(path))


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """Files and folders, without virtual environments, other projects and linked folders."""
    _, folders, files = next(os.walk(folder), ("", [], []))
    inner = [folder / name for name in folders if name not in _NEVER]
    marks = ("pyvenv.cfg", "conda-meta", ".git")
    inner = [path for path in inner if not any(os.path.exists(path / mark) for mark in marks)]
    return (
        sorted((folder / name for name in files), key=_order),
        sorted((path for path in inner if not path.is_symlink()), key=_order),
    )


def _search(folder: Path, depth: int, in_docs: bool) -> Iterator[Path]:
    """Files named like specs count at the top and under docs; other tools' files, anywhere."""
    files, folders = _listing(folder)
    if depth and folder / ".doorstop.yml" in files:
        yield from _spec_folder(folder)
        return
    for file in files:
        by_tool = file.suffix in (".sdoc", ".reqif") or file.name == "needs.json"
        by_name = (
            in_docs and _SPEC_NAME.fullmatch(file.stem) and not _COMPANION.fullmatch(file.stem)
        )
        if (by_tool or by_name) and not file.name.startswith("."):
            yield file
    for inner in folders if depth < _DEPTH else ():
        name = inner.name.lower()
        if (name.startswith(".") and name not in _DOCS) or name in _SAMPLES:
            continue
        if in_docs and _SPEC_NAME.fullmatch(name) and not (inner / "__init__.py").exists():
            yield from _spec_folder(inner)
        elif not _COMPANION.fullmatch(name):
            built = name in ("build", "_build", "site")
            docs = name in _DOCS if depth == 0 else in_docs and not built
            yield from _search(inner, depth + 1, docs)


def _spec_folder(folder: Path, feature: bool = False, top: bool = True) -> Iterator[Path]:
    """In a Spec Kit or Kiro feature folder, the other files only repeat the spec's IDs."""
    files, folders = _listing(folder)
    stems = {file.stem.lower() for file in files if file.suffix == ".md"}
    feature = feature or bool(stems & _MAIN_NAMES and (not top or stems & {"plan", "tasks"}))
    for file in files:
        wanted = (
            file.stem.lower() in _MAIN_NAMES if feature else not _COMPANION.fullmatch(file.stem)
        )
        if wanted and not file.name.startswith((".", "~")):
            yield file
    for inner in folders:
        aside = re.fullmatch(r"checklists?|templates?|archived?|\..*", inner.name, re.IGNORECASE)
        if not aside:
            yield from _spec_folder(inner, feature, top=False)
