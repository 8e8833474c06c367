"""Comments such as `# R3` in the code under test, which settle who owns it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note
from pytest_reqmut.own.evidence import Evidence, terms_of
from pytest_reqmut.own.program import File, Site
from pytest_reqmut.trace.lists import Ref, Vocabulary, find_runs

_LABEL = re.compile(
    r"(?i)[\s#@\[(=*-]*(?:(?:implements?|covers|satisfies|requirements?|reqs?|spec|rule|for|per|see)"
    r"\b[\s:.=\[(]*)*"
)
_ENDING = re.compile(r"[\s.]*")
# The lead in shared terms that settles which of several specs a bare ID means.
_CLEARLY_CLOSER = 0.5


def apply_source_tags(files: Iterable[File], evidence: Evidence) -> tuple[Note, ...]:
    reader = _Reader(evidence)
    for file in files:
        for site in file.sites:
            refs = [ref for comment in site.unit.comments for ref in reader.tags(comment)]
            owners = evidence.in_order(r for ref in refs for r in reader.resolve(ref, site))
            if owners:
                why = f"A comment at {file.path}:{site.unit.start} tags this code."
                for tagged in _covered_by(site):
                    tagged.owners, tagged.why, tagged.strength = owners, why, 1.0
    text = "These tags in the code name no single requirement, so they were not used"
    return (Note("source-tag", text, tuple(reader.problems)),) if reader.problems else ()


def _covered_by(site: Site) -> Iterator[Site]:
    """A tag on `if` does not reach into `elif` or `else`."""
    yield site
    for child in site.children:
        if child.unit.arm != "else":
            yield child
            yield from child.descendants()


class _Reader:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.problems: list[str] = []
        self.by_key: dict[str, list[str]] = defaultdict(list)
        for requirement in evidence.rank:
            if not requirement.endswith(".py"):  # a test file that stands in for one
                self.by_key[ids.key(requirement.rpartition(":")[2])].append(requirement)
        halves = [requirement.rpartition(":") for requirement in evidence.rank]
        self.families = {ids.family(name) for _, _, name in halves} - {""}
        self.known = Vocabulary(
            dict.fromkeys(self.by_key, ""),
            frozenset(name for _, _, name in halves),
            frozenset(ids.key(spec) for spec, _, _ in halves if spec),
            (),
        )

    def tags(self, comment: str) -> Iterator[Ref]:
        """IDs that open the comment, or close it in brackets. One in a sentence is only a hint."""
        text = ids.plain_hyphens(comment.lstrip("# "))
        for run in find_runs(text, self.known) if self.by_key else ():
            before, after = text[: run.start], text[run.end :]
            opens = _LABEL.fullmatch(before)
            closes = before[-1:] in "([" and after[:1] in ")]" and _ENDING.fullmatch(after[1:])
            if not run.refs or (run.refs[0].id[0].isdigit() and "req" not in before.lower()):
                continue
            if opens or closes:
                yield from run.refs

    def resolve(self, ref: Ref, site: Site) -> list[str]:
        found = self.by_key.get(ids.key(ref.id), [])
        if len(found) > 1 and ref.qualifier:
            wanted = f"-{ids.key(ref.qualifier)}-"
            found = [r for r in found if wanted in f"-{ids.key(r.rpartition(':')[0])}-"] or found
        if len(found) > 1:
            body = [site, *site.descendants()] if site.is_step else list(site.descendants())
            running = {r for each in body if each.is_step for r in self.evidence.runners(each).fit}
            found = [r for r in found if r in running] or found
        if len(found) > 1:
            text = self.evidence.text(
                None, [*terms_of(site), *(t for s in body[:5] for t in s.unit.terms)]
            )
            best, second, *_ = self.evidence.ranked({r: text.get(r, 0) for r in found})
            if text.get(best, 0) >= text.get(second, 0) + _CLEARLY_CLOSER:
                found = [best]
        where = f"{site.file.path}:{site.unit.start}"
        if len(found) > 1:
            self.problems.append(f"{where}: {ref.id} could be {' or '.join(found[:3])}")
        elif not found and not ref.implied and ids.family(ref.id) in self.families:
            self.problems.append(f"{where}: there is no {ref.id}")
        return found if len(found) == 1 else []
