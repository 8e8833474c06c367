"""IDs given to the `req` marker, and to other tools' markers and decorators."""

import re
from collections.abc import Iterator

from pytest_reqmut.core import ids
from pytest_reqmut.trace.lists import IdVocabulary, Ref, read_run
from pytest_reqmut.trace.tags import Tag
from pytest_reqmut.trace.words import split_words

_FOR_REQUIREMENTS = re.compile(r"(?:^|_)(?:reqs?|reqids?|requirements?|verifies|satisfies)(?:_|$)")
_FOR_TRACING = re.compile(
    r"cover|spec|trace|validate|implement|story|criteri|tag|link|^(?:ac|n?fr)$"
)
_ID_KEYWORD = re.compile(r"|u?ids?|name|key|(?:req|spec)\w*")


def is_for_tracing(name: str) -> bool:
    return bool(_FOR_REQUIREMENTS.search(name.lower()) or _FOR_TRACING.search(name.lower()))


def property_marker(name: str, value: str) -> str:
    """The marker that `record_property(name, value)` amounts to, or empty for a mere figure."""
    name = "_".join(split_words(name))
    if name in ("id", "ids"):
        name = "tag"
    is_figure = ids.NUMBER.fullmatch(value) and not _FOR_REQUIREMENTS.fullmatch(
        name.removesuffix("_id")
    )
    return "" if is_figure else name


def marker_tags(
    name: str, keyword: str, value: str, place: tuple[str, int], known: IdVocabulary
) -> Iterator[Tag]:
    """Read the tags in a marker's argument.

    A marker that is named for requirements takes IDs of any shape.
    """
    any_shape = bool(_FOR_REQUIREMENTS.search(f"{name}_{keyword}".lower()))
    value = ids.plain_hyphens(value).strip()
    if not _ID_KEYWORD.fullmatch(keyword):
        return
    is_name = " " in value and ids.key(value) in known.texts
    if (is_name or value in known.spellings) and (any_shape or is_for_tracing(name)):
        yield Tag(Ref(value), *place, "marker")
        return
    value = re.sub(r"(?i)^(?:requirements?|req\.?) +(?=\d)", "", value) if any_shape else value
    run = read_run(value, 0, known)
    # "Flat Fee Abroad" does not name "Flat Fee", though "R1 and why" names R1.
    ending = r"$|:\s" if known.title_at(value, 0) else r"$|:\s|\s"
    if run and re.match(ending, value[run.end :]) and not re.match(r"\d+ [a-z]", value):
        if run.bad_range:
            yield Tag(Ref(run.bad_range), *place, "marker", bad_range=True)
        for ref in run.refs:
            usual = bool(ids.USUAL.fullmatch(ref.id)) or known.is_own(ref.id)
            if any_shape or (usual and is_for_tracing(name)):
                yield Tag(ref, *place, "marker", context=value)
            elif is_for_tracing(name) or not (ids.SHORT.match(ref.id) or ref.id[0].isdigit()):
                yield Tag(ref, *place, "marker", sure=False, context=value)
    elif any_shape:
        for word in re.split(r"\s*[,;]\s*", value):
            if _is_name(word, name) or (word and name == "req" and known.has_titles):
                yield Tag(Ref(word), *place, "marker")


def _is_name(word: str, marker: str) -> bool:
    """Whether a marker's argument can be an ID.

    `requirements("numpy")` and `requirement("scipy>=1.0")` name packages.
    """
    if not re.fullmatch(r"[^\s<>=!]+", word):
        return False
    return marker != "requirements" or not (word.isalpha() and word.islower())
