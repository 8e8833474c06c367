"""Each misreading equals the original on a simple input, and a richer one exposes it."""

import textwrap

import pytest
from planning import PATH, Planned
from project import SHIPPING

from pytest_reqmut.core.harmless import Harmless
from pytest_reqmut.explain import hints
from pytest_reqmut.explain.changes import ParsedFile, find_change
from pytest_reqmut.explain.formulas import formulas
from pytest_reqmut.explain.instrument import instrumented
from pytest_reqmut.explain.measurements import Measurement, telling
from pytest_reqmut.explain.values import ValueWriter
from pytest_reqmut.mutate.catalog import GROUPS, UNVARIED
from pytest_reqmut.worker import events


class Query(list):
    def where(self, *checks):
        return Query(row for row in self if all(check(row) for check in checks))

    def order_by(self, *keys):
        return Query(sorted(self, key=lambda row: [key(row) for key in keys]))


# The signature and body of `f`; a part of the mutant; a simple input; a richer one; what the
# hint says never varied, if a probe can tell.
CASES = [
    ("s: return s.lower()", "return s\n", ["al"], ["Al"], "`s` never had a capital letter"),
    ("s: return s.strip()", "return s\n", ["al"], [" al"], "never had white space"),
    ("s: return s.strip()", "lower", ["al"], ["Al"], "never had a capital letter"),
    ("s: return 1 if s.strip() else 2", "if s else", [" al"], [" "], "never only white space"),
    ("s: return s.endswith('.a')", " in ", ["x.a"], ["x.a.b"], "only at its end"),
    ("w, s: str: return w in s", "startswith", ["a", "ab"], ["b", "ab"], "only at its start"),
    ("s: return s.replace('a', '')", ", 1)", ["ab"], ["aa"], "never held `'a'` twice"),
    ("s: return s.split()", '" "', ["a b"], ["a  b"], ""),
    ("a: str, b: return a == b", "lower", ["x", "y"], ["x", "X"], "only in case"),
    ("s: return s.split(',')", "fromkeys", ["a,b"], ["a,a"], "never held the same item twice"),
    ("xs: return sorted(set(xs))", "list(xs)", [[1, 2]], [[1, 1]], "the same item twice"),
    (
        "xs: out = []\nfor x in xs:\n    y = -x\n    out.append(y)\nreturn out",
        " or ",
        [[1, 2]],
        [[1, 1]],
        "`y` was never already in `out`",
    ),
    ("ks: cache = {}\nfor k in ks:\n    cache[k] = 1\nreturn cache", "clear", ["a"], ["ab"], ""),
    (
        "xs: n = 0\nfor x in xs:\n    try:\n        n += int(x)\n    except ValueError:\n"
        "        n -= 9\nreturn n",
        "break",
        ["1x"],
        ["x1"],
        "",
    ),
    ("q: return q.where(bool)", "return q\n", [Query([1])], [Query([0, 1])], ""),
    ("q: return q.order_by(len, str)", "(len, )", [Query(["b", "aa"])], [Query("ba")], ""),
    ("xs: return sorted(xs)", "[*xs]", [[1]], [[2, 1]], "never had a second item"),
    ("xs: return min(xs, key=lambda x: (len(x), x))", "(len(x), )", [["a"]], [["b", "a"]], ""),
    ("xs: return '-'.join(xs)", "[:1]", [["a"]], [["a", "b"]], "never had a second item"),
    ("xs: return xs[-1]", "[0]", ["a"], ["ab"], ""),
]


def source_of(case):
    """Split at the colon that ends the parameters, which may have types."""
    header, body = case.split(": ", 1)
    if body.startswith("str"):
        more, body = body.split(": ", 1)
        header += f": {more}"
    return f"def f({header}):\n" + textwrap.indent(body, "    ") + "\n"


def outcome(code, arguments):
    exec(code, space := {})
    return space["f"](*arguments)


@pytest.mark.parametrize("case, part, simple, richer, never", CASES)
def test_only_a_richer_input_exposes_it(case, part, simple, richer, never, monkeypatch, tmp_path):
    planned = Planned(source_of(case), operators=["unvaried"])
    (mutant,) = [each for each in planned.mutants if part in each.edits[0].text]
    assert outcome(planned.mutated(mutant), simple) == outcome(planned.text, simple)
    assert outcome(planned.mutated(mutant), richer) != outcome(planned.text, richer)

    def told(*inputs):
        probes = list(map(Measurement, formulas(mutant, change, lambda _: file)))
        monkeypatch.setattr(events, "record", lambda event: probes[event[0]].add("t", *event[1:]))
        exec(instrumented(file, dict(enumerate(p.formula for p in probes))).text, space := {})
        for arguments in inputs:
            assert space["f"](*arguments) == outcome(planned.text, arguments)
        return telling(probes)

    if never:
        change = find_change(mutant, file := ParsedFile(PATH, planned.text))
        assert never in hints.of_sameness(
            mutant, change, told(simple), ValueWriter(Harmless(tmp_path))
        )
        varied = told(simple, richer)
        assert varied is None or varied.differs


@pytest.mark.parametrize(
    "write", ["with open(p, 'w') as file:\n        file.write('a')", "p.write_text('a')"]
)
def test_a_file_is_appended_to(write, tmp_path):
    planned, path = Planned(f"def f(p):\n    {write}\n", operators=["unvaried"]), tmp_path / "out"
    (mutant,) = planned.mutants
    for expected in ("a", "aa"):
        outcome(planned.mutated(mutant), [path])
        assert path.read_text() == expected


def test_the_other_operators_keep_all_their_mutants_and_ids():
    text = (SHIPPING / "shipping.py").read_text() + "".join(source_of(case[0]) for case in CASES)
    older = [name for name in GROUPS["default"] if name not in UNVARIED]
    before, after = Planned(text, operators=older).mutants, Planned(text).mutants
    assert len(after) > len(before)
    assert [m for m in after if m.operator not in UNVARIED] == list(before)


def test_a_store_that_is_not_known_to_be_a_dict_is_never_emptied():
    code = "cache = open_store()\ndef f(key):\n    cache[key] = 1\n"
    assert Planned(code, operators=["unvaried"]).mutants == ()


def test_nothing_outside_a_function_is_changed():
    assert Planned("NAME = text.lower()\n", operators=["unvaried"]).mutants == ()
