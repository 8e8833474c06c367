"""Which of pytest's settings, and which commands that run reqmut, differ from the merge base."""

import configparser
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.git import FileChange

_SUFFIXES = (".toml", ".ini", ".cfg")

_ALWAYS_COUNT = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_IN_ORDER = (*_ALWAYS_COUNT, "pyproject.toml", "tox.ini", "setup.cfg")
_COMMANDS = re.compile(r".*(\.(ya?ml|sh|ini|toml|mk)|file|noxfile\.py)", re.IGNORECASE)
_OUR_OPTION = re.compile(r"reqmut[-_][\w-]+(?:[= ](?!-)\S+)?")


class _Setting(NamedTuple):
    """A key's value, and the file that gives it."""

    path: str = ""
    value: str = ""


class ConfigChanges:
    """The settings in the file that pytest picks at the rootdir, and in other changed files."""

    def __init__(self, root: Path, changes: Sequence[FileChange]) -> None:
        self._commands = [c for c in changes if c.blob and _COMMANDS.fullmatch(c.path)]
        edited = [change for change in changes if change.path.endswith(_SUFFIXES)]
        now = {name: (root / name).read_bytes() for name in _IN_ORDER if (root / name).is_file()}
        now.update((change.path, change.new) for change in edited if change.exists)
        before = {path: now[path] for path in now.keys() - {change.path for change in edited}}
        before.update((change.old_path, change.old) for change in edited if change.blob)
        self._before, self._now = _settings(before), _settings(now)
        self._keys = sorted(filter(self._has_changed, {*self._before, *self._now}))

    @property
    def differ(self) -> bool:
        return bool(self._keys)

    @property
    def affect_tests(self) -> bool:
        return any(not key.startswith("reqmut_") for key in self._keys)

    def listed(self) -> Iterator[Change]:
        """List for the reviewer the changes to reqmut's own settings and options."""
        settings = list(self._changed_settings())
        yield from settings
        for change in self._commands:
            old, new = (_options(data) for data in (change.old, change.new))
            if old and old != new and all(each.path != change.path for each in settings):
                details = f"was: {old}", f"now: {new or '(none)'}"
                text = "the options of a command that runs reqmut changed"
                yield Change("review", "setting", text, path=change.path, details=details)

    def _changed_settings(self) -> Iterator[Change]:
        for key in self._keys:
            old, new = self._values(key)
            if key.startswith("reqmut_") or _OUR_OPTION.findall(old) != _OUR_OPTION.findall(new):
                path = (self._now.get(key) or self._before[key]).path
                details = f"was: {old or '(not set)'}", f"now: {new or '(not set)'}"
                yield Change("review", "setting", f"{key} changed", path=path, details=details)

    def _has_changed(self, key: str) -> bool:
        old, new = self._values(key)
        return old != new

    def _values(self, key: str) -> tuple[str, str]:
        return self._before.get(key, _Setting()).value, self._now.get(key, _Setting()).value


def _options(data: bytes) -> str:
    return " ".join(re.findall(r"--reqmut\S*", data.decode(errors="replace")))


def _settings(files: Mapping[str, bytes]) -> dict[str, _Setting]:
    """Read the file that pytest picks, and all that it picks only if told. Join a key's values."""
    sections = {path: _section(path, files[path].decode("utf-8-sig", "replace")) for path in files}
    picked = [n for n in _IN_ORDER if n in files and (sections[n] or n in _ALWAYS_COUNT)][:1]
    found: dict[str, _Setting] = {}
    for path in (*picked, *sorted(files.keys() - set(_IN_ORDER))):
        for key, value in sections[path].items():
            words = " ".join(map(str, value if isinstance(value, list) else [value])).split()
            earlier_words = found.get(key, _Setting()).value.split()
            found[key] = _Setting(path, " ".join([*earlier_words, *words]))
    return found


def _section(path: str, text: str) -> Mapping[str, Any]:
    try:
        if path.endswith(".toml"):
            document = tomlkit.parse(text).unwrap()
            table = document.get("tool", document).get("pytest", {})
            return dict(table.get("ini_options", table))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (TOMLKitError, configparser.Error, AttributeError):  # some other tool's file
        return {}
    return next((parser[name] for name in ("pytest", "tool:pytest") if name in parser), {})
