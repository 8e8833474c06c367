"""Which functions depend on, or change, what earlier tests left behind."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

from pytest_reqmut.core.model import Arc
from pytest_reqmut.run.baseline import Baseline
from pytest_reqmut.run.outline import Outlines, Unit


class Stateful:
    def __init__(
        self, baseline: Baseline, outlines: Outlines, path_of: Callable[[str], str | None]
    ) -> None:
        self._outlines = outlines
        self._once = {path_of(name): lines for name, lines in baseline.once.items()}
        self._changed = _Variables((path_of(f), n) for f, n in baseline.forward.changed_names)
        self._opaque = _Variables((path_of(f), n) for f, n in baseline.forward.opaque_names)
        self._imported = set(map(path_of, baseline.survey.trail.arcs))
        self.holds = cache(self._holds)
        self.is_absent = cache(self._is_absent)

    def _holds(self, path: str, unit: Unit) -> bool:
        """Does what this function does depend on the tests that ran before?"""
        once = self._once.get(path, ())
        varies = unit.is_function and any(unit.first <= line <= unit.last for line in once)
        return varies or self._changed.reach(path, unit)

    def _is_absent(self, path: str | None, arcs: frozenset[Arc]) -> bool:
        """Do these arcs run no such function, and none that may be one?"""
        if path is None:
            return True
        units = {self._outlines.unit_at(path, abs(line)) for arc in arcs for line in arc}
        return path in self._imported and not any(
            self.holds(path, unit) or self._opaque.reach(path, unit) for unit in units
        )


class _Variables:
    """Which code can reach a set of module and class variables."""

    def __init__(self, names: Iterable[tuple[str | None, str]]) -> None:
        """Each is a path and a name. A module that imports a variable has one of its own."""
        self._by_path: dict[str | None, set[str]] = {}
        self._attributes: set[str] = set()
        for path, name in names:
            owner, _, bare = name.rpartition(".")
            if bare.startswith(f"_{owner.rpartition('.')[2].lstrip('_')}__"):
                bare = bare[bare.index("__", 1) :]  # as a private name is written
            self._by_path.setdefault(path, set()).add(f"{owner}.{bare}" if owner else name)
            if not bare.endswith("__"):
                self._attributes.add(f".{bare}")

    def reach(self, path: str, unit: Unit) -> bool:
        """A function's own name counts, since its defaults, marks and decorators hold state."""
        names = self._by_path.get(path, set())
        return unit.is_function and not (
            names.isdisjoint(unit.mentions)
            and unit.name.rstrip("'") not in names
            and self._attributes.isdisjoint(unit.mentions)
        )
