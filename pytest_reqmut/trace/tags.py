"""Which IDs in a comment or docstring are tags, and which are mentions or look-alikes."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_reqmut.core import ids
from pytest_reqmut.trace.lists import IdSequence, IdVocabulary, Ref, find_runs
from pytest_reqmut.trace.words import stems

_MAX_LINE = 2000
_NOUN = r"(?:requirements?|reqs?|(?:acceptance )?criteri(?:on|a)|acs?)(?:\(s\))?(?:[ _-]?ids?)?"
_VERB = (
    r"cover(?:s|ed|ing|age)?|verif(?:y|ies|ied|ication)|validat(?:es?|ed|ion)|test(?:s|ed|ing)?"
    r"|check(?:s|ing)?|implements|satisf(?:y|ies)|fulfil+s|proves|exercises|ensures?|addresses"
    r"|enforces|trace[sd]?|traceability|maps|links?|ref(?:s|erences?)?|spec(?:s|ification)?"
    r"|tags?|ids?|rules?|story"
)
_FILLER = r"this|it|also|unit|functional|business|user|regression|and|for|of|to|that|the|both"
_LABEL = re.compile(
    rf"(?:^|[.;,|(\[]\s*|\s[-\u2013\u2014]+\s|:\s)[@:]?(?P<words>(?:(?:{_FILLER})\s+)*"
    rf"(?:{_NOUN}|{_VERB})(?:[\s:]+(?:{_NOUN}|{_VERB}|{_FILLER}))*)"
    r"(?:\.?\s*(?P<colon>[:=(]|->|-\s)|\.?\s)[\s\[(#\"']*$",
    re.IGNORECASE,
)
_AFTER_NOUN = re.compile(rf"\b{_NOUN}\b", re.IGNORECASE)
_CUE = re.compile(
    rf"\b(?:per|for|according to|(?:required|specified|defined) (?:by|in)|{_NOUN}"
    r"|covers|verifies|validates|satisfies)\s+$",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(
    r"\b(?:unlike|whereas|as opposed|(?:in|by) contrast|unrelated|elsewhere|out of scope|untested"
    r"|(?:covered|tested) (?:by|in|separately)|(?-i:TODO|FIXME|XXX)"
    r"|(?:not|\w+n't|never|no longer) (?:yet |a )?(?:cover|test|about)\w*)\b"
    r"|\b(?:see|cf|compare[ds]?|same as|similar|related|depends on|todo|formerly|previously|vs"
    r"|supersede[sd]|replaces|(?:handled|checked) (?:by|in)|not|no|except|without|than|of|like|was"
    rf"|e\.g)(?:\W+(?:also|to|with|by|{_NOUN}))*[\s:.]+$",
    re.IGNORECASE,
)
"""Words before an ID that point away from this test."""
_DISOWNED = re.compile(
    r"[\s:)\]-]*(?:(?:is|are|was|were) )?(?:(?:not|no longer) (?:yet )?(?:covered|tested|checked)"
    r"|(?:covered|tested|checked|handled) (?:elsewhere|separately|below|above|(?:by|in) \S*test)"
    r"|does(?: not|n't) apply|out of scope)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\s+(?:is|are|was|were|has|have|had|of|should|would|will|which)\b")
_OTHER_SECTION = re.compile(r"args|arguments|parameters|returns|attributes|examples?", re.I)
_PRAGMA = re.compile(r"\s*(?:noqa|nosec|pylint|type|pyright|mypy|ruff|flake8|pragma|fmt)\b\s*(:|$)")
_DECORATION = re.compile(r"\w+://\S+|[*`]+|(?<!\w)_+|_+(?!\w)|<[^<>]*>$")
_MARGIN = re.compile(r"(?:[^\w\[(@\"'$]|\d+[.)]\s|\[[ x]\]|region\b)*")
_DANGLING = re.compile(r"\b(?:in|of|by|see|unlike|the|to|with|for|from|per|than|as|like|not)$")
_CLAUSE = re.compile(r"(?:[.;:|,]|\s[-\u2013\u2014]+)\s+$")
_CLOSED = re.compile(
    r"[\])]|\s*(?:$|[:,;(\[|\u2013\u2014\u2192]|\.(?!\w)|[-=]>|-+\s|[-=#~\u2500-\u257f]{2})"
)
_FORMULA = re.compile(
    r"\s*(?:[<>!+*/:-]?=(?![=>]{2}|>)|[<>^%\u2190\u00d7]|[*/+]\s*\d)|\(|\[|\.\w|'s"
)
_OHMS = re.compile(r"[\s:(-]*(?:[\d.]+ ?(?:[kM]\b|[kM]?(?:ohms?|\u03a9))|0\.\d+$)", re.IGNORECASE)
_RELATION = re.compile(r"@(?:relation|sdoc)[({\[]([^)}\]]*)|\br\[verify ([^\]]*)\]")
_OPEN_RELATION = re.compile(r"@relation[({](?:[^)}]*,)?\s*$|@relation[({][^)}]*scope[^)}]*$")
_HEADING = re.compile(r"(Requirement|Scenario): +([^\W_][^:]*?)\.?")
_TRACED = re.compile(rf"\[[\w~.-]+\s*->\s*({ids.TRACED.pattern}[^\]]*)\]")
_STORY = re.compile(r"\b(?i:user story) ?#?(\d+)\b|\bUS-?(\d+)(?:[-/ ](?:AS|AC|S)-?\d+|\.\d+)\b")
"""A Spec Kit story in words, or one of its acceptance scenarios."""
OTHER_MEANING = re.compile(
    r"\b(?:scores?|squared?|values?|coefficients?|metric|fit|adjusted|resist\w+|ohms?|registers?"
    r"|buckets?|storage|cloudflare|s3|endpoint|routers?|reads|ratio|release|revision|series"
    r"|parallel|radius|matrix)\b",
    re.IGNORECASE,
)
"""Words that go with R1 and R2 in statistics, electronics, storage and the like."""


class Strength(enum.IntEnum):
    """How firmly a tag's wording ties the test to the ID."""

    PASSING = 1
    """Counts only for a test that has no other tag."""
    ASIDE = 2
    """Counts unless the test states another ID of the same series."""
    STATED = 3


@dataclass(frozen=True, slots=True)
class Tag:
    """An ID in or around a test, before it is checked against the specs."""

    ref: Ref
    path: str
    line: int
    form: str
    strength: Strength = Strength.STATED
    sure: bool = True
    """False if it counts only where a spec or another tag uses the same series."""
    heading: bool = True
    context: str = ""
    bad_range: bool = False


@dataclass(frozen=True, slots=True)
class Passage:
    """A docstring, or comments on neighbouring lines."""

    path: str
    form: str
    lines: Sequence[tuple[int, str]]
    heading: bool = True
    """It speaks of the test as a whole, not of one step in it."""

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.lines)


def read_tags(passage: Passage, known: IdVocabulary) -> list[Tag]:
    tags: list[Tag] = []
    section = previous = ""
    heading = passage.heading
    for number, raw in join_relations(passage.lines):
        line = ids.plain_hyphens(raw[:_MAX_LINE]).strip()
        if not line.strip("#"):
            heading = heading and not (previous and passage.form.endswith("docstring"))
            section = section if previous.endswith(":") else ""
            previous = ""
            continue
        template = Tag(Ref(""), passage.path, number, passage.form, heading=heading, context=line)
        if "scope=range_end" in line.replace(" ", ""):
            continue
        if announced := list(announced_ids(line, known)):
            tags += (replace(template, ref=Ref(name)) for name in announced)
            continue
        for part in re.split(r"(?:^|\s)#+(?!\d)", line):
            if _PRAGMA.match(part) or part.lstrip().startswith(">>>"):
                continue
            text = ids.close_up(_DECORATION.sub("", part), lambda n: ids.key(n) in known.texts)
            text = _STORY.sub(lambda story: _story_id(story, known), text)
            text = text[len(match[0]) if (match := _MARGIN.match(text)) else 0 :].rstrip()
            if not text:
                continue
            if _ELSEWHERE.search(section) or _OTHER_SECTION.fullmatch(section.rstrip(":")):
                lead_in = "see "
            elif _DANGLING.search(previous) and not re.match(r"\s*[-*]|\S+(?::|$)", part.strip()):
                lead_in = previous + " "
            elif _AFTER_NOUN.search(section) or (previous.endswith(",") and tags):
                lead_in = "Requirements: " if re.match(r"\d+\.\d", text) else ""
            else:
                lead_in = ""
            if known.has_wordy_ids or known.scenarios or re.search(r"\d", text):
                found = list(_line_tags(lead_in + text, template, heading, known))
                tags += found or (replace(template, ref=ref) for ref in _by_title(text, known))
            section, previous = text if text.endswith(":") else section, text
    return tags


def join_relations(lines: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    """Join the lines of each `@relation(` of StrictDoc's, which may go on over several."""
    joined: list[tuple[int, str]] = []
    for number, text in lines:
        if joined and _OPEN_RELATION.search(joined[-1][1]) and len(joined[-1][1]) < _MAX_LINE:
            joined[-1] = joined[-1][0], f"{joined[-1][1]} {text.strip().lstrip('# ')}"
        else:
            joined.append((number, text))
    return joined


def _by_title(text: str, known: IdVocabulary) -> Iterator[Ref]:
    """Read a quoted OpenSpec heading as a tag.

    OpenSpec's headings, quoted. A name that no spec has is kept, to be listed as unknown.
    """
    if match := _HEADING.fullmatch(text):
        if match[1] == "Scenario":
            yield from map(Ref, filter(None, [known.scenarios.get(ids.key(match[2]))]))
        elif known.has_titles:
            yield Ref(match[2])


def _story_id(match: re.Match[str], known: IdVocabulary) -> str:
    name = f"US{match[1] or match[2]}"
    return (
        name if ids.key(name) in known.texts and ids.key(match[0]) not in known.texts else match[0]
    )


def announced_ids(line: str, known: IdVocabulary) -> Iterator[str]:
    """IDs of any shape, in the syntax of a tracing tool or of `reqmut_pattern`."""
    yield from (name for name, announced in ids.own_ids(known.patterns, line) if announced)
    for match in _TRACED.finditer(line):
        yield from ids.TRACED.findall(match[1])
    for match in _RELATION.finditer(line):
        names = (name.strip() for name in (match[1] or match[2] or "").split(","))
        yield from (name for name in names if re.fullmatch(r"\w[^\s=]*", name))


def _line_tags(text: str, template: Tag, heading: bool, known: IdVocabulary) -> Iterator[Tag]:
    for run in find_runs(text, known):
        before, after = text[: run.start], text[run.end :]
        refs = run.refs
        if refs and re.fullmatch(rf"(?:{_NOUN}|{_VERB})", refs[0].qualifier, re.IGNORECASE):
            before += refs[0].qualifier + ": "
            refs = tuple(replace(ref, qualifier="") for ref in refs)
        sentence = re.split(r"(?<!e\.g)(?<!cf)(?<!vs)[.;]\s", before)[-1]
        if _ELSEWHERE.search(f"{sentence}{refs[0].qualifier if refs else ''} "):
            continue
        if _DISOWNED.match(after) or is_formula(after):
            continue
        before, spec = _take_spec_name(before, known)
        label = _LABEL.search(before)
        strength = _strength(before, after, label, heading)
        if strength is None:
            continue
        if _SENTENCE.match(after) and not (label and label["colon"]):
            strength = min(strength, Strength.ASIDE if heading else Strength.PASSING)
        if run.bad_range and not run.bad_range[0].isdigit():
            yield replace(template, ref=Ref(run.bad_range), bad_range=True)
        for ref in refs:
            if not _is_look_alike(ref.id, run, before, after, label, heading, known):
                sure = _is_sure(ref.id, label, known) and strength > Strength.PASSING
                ref = replace(ref, remark=spec or ref.remark)
                yield replace(template, ref=ref, strength=strength, sure=sure)


def is_formula(after: str) -> bool:
    """Whether the text after an ID makes it a variable, as in `R4 := R5 * R6`."""
    return bool(_FORMULA.match(after))


def _take_spec_name(before: str, known: IdVocabulary) -> tuple[str, str]:
    """Split `Covers: login FR-001` before its ID into `Covers: ` and `login`."""
    match = re.search(r"[\[(]?([\w./-]*\w)[\])]?[:,]?\s+$", before)
    if match and ids.key(match[1]) in known.spec_names and not _LABEL.search(match[0]):
        return before[: match.start()], match[1]
    return before, ""


def _opens_line(before: str) -> bool:
    return not before.strip("[(@ ")


def _strength(
    before: str, after: str, label: re.Match[str] | None, heading: bool
) -> Strength | None:
    """How firmly the words around a run of IDs tie the test to it."""
    aside = Strength.ASIDE if heading else Strength.PASSING
    if _opens_line(before):
        return Strength.STATED
    if label:
        return aside if label[0].startswith(("(", "[")) and label.start() else Strength.STATED
    if _CLAUSE.search(before):
        if after.startswith(":"):
            return Strength.STATED
        if re.match(r"\s*(?:$|[.)(]|[-=\u2013\u2014\u2500-\u257f])", after):
            return aside
    if re.search(r"(?<![=,])\s[(\[](?:per )?$", before) and re.match(r"[)\],:;]|\s[(-]", after):
        return aside
    if _CUE.search(before):
        return aside if heading and re.match(r"\W*$|:", after) else Strength.PASSING
    return None


def _is_look_alike(
    name: str,
    run: IdSequence,
    before: str,
    after: str,
    label: re.Match[str] | None,
    heading: bool,
    known: IdVocabulary,
) -> bool:
    """Whether a name only looks like an ID.

    Numbers, plain words and IDs as short as R2 need more than a good place in the line.
    """
    closed = bool(_CLOSED.match(after))
    named = bool(_AFTER_NOUN.search(label["words"] if label else before[-14:]))
    defined = known.texts.get(ids.key(name))
    if known.is_own(name):
        return False
    if ids.NUMBER.fullmatch(name):
        if named and not heading and "." not in name and re.search(r"[Rr]eqs?\W*$", before):
            return True  # the first or second request
        if named:
            return not (closed or ("." in name and (defined or not (label and label["colon"]))))
        placed = label["colon"] if label else heading and _opens_line(before)
        return not (defined and placed and closed and "." in name)
    if not any(map(str.isdigit, name)):
        # "Error handling" is as likely a mere heading as it is the name "Error Handling".
        alone = _opens_line(before) and (" " not in name or name in known.spellings)
        return not (closed and (named or (label and label["colon"]) or alone))
    if not ids.SHORT.fullmatch(name) or named:
        return False
    if _OHMS.match(after):
        return True
    if defined and stems(defined) & stems(f"{before} {after}"):
        return not (closed or label or _opens_line(before))
    if closed:
        stated = _opens_line(before) or (label and label["colon"])
        nearby = " ".join(before.split()[-4:])
        if label or stated:
            return False
        return bool(OTHER_MEANING.search(nearby)) or before.endswith("for ")
    if OTHER_MEANING.search(after) or _SENTENCE.match(after):
        return True
    titled = after.lstrip()[:1].isupper() or len(run.refs) > 1
    return not (label or (_opens_line(before) and (heading or titled)))


def _is_sure(name: str, label: re.Match[str] | None, known: IdVocabulary) -> bool:
    if ids.USUAL.fullmatch(name) or ids.NUMBER.fullmatch(name) or known.is_own(name):
        return True
    claims = r"requirement|req|covers|verifies|validates|satisfies|implements"
    if not label or not re.search(claims, label["words"], re.IGNORECASE):
        return False
    return bool(label["colon"] or _AFTER_NOUN.search(label["words"])) and name[0].isupper()
