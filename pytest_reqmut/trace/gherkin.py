"""Where the tags of a pytest-bdd scenario are written. pytest sees them only as markers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.core.files import project_files

Places = dict[str, tuple[str, int]]
"""The file and line of tags, by their key."""


class Features:
    """The tags that apply to each scenario in the project's feature files."""

    def __init__(self, root: Path) -> None:
        self._places: dict[str, Places] = defaultdict(dict)
        for path in project_files(root):
            if path.endswith(".feature"):
                with suppress(OSError):
                    for title, places in _scenarios(
                        path, (root / path).read_text("utf-8", "replace")
                    ):
                        self._places[_letters(title)] |= places

    def places(self, titles: Iterable[str]) -> Places:
        """Give the tags of the first of these titles, or names of tests, that a scenario has."""
        return next(filter(None, (self._places.get(_letters(title)) for title in titles)), {})


def _letters(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower()).lstrip("0123456789")


def _scenarios(path: str, text: str) -> Iterator[tuple[str, Places]]:
    """Yield each scenario's title with its tags.

    Keywords are in any language, so indentation tells what a line is inside.
    """
    tags: Places = {}
    outer: list[tuple[int, str, Places]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith("@"):
            tags |= {ids.key(name): (path, number) for name in re.findall(r"@([^\s@]+)", line)}
        elif match := re.match(r"(\s*)\w[\w ]*:(.*)", line):
            outer[1:] = [each for each in outer[1:] if each[0] < len(match[1])]
            title = match[2].strip() or (outer[-1][1] if outer else "")
            outer.append((len(match[1]), title, (outer[-1][2] if outer else {}) | tags))
            tags = {}
            yield title, outer[-1][2]
