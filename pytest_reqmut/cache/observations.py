"""The last observed run of the unchanged suite, kept for as long as nothing it used changes."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.store import Store, digest
from pytest_reqmut.core.harmless import harmless_in
from pytest_reqmut.core.launch import Launch, UserRun
from pytest_reqmut.observe.baseline import ObservedRun
from pytest_reqmut.observe.suite import Suite

OBSERVATION = "observation"
"""Its file in the store."""
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class _StoredObservation:
    key: str
    usage: Usage
    outcomes: str
    """A digest of how each test ended."""
    baseline: bytes


class ObservationCache:
    """The stored observation. `setup` stands for the settings that bear on it."""

    def __init__(self, store: Store, inputs: Inputs, launch: Launch, setup: object) -> None:
        self._store, self._inputs, self._launch, self._setup = store, inputs, launch, setup

    def load(self, user: UserRun) -> ObservedRun | None:
        """Return the observation, unless the user's own tests have now ended otherwise."""
        stored = self._store.load(OBSERVATION, _StoredObservation)
        if stored is None or stored.key != self._key(stored.usage):
            return None
        has_run = bool(user.seconds or user.uncollected)
        if has_run and _outcomes(user) != stored.outcomes:
            return None
        baseline: ObservedRun = pickle.loads(stored.baseline)
        return baseline

    def save(self, baseline: bytes, suite: Suite, usage: Usage, user: UserRun) -> None:
        """Store the pickled `baseline` that `suite` was made from, if it is safe to use again."""
        if "flaky" in suite.states or any(note.broken for note in suite.notes()):
            return
        # A server's data can change with no sign in any file.
        if suite.servers or self._inputs.changed(usage):
            return
        if self._shows_environment(baseline, suite.environment):
            return
        outcomes = _outcomes(user if user.seconds else _as_user_run(suite))
        self._store.save(
            OBSERVATION, _StoredObservation(self._key(usage), usage, outcomes, baseline)
        )

    def _key(self, usage: Usage) -> str:
        return digest(self._setup, self._inputs.everything(usage))

    def _shows_environment(self, data: bytes, variables: Iterable[str]) -> bool:
        """Tell whether the data holds a variable's value that is not plainly harmless."""
        launch = self._launch
        # A user's name, for one, is in the data only as a part of these.
        own_paths = "\n".join((launch.root, sys.prefix, tempfile.gettempdir(), *launch.sys_path))
        for name in variables:
            value = launch.env.get(name, "")
            if len(value) < _SHORTEST_SECRET or os.fsencode(value) not in data:
                continue
            is_path = value in own_paths or any(map(os.path.exists, value.split(os.pathsep)))
            if is_path or name == "PYTEST_PLUGINS":
                continue
            if harmless_in(Path(launch.root)).text(value) != value:
                return True
        return False


def _outcomes(user: UserRun) -> str:
    groups = (user.seconds, user.failed, user.uncollected, user.skipped)
    return digest(*map(sorted, groups))


def _as_user_run(suite: Suite) -> UserRun:
    """Say what the user's own pytest would have seen of a suite in which no test fails."""
    skipped = frozenset(test.id for test in suite.checked_tests() if test.state == "skipped")
    return UserRun(dict.fromkeys(suite.ids, 0.0), skipped=skipped)
