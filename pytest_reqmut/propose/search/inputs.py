"""New scripts for a site, made from those that already come near it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, permutations, zip_longest
from random import Random
from typing import TYPE_CHECKING

from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.aimed import Aim
from pytest_reqmut.propose.search.api import Entry, resolve
from pytest_reqmut.propose.search.cases import LINES_PER_FILE, Case, Line
from pytest_reqmut.propose.search.hooks import Hooks
from pytest_reqmut.propose.search.nodes import Node, Script
from pytest_reqmut.propose.search.sites import Site
from pytest_reqmut.propose.search.slots import Pool, Slot, sort_of
from pytest_reqmut.propose.search.values import Unwritable, arguments_of, atom, describe

if TYPE_CHECKING:
    from pytest_reqmut.propose.search.regular import Regular

_MOST_KEPT = 4000
_MOST_BASES = 40
_LONGEST_SCRIPT = 24


class Inputs:
    def __init__(
        self, pool: Pool, seeds: list[Case], first_line: Callable[[str], Line | None]
    ) -> None:
        self.pool = pool
        self.api = pool.api
        self._first_line = first_line
        self._members = cache(lambda cls: list(self.api.members(resolve(cls))))
        self.rng = Random(0)
        self.aim = Aim(pool, self.rng)
        self.seeds = sorted(seeds, key=lambda case: nodes.size(case.script))
        self._kept: dict[frozenset[Line], Case] = {}
        self._entries = {
            (first_line(code.co_filename) or 0) + code.co_firstlineno: entry
            for code, entry in self.api.entries.items()
        }
        self._uses: dict[str, dict[Node, None]] = {}
        for case in self.seeds:
            self.keep(case)
            classes = dict(case.classes)
            for node in _with_data(case.script):
                if len(used := set(nodes.uses(node))) == 1 and (cls := classes.get(used.pop())):
                    self._uses.setdefault(cls, {})[node] = None

    @property
    def variety(self) -> int:
        return len(self._kept)

    def keep(self, case: Case) -> None:
        """One case for each set of lines, so that inputs spread over the branches."""
        if len(self._kept) < _MOST_KEPT:
            self._kept.setdefault(case.lines, case)

    def bases(self, site: Site) -> list[Case]:
        """Those that take different ways through the site's functions come first."""
        near = [case for case in self._kept.values() if not site.scope.isdisjoint(case.lines)]
        ways: dict[frozenset[Line], Case] = {}
        for case in near:
            ways.setdefault(case.lines & site.scope, case)
        seeds = [case for case in self.seeds if not site.lines.isdisjoint(case.lines)]
        found = [*ways.values(), *seeds[:10], *near[:10]]
        reaching = [case for case in found if not site.lines.isdisjoint(case.lines)]
        return list({id(c): c for c in reaching[:_MOST_BASES] + found[:4]}.values())

    def direct(self, site: Site) -> Iterator[Script]:
        reaching = [case for case in self.seeds if not site.lines.isdisjoint(case.lines)]
        return (case.script for case in reaching)

    def offered(self, site: Site, hooks: Hooks) -> Iterator[Script]:
        """The generator hook's arguments, in the last call of each function that comes near."""
        scripts = [*(nodes.compacted(c.script) for c in self.bases(site)), *self.openings(site)]
        places: dict[str, tuple[Script, int]] = {}
        for script in scripts:
            calls = {n.head: (script, at) for at, n in enumerate(script) if n.kind == "call"}
            places = calls | places
        for entry in self._near(site):
            if entry.role == "function":
                call = Node("call", entry.key, (Node("name", entry.key),))
                places.setdefault(entry.key, ((call,), 0))
        for key, (script, at) in places.items():
            for arguments in hooks.generate(key, self._observed(key, hooks)) if key else ():
                if offered := self._with_arguments(script[at], arguments):
                    yield (*script[:at], offered)

    def _observed(self, key: str, hooks: Hooks) -> list[dict[str, object]]:
        calls = (n for case in self.seeds for n in nodes.compacted(case.script) if n.head == key)
        found = []
        for call in list(dict.fromkeys(calls))[:_MOST_BASES]:
            with suppress(Exception):  # an argument that an earlier step made
                found.append(hooks.arguments(call, *arguments_of(call, ())) or {})
        return found

    def _with_arguments(self, call: Node, arguments: dict[str, object]) -> Node | None:
        given = {name: describe(value, self.api) for name, value in arguments.items()}
        parameters = {each.name: each for each in self.api.parameters(call.head)}
        kept = {p.head: p.parts[0] for p in call.parts[1:] if p.head in parameters}
        values = {name: kept[name] for name in kept if parameters[name].required} | given
        parts = [
            Node(
                "arg" if name in parameters and parameters[name].positional else "keyword", name
            )._replace(parts=(value,))
            for name, value in values.items()
            if value
        ]
        return call._replace(parts=(call.parts[0], *parts)) if len(parts) == len(values) else None

    def _near(self, site: Site) -> list[Entry]:
        """The public functions that hold the site; if it is private, those of its file."""
        files = {line // LINES_PER_FILE for line in site.scope}
        return [entry for line, entry in self._entries.items() if line in site.scope] or [
            entry for line, entry in self._entries.items() if line // LINES_PER_FILE in files
        ]

    def openings(self, site: Site) -> Iterator[Script]:
        """Calls made from signatures, for what no test calls in a way that can be replayed."""
        for key, filename in self.api.classes.items():
            if self._first_line(filename) in site.lines and self.api.parameters(key):
                record = self.pool.call(key, Node("name", key), kind="data")
                yield from [(record,)] if record else []
        for entry in self._near(site)[:_MOST_BASES]:
            if entry.role in ("function", "classmethod"):
                call = self.pool.call(entry.key, Node("name", entry.key))
                yield from [(call,)] if call else []
                continue
            if not self.api.key(resolve(entry.owner)):
                continue
            made = self.pool.call(entry.owner, Node("name", entry.owner))
            starts = [((made,), 0)] if made else []
            owners = ((c.script, i) for c in self.seeds for i, k in c.classes if k == entry.owner)
            for script, index in [*list(owners)[:6], *starts]:
                use = self._use(entry, nodes.step(index))
                yield nodes.compacted((*script, use) if use else script)

    def _use(self, entry: Entry, it: Node) -> Node | None:
        if entry.role == "getter":
            return nodes.attr(it, entry.name)
        if entry.role == "method" and entry.name not in ("__init__", "__post_init__"):
            callee = it if entry.name == "__call__" else nodes.attr(it, entry.name)
            return self.pool.call(entry.key, callee)
        if entry.role == "operator":
            name = entry.name.strip("_")
            count = nodes.OPERATIONS[name][0].count("{") - 1
            other = it if "item" not in name and name != "contains" else atom(1)
            return nodes.op(name, it, *[other] * count)
        return None

    def sweep(self, site: Site) -> Iterator[Script]:
        """One value changed at a time, the likeliest values of all slots first."""
        columns: list[Iterable[Script]] = [
            map(partial(slot.filled, script), self.aim.values(slot, site.near))
            for script in self._scripts(site, 6)
            for slot in self.pool.slots(script)[-16:]
        ]
        columns += map(self.pool.with_defaults, self._scripts(site, 6))
        return filter(None, chain.from_iterable(zip_longest(*columns)))

    def combined(self, site: Site) -> Iterator[Script]:
        """The arguments of two tests in one call."""
        for first, second in permutations(self._scripts(site, 8), 2):
            yield from (self._merged(first, second, all_of_them) for all_of_them in (False, True))

    def _merged(self, script: Script, other: Script, overwrite: bool) -> Script:
        for given in self.pool.slots(other):
            if given.omitted or given.value.kind == "data" or nodes.uses(given.value):
                continue
            for slot in self.pool.slots(script):
                if slot[1:3] == given[1:3] and slot.name.isidentifier():
                    script = (
                        slot.filled(script, given.value) if slot.omitted or overwrite else script
                    )
                    break
        return script

    def edges(self, site: Site, route: Callable[[Script], object]) -> Iterator[Script]:
        for script in self._scripts(site, 6):
            for slot in self.pool.slots(script)[-10:]:
                fill = partial(slot.filled, script)
                yield from map(fill, self.aim.edges(slot, lambda v, f=fill: route(f(v))))  # type: ignore[misc]

    def mixed(self, site: Site, regular: Regular | None = None) -> Iterator[Script]:
        """Several changes at once, without end."""
        rng = self.rng
        while bases := self.bases(site):
            for _ in range(40):
                base = rng.choice(bases[: rng.choice((3, 10, _MOST_BASES))])
                extend = base.classes and not regular and rng.random() < 0.5
                script = nodes.compacted(self._extended(base, site) if extend else base.script)
                for _ in range(rng.choice((0, 1, 2) if extend else (1, 1, 2, 3))):
                    slots = self.pool.slots(script)
                    slot = rng.choice(slots) if slots else None
                    if slot and (value := self._value(slot, site, regular)):
                        script = slot.filled(script, value)
                yield script

    def _value(self, slot: Slot, site: Site, regular: Regular | None) -> Node | None:
        rng = self.rng
        clues = rng.choice((site.near, site.wide))
        is_text = sort_of(slot.value) == "str"
        if regular:
            matching = regular.matching(site.near) if is_text and rng.random() < 0.6 else []
            values = matching or regular.values(slot, site.wide)
        elif rng.random() < 0.2:
            values = self.pool.seen(slot)
        elif is_text and rng.random() < 0.7:
            with suppress(Unwritable):
                return atom(self.aim.edited(slot.value.value, clues))
            return None
        else:
            values = self.aim.values(slot, clues)
        return rng.choice(values[: rng.choice((6, 100))]) if values else None

    def _extended(self, base: Case, site: Site) -> Script:
        """More calls on one of its objects, or one call fewer."""
        rng = self.rng
        index, cls = rng.choice(base.classes)
        it = nodes.step(index)
        script = base.script[: max(index + 1, rng.randint(1, _LONGEST_SCRIPT))]
        recorded = list(self._uses.get(cls, ()))
        members = self._members(cls)
        wanted = {entry.code for entry in self._near(site)}
        aimed = [entry for entry in members if entry.code in wanted]
        for last in [False] * rng.choice((0, 1, 2, 4)) + [True]:
            if recorded and rng.random() < (0.4 if last else 0.8):
                script += (nodes.relinked(rng.choice(recorded), lambda _: it),)
            elif members and (use := self._use(rng.choice((last and aimed) or members), it)):
                script += (use,)
        if len(script) > 2 and rng.random() < 0.3:
            return nodes.without(script, {rng.randrange(1, len(script))})
        return script

    def _scripts(self, site: Site, count: int) -> list[Script]:
        return [nodes.compacted(case.script) for case in self.bases(site)[:count]]


def _with_data(script: Script) -> list[Node]:
    return list(nodes.inlined(script, lambda index: nodes.is_data(script[index])).values())
