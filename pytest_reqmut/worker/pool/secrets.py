"""Takes all that may be secret out of a job's outcome, before anything else can see it."""

from __future__ import annotations

import pickle
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pytest_reqmut.core.description import Description, Marker
from pytest_reqmut.core.harmless import Harmless
from pytest_reqmut.worker.events import (
    CollectionFailed,
    Described,
    Effect,
    Event,
    PropertiesRecorded,
    Reached,
)
from pytest_reqmut.worker.messages import Job, Outcome

_COMPUTED_ID = re.compile(r"(\D+)[\d.]{1,6}[a-z]?")
_EXCEPTION = re.compile(r"(E +)?[\w.]*(Error|Exception|Warning|Failed|Exit)(: |$)")
"""The name of an exception's class comes from code, and never from data."""


def remove_secrets(outcome: Outcome, job: Job, harmless: Harmless | None) -> None:
    """Keep only the harmless parts of what the tests wrote. Without a judge, keep nothing."""
    if harmless and job.paths is not None:  # new tests are their author's own text
        edits = (*job.edits, *(edit for pause in job.pauses for edit in pause.edits))
        harmless = harmless.including(edit.text for edit in edits)

    def clean_line(line: str) -> str:
        assert harmless
        name = match[0] if (match := _EXCEPTION.match(line)) else ""
        return name + harmless.text(line[len(name) :])

    def clean(text: str) -> str:
        return "\n".join(map(clean_line, text.split("\n"))) if harmless and text else ""

    def clean_failure(message: str) -> str:
        name, colon, text = message.partition(": ")
        return f"{name}{colon}{clean(text)}" if harmless else ""

    @lru_cache(1)
    def read(path: str) -> str:
        file = Path(outcome.mirror.root, path)
        return file.read_text(errors="replace") if file.is_file() else ""

    def clean_event(event: Event) -> Event:
        if isinstance(event, CollectionFailed):
            return event._replace(message=clean(event.message))
        if isinstance(event, PropertiesRecorded):
            return PropertiesRecorded([(name, clean(value)) for name, value in event.pairs])
        if isinstance(event, Described) and harmless:
            groups = pickle.loads(event.pickled)
            cleaned = [
                [_without_secrets(test, read(test.path), harmless) for test in group]
                for group in groups
            ]
            return Described(pickle.dumps(cleaned))
        return event

    outcome.detail = clean(outcome.detail)
    outcome.results = [
        result._replace(message=clean_failure(result.message)) if result.message else result
        for result in outcome.results
    ]
    # An observation is stored in the cache only if it reached no server.
    needs_hosts = bool(outcome.all(Reached))
    outcome.events = [
        clean_event(event)
        for event in outcome.events
        if needs_hosts or not (isinstance(event, Effect) and event.kind == "host")
    ]


def _without_secrets(test: Description, source: str, harmless: Harmless) -> Description:
    """Drop the arguments of a test's markers that the project does not spell out."""

    def is_known(value: str) -> bool:
        computed = _COMPUTED_ID.fullmatch(value)  # such as f"R{number}"
        text = computed[1] if computed else value
        return text in source or harmless.allows(value) or harmless.text(text) == text

    def cleaned(marker: Marker) -> Marker:
        return Marker(marker.name, tuple(pair for pair in marker.values if is_known(pair[1])))

    return replace(test, markers=tuple(map(cleaned, test.markers)))
