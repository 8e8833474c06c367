"""Comments such as `# R3` in the code under test, which declare who owns it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note, Requirement
from pytest_reqmut.own.address import covered, enclosing_name
from pytest_reqmut.own.program import Claim, File
from pytest_reqmut.trace.lists import IdVocabulary, Ref, find_runs
from pytest_reqmut.trace.scoping import Mention, RowChooser
from pytest_reqmut.trace.tags import announced_ids, is_formula

_SHARED = re.compile(r"#\s*reqmut\s*:\s*shared\b", re.IGNORECASE)
_LABEL = re.compile(
    r"(?i)[\s#@\[(=*-]*(?:(?:implements?|covers|satisfies|requirements?|reqs?|reqmut|spec|rule|for|per"
    r"|see)\b[\s:.=\[(]*)*"
)
_CLOSING = re.compile(r"[)\]]?[\s.]*")
_RELATION = re.compile(r"@relation[({][^(){}]*?scope=(\w+)[^(){}]*[)}]")
"""StrictDoc's marker. Its scope is file, class, function, line, range_start or range_end."""
_BY_LINE = ("file", "range_start", "range_end")


class _WrittenId(NamedTuple):
    """An ID in a comment or docstring."""

    mention: Mention
    line: int
    units: Sequence[int]
    is_tag: bool
    """Otherwise it is only named in passing."""


class SourceTags:
    """Reads the tags of source files, and remembers those that it could not use."""

    def __init__(self, requirements: Sequence[Requirement]) -> None:
        rows = [each for each in requirements if not each.id.endswith(".py")]  # no stand-ins
        names = frozenset(ids.bare(row.id) for row in rows)
        specs = frozenset(ids.key(spec) for row in rows if (spec := ids.split(row.id)[0]))
        self._known = IdVocabulary(dict.fromkeys(map(ids.key, names), ""), names, specs, ())
        self._families = set(map(ids.family, names)) - {""}
        self._chooser = RowChooser(rows)
        self._problems: list[str] = []

    @property
    def notes(self) -> tuple[Note, ...]:
        text = "These tags in the code name no single requirement, so they were not used"
        return (Note("source-tag", text, tuple(self._problems)),) if self._problems else ()

    def read(self, file: File) -> list[tuple[Sequence[int], Claim]]:
        """The units that each tag covers, and its claim. Also fills in `Site.cited`."""
        found = [*self._on_units(file), *self._by_line(file)] if self._known.spellings else []
        header = "".join(unit.code for unit in file.analysis.units[:1] if unit.is_docstring)
        chosen = self._chooser.choose(file.path, header, [each.mention for each in found])
        tags: dict[tuple[int, ...], tuple[int, list[str]]] = {}
        guessed: set[tuple[int, ...]] = set()
        for (mention, line, units, is_tag), rows in zip(found, chosen, strict=True):
            where, ref = f"{file.path}:{line}", mention.ref
            if len(rows) == 1 and is_tag:
                tags.setdefault(tuple(units), (line, []))[1].extend(rows)
                if self._chooser.is_guess(file.path, header, mention):
                    guessed.add(tuple(units))
            elif len(rows) == 1:
                site = file.sites[units[0]]
                site.cited = tuple(dict.fromkeys((*site.cited, *rows)))
            elif is_tag and rows:
                self._problems.append(f"{where}: {ref.id} could be {' or '.join(rows[:3])}")
            elif is_tag and not ref.implied and ids.family(ref.id) in self._families:
                self._problems.append(f"{where}: there is no {ref.id}")
        for index, unit in enumerate(file.analysis.units):
            for comment in filter(_SHARED.search, unit.comments):
                line = _line_of(comment, file, unit.start)
                tags[tuple(covered(file.analysis.units, index))] = line, []
        claims: list[tuple[Sequence[int], Claim]] = []
        for units, (line, owners) in tags.items():
            why = f"A comment at {file.path}:{line} tags this code"
            names = tuple(dict.fromkeys(owners))
            if not owners:
                claim = Claim((), f"{why} as shared.", "declared")
            elif units in guessed:
                claim = Claim(names, f"{why}; its spec is a guess.", "inferred")
            else:
                claim = Claim(names, f"{why}.", "declared")
            claims.append((units, claim))
        return claims

    def _on_units(self, file: File) -> Iterator[_WrittenId]:
        units = file.analysis.units
        for index, (unit, site) in enumerate(zip(units, file.sites, strict=True)):
            is_header = unit.is_docstring and not index
            docstring = unit.code if is_header else site.docstring
            texts = [(comment, True) for comment in unit.comments] + [(docstring, False)]
            for text, is_comment in texts:
                for ref, is_tag in self._ids(text, is_comment):
                    near = f"{unit.code} {site.docstring}"
                    comment = text if is_comment else ""
                    mention = Mention(ref, comment, near, enclosing_name(units, index))
                    whole = is_header and not is_comment
                    inside = range(len(units)) if whole else covered(units, index)
                    yield _WrittenId(mention, _line_of(comment, file, unit.start), inside, is_tag)

    def _ids(self, text: str, is_comment: bool) -> Iterator[tuple[Ref, bool]]:
        """A tag has a tracing tool's syntax, or opens a comment, or closes one in brackets."""
        text = _RELATION.sub(lambda marker: "" if marker[1] in _BY_LINE else marker[0], text)
        text = ids.plain_hyphens(text.lstrip("# "))
        if announced := list(announced_ids(text, self._known)):
            yield from ((Ref(name), True) for name in announced)
            return
        for run in find_runs(text, self._known):
            before, after = text[: run.start], text[run.end :]
            if not run.refs or (run.refs[0].id[0].isdigit() and "req" not in before.lower()):
                continue
            if is_formula(after):
                continue
            closes = before.endswith(("(", "[")) and _CLOSING.fullmatch(after)
            is_tag = is_comment and bool(_LABEL.fullmatch(before) or closes)
            yield from ((ref, is_tag) for ref in run.refs)

    def _by_line(self, file: File) -> Iterator[_WrittenId]:
        """StrictDoc's markers for a whole file, or for the lines between two of them."""
        units = file.analysis.units
        header = [(unit.start, unit.code) for unit in units[:1] if unit.is_docstring]
        opened: dict[str, int] = {}
        for line, text in (*header, *sorted(file.analysis.comments.items())):
            for marker in _RELATION.finditer(text):
                for name in announced_ids(marker[0], self._known):
                    if marker[1] == "file":
                        yield _WrittenId(Mention(Ref(name)), line, range(len(units)), True)
                    elif marker[1] == "range_start":
                        opened[name] = line
                    elif marker[1] == "range_end" and (start := opened.pop(name, 0)):
                        inside = [i for i, unit in enumerate(units) if start <= unit.start <= line]
                        yield _WrittenId(Mention(Ref(name)), start, inside, True)
        for name, line in opened.items():
            self._problems.append(f"{file.path}:{line}: the range of {name} has no end")


def _line_of(comment: str, file: File, near: int) -> int:
    """Find the line of a unit's comment: the nearest that holds its text, or else `near`."""
    lines = [line for line, text in file.analysis.comments.items() if comment and comment in text]
    return min(lines, key=lambda line: (abs(line - near), line), default=near)
