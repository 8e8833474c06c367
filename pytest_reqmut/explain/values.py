"""Writes out the values that probes saw, as far as they are known to be harmless."""

from __future__ import annotations

from contextlib import suppress

from pytest_reqmut.core.harmless import Harmless
from pytest_reqmut.core.node_ids import name_of
from pytest_reqmut.worker.runtime.probes import Sample

_MOST_CHARACTERS = 40


class ValueWriter:
    """The only way from a probe's sample to the text of a hint."""

    def __init__(self, harmless: Harmless) -> None:
        self._harmless = harmless

    def shown(self, sample: Sample) -> str:
        """Write the value itself, or nothing if it might be a secret."""
        form, kind, told = sample
        text = ""
        if form == "literal" and self._harmless.allows(told):
            text = repr(told)
        elif form == "empty" or (form == "text" and self._is_spelled(kind, str(told))):
            text = str(told)
        elif form == "member" and all(map(self._harmless.allows_name, (kind, str(told)))):
            text = f"{kind}.{told}"
        if len(text) > _MOST_CHARACTERS:
            return text[: _MOST_CHARACTERS - 3] + "..."
        return text

    def described(self, sample: Sample) -> str:
        """Write the value, or else its type, as in `<str>`."""
        kind = sample[1] if self._harmless.allows_name(sample[1]) else "object"
        return self.shown(sample) or f"<{kind}>"

    def test_name(self, test: str) -> str:
        """Shorten a test's ID. Its parameters are values too, and stay only if harmless."""
        name, bracket, parameters = (name_of(test) or test).partition("[")
        pieces = parameters.removesuffix("]").split("-")
        if all(self._harmless.text(piece) == piece for piece in pieces):
            return name + bracket + parameters
        return name

    def _is_spelled(self, kind: str, text: str) -> bool:
        """Say whether a date, decimal or the like stands in the project as text or a number."""
        if kind == "Decimal":
            with suppress(ValueError):
                if self._harmless.allows(float(text)):
                    return True
        return self._harmless.allows(text)
