"""What a run was made from, so that a filed report can be traced."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Provenance:
    version: str
    time: str
    """ISO 8601, in UTC."""
    commit: str = ""
    clean: bool | None = None
    """Whether the work tree equalled the commit. None outside git."""
    selection: tuple[str, ...] = ()
    """The pytest arguments that chose the tests."""
