"""How far the run has come, as one line of text."""

import logging
import time
from collections.abc import Callable


class Progress:
    """The present stage and its count. `str` gives the line."""

    def __init__(self) -> None:
        self.stage("starting")

    def stage(self, name: str, count: int = 0, left: Callable[[], float] | None = None) -> None:
        """Begin a stage of `count` items. `left` guesses its seconds, if items differ in cost."""
        logging.getLogger(__name__).info("stage %s", name)
        self._name, self._count, self._left = name, count, left
        self._counted, self._since = 0, time.monotonic()

    def advance(self) -> None:
        self._counted += 1
        if not self._counted % max(self._count // 10, 1):
            logging.getLogger(__name__).info("progress: %s", self)

    def __str__(self) -> str:
        spent = time.monotonic() - self._since
        if not self._count or self._counted > self._count:
            return f"{self._name} ({spent:.0f} s)" if spent >= 2 else self._name
        text = f"{self._name} {self._counted}/{self._count}"
        if self._counted == self._count and self._name == "mutants":
            text += ", checking the survivors against the whole suite"
        if spent < 1 or self._counted <= self._count / 10:
            return text
        at_this_pace = spent * (self._count / self._counted - 1)
        left = round(self._left() if self._left else at_this_pace)
        return f"{text}, about {left // 60}:{left % 60:02} left" if left else text
