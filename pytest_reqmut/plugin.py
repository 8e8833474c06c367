"""The entry point: options, ini keys and the marker. The rest loads only under --reqmut.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import pytest

from pytest_reqmut import hookspecs
from pytest_reqmut.core.launch import WORKER_PLUGIN

# Name, metavar, help.
_OPTIONS = (
    ("spec", "PATH", "spec file, folder or glob; repeatable (default: the usual places)"),
    ("source", "PATH", "code to mutate; repeatable (default: the project's files that tests use)"),
    ("only", "IDS", "only these rows or mutants, such as R3,FR-0*"),
    ("limit", "N", "at most N mutants per requirement, the most specific first"),
    ("operators", "LIST", "operator or group names, such as boundary,mutmut"),
    ("jobs", "N", "worker processes (default: usable cores)"),
    ("engine", "NAME", "how a mutant gets its process: auto (default), fork or fresh"),
    ("report", "KIND:PATH", "json, html, markdown, csv, junit, stryker, sarif, brief or github"),
    ("fail-under", "PCT", "fail if the total kill rate is lower"),
    ("fail-under-each", "PCT", "fail if any requirement's kill rate is lower, or it has no tests"),
    ("min-tests", "N", "fail if any requirement has fewer valid tests"),
    ("baseline", "JSON", "fail on survivors and lost tests that are new since this JSON report"),
    ("diff", "REF", "only what changed since the merge base with this git ref"),
    ("shard", "K/N", "run the Kth of N parts; join their JSON reports with `reqmut merge`"),
    ("cluster", "ADDRESS", "run shards on this Dask scheduler"),
    ("patches", "DIR", "also run the written mutants in this folder"),
    ("suggest", "FILE", "write tests that kill survivors to this new file"),
    ("no-worse-than", "REF", "fail on what is worse than at the merge base with this git ref"),
    (
        "budget",
        "SECONDS",
        "time for a sample of each row, or none (default: 60 or 10 x tests)",
    ),
    ("audit", "N", "check N verdicts, drawn at random, under a new plain pytest"),
    ("disposable", "SERVER", "a server that mutants may wreck: HOST:PORT or a socket; repeatable"),
    ("log", "PATH", "write what each worker did and printed"),
)
_INI_ONLY = (
    ("pattern", "regular expressions for the project's own ID shapes, one a line"),
    ("spec_map", "which spec the tags in a test path mean: TEST_PATH = SPEC, one a line"),
    ("thresholds", "lowest kill rates of single IDs or globs: ID = PCT, one a line"),
    ("strict_tags", "fail on tags that are unknown or ambiguous"),
    ("strict_owners", "fail threshold gates on rows that hold only a guess"),
    ("strict_review", "fail --reqmut-no-worse-than on a new requirement that lacks a review"),
    ("max_new_ignores", "the most new ignore comments that --reqmut-no-worse-than accepts"),
    ("suggest_seconds", "the time budget of --reqmut-suggest (default: 45)"),
)
_LISTS = {
    "spec",
    "source",
    "only",
    "operators",
    "report",
    "pattern",
    "spec_map",
    "thresholds",
    "disposable",
}
_ONE_RUN = {"shard", "suggest", "plan"}
_SWITCHES = (
    ("matrix", "record every test that kills each mutant"),
    ("plan", "run no mutant; show requirements, tests, owned code, gaps and the expected cost"),
)

_START = pytest.StashKey[tuple[dict[str, str], list[str], Any]]()
"""The environment and `sys.path` at the start, and the link to the controller."""


class _OwnModules:
    """Finds our modules before pytest's assertion rewriter does, which would be slow on them."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_reqmut.") else None


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("reqmut", "mutation testing by requirement")
    group.addoption("--reqmut", action="store_true", help="mutate each requirement's code")
    for name, metavar, text in _OPTIONS:
        action = "append" if name in _LISTS else "store"
        group.addoption(f"--reqmut-{name}", action=action, metavar=metavar, help=text)
    for name, text in _SWITCHES:
        group.addoption(f"--reqmut-{name}", action="store_true", default=None, help=text)

    for name, *_, text in (*_OPTIONS, *_SWITCHES, *_INI_ONLY):
        if name not in _ONE_RUN:
            kind: Any = "linelist" if name in _LISTS else "string"
            parser.addini(f"reqmut_{name.replace('-', '_')}", text, kind)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    """Start the controller, and note the environment, before any conftest.py can change it."""
    env, link = dict(os.environ), None
    if _is_on(early_config, early_config.known_args_namespace) and "PYTEST_XDIST_WORKER" not in env:
        _import_without_rewriting(early_config)
        from pytest_reqmut.app.controller_link import start

        link = start(early_config, env)
    early_config.stash[_START] = env, list(sys.path), link
    return (yield)


def _is_on(config: pytest.Config, options: Any) -> bool:
    """Tell whether this process is the user's own, with --reqmut."""
    is_worker = config.pluginmanager.has_plugin(WORKER_PLUGIN)
    return bool(options.reqmut) and not options.help and not is_worker


def _import_without_rewriting(config: pytest.Config) -> None:
    if _OwnModules not in sys.meta_path:
        sys.meta_path.insert(0, _OwnModules)
        config.add_cleanup(lambda: sys.meta_path.remove(_OwnModules))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "req(*ids): the requirements that this test checks")
    if not config.option.reqmut:
        for name, value in vars(config.option).items():
            if name.startswith("reqmut_") and value is not None:
                raise pytest.UsageError(f"--{name.replace('_', '-')} needs --reqmut")
    elif _is_on(config, config.option):
        _import_without_rewriting(config)
        from pytest_reqmut.app.session import attach

        attach(config, *config.stash.get(_START, (dict(os.environ), list(sys.path), None)))
