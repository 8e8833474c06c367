"""Recognises generated files, migrations and other code that holds no rules worth testing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

GENERATED = "generated"
MIGRATION = "from migrations"
ENTRY_POINT = "from Django's template"
OMITTED = "omitted from coverage"

_HEADER = re.compile(r"""(?:\s*\#[^\n]*)*(?P<docstring>\s*[ru]?("{3}|'{3})(?s:.*?)\2)?""")
_HEADER_CHARS = 2000
_SAYS_GENERATED = re.compile(
    r"""@generated\b
    | ^[\W_]*(this\ (file|code|module)\ (is|was|has\ been)\ )?auto(matically)?[- ]?generated\b
        (\W*$|\W+(by|from|with|using|file|code|on)\b)
    | ^[\W_]*this\ (file|code|module)\ (is|was|has\ been)\ generated\b
    | ^\#[\W_]*((file|code)\ )?generated\ (by|from|with|using)\b
    | \bgenerated\b(?s:.*)\b(do\ not|don't)\ (edit|modify|change)\b
    | \b(do\ not|don't)\ (edit|modify|change)\b(?s:.*)\bgenerated\b""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_DJANGO_MIGRATION = re.compile(r"(?m)^class Migration\((migrations\.)?Migration\)")
_FUNCTION = re.compile(r"(?m)^def ")
_ALEMBIC = re.compile(r"(?m)^down_revision\b[^=\n]*=|^ *context\.run_migrations\(")
_DJANGO_START = re.compile(r"\b(get_[aw]sgi_application|execute_from_command_line)\(")
_COVERAGE_FILES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
"""In coverage's own order. The first that holds any of its settings counts."""


def kind_of_boilerplate(text: str) -> str:
    """Say what kind of boilerplate a file's text is, or nothing for code that people wrote."""
    if _DJANGO_MIGRATION.search(text):
        # Its functions move data and were written by hand, whatever the header says.
        return "" if _FUNCTION.search(text) else MIGRATION
    if "alembic" in text and _ALEMBIC.search(text):
        return MIGRATION
    if "DJANGO_SETTINGS_MODULE" in text and _DJANGO_START.search(text):
        return ENTRY_POINT
    header = _HEADER.match(text)
    if header and _SAYS_GENERATED.search(header[0][:_HEADER_CHARS]):
        return GENERATED
    return ""


class Omitted:
    """The files that coverage's `omit` settings name. Ask `path in omitted`."""

    def __init__(self, root: Path, home: Path) -> None:
        """`root` holds this version's files, and `home` is the rootdir that patterns refer to."""
        # Imported here, since coverage is slow to load and a run from the cache needs none of it.
        from coverage.exceptions import CoverageException
        from coverage.files import GlobMatcher

        self._home = home
        patterns = [
            pattern if pattern.startswith(("*", "?")) else os.path.normpath(home / pattern)
            for pattern in _omit_patterns(root)
        ]
        self._matcher = None
        with suppress(CoverageException):  # a pattern that coverage itself refuses
            self._matcher = GlobMatcher(patterns) if patterns else None

    def __contains__(self, path: str) -> bool:
        return bool(self._matcher and self._matcher.match(os.path.normpath(self._home / path)))


def _omit_patterns(root: Path) -> Iterator[str]:
    from coverage.config import CoverageConfig
    from coverage.exceptions import CoverageException

    for name in _COVERAGE_FILES:
        config, is_its_own = CoverageConfig(), name.startswith(".coveragerc")
        with suppress(CoverageException, OSError, ValueError):
            if config.from_file(str(root / name), lambda warning: None, is_its_own):
                yield from config.run_omit
                yield from config.report_omit or ()
                return
