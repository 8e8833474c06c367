"""Measures how long the unchanged suite spends on password hashes, without touching them."""

from __future__ import annotations

import signal
from collections import defaultdict
from types import FrameType

from pytest_reqmut.worker.real import real

_SLOW_ON_PURPOSE = frozenset(
    (
        "pbkdf2_hmac",
        "_stdlib_pbkdf2_hmac",
        "scrypt",
        "hashpw",
        "checkpw",
        "argon2_hash",
        "argon2_verify",
    )
)
_LIBRARIES = ("django", "werkzeug", "passlib", "argon2")
_SECONDS = 0.02


class HashingClock:
    """Samples the processor time that is spent in each library of password hashes.

    A timer's handler runs just after a call into C returns, in the function that made it.
    """

    def __init__(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._last = real.cpu_clock()
        self._has_timer = hasattr(signal, "setitimer")
        if self._has_timer:
            signal.signal(signal.SIGVTALRM, self._sample)
            signal.siginterrupt(signal.SIGVTALRM, False)
            signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS, _SECONDS)

    def _sample(self, number: int, frame: FrameType | None) -> None:
        before, self._last = self._last, real.cpu_clock()
        names = _SLOW_ON_PURPOSE.intersection(frame.f_code.co_names if frame else ())
        if not names:
            return
        library = "bcrypt" if names & {"hashpw", "checkpw"} else "hashlib"
        for _ in range(6):  # the library that chose the cost is at most a few calls away
            if frame:
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                library = package if package in _LIBRARIES else library
                frame = frame.f_back
        self._seconds[library] += self._last - before

    def stop(self) -> dict[str, float]:
        """Return the seconds of hashing, by the library that asked for it."""
        if self._has_timer:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return dict(self._seconds)
