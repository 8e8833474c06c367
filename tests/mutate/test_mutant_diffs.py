"""Every mutant's diff applies with git, compiles, and changes only its own lines."""

import random
import subprocess
import sys
import textwrap
import warnings

import pytest
from planning import hook_with

from pytest_reqmut.core.diffs import unified_diff
from pytest_reqmut.core.model import Edit, Footprints, Source, Trace
from pytest_reqmut.core.sources import apply_edits, read_source, split_lines
from pytest_reqmut.mutate import analyse, choose_operators
from pytest_reqmut.own.planner import make_plan

STATEMENTS = [
    "x = 'é' + g(a, 'ü', k=2)  # ñ",
    "x += max(a - 1, 0.5); x *= 2",
    "if a >= 3 and not b:\n    x = x * 2\nelif(a)or b:\n    return\nelse:\n    x -= 1",
    "if (a\n        and b < 2):  # why\n    raise E(\n        'no')",
    "for i in a, b:\n    if i in b: continue\n    break",
    "while x != 0:\n    x //= 2",
    "x = {\n    'a': 1,\n    'b': [i for i in a if i],\n}",
    "x = a if b else \\\n    -1",
    "match a:\n    case 1 | -2:\n        x = 1\n    case {'k': v} if v > 0:\n        x = v",
    "try:\n    g(lambda: 1)\nexcept (A, B) as e:\n    x = None",
    "with g() as c:\n    if (n := c.lower()) is None:\n        yield n",
    "x = f\"{a + 1:{b * 2}} {f'{a > 1}'}\"",
    "x = '''one\n  two''' * 3",
    "@g(1)\ndef h(p=2, *, q=True):\n    return p <= q",
]
if sys.version_info >= (3, 11):
    STATEMENTS.append("try:\n    g(1)\nexcept* A:\n    x += 1")
if sys.version_info >= (3, 12):
    STATEMENTS.append('def t[T: int](p: T = 1):\n    return f"{g("a")} {f"{p + 1}"}"')
    STATEMENTS.append("type N[T] = list[T]")

FORMS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed endings": lambda text: text.replace(":\n", ":\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feed": lambda text: text.replace("def f", "\f\ndef f").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "crlf, bom, no final newline": lambda t: t.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
}


def git_apply(folder, diff):
    done = subprocess.run(
        ["git", "apply", "-"], cwd=folder, input=diff.encode(), capture_output=True
    )
    assert done.returncode == 0, (done.stderr, diff)


@pytest.mark.parametrize("form", FORMS)
def test_every_mutant(form, tmp_path):
    chosen = random.Random(form).sample(STATEMENTS, len(STATEMENTS))
    if form != "plain":
        chosen = [STATEMENTS[0], *chosen[:5]]
    body = textwrap.indent("\n".join(chosen), "    ")
    (tmp_path / "app.py").write_bytes(FORMS[form](f"A = 1\ndef f(a, b, x):\n{body}\nZ = 2\n"))
    source = read_source(tmp_path / "app.py")
    operators = choose_operators(["all"], hook_with())
    analyses = {"app.py": analyse("app.py", source, operators)}
    plan = make_plan(analyses, Trace(), Footprints({}, {}), {})
    assert plan.notes == ()
    assert len({m.id for m in plan.mutants}) == len(plan.mutants) > 25

    # Each mutant gets a copy of the file, so that one git process can apply them all.
    old, diffs, expected = split_lines(source.text), [], {}
    for mutant in plan.mutants:
        text = apply_edits(source.text, mutant.edits)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "mutant", "exec")
        new, (edit,) = split_lines(text), mutant.edits
        assert old[mutant.line - 1] != new[mutant.line - 1]
        assert not mutant.reach or mutant.line in mutant.reach or mutant.operator == "match"
        assert edit.end - edit.start < 7
        assert text.count("\r") - text.count("\r\n") == 0 or form == "cr"
        name = f"ä {mutant.id}.py"
        (tmp_path / name).write_bytes((tmp_path / "app.py").read_bytes())
        diffs.append(unified_diff([Edit(name, edit.start, edit.end, edit.text)], {name: source}))
        expected[name] = text.encode(source.encoding)
    assert len(set(expected.values())) == len(expected)
    git_apply(tmp_path, "".join(diffs))
    assert {name: (tmp_path / name).read_bytes() for name in expected} == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_any_edits_of_several_files(encoding, tmp_path):
    draw = random.Random(encoding)
    sources, edits = {}, []
    for number in range(60):
        path = f'{number} "q".py' if number % 7 == 0 and sys.platform != "win32" else f"{number}.py"
        lines = [draw.choice(["a\n", "-- b\n", "é\n", "\n"]) for _ in range(draw.randint(2, 25))]
        sources[path] = Source("".join(lines) + draw.choice(["z", "z\n"]), encoding)
        (tmp_path / path).write_bytes(sources[path].text.encode(encoding))
        for start in draw.sample(range(1, len(lines), 2), min(len(lines) // 2, 3)):
            size, text = draw.choice([(0, "new\n"), (1, ""), (1, "x\ny\n"), (2, "a\nx\n")])
            edits.append(Edit(path, start, start + size - 1, text))
    git_apply(tmp_path, unified_diff(edits, sources))
    for path, source in sources.items():
        text = apply_edits(source.text, [edit for edit in edits if edit.path == path])
        assert (tmp_path / path).read_bytes() == text.encode(encoding)
