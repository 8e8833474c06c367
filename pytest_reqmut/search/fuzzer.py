"""Makes new scripts for a site from those that already come near it, guided by coverage."""

from __future__ import annotations

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice, pairwise, zip_longest
from random import Random
from typing import Any, TypeVar

from pytest_reqmut.search.api import EntryPoint
from pytest_reqmut.search.hooks import HookFailed
from pytest_reqmut.search.observe import UNACCEPTED, Observation, ScriptObserver, bound_call
from pytest_reqmut.search.sites import SearchSite
from pytest_reqmut.search.slots import Slot, slots
from pytest_reqmut.search.steps import (
    VARIABLE,
    Script,
    Step,
    is_statement,
    pick,
    size,
    uses,
    variable,
)
from pytest_reqmut.search.vary import ValueMaker, number_like
from pytest_reqmut.worker.real import real

T = TypeVar("T")

_TRIES = 150
_MOST_BASES = 12
_LONGEST_BASE = 16


class OutOfTime(Exception):
    """The share of the time for one site is spent."""


class Fuzzer:
    """Makes new scripts that reach a site, and observes them on the unchanged code.

    `aim` and `mix` add what they observe to `made`, until the time `until`.
    """

    def __init__(self, observer: ScriptObserver, rng: Random) -> None:
        self.observer, self.writer, self.rng = observer, observer.writer, rng
        self.values = ValueMaker(self.writer, rng)
        self.until = 0.0
        self.made: list[Observation] = []
        self.kinds: dict[Observation, str] = {}
        self.corpus: dict[object, Observation] = {}
        """The shortest script for each way through the code."""
        self._observed: dict[Script, Observation] = {}
        self._uses: dict[type, dict[str, None]] = defaultdict(dict)
        """By class, the steps that tests take on its objects."""
        self._arguments: dict[Any, list[dict[str, Any]]] = defaultdict(list)

    def observe(self, script: Script, kind: str = "aimed") -> Observation:
        if script not in self._observed:
            if real.clock() > self.until:
                raise OutOfTime
            self._observed[script] = seen = self.observer.observe(script)
            self.kinds[seen] = kind
            way = frozenset(seen.lines), seen.ending
            if not seen.refusal and size(script) <= size(self.corpus.get(way, seen).script):
                self.corpus[way] = seen
        self.made.append(self._observed[script])
        return self._observed[script]

    def replay(self, script: Script) -> None:
        """Observes a recorded script, less the steps that are refused, and learns from it."""
        seen = self.observe(script, "direct")
        for slot in self._slots(seen):
            if slot.filled(script, slot.text) == script:
                self.values.seen[slot.label][slot.text] = None
        while seen.refusal and (failed := len(seen.checked)) < len(seen.script):
            if seen.refusal == UNACCEPTED:
                code = VARIABLE.sub("obj", seen.script[failed].code)
                raise HookFailed("validate refuses a call that an existing test makes", code)
            seen = self.observe(
                pick(seen.script, set(range(len(seen.script))) - {failed}), "direct"
            )
        if seen.refusal:
            return
        for step in seen.script:
            if len(used := uses(step)) == 1:
                self._uses[type(seen.variables[variable(*used)])][step.code] = None
            if step.role == "call" and self.observer.hooks.generate_inputs:
                with suppress(Exception):
                    if call := bound_call(step.code, seen.variables):
                        self._arguments[call[0]].append(call[1])

    def aim(self, site: SearchSite) -> None:
        """Try the generators' inputs, calls made from signatures, and then one change at a time."""
        if self.observer.hooks.generate_inputs:
            self._take_offers(site)
        opened = self._open(site, 30)
        bases = self._bases(site) + opened[:2]
        swept: list[Observation] = []
        for _ in range(2):  # the second time, from the ways that the first has opened
            sweeps = [self._sweep(seen, site) for seen in bases if seen not in swept]
            for script in islice(_in_turn(sweeps), _TRIES):
                self.observe(script)
            swept, bases = bases, self._bases(site)
        for seen in bases[:3]:
            for slot in self._slots(seen)[:4]:
                self._bisect(seen.script, slot, site)

    def mix(self, site: SearchSite) -> None:
        """Try a few random changes at once: another value, or one more step on an object."""
        for _ in range(4):
            bases = self._open(site, 6)[:2] + self._bases(site)
            if bases:
                for seen in self.rng.choices(bases, k=_TRIES // 3):
                    self.observe(*self._changed(seen, site))

    def _changed(self, seen: Observation, site: SearchSite) -> tuple[Script, str]:
        """Make one to four random changes to a script, and give it with the kind of input."""
        kind, script = "aimed", seen.script
        objects = [(n, type(v)) for n, v in seen.results() if type(v) in self._uses]
        for _ in range(self.rng.randint(1, 4)):
            if objects and len(script) < _LONGEST_BASE and self.rng.random() < 0.5:
                name, cls = self.rng.choice(objects)
                more = Step(VARIABLE.sub(name, self.rng.choice(list(self._uses[cls]))))
                script += (more, seen.script[-1])[: self.rng.randint(1, 2)]
            elif found := slots(script, seen.variables, self.writer):
                slot = self.rng.choice(found)
                if self.rng.random() < 0.2 and (text := self.values.regular(slot, site)):
                    kind, script = "regular", slot.filled(script, text)
                elif texts := self.values.aimed(slot, site):
                    script = slot.filled(script, self.rng.choice(texts))
        return script, kind

    def _bases(self, site: SearchSite) -> list[Observation]:
        """Pick short scripts that take different ways through the site's functions."""
        near = [seen for seen in self.corpus.values() if not site.scope.isdisjoint(seen.lines)]
        near.sort(key=lambda seen: (site.lines.isdisjoint(seen.lines), size(seen.script)))
        by_callee: dict[str, dict[object, Observation]] = defaultdict(dict)
        for seen in near:
            callee = seen.script[0].code.partition("(")[0]
            by_callee[callee].setdefault(site.scope & seen.lines, seen)
        return list(islice(_in_turn(each.values() for each in by_callee.values()), _MOST_BASES))

    def _slots(self, seen: Observation) -> list[Slot]:
        return slots(seen.script, seen.variables, self.writer)

    def _sweep(self, seen: Observation, site: SearchSite) -> Iterator[Script]:
        return _in_turn(
            [slot.filled(seen.script, text) for text in self.values.aimed(slot, site)]
            for slot in self._slots(seen)[:12]
        )

    def _bisect(self, script: Script, slot: Slot, site: SearchSite) -> None:
        """Halves the gap between values that take different ways, to find computed thresholds."""
        like = self.values.atom(slot.text)
        if type(like) in (int, float, Decimal) and 0 <= like < 1e6:
            scale = 100 if slot.takes_fractions(like) else 1
            ladder = sorted({int(rung * scale) for rung in (0, 1, 10, 100, 1000, 100_000, like)})
        elif isinstance(like, date) and 30 < like.year < 9900:
            ladder = [-10_000, -400, -40, 0, 40, 400, 10_000]
        else:
            return

        def way(n: int) -> object:
            value = like + timedelta(n) if isinstance(like, date) else number_like(like, n / scale)
            seen = self.observe(slot.filled(script, self.writer.write(value)))
            return site.scope & seen.lines, seen.ending

        gaps = list(pairwise(ladder))
        for low, high in islice(gaps, 90):  # the list grows
            if way(low) != way(high) and high - low > 1:
                gaps += [(low, (low + high) // 2), ((low + high) // 2, high)]

    def _entries(self, site: SearchSite) -> list[EntryPoint]:
        """The public functions that hold the site, or failing that, those of its files."""
        paths = {path for path, _ in site.scope | site.names}
        entries = [e for e in self.writer.api.entries if e.path in paths and not e.is_constructor]
        return [e for e in entries if (e.path, e.dotted_name) in site.names] or entries

    def _open(self, site: SearchSite, count: int) -> list[Observation]:
        """Make calls from signatures, for what no test calls in a way that can be repeated."""
        entries = self._entries(site)
        entries = self.rng.sample(entries, min(count, len(entries)))
        scripts = _in_turn(self._calls(entry, {}) for entry in entries * 3)
        opened = [self.observe(script) for script in islice(scripts, count)]
        return sorted(opened, key=lambda seen: (bool(seen.refusal), size(seen.script)))

    def _take_offers(self, site: SearchSite) -> None:
        """Try the generators' inputs on the site's functions, and on those that lead to them."""
        lines = set().union(*(seen.lines for seen in self._bases(site)))
        outer = self.writer.api.by_code.items()
        entries = [e for code, e in outer if (e.path, code.co_firstlineno) in lines]
        for entry in dict.fromkeys([*self._entries(site), *entries]):
            observed = self._arguments[entry.callee][:40]
            for kind, arguments in self.observer.hooks.generate(entry.callee, observed):
                given = {name: self.writer.write(value) for name, value in arguments.items()}
                if all(given.values()):
                    for script in islice(self._calls(entry, given), 3):
                        self.observe(script, kind)

    def _calls(self, entry: EntryPoint, given: dict[str, str]) -> Iterator[Script]:
        """Yield scripts that call an entry point with these arguments.

        A method is called on objects from the corpus, or failing that, on a new one.
        """
        owner, callee = entry.owner, entry.callee
        if not owner or not entry.bound or entry.is_constructor or inspect.ismethod(callee):
            if name := self.writer.write(callee):
                yield _with_call((), self.values.call(name, callee, given))
            return
        ways = [
            (seen.script, name)
            for seen in self.corpus.values()
            for name, value in seen.results()
            if issubclass(type(value), owner) and len(seen.script) < _LONGEST_BASE
        ]
        if not ways and (name := self.writer.write(owner)):
            ways = [((Step(self.values.call(name, owner, {})),), variable(0))]
        for before, name in self.rng.sample(ways, min(len(ways), 4)):
            if entry.template:
                code = entry.template.format(name, *self.values.arguments(callee, 1).values(), 1, 1)
            else:
                method = f"{name}.{entry.name}".removesuffix(".__call__")
                code = self.values.call(method, callee, given, skip=1)
            yield _with_call(before, code)


def _with_call(before: Script, code: str) -> Script:
    """Add a call to the end of a script.

    A collection that is passed gets a step of its own, so that a change to it can be seen.
    """
    steps, call = list(before), getattr(ast.parse(code).body[0], "value", None)

    def shared(node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.List | ast.Dict | ast.Set):
            return node
        steps.append(Step(ast.unparse(node), "data"))
        return ast.Name(variable(len(steps) - 1))

    if isinstance(call, ast.Call) and not is_statement(code):
        call.args = list(map(shared, call.args))
        call.keywords = [ast.keyword(each.arg, shared(each.value)) for each in call.keywords]
        code = ast.unparse(call)
    return (*steps, Step(code))


def _in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    return (each for row in zip_longest(*sources) for each in row if each is not None)
