"""All that a run depends on, and what of it has changed since another run."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_reqmut.run.layout import Layout
from pytest_reqmut.run.outline import digest

Signature = tuple[int, ...] | None

_HASH_UP_TO = 1 << 20
_INERT = (".md", ".rst", ".txt", ".log", ".out", ".html", ".patch", ".diff", "coverage.xml")
"""Such files count only if the tests are seen to use them, or the code names them."""
_VOLATILE = ("PYTEST_CURRENT_TEST", "PYTEST_VERSION", "COLUMNS", "LINES", "_", "OLDPWD", "SHLVL")
_OF_THE_SESSION = re.compile(
    r"(SSH|TERM|ITERM|TMUX|XDG|DBUS|VSCODE|WINDOW|GITHUB|ACTIONS|RUNNER|CI|GITLAB)(_|ID$|$)"
)
"""These count only if the tests are seen to read them. A child process could read any other."""


def signature(path: str) -> Signature:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


@dataclass(frozen=True)
class Usage:
    """What the tests were seen to use."""

    read: frozenset[str] = frozenset()
    listed: frozenset[str] = frozenset()
    written: frozenset[str] = frozenset()
    outside: Mapping[str, Signature] = field(default_factory=dict)
    """Libraries and data that are not among the project's files."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Digests, since values may be secrets."""
    environment: str = ""


@dataclass(frozen=True)
class Inputs:
    root: str
    tools: str
    """A digest of the interpreter and the installed packages."""
    options: str
    files: Mapping[str, tuple[Signature, str]]
    outputs: frozenset[str]
    usage: Usage = Usage()

    def with_usage(
        self, touched: Mapping[str, Iterable[str]], names: Iterable[str], env: Mapping[str, str]
    ) -> Inputs:
        """`touched` holds file names under read, list, write and library."""
        paths = {
            kind: {name: self._path(name) for name in found} for kind, found in touched.items()
        }
        outside = {
            name: signature(name)
            for kind in ("read", "list", "library")
            for name, path in paths[kind].items()
            if path not in self.files and name not in paths["write"]
            if kind != "list" or path.startswith(".")
        }
        usage = Usage(
            read=frozenset(paths["read"].values()),
            listed=frozenset(paths["list"].values()),
            written=frozenset(paths["write"].values()),
            outside=outside,
            variables={n: digest(env.get(n)) for n in names if n not in _VOLATILE},
            environment=_digest_of(env),
        )
        return replace(self, usage=usage)

    def _path(self, name: str) -> str:
        real = os.path.realpath(name)
        inside = real == self.root or real.startswith(os.path.join(self.root, ""))
        return real[len(self.root) + 1 :].replace(os.sep, "/") if inside else "." + real

    def changes_since(self, old: Inputs, env: Mapping[str, str]) -> set[str] | None:
        """The project files that changed and may matter, or None if something wider changed."""
        usage = old.usage
        if (
            (self.root, self.tools, self.options) != (old.root, old.tools, old.options)
            or _digest_of(env) != usage.environment
            or any(digest(env.get(name)) != value for name, value in usage.variables.items())
            or any(signature(name) != before for name, before in usage.outside.items())
        ):
            return None
        new, before = ({p: d for p, (_, d) in inputs.files.items()} for inputs in (self, old))
        changed = {path for path in new.keys() | before.keys() if new.get(path) != before.get(path)}
        return self._relevant(changed, old)

    def changes_during_run(self) -> set[str]:
        now = {path: signature(os.path.join(self.root, path)) for path in self.files}
        touched = {path for path, (before, _) in self.files.items() if now[path] != before}
        changed = {p for p in touched if _content(self.root, p, now[p]) != self.files[p][1]}
        changed -= self.usage.written
        return {path for path in changed if now[path] is None} | self._relevant(changed, self)

    def _relevant(self, changed: set[str], old: Inputs) -> set[str]:
        usage, outputs = old.usage, self.outputs | old.outputs

        def is_used(path: str) -> bool:
            return (
                path.endswith(".py") or path in usage.read or os.path.dirname(path) in usage.listed
            )

        found = set(filter(is_used, changed))
        rest = changed - found - outputs - usage.written
        rest = {path for path in rest if not os.path.basename(path).startswith(".coverage")}
        found |= {path for path in rest if path in old.files and not path.endswith(_INERT)}
        return found | self._named_in_code(rest - found)

    def _named_in_code(self, paths: Collection[str]) -> set[str]:
        """Code may ask whether a file exists, or have C or another program read it."""
        found: set[str] = set()
        for source in self.files if paths else ():
            if source.endswith(".py") and os.path.isfile(name := os.path.join(self.root, source)):
                data = Path(name).read_bytes()
                found.update(p for p in paths if os.fsencode(os.path.basename(p)) in data)
        return found


def _digest_of(env: Mapping[str, str]) -> str:
    names = (name for name in env if name not in _VOLATILE and not _OF_THE_SESSION.match(name))
    return digest([(name, env[name]) for name in sorted(names)])


def _content(root: str, path: str, found: Signature) -> str:
    if found is None or (found[0] > _HASH_UP_TO and not path.endswith(".py")):
        return digest(found)
    try:
        return digest(Path(root, path).read_bytes())
    except OSError:
        return ""


def installed_tools(sys_path: Iterable[str]) -> str:
    ours = sorted(Path(__file__).parents[1].rglob("*.py"))
    packages = [
        sorted(name for name in os.listdir(entry) if name.endswith((".dist-info", ".pth")))
        for entry in sys_path
        if os.path.isdir(entry)
    ]
    versions = sys.version, sys.prefix, sys.flags.optimize, sys.warnoptions
    return digest(versions, list(filter(None, packages)), [signature(str(path)) for path in ours])


def read_inputs(
    layout: Layout,
    sys_path: Iterable[str],
    options: object,
    outputs: Iterable[Path],
    old: Inputs | None,
) -> Inputs:
    """A file whose size and times are as in `old` is not read again."""
    root = layout.root
    known = old.files if old and old.root == root else {}
    contents = {}
    for path in layout.files:
        found = signature(os.path.join(root, path))
        same = path in known and known[path][0] == found
        contents[path] = known[path] if same else (found, _content(root, path, found))
    written = (os.path.relpath(os.path.realpath(path), root) for path in outputs)
    return Inputs(
        root,
        installed_tools(sys_path),
        digest(options),
        contents,
        frozenset(path.replace(os.sep, "/") for path in written),
    )
