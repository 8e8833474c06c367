"""Values to try in a slot: on and beside the code's constants, several items, or random."""

from __future__ import annotations

import ast
import enum
import inspect
import re
import types
import typing
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import islice
from random import Random
from typing import Any

from pytest_reqmut.search.api import parameters
from pytest_reqmut.search.sites import SearchSite
from pytest_reqmut.search.slots import ATOMS, OPTION, Slot
from pytest_reqmut.search.values import Namespace, Writer

_EXAMPLES = (True, 1, 1.5, "a", b"a", Decimal(1), date(2024, 1, 15), datetime(2024, 1, 15))
_ODD_WORDS = ("X", "x", "0", "1", "10", " ", "-", "_", ".", "é")
_TOKEN = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)
_LONGEST_COLLECTION = 12


class ValueMaker:
    """Makes source texts for slots, from the tests' values, type hints and the code's constants."""

    def __init__(self, writer: Writer, rng: Random) -> None:
        self.writer, self.rng = writer, rng
        self.seen: dict[str, dict[str, None]] = defaultdict(dict)
        """By label, what the tests pass."""

    def atom(self, text: str) -> Any:
        """The value of a text that runs none of the project's code; otherwise None."""
        if re.match(rf"({'|'.join(ATOMS)})\(|b?['\"]|-?[\w.]+$", text):
            with suppress(Exception):
                return Namespace(self.writer.definitions).evaluate(text)
        return None

    def examples(self, hint: Any, depth: int = 2) -> list[str]:
        origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in (typing.Union, types.UnionType):
            return [text for option in inner for text in self.examples(option, depth)]
        if origin is typing.Literal or isinstance(hint, enum.EnumMeta):
            return [self.writer.write(each) for each in inner or hint][:20]
        found = [self.writer.write(each) for each in (*_EXAMPLES, None) if type(each) is hint]
        if found or not depth or not isinstance(origin, type):
            return found
        if self.writer.api.is_own(origin):
            name = self.writer.write(origin)
            return [self.call(name, origin, {}, depth=depth - 1)] if name else []
        first, second, *_ = ([*self.examples(each, depth - 1), "1"][0] for each in (*inner, 0, 0))
        shapes = {list: f"[{first}]", dict: f"{{{first}: {second}}}", tuple: f"({first},)"}
        shapes[set] = f"{{{first}}}"
        with suppress(TypeError):  # a protocol
            return [text for cls, text in shapes.items() if issubclass(cls, origin)][:1]
        return []

    def arguments(self, function: Any, skip: int = 0, depth: int = 2) -> dict[str, str]:
        """A value for each required parameter."""
        found = {}
        for each in parameters(function)[skip:]:
            if each.default is each.empty:
                texts = [*self.seen[each.name]][:8] or self.examples(each.annotation, depth)
                found[each.name] = self.rng.choice(texts or ["1", "'a'"])
        return found

    def call(
        self, callee: str, function: Any, given: Mapping[str, str], skip: int = 0, depth: int = 2
    ) -> str:
        values, parts = self.arguments(function, skip, depth) | dict(given), []
        for each in parameters(function)[skip:]:
            is_plain = each.kind is each.POSITIONAL_OR_KEYWORD and not inspect.isclass(function)
            if each.default is each.empty and (is_plain or each.kind is each.POSITIONAL_ONLY):
                parts.append(values.pop(each.name))
        parts += [f"{name}={text}" for name, text in values.items() if str(name).isidentifier()]
        return f"{callee}({', '.join(parts)})"

    def aimed(self, slot: Slot, site: SearchSite) -> list[str]:
        """List the values to try in a slot, the likeliest to show a difference first."""
        if slot.label == OPTION:
            return [""]
        seen, hinted = [*self.seen[slot.label]][:8], self.examples(slot.hint)
        if typing.get_origin(slot.hint) is typing.Literal:
            return hinted
        found: list[str] = []
        models = [slot.text]
        if slot.text == "None":  # which tells nothing of the type
            models = [*seen[:2], *hinted] or ["1", "'a'"]
        for like in models:
            with suppress(ArithmeticError, ValueError):
                found += [like, *self._collections(like, slot, site)]
                found += map(self.writer.write, self._atoms(self.atom(like), slot, site))
        return [t for t in dict.fromkeys([*found, *seen, *hinted]) if t not in ("", slot.text)]

    def _atoms(self, like: Any, slot: Slot, site: SearchSite) -> Iterator[Any]:
        if isinstance(like, bool):
            yield not like
        elif isinstance(like, enum.Enum):
            yield from list(type(like))[:20]
        elif isinstance(like, int | float | Decimal):
            steps = (0, 1, -1, 0.01, -0.01) if slot.takes_fractions(like) else (0, 1, -1)
            marks = [*site.numbers[:6], float(like), 1, float(like) * 2, float(like) * 10]
            for number in (mark + step for mark in marks for step in steps):
                if number >= 0 or like < 0 or 0 in site.numbers:
                    yield number_like(like, number if len(steps) > 3 else int(number))
        elif isinstance(like, str | bytes):
            texts = self._texts(like if isinstance(like, str) else like.decode("latin-1"), site)
            yield from texts if isinstance(like, str) else map(str.encode, texts)
        elif isinstance(like, date | timedelta):
            days = [round(n) + d for n in (0, *site.numbers[:4]) for d in (0, 1, -1) if n < 4000]
            yield from (like + timedelta(days=n * sign) for n in days for sign in (1, -1))
            yield from (like + timedelta(seconds=n) for n in (1, -1, 3600, -3600))

    def _texts(self, like: str, site: SearchSite) -> Iterator[str]:
        words = [_matching(text, self.rng) for text in site.texts[:6]]
        yield from (*words[:2], *(like + word for word in words[:2]), "", *words[2:])
        for length in (int(n) + d for n in site.numbers[:3] for d in (0, 1, -1) if 1 < n < 130):
            yield (like or "a")[:length].ljust(length, like[-1:] or "a")
        yield from (like.upper(), like.lower(), like.title(), f" {like} ", like[:-1], like[1:])
        yield from (f"X{like}X", f"{like} {like}", f"{like}\n{like}")
        for _ in range(10):  # a word of the code, somewhere in the text
            tokens = _TOKEN.findall(like)
            word = _matching(self.rng.choice([*site.texts, *_ODD_WORDS]), self.rng)
            at = self.rng.choice([0, len(tokens), self.rng.randint(0, len(tokens))])
            old = "".join(tokens[at : at + 1])
            tokens[at : at + 1] = self.rng.choice([word, word + old, "", old * 2, old.swapcase()])
            yield "".join(tokens)

    def _collections(self, like: str, slot: Slot, site: SearchSite) -> Iterator[str]:
        if like[:1] not in ("[", "(", "{"):
            return
        items = _items(like)
        alike = [t for t in (*self.seen[slot.label], *self.examples(slot.hint)) if t[:1] == like[0]]
        others = [item for text in alike[:8] for item in _items(text)]
        for head, rest in [*items, *others][:1]:
            varied = islice(self._atoms(self.atom(head), slot._replace(hint=Any), site), 6)
            others += [(text, rest) for text in map(self.writer.write, varied) if text]
        others = [item for item in dict.fromkeys(others) if item not in items]
        sizes = [int(n) + d for n in site.numbers[:3] for d in (0, 1, -1)]
        shapes = [[], *([*items, other] for other in others[:4]), [*others[:1], *items]]
        shapes += [items[:1], items[1:], items[::-1], items * 2, items + others[:2]]
        shapes += [((items + others) * n)[:n] for n in sizes if 0 < n <= _LONGEST_COLLECTION]
        for shape in (shape for shape in shapes if len(shape) <= _LONGEST_COLLECTION):
            inside = ", ".join(map("".join, dict(shape).items() if like[0] == "{" else shape))
            is_set = like[0] == "{" and items and not items[0][1]
            comma = "," if like[0] == "(" and len(shape) == 1 else ""
            yield "set()" if is_set and not shape else f"{like[0]}{inside}{comma}{like[-1]}"

    def regular(self, slot: Slot, site: SearchSite) -> str:
        """A random value of the slot's type and size; empty if there is none."""
        like, rng = self.atom(slot.text), self.rng
        if type(like) in (int, float, Decimal) and abs(like) < 1e9:
            top = 2 * max(abs(float(like)), *map(abs, site.numbers[:4]), 5)
            digits = rng.choice([0, 2]) if slot.takes_fractions(like) else 0
            return self.writer.write(number_like(like, round(rng.uniform(0, top), digits)))
        if isinstance(like, str):
            return repr("".join(rng.choices(like + "aZ1 ", k=rng.randint(1, 8))))
        if isinstance(like, date) and 2 < like.year < 9990:
            return self.writer.write(like + timedelta(days=rng.randint(-400, 400)))
        return ""


def number_like(like: Any, number: float) -> Any:
    number = int(number) if number == int(number) else round(number, 6)
    return number if isinstance(like, int) else type(like)(str(number))


def _items(text: str) -> list[tuple[str, str]]:
    """Each item or key of a collection, and the text that follows it."""
    node = ast.parse(text, mode="eval").body
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [(ast.unparse(key), f": {ast.unparse(value)}") for key, value in pairs if key]
    return [(ast.unparse(item), "") for item in getattr(node, "elts", ())]


def _matching(pattern: str, rng: Random) -> str:
    """Make a text that is likely to match a regular expression. Other texts stay as they are."""

    def member(match: re.Match[str]) -> str:
        is_negated, members = match.groups()
        if is_negated:
            return rng.choice([c for c in "bxZ7 ." if c not in members] or "!")
        return rng.choice(members)

    if not re.search(r"\\[dwsb]|\[.+\]|\(.+\)|.\$|\^.", pattern):
        return pattern
    text = re.sub(r"\(\?[a-zA-Z]+\)|(?<=\()\?(:|P<\w+>)|\\[bAZ]|\$$|(?<!\[)\^", "", pattern)
    text = re.sub(r"\\([dws])", lambda m: {"d": "1", "w": "a", "s": " "}[m[1]], text)
    text = re.sub(r"\[(\^?)([^]]+)\]", member, text)
    for _ in range(3):
        text = re.sub(r"\(([^()]*)\)", lambda m: rng.choice(m[1].split("|")), text)
    text = re.sub(r"(.)\{(\d\d?)[,\d]*\}", lambda m: m[1] * int(m[2]), rng.choice(text.split("|")))
    return re.sub(r"\\(.)|[?*+]", lambda m: m[1] or "", text)
