"""A mutant's ID, which edits elsewhere in its file leave alone.

Users' reports and baselines store these IDs, so nothing that goes into one may change.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable

from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate.comments import Comments
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.mutate.units import Units

_ID_BYTES = 6


class MutantIds:
    """The IDs of one file's mutants."""

    def __init__(self, path: str, file: Units, comments: Comments) -> None:
        self._path, self._file, self._comments = path, file, comments
        self._line_names = self._name_lines()

    def of(self, edits: Iterable[tuple[int, int, str]]) -> str:
        """Hash the path and, for each edit, its place and its code before and after."""
        pieces = [self._path]
        for first, last, text in edits:
            old = self._bare(self._file.lines[first - 1 : last], first, last)
            new = self._bare(split_lines(text), first, last)
            pieces += [self._line_names[first - 1], old, new]
        data = "\0".join(pieces).encode(errors="surrogatepass")
        return hashlib.blake2b(data, digest_size=_ID_BYTES).hexdigest()

    def _bare(self, lines: Iterable[str], first: int, last: int) -> str:
        """Give the code in these lines, without indentation or the comments of first to last."""
        remarks = [self._comments.by_line.get(line, "") for line in range(first, last + 1)]
        bare = []
        for line in map(str.strip, lines):
            for remark in filter(None, remarks):
                line = line.removesuffix(remark.rstrip())
            bare.append(line.rstrip())
        return "\n".join(filter(None, bare))

    def _name_lines(self) -> list[str]:
        """Name each line by its context and its code. Identical lines are counted off."""
        codes = [self._bare([text], n, n) for n, text in enumerate(self._file.lines, 1)]
        counts: Counter[tuple[str, str]] = Counter()
        names = []
        for context, code in zip(self._contexts(codes), codes, strict=True):
            counts[context, code] += 1
            names.append(f"{context}\n{code}\n{counts[context, code]}")
        return [*names, ""]  # the last is for an insertion at the end of the file

    def _contexts(self, codes: list[str]) -> list[str]:
        """Give for each line the functions and classes around it, and the line it hangs from."""
        file = self._file
        contexts = [""] * len(codes)
        scopes: dict[int, str] = {NOWHERE: ""}
        for index, unit in enumerate(file.units):
            scope = scopes[unit.parent]
            if unit.kind in ("def", "class"):
                scope += "." + getattr(file.nodes[index], "name", "")
            scopes[index] = scope
            if unit.kind == "part":
                continue
            guard = codes[file.units[unit.parent].start - 1] if unit.arm == "then" else ""
            contexts[unit.start - 1] = f"{scope}\n{guard}"
            for line in unit.lines[1:]:
                contexts[line - 1] = f"{scope}\n{guard}\n{codes[unit.start - 1]}"
        return contexts
