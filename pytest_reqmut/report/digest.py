"""Which notes the first screen shows in full, and the one line that stands for the rest."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_reqmut.core.model import Note
from pytest_reqmut.report.text import plural

_ALWAYS_SHOWN = {
    # What the figures leave out, and what the run did to the project.
    *("left-out", "not-mutated", "selection", "skipped-mutants", "provisional"),
    *("budget", "restored"),
    # What the rows are, findings that are no mutants, and advice that saves much time.
    *("stand-ins", "untested", "pairs", "hashing"),
    # Answers to what the user asked for, with an option or a patch.
    *("audit", "precision", "recall", "too-strict", "sharp", "blunt", "idle"),
    *("suggested", "unsuggested"),
}
_ITEM_NAMES = {
    "flaky": "flaky test",
    "failing": "failing test",
    "worker": "left-out test",
    "order": "order-dependent test",
    "unknown": "unknown tag",
    "ambiguous": "ambiguous tag",
    "guesses": "guessed row",
    "unselected": "unselected row",
    "unconfirmed": "unconfirmed survivor",
    "ignored": "ignored mutant",
    "skipped": "skipped test",
    "untagged": "untagged test",
    "specs": "spec",
}
"""What the items of a kind of note are. The line names these first, in this order."""
_TOPICS = {
    "bad-ignore": "ignore comments",
    "cache": "cache not used",
    "header": "tags in file headers",
    "moved-map": "moved map entries",
    "child": "child programs",
    "fallback": "a new interpreter for each mutant",
    "mocked": "mocked code",
    "old-contradictions": "old contradictions",
    "serial": "serial tests",
    "source-tag": "source tags",
    "spec": "parts of a spec",
    "unforkable": "slow tests",
    "unprobed": "missing hints",
}


def is_always_shown(note: Note) -> bool:
    return note.broken or note.kind in _ALWAYS_SHOWN


def folded_notes(notes: Sequence[Note]) -> list[Note]:
    """List the notes that the one line stands for."""
    folded = [note for note in notes if not is_always_shown(note)]
    if any(note.kind == "left-out" for note in notes):  # which already counts the noise
        return [note for note in folded if note.kind != "noise"]
    return folded


def digest(notes: Sequence[Note], width: int) -> str:
    """Give the notes one line: a single one whole if it fits, or else the topics that fit."""
    if len(notes) == 1:
        whole = ": ".join(filter(None, [notes[0].text, ", ".join(notes[0].items)]))
        if len(whole) <= width:
            return whole
    topics = _topics(notes)
    for count in range(len(topics), 0, -1):
        line = f"Notes (-v): {', '.join(topics[:count])}"
        if count < len(topics):
            line += f", and {len(topics) - count} more"
        if len(line) <= width:
            return line
    return f"{plural(len(notes), 'note')} (-v)"


def _topics(notes: Sequence[Note]) -> list[str]:
    """Name each kind of note in a few words, the most pressing first."""
    topics = {}
    for kind, noun in _ITEM_NAMES.items():
        if items := {item for note in notes if note.kind == kind for item in note.items}:
            topics[kind] = plural(len(items), noun)
    for note in notes:
        topics.setdefault(note.kind, _TOPICS.get(note.kind, note.kind.replace("-", " ")))
    if "specs" in topics:  # that a spec was read is the least of news
        topics["specs"] = topics.pop("specs")
    return list(topics.values())
