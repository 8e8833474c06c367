"""The terms that code can share with a requirement: `discount`, `#0.03`, `'--lines`, `=zone`."""

import re
from functools import lru_cache

NUMBER, LITERAL, NAME = "#", "'", "="

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*")
_FIGURE = re.compile(
    r"(?<![\w.])(?<![A-Za-z]-)(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?\s*(%|[A-Za-z]+)?",
)
_TOKEN = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*|\b[A-Z]{2,}\d*\b|\b[A-Za-z]\w*[-_]\w[\w-]*")
_QUOTED = re.compile(r"`([^`]{1,40})`|\"([^\"]{1,40})\"|“([^”]{1,40})”|(?<!\w)'([^']{1,40})'(?!\w)")
_TEST_NAME = re.compile(r"[(,]\s*(\w+)=(?!=)|[\w)\]]\.([A-Za-z]\w*)")
_TEST_STRING = re.compile(r"""(["'])([\w-]{2,30})\1""")
_ID = re.compile(r"\b[A-Z]{1,8}-?\d+(?:\.\d+)*[a-z]?\b")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about all also an and any are as at be been being but by can cannot cls could do does
        each else every for from get gets had has have if in into is it its may more must no none
        not of on once one only or other out per py self shall should so some such system test tests
        than that the their them then there these they this those to too true false up use used uses
        using was were what when where whether which while who whose will with would args kwargs str
        int float bool len isinstance append return returns""",
    )
)
_COUNTS = {
    **dict(zip("two three four five six seven eight nine ten".split(), range(2, 11), strict=True)),  # noqa: SIM905
    "twelve": 12,
    "twenty": 20,
    "thirty": 30,
    "hundred": 100,
    "thousand": 1000,
    "half": 0.5,
    "halved": 0.5,
    "twice": 2,
    "double": 2,
    "doubled": 2,
    "triple": 3,
    "third": 3,
}
_SCALES = {
    "minute": (60,),
    "hour": (60, 3600),
    "day": (24, 86400),
    "week": (7,),
    "second": (1000,),
    "cent": (0.01,),
    "kb": (1000, 1024),
    "mb": (1000**2, 1024**2),
}
_SIGNS = {
    "&": "ampersand",
    "-": "hyphen dash",
    "_": "underscore",
    ",": "comma",
    ";": "semicolon",
    ":": "colon",
    ".": "dot period",
    "/": "slash",
    "\\": "backslash",
    "*": "asterisk",
    "#": "hash",
    "'": "apostrophe quote",
    '"': "quote",
    " ": "space",
    "\t": "tab",
    "\n": "newline",
}
_SHORT_FOR = {"minimum": "min", "maximum": "max", "quantity": "qty", "percent": "pct"}
_ENDINGS = re.compile(r"(?<=\w{3})(?:ations?|able|ions?|ments?|ing|ed|ly|al|(?<![su])s)$")


@lru_cache(maxsize=1 << 14)
def words(text: str) -> tuple[str, ...]:
    """The stems in a name or a sentence."""
    found = (word.lower() for word in _WORD.findall(text))
    return tuple(_stem(word) for word in found if len(word) > 1 and word not in _FILLER)


def _stem(word: str) -> str:
    word = _ENDINGS.sub("", _ENDINGS.sub("", _SHORT_FOR.get(word, word)))
    if len(word) > 3:
        word = re.sub(r"(.)\1$", r"\1", word.removesuffix("e"))
    return word[:-1] + "i" if word.endswith("y") else word


def number(value: float) -> str:
    return f"{NUMBER}{min(abs(value), 1e300):.10g}"


def literal(text: str) -> tuple[str, ...]:
    """The terms of a string in the code."""
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
        return (number(float(text)),)
    whole = (LITERAL + text.strip().lower(),) if len(text) <= 40 and text.strip() else ()
    return (*whole, *words(_SIGNS.get(text, text[:200])))


def mentions(text: str) -> tuple[str, ...]:
    """The requirement IDs that a docstring may be naming."""
    return tuple(LITERAL + found.lower() for found in _ID.findall(text))


def in_test(code: str) -> set[str]:
    """The keyword arguments, attributes and short strings in a test."""
    names = {NAME + name for found in _TEST_NAME.findall(code) for name in found if name}
    return names | {LITERAL + text.lower() for _, text in _TEST_STRING.findall(code)}


def prose(text: str) -> set[str]:
    """The terms of a requirement, with each figure in the forms that code gives it."""
    terms = set(words(text))
    terms.update(LITERAL + token.lower() for token in _TOKEN.findall(text))
    terms.update(LITERAL + "".join(quoted).lower() for quoted in _QUOTED.findall(text))
    terms.update(number(_COUNTS[w]) for w in re.findall(r"[a-z]+", text.lower()) if w in _COUNTS)
    for match in _FIGURE.finditer(text):
        value = float(match[1].replace(",", "") + (match[2] or ""))
        unit = (match[3] or "").lower().removesuffix("s")
        values = [value, *(value * scale for scale in _SCALES.get(unit, ()))]
        if unit in ("%", "percent"):
            values += [value / 100, 1 - value / 100, 1 + value / 100]
        elif text[: match.start()].endswith(("$", "€", "£")):
            values.append(value * 100)
        terms.update(map(number, values))
    return terms


def spellings(text: str) -> dict[str, str]:
    """A whole word for each stem in the text."""
    return {stem: word.lower() for word in _WORD.findall(text) for stem in words(word)}
