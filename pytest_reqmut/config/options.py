"""Reads and checks the options and ini keys."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import pytest

from pytest_reqmut.core.settings import NO_BUDGET, Gates, Report, Settings

T = TypeVar("T")

MOST_JOBS = 256
ENGINES = ("auto", "fork", "fresh")
REPORT_KINDS = ("json", "html", "markdown", "csv", "junit", "stryker", "sarif", "brief", "github")


def percent(text: str) -> float:
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value <= 100:
        raise ValueError("expected a percentage from 0 to 100")
    return value


def count(text: str, least: int = 1) -> int:
    if not text.strip().isdecimal() or int(text) < least:
        raise ValueError(f"expected a whole number, {least} or more")
    return int(text)


def _jobs(text: str) -> int:
    if (jobs := count(text)) > MOST_JOBS:
        raise ValueError(f"expected at most {MOST_JOBS}; each job is a process with its own copy")
    return jobs


def _budget(text: str) -> float:
    if text.strip().lower() == "none":
        return NO_BUDGET
    if not re.fullmatch(r"\s*\d+(\.\d+)?\s*s?\s*", text) or not float(text.strip(" s")):
        raise ValueError("expected a number of seconds above 0, or none")
    return float(text.strip(" s"))


def report(text: str, base: Path) -> Report:
    kind, _, name = text.partition(":")
    kind = kind.strip().lower()
    if kind not in REPORT_KINDS:
        raise ValueError(f"expected KIND:PATH, where KIND is one of {', '.join(REPORT_KINDS)}")
    if kind == "github":
        if name:
            raise ValueError("github takes no path")
        return Report(kind, None)
    if not name.strip():
        raise ValueError(f"expected {kind}:PATH")
    path = _path(name, base)
    if path.is_dir():
        raise ValueError("that is a folder; name a file")
    return Report(kind, path)


def _path(text: str, base: Path) -> Path:
    return Path(os.path.abspath(base / os.path.expanduser(text.strip())))


def _existing(text: str, base: Path) -> Path:
    path = _path(text, base)
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def _folder(text: str, base: Path) -> Path:
    path = _existing(text, base)
    if not path.is_dir():
        raise ValueError("expected a folder")
    return path


def _new_file(text: str, base: Path) -> Path:
    path = _path(text, base)
    if path.suffix != ".py":
        raise ValueError("expected a file name that ends in .py")
    if os.path.lexists(path):
        raise ValueError("that file exists, and is never overwritten; name a new one")
    return path


def _names(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in re.split(r"[,;\n]", text) if name.strip())
    if not names:
        raise ValueError("expected a comma-separated list")
    return names


def _servers(text: str) -> tuple[str, ...]:
    servers = _names(text)
    for server in servers:
        is_socket = server.startswith(("/", "@", "*/"))
        if not is_socket and not re.fullmatch(r"[^\s/@]+:[\d*?\[\]!-]+", server):
            raise ValueError(
                "expected HOST:PORT or a socket's absolute path, such as 127.0.0.1:5432"
            )
    return servers


def _engine(text: str) -> str:
    name = text.strip().lower()
    if name not in ENGINES:
        raise ValueError(f"expected one of {', '.join(ENGINES)}")
    if name == "fork" and not hasattr(os, "fork"):
        raise ValueError("this system cannot fork; use auto or fresh")
    return name


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("expected K/N, with K from 1 to N")
    return int(match[1]), int(match[2])


def _pattern(text: str) -> str:
    try:
        if re.fullmatch(text, ""):
            raise ValueError("the pattern matches the empty string")
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _threshold(text: str) -> tuple[str, float]:
    match = re.fullmatch(r"(.+?)\s*[=:\s]\s*([^=:\s]+(?:\s*%)?)", text.strip())
    if not match:
        raise ValueError("expected ID = PERCENT")
    return match[1], percent(match[2])


def _mapping(text: str) -> tuple[str, str]:
    tests, _, spec = (part.strip() for part in text.partition("="))
    if not tests or not spec:
        raise ValueError("expected TEST_PATH = SPEC")
    return tests, spec


def _word(text: str) -> str:
    if not text.strip():
        raise ValueError("expected a value")
    return text.strip()


def _switch(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("expected true or false")
    return word in ("true", "yes", "on", "1")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _SettingReader:
    """Reads a setting from its option, or else from its ini key, and checks it with a parser.

    Paths in options start at the current folder, and those in the ini file at the rootdir.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.config = config

    def paths(self, name: str, parse: Callable[[str, Path], T]) -> tuple[T, ...]:
        key = f"reqmut_{name}"
        given = self.config.getoption(key, None)
        if given is None:
            label, base, given = f"{key} = ", self.config.rootpath, self._ini(key)
        else:
            label, base = f"--{key.replace('_', '-')}=", self.config.invocation_params.dir
        values = []
        for text in map(str, given if isinstance(given, list) else [given]):
            try:
                values.append(parse(text, base))
            except ValueError as error:
                raise pytest.UsageError(f"{label}{text}: {error}") from None
        return tuple(values)

    def _ini(self, key: str) -> object:
        try:
            value = self.config.getini(key)
        except ValueError:  # an option with no ini key
            return []
        except (TypeError, pytest.UsageError):  # a number or a boolean of TOML's own
            value = self.config._inicfg[key].value
        return [] if value in ("", None) else value

    def many(self, name: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        return self.paths(name, lambda text, _: parse(text))

    def one(self, name: str, parse: Callable[[str], T]) -> T | None:
        return next(reversed(self.many(name, parse)), None)

    def path(self, name: str, parse: Callable[[str, Path], T]) -> T | None:
        return next(reversed(self.paths(name, parse)), None)


def read_settings(config: pytest.Config) -> Settings:
    """Read all settings. A bad value raises `pytest.UsageError`, which names it."""
    read = _SettingReader(config)
    settings = Settings(
        root=config.rootpath,
        specs=read.paths("spec", _path),
        sources=read.paths("source", _existing),
        patterns=read.many("pattern", _pattern),
        spec_map=read.many("spec_map", _mapping),
        only=sum(read.many("only", _names), ()),
        limit=read.one("limit", count),
        operators=sum(read.many("operators", _names), ()),
        jobs=read.one("jobs", _jobs) or _usable_cores(),
        engine=read.one("engine", _engine) or "auto",
        reports=read.paths("report", report),
        gates=Gates(
            fail_under=read.one("fail_under", percent),
            fail_under_each=read.one("fail_under_each", percent),
            thresholds=read.many("thresholds", _threshold),
            min_tests=read.one("min_tests", count),
            baseline=read.path("baseline", _existing),
            strict_tags=bool(read.one("strict_tags", _switch)),
            strict_owners=bool(read.one("strict_owners", _switch)),
            strict_review=bool(read.one("strict_review", _switch)),
            no_worse_than=read.one("no_worse_than", _word),
            max_new_ignores=read.one("max_new_ignores", partial(count, least=0)),
        ),
        diff=read.one("diff", _word),
        shard=read.one("shard", _shard),
        cluster=read.one("cluster", _word),
        patches=read.path("patches", _folder),
        matrix=bool(read.one("matrix", _switch)),
        suggest=read.path("suggest", _new_file),
        suggest_seconds=read.one("suggest_seconds", count) or Settings.suggest_seconds,
        python_files=tuple(config.getini("python_files")),
        testpaths=tuple(config.getini("testpaths")),
        norecursedirs=tuple(config.getini("norecursedirs")),
        plan=bool(read.one("plan", _switch)),
        budget=read.one("budget", _budget),
        audit=read.one("audit", count),
        log=read.path("log", _path),
        disposable=sum(read.many("disposable", _servers), ()),
    )
    if shard_report := os.environ.get("REQMUT_SHARD_REPORT"):  # one shard of a cluster's run
        reports = (Report("json", Path(shard_report)),)
        return replace(settings, reports=reports, gates=Gates(), cluster=None, suggest=None)
    if settings.cluster and (settings.shard or settings.suggest):
        other = "shard" if settings.shard else "suggest"
        raise pytest.UsageError(f"--reqmut-cluster cannot be combined with --reqmut-{other}")
    return settings
