"""The rules of a verdict, as pure functions. They start no process and keep no state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pytest_reqmut.core.model import How, Verdict
from pytest_reqmut.worker.messages import Ending

Control = Literal["passed", "learned"]
"""`learned`: the control failed, or was an easier job than the mutant's, and the cause is known."""
Step = Literal["run alone", "run the control", "run again", "doubt the test", "run once more"]
Conclusion = Literal["caught", "no kill", "start over"]


@dataclass(frozen=True)
class Suspicion:
    """What is known of a test that has failed on a mutant. None stands for a run not yet made."""

    alone: Ending | None = None
    """The test on the mutant, without the tests that were merely tried before it."""
    control: Control | None = None
    """The same job without the mutant, at about the same time."""
    must_recur: bool = False
    """Chance or a server has a part in the test, so one failure is not enough."""
    again: Ending | None = None
    doubt: Control | None = None
    """Several more runs without the mutant, after it has failed once and passed once."""
    once_more: Ending | None = None


def decide(known: Suspicion) -> Step | Conclusion:
    """Return the run to make next, or what follows from those that were made."""
    if "learned" in (known.control, known.doubt):
        return "start over"
    if known.alone is None:
        return "run alone"
    if known.alone == "passed":
        return "no kill"
    if known.control is None:
        return "run the control"
    if not known.must_recur and known.alone != "crashed":
        return "caught"
    if known.again is None:
        return "run again"
    if known.again != "passed":
        return "caught"
    if known.doubt is None:
        return "doubt the test"
    if known.once_more is None:
        return "run once more"
    return "no kill" if known.once_more == "passed" else "caught"


def how_caught(ending: Ending, first_failure: How | None, is_collected: bool) -> Verdict:
    """Tell a kill from a timeout, and say what kind of failure it was."""
    if first_failure:
        return Verdict("killed", how=first_failure)
    if ending == "timeout":
        return Verdict("timeout")
    if ending == "crashed":
        return Verdict("killed", how="crash")
    return Verdict("killed", how="exception" if is_collected else "import")


def not_caught(*, is_loaded: bool, is_reached: bool, needs_server: str) -> Verdict:
    """Give the verdict of a mutant on which no test has failed.

    `needs_server` is the address of a server without which some of its tests could not be run.
    """
    if not is_loaded:
        reason = "the tests load the original file by its absolute path, and not the mutant"
        return Verdict("error", reason=reason)
    if needs_server:
        reason = f"its tests need the server {needs_server}, which is not named as disposable"
        return Verdict("skipped", reason=reason)
    return Verdict("survived" if is_reached else "uncovered")


def is_recent(age: float, cost: float) -> bool:
    """Tell whether a control that took `cost` seconds, and passed `age` seconds ago, still counts.

    The round in which the kill was found ends with another control, which catches a later fault.
    """
    return age < max(1.0, 5 * cost)
