"""Which code can reach a set of module and class variables."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_reqmut.run.outline import Unit


class Variables:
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
