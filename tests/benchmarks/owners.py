"""How often owners are right on a real application, against labelled statements.

    python tests/benchmarks/owners.py CHECKOUT tests/benchmarks/labels/NAME.toml [PYTHON] [-v]

PYTHON needs pytest-reqmut and the application's dependencies. The application's tests run twice, in
a copy: as it stands, and then with no map and no IDs in the comments and docstrings of its source.
"""

import argparse
import ast
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tokenize
from collections import Counter
from pathlib import Path

import tomlkit

from pytest_reqmut.core import ids
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.own.address import units_of
from pytest_reqmut.own.mapfile import MAP_NAME
from pytest_reqmut.report.stored import read_result

ID_LIKE = re.compile(r"[a-z]+~[\w.-]+~\d+|\b(?:[A-Za-z][A-Za-z_-]*)?\d+(?:\.\d+)*[a-z]?\b")


def plan(root, python, args):
    report = root.parent / "plan.json"
    report.unlink(missing_ok=True)
    options = ["--reqmut", "--reqmut-plan", "--reqmut-jobs=1", f"--reqmut-report=json:{report}"]
    # The copy must come before an editable install of the checkout.
    paths = [str(root / "src"), str(root), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    command = [python, "-m", "pytest", *args, *options]
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True, check=False)
    if not report.exists():
        sys.exit(done.stdout + done.stderr)
    return read_result(report)


def without_ids(text, known):
    """The source with each known ID in a comment or docstring blanked out."""
    docstrings = {
        node.lineno
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    }
    lines = split_lines(text)
    for token in tokenize.generate_tokens(io.StringIO(text, newline="").readline):
        (first, column), (last, _) = token.start, token.end
        if token.type == tokenize.COMMENT or (
            token.type == tokenize.STRING and first in docstrings
        ):
            for at in range(first - 1, last):
                start = column if at == first - 1 else 0
                lines[at] = lines[at][:start] + ID_LIKE.sub(
                    lambda m: " " * len(m[0]) if ids.key(m[0]) in known else m[0], lines[at][start:]
                )
    return "".join(lines)


def outcomes(result, statements):
    """For each label: how it came out, and what the plan said."""
    rows = {(r.path, ids.key(ids.bare(r.id))): r for r in result.requirements}
    parents = {r.id: r.parent for r in result.requirements}
    units = {path: units_of(source.text) for path, source in result.sources.items()}
    for label in statements:
        path, line = label["path"], label["line"]
        keys = [(spec, ids.key(name)) for spec, name in map(ids.split, label["owners"])]
        wanted = [rows[key] for key in keys if key in rows]
        lines = next((unit.lines for unit in units.get(path, ()) if unit.start == line), [line])
        rollups = {m.rollup for m in result.mutants if m.path == path and m.line in lines} - {""}
        owners = result.owners.get(path, {}).get(line, ())
        kind, _ = result.reasons.get(path, {}).get(line, ("none", ""))
        above = {r.parent for r in wanted} - {""}
        if {r.id for r in wanted}.intersection(owners):
            outcome = "right"
        elif owners:
            outcome = (
                "wrong, same parent" if above & {*owners, *map(parents.get, owners)} else "wrong"
            )
        elif (above | {r.id for r in wanted}) & rollups:
            outcome = "right parent"
        elif {r.path for r in wanted} & rollups:
            outcome = "right spec"
        else:
            outcome = "wrong roll-up" if rollups else "none"
        yield label, outcome, " ".join((kind, *owners, *rollups))


def pairs(result, statements):
    """Each statement with each of its IDs: by the plan, and by the labels."""
    keys = {r.id: (r.path, ids.key(ids.bare(r.id))) for r in result.requirements}
    said, labelled = set(), set()
    for label in statements:
        place = label["path"], label["line"]
        said |= {(place, keys[name]) for name in result.owners.get(place[0], {}).get(place[1], ())}
        labelled |= {(place, (s, ids.key(name))) for s, name in map(ids.split, label["owners"])}
    return said, labelled


def score(title, result, statements, verbose):
    found = list(outcomes(result, statements))
    n = Counter(outcome for _, outcome, _ in found)
    owned = sum(bool(label["owners"]) for label in statements)
    rolled = n["right parent"] + n["right spec"]

    def share(part, whole):
        return f"{part} of {whole}" + (f" ({part / whole:.0%})" if whole else "")

    kinds = Counter(mutant.owner_kind for mutant in result.mutants)
    print(f"{title}: {len(result.mutants)} mutants, {dict(kinds.most_common())}")
    for kind in ("declared", "inferred"):
        given = [outcome for _, outcome, said in found if said.startswith(kind)]
        print(f"  {kind} owner is right:            {share(given.count('right'), len(given))}")
    print(f"  right requirement or roll-up row:   {share(n['right'] + rolled, owned)}")
    print(f"    without the rows of specs:        {share(n['right'] + n['right parent'], owned)}")
    print(f"    the right requirement itself:     {share(n['right'], owned)}")
    print(f"  roll-up is right:                   {share(rolled, rolled + n['wrong roll-up'])}")
    print(f"  wrong owners with the right parent: {n['wrong, same parent']}")
    rows = {(r.path, ids.key(ids.bare(r.id))) for r in result.requirements}
    said, labelled = pairs(result, statements)
    print(f"  pairs of statement and ID, right:   {share(len(said & labelled), len(said))}")
    print(f"  pairs of statement and ID, found:   {share(len(said & labelled), len(labelled))}")
    named = {name for label in statements for name in label["owners"]}
    lost = [n for n in sorted(named) if (ids.split(n)[0], ids.key(ids.bare(n))) not in rows]
    if lost:
        print(f"  labelled requirements that the plan lacks: {', '.join(lost)}")
    for label, outcome, said in found if verbose else ():
        print(f"    {label['path']}:{label['line']}: {outcome} {said}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("python", nargs="?", default=sys.executable, type=os.path.abspath)
    parser.add_argument("-v", "--verbose", action="store_true", help="list each statement")
    options = parser.parse_args()
    labels = tomlkit.parse(options.labels.read_text()).unwrap()
    args, statements = labels.get("pytest_args", []), labels["statement"]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / options.checkout.resolve().name
        skip = shutil.ignore_patterns("__pycache__", ".pytest_cache", "node_modules", ".venv")
        shutil.copytree(options.checkout, root, symlinks=True, ignore=skip)
        result = plan(root, options.python, args)
        score("as it stands", result, statements, options.verbose)
        known = {ids.key(ids.bare(r.id)) for r in result.requirements}
        for path, source in result.sources.items():
            if units_of(source.text):
                (root / path).write_bytes(without_ids(source.text, known).encode(source.encoding))
        (root / MAP_NAME).unlink(missing_ok=True)
        score(
            "without IDs in its source",
            plan(root, options.python, args),
            statements,
            options.verbose,
        )


if __name__ == "__main__":
    main()
