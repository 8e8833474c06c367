"""What each noise filter drops and keeps, and that it says so."""

import pytest
from planning import Planned

from pytest_reqmut.mutate.noise import FILTERS


def within(body):
    return f"def f(a, b):\n    {body}\n"


# The filter, the code, a mutant that it drops, and a similar one that stays.
CASES = [
    ("clean-up", within("if a: a.conn.close()\n    if b: sale.close()"), "False: a", "False: s"),
    ("clean-up", within("if a in c: db.close()\n    if b in c: g()"), "a not in", "b not in"),
    ("settings", within("app.config.update(KEY='dev', MOST=3)"), "XXdev", "MOST=4"),
    ("settings", within("return os.getenv('HOST', 'local')"), "XXlocal", "XXHOST"),
    ("settings", "class Settings:\n    url = 'x'\nclass Order:\n    state = 'y'", "XXx", "XXy"),
    ("wording", within("p.add('-v', help='talk')"), "XXtalk", "XX-v"),
    ("wording", within("raise E(\n        'bad',\n        code='e1')"), "XXbad", "XXe1"),
    ("wording", within("return 'It is too late.', 'in progress'"), "XXIt", "XXin"),
    ("wording", within("return 'Not found' if a == 'New book' else b"), "XXNot", "XXNew"),
    ("wording", "a = Field(examples=[5], default=7)", "[6]", "=8"),
    ("fragments", within("run('SELECT a'\n        ' FROM t')"), "XX FROM", "XXSELECT"),
    ("fragments", within("run('SELECT ' + a + ' FROM t', 'x' + a + 'y')"), "XX FROM", "XXy"),
    ("fallbacks", within("return a or '', b or 'x'"), "XXXX", "XXx"),
    ("fallbacks", within("return a.get(b, ''), a.replace(b, '')"), "get(b, 'X", "replace(b, 'X"),
    ("whole-fields", "a = Field(None)\nb = Field(default_factory=f)", "a = None", "b = None"),
    ("whole-tables", f"a = [\n{'7, ' * 100}]\nb = [\n1, 2]", "a = None", "b = None"),
    ("settings", "DB_PATH = 'a.db'\nSTATE = 'new'", "XXa", "XXnew"),
    ("wording", within("if a: raise E(f'{a[:9]}')\n    return f'{b[:4]}'"), ":10", ":5"),
    ("equivalent", within("return a * 1.0 + b * 2.0"), "a / 1.0", "b / 2.0"),
    ("equivalent", within("return not a or not a.strip(), b and b.ok()"), "n not a.", ", b.ok"),
    ("versions", within("if sys.version_info > (3, 9):\n        return 7"), "(3, 10)", "return 8"),
    ("tuning", "a = Column(index=True, unique=True)", "index=False", "unique=False"),
    ("looks", within("print('=' * 60)\n    print(a * 7)"), "* 61", "* 8"),
    ("looks", "def __repr__(s): return 'r'\ndef __str__(s): return 's'", "XXr", "XXs"),
    ("migrations", "N = 1\nclass M(migrations.Migration):\n    n = 5", "n = 6", "N = 2"),
    ("equivalent", within("if a > b: b = a\n    if a < b: b = 0"), "a >= b", "a <= b"),
    ("equivalent", within("return a if a > 0 else 0, a if a < 0 else 1"), "a >= 0", "a <= 0"),
    ("equivalent", within("n = 0\n    n += a\n    n += b"), "n = a", "n = b"),
    ("equivalent", within("return a.split(b, 1)[0], a.split(b, 1)[-1]"), "2)[0]", "2)[-1]"),
    ("equivalent", within("return [x for x in [a]], [x for x in [*b]]"), "[*([a])]", "[*([*b])]"),
]  # fmt: skip


@pytest.mark.parametrize("name, code, dropped, kept", CASES)
def test_filter(name, code, dropped, kept):
    quiet, noisy = Planned(code), Planned(code, operators=["noise"])
    assert dropped in "\n".join(noisy.changes())
    assert dropped not in "\n".join(quiet.changes())
    assert kept in "\n".join(quiet.changes())
    (note,) = quiet.plan.notes
    assert note.items[0].startswith(f"app.py: {name} ")
    assert (note.broken, noisy.plan.notes) == (False, ())


def test_the_note_counts_the_mutants_of_all_files():
    (note,) = Planned("a.conn.close()", others={"b.py": "db.close()\nf.close()\n"}).plan.notes
    assert note.text.startswith("Mutants left out as noise: 3;")
    assert note.items == ("app.py: clean-up 1", "b.py: clean-up 1, 2")


def test_every_filter_has_a_case():
    assert {name for name, *_ in CASES} == set(FILTERS)
