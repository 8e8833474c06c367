"""The answer of one gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report.figures import Figures
from pytest_reqmut.report.text import plural


@dataclass(frozen=True)
class GateOutcome:
    """Whether one gate passed, with a line that says why and the items that it is about."""

    passed: bool
    text: str
    items: tuple[str, ...] = ()
    by_requirement: Mapping[str, str] = field(default_factory=dict)
    """The requirements that fail it, and why."""
    survivors: tuple[Mutant, ...] = ()
    """The survivors that fail it."""
    repeats_changes: bool = False
    """Its items are the changes, which a summary already shows above it."""
    is_about_total: bool = False
    remark: str = ""
    """A sentence on what the gate did not check."""

    @property
    def line(self) -> str:
        return f"gate {'passed' if self.passed else 'FAILED'}: {self.text}"


def per_requirement(
    figures: Figures, failures: dict[str, str], checked: int, fault: str
) -> GateOutcome:
    """Sum up a gate that judges each requirement. `failures` says why each one failed."""
    if not figures.requirements and not figures.narrowed:
        return GateOutcome(False, "there are no requirements to check")
    text = f"{len(failures) or 'none'} of {plural(checked, 'requirement')} {fault}"
    items = tuple(f"{name}: {why}" for name, why in failures.items())
    return GateOutcome(not failures, text, items, failures)
