"""Which requirements a written mutant is for, by the name of its file."""

import re
from pathlib import PurePosixPath

from pytest_reqmut.core.ids import bare
from pytest_reqmut.core.model import Trace
from pytest_reqmut.mutate.patch_format import PatchError

_LOOKS_LIKE_AN_ID = re.compile(r"([A-Z]+(-[A-Z]+)*-?|[a-z]{1,3}-?)\d+(\.\d+)*(?![a-z])")


class PatchNames:
    """Finds the requirement IDs with which a file name starts, however they are punctuated."""

    def __init__(self, trace: Trace) -> None:
        self.ids: dict[tuple[str, ...], list[str]] = {}
        for requirement in trace.requirements:
            id = requirement.id
            short = PurePosixPath(id).stem if trace.stand_ins else bare(id)
            for words in {_words(id), _words(short)}:
                self.ids.setdefault(words, []).append(id)

    def owners(self, name: str, *, strict: bool) -> tuple[str, ...]:
        """A folder may hold the ID, or the name of its spec."""
        path = PurePosixPath(name)
        stem = re.sub(r"^\d{4}-", "", path.stem)  # as `git format-patch` numbers its files
        folder = path.parent.name
        in_folder = self._leading(f"{folder}/{stem}")
        own = self._leading(path.stem) or self._leading(stem)
        found = own if own and all(len(ids) == 1 for ids in own) else in_folder or own
        if strict and (several := next((ids for ids in found if len(ids) > 1), None)):
            example = re.sub(r"[:/]", "-", several[0])
            raise PatchError(
                0, f"its name could mean {' or '.join(several)}; start it with, say, {example}"
            )
        if strict and not found and (match := _LOOKS_LIKE_AN_ID.match(stem)):
            raise PatchError(0, f"its name starts with {match[0]}, which is no known requirement")
        return tuple(dict.fromkeys(ids[0] for ids in found if len(ids) == 1))

    def _leading(self, text: str) -> list[list[str]]:
        words = _words(text)
        found = []
        while size := next((n for n in range(len(words), 0, -1) if words[:n] in self.ids), 0):
            found.append(self.ids[words[:size]])
            words = words[size:]
        return found


def _words(text: str) -> tuple[str, ...]:
    """`FR-001.2` and `fr001.2` both give `fr` and `001.2`."""
    return tuple(re.findall(r"\d+(?:\.\d+)*[^\W\d_]*|[^\W\d_]+", text.casefold()))
