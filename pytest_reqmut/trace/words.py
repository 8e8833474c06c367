"""The words that a test and a requirement's text may share."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """the and for with that this when then than from into are was has have had not all any
        each its their can may must shall should will does only also one per via out use uses
        used using test tests testing unit verify verifies validates check checks covers ensure
        system given requirement requirements req spec specs feature expected correct correctly
        works case cases which where while been being but there they same other""",
    )
)


def split_words(text: str) -> list[str]:
    """Lower-case words and numbers, with snake_case and CamelCase taken apart."""
    return [word.lower() for word in _WORD.findall(text)]


def stems(text: str) -> frozenset[str]:
    """The words that carry meaning, cut down so that `locks` and `locked` are equal."""
    return frozenset(
        re.sub(r"(?<=...)(?:ation|ing|ie[sd]|e[sd]|(?<!s)s|e|y)$", "", word)[:6]
        for word in split_words(text)
        if len(word) > 2 and word not in _COMMON and not word.isdigit()
    )
