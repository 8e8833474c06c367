"""The names of operators and their groups, and the user's choice among them."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

UserOperator = Callable[[Any], Iterable[Any]]

SHAPED = ("boundary", "drop-rule", "first-only", "order", "combination")
MUTMUT = (
    *("operator", "number", "name", "keyword", "unary", "augmented", "method", "lambda"),
    *("ternary", "match", "string", "dict-key", "argument", "assignment"),
)
UNVARIED = ("text-form", "second-time", "which-items")
"""Misreadings that only an input which the tests never varied can expose."""
_NOISY = {"ternary", "match", "string", "dict-key", "argument", "assignment"}
# Where two operators make the same mutant, the earlier one names it.
BUILT_IN = (*SHAPED, *MUTMUT, "text", "no-value", *UNVARIED)
NOISE = "noise"
"""Chosen like an operator, it switches the filters of `noise.py` off."""
GROUPS = {
    "default": tuple(name for name in BUILT_IN if name not in _NOISY),
    "requirement": SHAPED,
    "unvaried": UNVARIED,
    "mutmut": (*MUTMUT, NOISE),
    "all": (*BUILT_IN, NOISE),
}


@dataclass(frozen=True)
class Operators:
    """The operators that a run uses."""

    names: tuple[str, ...]
    from_hooks: Mapping[str, UserOperator] = field(default_factory=dict)
    """The chosen operators that a plugin or conftest.py defines."""
    known: tuple[str, ...] = BUILT_IN
    """Every name that an ignore comment may use, chosen or not."""

    @property
    def custom(self) -> bool:
        return bool(self.from_hooks)


def spelled(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(spelled(name), list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def _usage_error(text: str) -> Exception:
    import pytest  # the analyst's process does without

    return pytest.UsageError(text)


def choose_operators(wanted: Sequence[str], hook: Any) -> Operators:
    """Turn the user's names of operators and groups into the operators of a run."""
    offered = _offered(hook)
    known = (*BUILT_IN, *sorted(offered), NOISE)
    groups = {**GROUPS, "default": (*GROUPS["default"], *offered), "all": known}
    chosen: set[str] = set()
    for name in [name for entry in wanted for name in entry.split()] or ["default"]:
        if spelled(name) not in (*groups, *known):
            advice = did_you_mean(name, (*groups, *known))
            advice = advice or f"; choose from {', '.join((*groups, *known))}"
            raise _usage_error(f"--reqmut-operators: no operator or group {name!r}{advice}")
        chosen.update(groups.get(spelled(name), [spelled(name)]))
    if chosen == {NOISE}:
        chosen.update(groups["default"])
    names = tuple(name for name in known if name in chosen)
    return Operators(names, {name: offered[name] for name in names if name in offered}, known)


def _offered(hook: Any) -> dict[str, UserOperator]:
    """Collect and check the operators that plugins and conftest.py files define."""
    where = "pytest_reqmut_operators"
    try:
        tables = hook.pytest_reqmut_operators()
    except Exception as error:
        raise _usage_error(f"{where} raised {error!r}") from None
    offered: dict[str, UserOperator] = {}
    for table in tables:
        if not isinstance(table, Mapping):
            raise _usage_error(f"{where} must return a dict of names and functions")
        for name, operator in table.items():
            if not isinstance(name, str) or len(name.split()) != 1 or not callable(operator):
                raise _usage_error(f"{where}: {name!r} must be one word that names a function")
            if spelled(name) in (*BUILT_IN, NOISE, *GROUPS, *offered):
                raise _usage_error(f"{where}: the name {name!r} is taken")
            offered[spelled(name)] = operator
    return offered
