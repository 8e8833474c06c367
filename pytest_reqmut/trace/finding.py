"""Where specs are usually kept, and which files beside them are not specs."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.core.files import is_generated, repository_top
from pytest_reqmut.trace.formats.tools import is_item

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
    r"|(?:spec|requirements?)[-_ ](?:coverage|report|review|status)|tests?[-_ ]coverage",
    re.IGNORECASE,
)
_DOCS = {"doc", "docs", "documentation", ".kiro"}
_NEVER = {"vendor", "third_party", "dist"}
_SAMPLES = {"test", "tests", "testdata", "fixtures", "example", "examples", "samples"}
_PIP = re.compile(r"requirements|constraints", re.IGNORECASE)
_SENTENCE = re.compile(r"(?m)^(?!\s*--?\w)[^#;\n]*?[^\W\d]{2} [^\W\d]{2}")
"""Two words in a row, outside pip's options, comments and markers."""
_DEFINING_LINE = re.compile(
    rf"(?m)^[^\w\n]*(?:\d+\.[^\w\n]+)?(?:{ids.USUAL.pattern})[^\w\n]+\w+ +\w"
)


def named_files(given: Path) -> list[Path]:
    """The files behind a path or glob that the user gave."""
    matches = (
        [given] if os.path.lexists(given) else map(Path, glob.glob(str(given), recursive=True))
    )
    return [
        file
        for match in sorted(matches, key=_order)
        for file in (_spec_folder(match) if os.path.isdir(match) else [match])
    ]


def usual_files(root: Path) -> list[Path]:
    return list(_search(root, 0, in_docs=True))


def files_above(root: Path) -> list[Path]:
    """Find the specs of the nearest folder above that has any, within the repository.

    Only that folder's own spec and docs folders are searched, so no sibling project's specs count.
    """
    top = repository_top(root)
    if (
        top is None
        or top == Path.home()
        or not _SAMPLES.isdisjoint(root.relative_to(top).parts[:-1])
    ):
        return []
    for folder in root.parents:
        if not folder.is_relative_to(top):
            break
        inner = (path for path in _listing(folder)[1] if not _is_home_of_specs(path.name))
        siblings = [root, *inner]
        files = [
            file
            for file in _search(folder, 0, in_docs=True, skipped=siblings)
            if file.suffix != ".txt" or not _PIP.search(file.name)
        ]
        if files:
            return files
    return []


def _is_home_of_specs(name: str) -> bool:
    return name.lower() in (*_DOCS, "openspec") or bool(_SPEC_NAME.fullmatch(name))


def readmes(root: Path) -> list[Path]:
    return [file for file in _listing(root)[0] if file.stem.lower() == "readme"]


def is_proposal(path: Path) -> bool:
    """Is this the spec of an OpenSpec change that is still under way?"""
    return "/openspec/changes/" in path.as_posix()


def is_worth_parsing(path: Path, data: bytes) -> bool:
    """Whether a file could be a spec.

    A README must plainly define a usual ID, and a file named like pip's must hold prose.
    """
    if path.stem.lower() == "readme":
        return bool(_DEFINING_LINE.search(data.decode("utf-8-sig", "replace")))
    pip = path.suffix == ".txt" and _PIP.search(f"{path.parent.name}/{path.name}")
    return not pip or bool(_SENTENCE.search(data.decode("utf-8-sig", "replace")))


def _order(path: Path) -> list[tuple[int, str]]:
    return ids.natural_order(str(path))


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """Files and folders, without generated folders, other projects and linked folders.

    What git ignores is listed too: `.kiro` and a built `needs.json` often are.
    """
    _, folders, files = next(os.walk(folder), ("", [], []))
    inner = [folder / name for name in folders if name not in _NEVER]
    marks = (".git", ".doorstop.skip-all")
    inner = [path for path in inner if not any(os.path.exists(path / mark) for mark in marks)]
    inner = [path for path in inner if not is_generated(str(path))]
    return (
        sorted((folder / name for name in files), key=_order),
        sorted((path for path in inner if not path.is_symlink()), key=_order),
    )


def _search(
    folder: Path, depth: int, in_docs: bool, skipped: Collection[Path] = ()
) -> Iterator[Path]:
    """Find the specs in a folder.

    Files named like specs count at the top and under docs; other tools' files, anywhere.
    """
    files, folders = _listing(folder)
    if folder / ".doorstop.yml" in files:
        yield from _doorstop_items(folder)
        if depth:
            return
    for file in files:
        by_tool = file.suffix in (".sdoc", ".reqif", ".reqifz") or file.name == "needs.json"
        by_name = (
            in_docs and _SPEC_NAME.fullmatch(file.stem) and not _COMPANION.fullmatch(file.stem)
        )
        if (by_tool or by_name) and not file.name.startswith((".", "~")):
            yield file
    if depth == _DEPTH:
        return
    for inner in folders:
        name = inner.name.lower()
        if (name.startswith(".") and name not in _DOCS) or name in _SAMPLES or inner in skipped:
            continue
        holds_specs = name == "openspec" or (in_docs and _SPEC_NAME.fullmatch(name))
        if holds_specs and not os.path.exists(inner / "__init__.py"):
            yield from _spec_folder(inner)
        elif not _COMPANION.fullmatch(name):
            built = name in ("build", "_build", "site")
            docs = name in _DOCS if depth == 0 else in_docs and not built
            yield from _search(inner, depth + 1, docs)


def _doorstop_items(folder: Path, skipped: bool = False) -> Iterator[Path]:
    """List a Doorstop document's items.

    A document's subfolders hold more of its items, unless they are documents themselves.
    """
    files, folders = _listing(folder)
    if folder / ".doorstop.yml" in files:
        skipped = folder / ".doorstop.skip" in files
    if not skipped:
        yield from filter(is_item, files)
    for inner in folders:
        if not inner.name.startswith("."):
            yield from _doorstop_items(inner, skipped)


def _openspec_files(folder: Path) -> Iterator[Path]:
    """The specs as they stand, and those of the changes that are not yet archived."""
    for pattern in ("specs/*.md", "specs/*/**/spec.md", "changes/*/specs/**/spec.md"):
        yield from sorted(folder.glob(pattern), key=_order)


def _spec_folder(folder: Path, feature: bool = False, top: bool = True) -> Iterator[Path]:
    """List the specs in a folder of specs.

    In a Spec Kit or Kiro feature folder, the other files only repeat the spec's IDs.
    """
    files, folders = _listing(folder)
    if folder / ".doorstop.yml" in files:
        yield from _doorstop_items(folder)
        return
    if folder.name == "openspec":
        yield from _openspec_files(folder)
        return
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
