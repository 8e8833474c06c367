"""Files that only repeat what other files define, and would make every tag ambiguous."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.document import Document
from pytest_reqmut.trace.words import split_words

_FEWEST = 3
"""Fewer requirements than this may agree by chance."""


def without_echoes(documents: Mapping[Path, Document]) -> Iterator[tuple[Path, Document]]:
    """Drop what an index, a list of cross-references or a built file repeats from other files."""
    firm = {
        path: {found.id for found in document.definitions if not found.weak}
        for path, document in documents.items()
    }
    sources = (path for path in firm if not (is_index(path) or documents[path].is_built))
    details = {name for path in sources for name in firm[path]}
    written = {name for path in firm if not documents[path].is_built for name in firm[path]}
    for path, document in documents.items():
        series = set(map(ids.family, firm[path]))
        kept = [
            found
            for found in document.definitions
            if not (found.weak and found.id in details and ids.family(found.id) not in series)
        ]
        if document.is_built:
            kept = [found for found in kept if found.id not in written]
            written |= firm[path]
        if kept and not (is_index(path) and all(found.id in details for found in kept)):
            yield path, replace(document, definitions=kept)


def is_index(path: Path) -> bool:
    return path.stem.lower() in ("readme", "index", "overview", "summary")


def without_summaries(documents: Mapping[Path, Document]) -> Iterator[tuple[Path, Document]]:
    """Where one file gives a requirement's title and another goes on from it, keep the longer.

    Files with the same name are the specs of different features, however alike they are.
    """
    texts = {
        path: {found.id: found.text for found in document.definitions if not found.group}
        for path, document in documents.items()
    }
    homes = defaultdict(list)
    for path, own in texts.items():
        for name in own:
            homes[name].append(path)
    dropped: set[tuple[Path, str]] = set()
    for path, own in reversed(texts.items()):
        if len(own) < _FEWEST:
            continue
        for other in homes[next(iter(own))]:
            if other.name == path.name or not own.keys() <= texts[other].keys():
                continue
            shorter = {name: _opening(path, own[name], other, texts[other][name]) for name in own}
            repeated = {(file, name) for name, file in shorter.items() if file}
            if 2 * len(repeated) > len(own):
                dropped |= {each for each in repeated if (other, each[1]) not in dropped}
    for path, document in documents.items():
        if kept := [found for found in document.definitions if (path, found.id) not in dropped]:
            yield path, replace(document, definitions=kept)


def _opening(path: Path, text: str, other: Path, other_text: str) -> Path | None:
    """The file whose text is, word for word, the start of the other's."""
    words, others = split_words(text), split_words(other_text)
    if not (words and others) or words[: len(others)] != others[: len(words)]:
        return None
    return path if len(words) <= len(others) else other
