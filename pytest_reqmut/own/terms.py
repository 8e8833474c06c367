"""The terms that code can share with a requirement's text: words, figures and literals."""

from __future__ import annotations

import keyword
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pytest_reqmut.core.model import Requirement
from pytest_reqmut.core.node_ids import function_of
from pytest_reqmut.own.program import Site
from pytest_reqmut.trace.words import is_filler, language_of, split_words, stem

Scores = dict[str, float]
"""By requirement."""
Terms = dict[str, str]
"""Each term, and how a reader would know it. A figure starts with `#`, and a literal with `'`."""

_PYTHON = {*map(str.lower, keyword.kwlist), "self", "cls", "args", "kwargs", "isinstance", "len"}
_PYTHON |= {"str", "int", "float", "bool", "dict", "append", "get", "test"}
_STRING = re.compile(r"""(["'])((?:(?!\1).){1,40})\1""")
_NUMBER = re.compile(r"(?<![\w.])(?<![A-Za-z]-)\d+(?:_\d{3})*(?:\.\d+)?(?![\w\]])")
_FIGURE = re.compile(r"([$€£])?(?<![\w.])(?<![A-Za-z]-)(\d+(?:,\d{3})*(?:\.\d+)?)\s*(%|[A-Za-z]+)?")
_TOKEN = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*|\b[A-Za-z]\w*_\w+|\b[A-Z]\w*[a-z][A-Z]\w*")
"""An option, or a name in snake_case or CamelCase."""
_QUOTED = re.compile(r"`([^`]{1,40})`|\"([^\"]{1,40})\"|“([^”]{1,40})”|(?<!\w)'([^']{1,40})'(?!\w)")
_SCALES = {"second": (1000,), "minute": (60,), "hour": (60, 3600), "day": (24, 86400)}
_SCALES |= {"week": (7,), "kb": (1000, 1024), "mb": (1000**2, 1024**2)}

_EXACT = 1.5
"""What a figure or a literal weighs, beside a word."""
_TEST_NAME = 0.5
"""What a word weighs that stands only in the names of a requirement's tests."""
_LONG_TEXT = 15
"""A text with more terms than this shares some with any code, so each counts for less."""
_FEW = 2
"""A term in more statements of a file than this is the file's subject, not that of one rule."""
_MANY = 100
"""A term in more requirements than this tells none of them apart."""


class Vocabulary:
    """An index of the requirements by their terms. A word that only one of them uses weighs 1."""

    def __init__(self, requirements: Sequence[Requirement]) -> None:
        self._language = language_of(requirement.text for requirement in requirements)
        self._terms: dict[Site, Terms] = {}
        self._spread: dict[str, Counter[str]] = {}
        holders: dict[str, Scores] = defaultdict(dict)
        for requirement in requirements:
            names = {function_of(test) for test in requirement.tests}
            for terms, weight in (
                (self.words(" ".join(names)), _TEST_NAME if requirement.text else 1),
                (self._prose(requirement.text), 1),
            ):
                brevity = min(1, math.sqrt(_LONG_TEXT / max(len(terms), 1)))
                for term in terms:
                    holders[term][requirement.id] = weight * brevity
        self._index: dict[str, Scores] = {}
        scale = math.log(len(requirements) + 1)
        for term, held in holders.items():
            if len(held) <= _MANY:
                users = max(sum(held.values()), 1)
                rarity = (1 - math.log(users) / scale) ** 2 * (_EXACT if term[0] in "#'" else 1)
                self._index[term] = {r: weight * rarity for r, weight in held.items()}

    def words(self, text: str) -> Terms:
        found = (w for w in split_words(text) if len(w) > 1 and not w.isdigit())
        said = (w for w in found if w not in _PYTHON and not is_filler(w, self._language))
        return {stem(word, self._language): f'"{word}"' for word in said}

    def _prose(self, text: str) -> Terms:
        """With each figure in the forms that code gives it: 3% is 0.03, and 15 minutes 900."""
        values: list[float] = []
        for currency, digits, unit in _FIGURE.findall(text):
            value, unit = float(digits.replace(",", "")), unit.lower().removesuffix("s")
            values += [value, *(value * scale for scale in _SCALES.get(unit, ()))]
            if unit in ("%", "percent"):
                values += [value / 100, 1 - value / 100, 1 + value / 100]
            elif currency or unit == "cent":
                values.append(value * 100 if currency else value / 100)
        quoted = map("".join, _QUOTED.findall(text))
        return self.words(text) | _figures(values) | _literals((*_TOKEN.findall(text), *quoted))

    def _code(self, text: str) -> Terms:
        numbers = _figures(map(float, _NUMBER.findall(text)))
        strings = (string for _, string in _STRING.findall(text))
        return self.words(text) | numbers | _literals((*_TOKEN.findall(text), *strings))

    def terms(self, site: Site) -> Terms:
        """Its own, those of its comments, and the values of the constants that it reads."""
        if site not in self._terms:
            unit = site.unit
            terms = self._code(" ".join((unit.code, *unit.comments)))
            if unit.kind == "part":  # a default goes by its parameter's name
                terms |= self.words(" ".join(unit.writes))
            for source in site.sources:
                if source.unit.kind == "statement" and not source.children:
                    terms |= {t: s for t, s in self._code(source.unit.code).items() if t[0] in "#'"}
            self._terms[site] = terms
        return self._terms[site]

    def title(self, function: Site) -> Terms:
        """Those of a function's name, and of the first sentence of its docstring."""
        name = function.unit.name.rpartition(".")[2]
        summary = re.split(r"(?<=\w)[.:] ", function.docstring)[0][:200]
        return self.words(f"{name} {summary}") | _literals(_TOKEN.findall(name))

    def in_file(self, sites: Sequence[Site]) -> dict[str, float]:
        """The terms of these sites, each worth less the more often their file uses it."""
        file = sites[0].file
        if file.path not in self._spread:
            statements = (
                s for s in file.sites if s.unit.kind != "part" and not s.unit.is_docstring
            )
            self._spread[file.path] = Counter(t for site in statements for t in self.terms(site))
        spread = self._spread[file.path]
        return {t: math.sqrt(_FEW / max(spread[t], _FEW)) for s in sites for t in self.terms(s)}

    def match(self, weights: Mapping[str, float]) -> Scores:
        scores: Scores = defaultdict(float)
        for term, weight in weights.items():
            for requirement, held in self._index.get(term, {}).items():
                scores[requirement] += weight * held
        return dict(scores)

    def shared(self, requirement: str, terms: Iterable[str]) -> list[str]:
        """Those of the terms that a requirement has too, the most telling first."""
        found = [term for term in terms if requirement in self._index.get(term, ())]
        return sorted(found, key=lambda term: -self._index[term][requirement])


def _figures(values: Iterable[float]) -> Terms:
    return {f"#{abs(v):.10g}": f"{abs(v):.10g}" for v in values if abs(v) not in (0, 1, 2)}


def _literals(texts: Iterable[str]) -> Terms:
    return {f"'{text.strip().lower()}": f'"{text.strip()}"' for text in texts if text.strip()}
