"""Who owns each unit of code. Each step fills in what the surer steps before it left open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pytest_reqmut.mutate.unit import Arm
from pytest_reqmut.mutate.words import LITERAL, NUMBER
from pytest_reqmut.own.claims import (
    MOST_OWNERS,
    SHORT_FUNCTION,
    Claim,
    Judge,
    common_owners,
    give,
    listed,
)
from pytest_reqmut.own.evidence import Evidence, terms_of
from pytest_reqmut.own.program import File, Site

# Code that only coverage ties to an owner is no stronger than this, and yields to its readers.
_BY_TESTS_ALONE = 0.6
_ROUNDS = 4
_MANY_ADDITIONS = 4


def assign_owners(files: Iterable[File], evidence: Evidence) -> None:
    sites = [site for file in files for site in file.sites]
    _Ownership(sites, evidence).assign()


class _Ownership:
    def __init__(self, sites: list[Site], evidence: Evidence) -> None:
        self.evidence, self.judge = evidence, Judge(evidence)
        self.sites = sites
        self.steps = [site for site in sites if site.is_step and not _is_empty(site)]
        self.bodies: dict[Site, list[Site]] = defaultdict(list)
        for site in self.steps:
            assert site.function
            self.bodies[site.function].append(site)

    def assign(self) -> None:
        self.branches()
        self.conditions()
        self.statements()
        self.named_functions()
        self.choices()
        self.spread()
        self.main_paths()
        self.close_calls()
        self.spread()
        self.leftovers()
        self.parts(site for site in self.sites if site.function)
        self.constants()
        self.parts(site for site in self.sites if not site.function)

    def branches(self) -> None:
        """A branch goes to the requirement whose tests take it, or whose text describes it."""
        for guard in reversed(self.steps):
            for arm in _arms(guard):
                body = [site for site in guard.statements(arm) if not _is_empty(site)]
                if not body or (arm == "else" and _is_elif(guard)):
                    continue
                plain = [site for site in body if site.unit.kind == "statement"]
                about = [guard, *plain] if arm == "then" else plain
                terms = [term for site in about for term in terms_of(site)]
                if claim := self.judge.branch(guard, body[0], terms):
                    for site in plain:
                        give(site, self.judge.exception(site, claim) or claim)
                    if arm == "then":
                        give(guard, claim._replace(why=f"It guards a branch: {_lower(claim.why)}"))

    def conditions(self) -> None:
        """A condition that is still open goes with the code that it lets through."""
        for guard in reversed(self.steps):
            if guard.unit.kind != "guard" or guard.owners:
                continue
            body = guard.statements("then")
            skips = all(site.unit.trivial for site in body) and any(s.unit.exits for s in body)
            sides = [body, [] if _is_elif(guard) else guard.statements("else")]
            for side in [*sides, _after(guard) if skips else []]:
                if owners := common_owners(side):
                    claim = _passed(owners, "It guards", 0.7)
                    for site in (guard, *(body if skips else ())):
                        give(site, claim)
                    break

    def statements(self) -> None:
        for site in self.steps:
            if not site.owners and (claim := self.judge.statement(site)):
                passes_on = self.evidence.is_everyones(self.evidence.runners(site))
                if not (passes_on and self._hands_over(site, claim.owners[0])):
                    give(site, claim)

    def choices(self) -> None:
        for site in self.steps:
            updates = site.unit.adjusts and not self._called(site)
            rule = site.unit.decides or updates or site.unit.kind == "guard"
            if rule and not site.owners and site.tests and (claim := self.judge.choice(site)):
                give(site, claim)

    def named_functions(self) -> None:
        """A function that serves one requirement, and is named or written in its terms."""
        for function, body in self.bodies.items():
            taken = {owner for site in body for owner in site.owners}
            rest = [site for site in body if not site.owners]
            claim = self.judge.function(function, body) if rest and len(taken) < 2 else None
            if claim and taken <= set(claim.owners):
                for site in rest:
                    give(site, claim)
            elif len(taken) == 1 and all(s.unit.trivial or s.unit.kind == "block" for s in rest):
                why = f"The rest of its function belongs to {listed(taken)}."
                for site in rest:
                    give(site, Claim(tuple(taken), why, 0.5))

    def spread(self) -> None:
        """Owners pass from readers to what they read, and from functions to their calls."""
        for _ in range(_ROUNDS):
            for function, body in self.bodies.items():
                if owners := common_owners(body):
                    give(function, _passed(owners, "It holds", 0.4))
            changed = [self._from_readers(site) for site in reversed(self.steps)]
            changed += map(self._from_callers, self.bodies)
            changed += map(self._from_workings, self.bodies)
            for step in (self._from_calls, self._from_inputs, self._from_rewrites, self._from_body):
                changed += map(step, self.steps)
            self.conditions()
            if not any(changed):
                break

    def _from_readers(self, site: Site) -> bool:
        if site.unit.kind != "statement" or site.strength > _BY_TESTS_ALONE:
            return False
        if _is_one_of_many(site):
            return False
        owners = common_owners(reader.statement for reader in site.readers)
        if (
            not 0 < len(owners) <= 2
            or owners == site.owners
            or self.judge.serves_others(site, owners[0])
        ):
            return False
        site.owners = ()
        return give(site, _passed(owners, "Its value is read only by", 0.65))

    def _from_inputs(self, site: Site) -> bool:
        """`total *= factor` goes with the code that works `factor` out."""
        if site.owners or not site.unit.adjusts:
            return False
        inputs = [each for each in site.inputs if not set(each.unit.writes) & set(site.unit.writes)]
        owners = common_owners(inputs) if all(each.readers == [site] for each in inputs) else ()
        return bool(owners) and give(site, _passed(owners, "It applies a value from", 0.5))

    def _from_rewrites(self, site: Site) -> bool:
        """`discount = 0` goes with the one rule that may set it to something else."""
        unit = site.unit
        neutral = not unit.reads and not any(term[0] in (NUMBER, LITERAL) for term in unit.terms)
        if site.owners or not neutral or len(unit.writes) != 1 or not site.readers:
            return False
        others = [
            s for s in site.readers[0].inputs if s is not site and unit.writes[0] in s.unit.writes
        ]
        owners = common_owners(others) if all(each.unit.arm for each in others) else ()
        return bool(owners) and give(site, _passed(owners, "Its value is changed only by", 0.5))

    def _called(self, site: Site) -> list[Site]:
        return [source for source in site.sources if source in self.bodies]

    def _from_calls(self, site: Site) -> bool:
        called = self._called(site)
        if site.owners or not called or not all(function.owners for function in called):
            return False
        owners = self.evidence.in_order(owner for function in called for owner in function.owners)
        if len(owners) > MOST_OWNERS:
            return False
        rule = site.statements("then") if site.unit.kind == "guard" else []
        for each in (site, *rule):
            give(each, _passed(owners, "It calls", 0.5))
        return True

    def _from_callers(self, function: Site) -> bool:
        """A short helper that only one requirement's code calls, and that holds no other's."""
        body, callers = self.bodies[function], [reader.statement for reader in function.readers]
        owners = common_owners(callers)
        if len(owners) != 1 or len(body) > SHORT_FUNCTION:
            return False
        if any(site.owners not in ((), owners) for site in body):
            return False
        through = {r for caller in callers for r in self.evidence.runners(caller).fit}
        running = self.evidence.runners(body[0]).fit
        if any(c.strength < 0.6 for c in callers) or not running or running.keys() - through:
            return False
        given = [give(site, _passed(owners, "It is called only by", 0.5)) for site in body]
        return any(given)

    def _from_workings(self, function: Site) -> bool:
        """The result of a short helper with no branches goes with the steps that work it out."""
        *steps, last = self.bodies[function]
        straight = all(site.unit.kind == "statement" and site in last.inputs for site in steps)
        if not (function.readers and last.unit.exits and straight and len(steps) < SHORT_FUNCTION):
            return False
        owners = common_owners(steps)
        return bool(owners) and give(last, _passed(owners, "It returns a value from", 0.5))

    def _hands_over(self, site: Site, owner: str) -> bool:
        """Whether it calls functions that hold the rules of several others, and none of its own."""
        held = {o for f in self._called(site) for step in self.bodies[f] for o in step.owners}
        return len(held) > 1 and owner not in held

    def _from_body(self, site: Site) -> bool:
        owners = common_owners(site.statements()) if site.unit.kind in ("loop", "block") else ()
        return bool(owners) and give(site, _passed(owners, "It holds", 0.5))

    def main_paths(self) -> None:
        """A requirement with no branch of its own is about the plain path that its tests take."""
        housed = {owner for site in self.steps if site.tests for owner in site.owners}
        branched = {o for s in self.steps if s.tests and s.unit.arm == "then" for o in s.owners}
        for site in self.sites:
            if site.unit.kind == "part" and not site.statement.owners and not site.function:
                row = self.judge.exception(site, Claim((), "", 0))
                housed.update(row.owners if row and not site.unit.writes else ())
        won: dict[Site, tuple[str, float]] = {}
        best: dict[str, tuple[float, Site]] = {}
        for site in self.steps:
            untaken = any(not each.tests for each in site.statements("then")[:1])
            if (
                not site.owners
                and not untaken
                and (winner := self.judge.main_path(site, housed, branched))
                and not self._hands_over(site, winner[0])
            ):
                owner, score = won[site] = winner
                if owner not in best or score > best[owner][0]:
                    best[owner] = score, site
        # Calls wait for their functions, which may yet pass an owner on to them.
        for calls in (False, True):
            for site, (owner, score) in won.items():
                top, centre = best[owner]
                beside = (site.function, site.tests) == (centre.function, centre.tests)
                beside &= not self.evidence.is_everyones(self.evidence.runners(site))
                if (score >= 0.8 * top or beside) and (calls or not self._called(site)):
                    why = f"It is on the plain path that the tests of {owner} take."
                    give(site, Claim((owner,), why, 0.45))
            self.spread()

    def close_calls(self) -> None:
        for site in self.steps:
            if not site.owners and (claim := self.judge.among_few(site)):
                give(site, claim)

    def leftovers(self) -> None:
        """Code that no test runs, or that only stands in a branch, goes with what leads to it."""
        for _ in range(2):
            for site in self.steps:
                above = site.parent
                unrun = not self.evidence.runners(site).total
                if site.owners or not above:
                    continue
                if above.owners and (unrun or site.unit.arm == "then" or _is_default(site)):
                    give(site, _passed(above.owners, "It is reached only through", 0.3))
                elif not site.tests and _is_settled(site):
                    give(site, _follows(site))
            for function, body in self.bodies.items():
                callers = [reader.statement for reader in function.readers]
                sure = all(caller.strength >= 0.5 for caller in callers)
                if sure and not any(s.owners for s in body) and (owners := common_owners(callers)):
                    claim = _passed(owners, "It is called only by", 0.3)
                    if not self.evidence.runners(body[0]).total:
                        for site in (function, *body):
                            give(site, claim)

    def constants(self) -> None:
        loose = [s for s in self.sites if not s.function and s.unit.kind not in ("part", "def")]
        for _ in range(_ROUNDS):
            for site in reversed(loose):
                if not site.owners and (claim := self.judge.constant(site)):
                    give(site, claim)
        for site in loose:
            if not site.owners and site.parent and site.parent.unit.kind != "class":
                give(site, Claim(site.parent.owners, site.parent.why, site.parent.strength))

    def parts(self, sites: Iterable[Site]) -> None:
        """A row, a default or one clause may serve another requirement than the whole does."""
        for site in sites:
            if site.unit.kind == "part" and site.parent:
                whole = Claim(site.parent.owners, site.parent.why, site.parent.strength)
                own = self.judge.constant(site) if site.unit.writes else None
                give(site, own or self.judge.exception(site, whole) or whole)


def _passed(owners: tuple[str, ...], how: str, strength: float) -> Claim:
    return Claim(owners, f"{how} the code of {listed(owners)}.", strength)


def _is_empty(site: Site) -> bool:
    """A docstring or a declaration: nothing runs, so no test says anything about it."""
    unit = site.unit
    does_nothing = unit.kind == "statement" and not (unit.terms or unit.reads or unit.writes)
    return does_nothing and not unit.exits and not unit.trivial


def _is_one_of_many(site: Site) -> bool:
    """It adds to a list or total that many statements build, whoever reads that in the end."""
    built = set(site.unit.writes) & set(site.unit.reads)
    return sum(not built.isdisjoint(each.unit.writes) for each in site.inputs) > _MANY_ADDITIONS


def _arms(site: Site) -> Sequence[Arm]:
    return ("then", "else") if site.unit.kind == "guard" else ()


def _is_elif(guard: Site) -> bool:
    rest = guard.statements("else")
    return len(rest) == 1 and rest[0].unit.kind == "guard"


def _is_default(site: Site) -> bool:
    return site.unit.arm == "else" and site.unit.trivial


def _siblings(site: Site) -> list[Site]:
    return (
        [s for s in site.parent.statements(site.unit.arm) if not _is_empty(s)]
        if site.parent
        else []
    )


def _after(site: Site) -> list[Site]:
    return [each for each in _siblings(site) if each.unit.start > site.unit.start]


def _before(site: Site) -> list[Site]:
    return [each for each in _siblings(site) if each.unit.start < site.unit.start][-1:]


def _follows(site: Site) -> Claim:
    owners = common_owners(_before(site))
    return _passed(owners, "It follows", 0.2) if owners else Claim((), "", 0)


def _is_settled(site: Site) -> bool:
    """Whether the owned code beside it has one owner, and tests run some of it."""
    owned = [each for each in _siblings(site) if each.strength > 0.2]
    return bool(common_owners(owned)) and any(each.tests for each in owned)


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
