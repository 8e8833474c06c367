"""How far the run has come, as one line of text."""

import logging
import time


class Progress:
    def __init__(self) -> None:
        self.stage("starting")

    def stage(self, name: str, count: int = 0, work: float = 0.0) -> None:
        """A stage has `count` items to show, and `work` in any unit from which to estimate."""
        logging.getLogger(__name__).info("stage %s", name)
        self._name, self._count, self._work = name, count, work
        self._counted, self._worked, self._since = 0, 0.0, time.monotonic()

    def advance(self, count: int, work: float) -> None:
        self._counted += count
        self._worked += work
        if count and not self._counted % max(self._count // 10, 1):
            logging.getLogger(__name__).info("progress: %s", self)

    def __str__(self) -> str:
        spent = time.monotonic() - self._since
        if not self._count:
            return f"{self._name} ({spent:.0f} s)" if spent >= 2 else self._name
        text = f"{self._name} {min(self._counted, self._count)}/{self._count}"
        if self._counted >= self._count and self._name == "mutants":
            text += ", checking the survivors against the whole suite"
        if spent < 1 or not self._work / 10 < self._worked < self._work:
            return text
        left = round(spent * (self._work - self._worked) / self._worked)
        return f"{text}, about {left // 60}:{left % 60:02} left"
